"""Made-up rows that differ from a typical one in a single feature, as a model sees them.

They pass through the model's design, so nothing here has to know any form.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.table import read_table
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.features import Feature, assemble, read_weights


class Band(NamedTuple):
    """Log-odds or log odds ratios with their confidence limits, in shape (events, rows)."""

    value: Floats
    low: Floats
    high: Floats


class Probe:
    """A fitted model, and the data that say which values are typical."""

    def __init__(self, model: Any, X: Any, sample_weight: Any = None) -> None:
        self.state = fitted(model, FittedModel)
        self.table = read_table(X)
        weights = read_weights(self.table, sample_weight, self.state.sample.weighting)
        self.features = [Feature.read(self.table, j, weights) for j in range(len(self.table.names))]

    def terms(self, changes: Sequence[tuple[int, Floats]]) -> list[Floats]:
        """Give the terms, in shape (terms, values), for each column position and its values."""
        stops = np.cumsum([len(values) for _, values in changes])
        columns = [np.full(stops[-1], feature.typical) for feature in self.features]
        for (j, values), stop in zip(changes, stops, strict=True):
            columns[j][stop - len(values) : stop] = values
        rows = assemble(self.table, self.features, columns)
        design = self.state.design
        return np.split(design.matrix(design.read(rows)), stops[:-1], axis=1)

    def contrast(self, terms: Floats, baseline: Floats) -> Band:
        """Give log odds ratios. Those that the data do not determine are NaN."""
        value, error = self.state.equation.contrast(terms, baseline)
        change = terms - baseline
        # No error on a real change means that only aliased terms moved.
        error[(error == 0) & change.any(axis=0)] = np.nan
        value = np.where(np.isnan(error), np.nan, value)
        low, high = value - self.state.z * error, value + self.state.z * error
        if self.state.profile is not None and np.count_nonzero(change, axis=0).max() <= 1:
            # A multiple of one coefficient has the same multiple of its profile limits.
            ends = np.nan_to_num(self.state.profile[:, 1:]) @ change
            low, high = ends.min(axis=0) + 0 * value, ends.max(axis=0) + 0 * value
        return Band(value, low, high)

    def log_odds(self, terms: Floats) -> Band:
        """Give each event's log-odds against the reference."""
        value, error = self.state.equation.at(terms)
        return Band(value, value - self.state.z * error, value + self.state.z * error)

    def against_rest(self, terms: Floats) -> Band:
        """Give the logit of each class's probability, the reference first, by the delta method."""
        equation = self.state.equation
        gradient = equation.gradient(terms)
        scores = np.vstack((np.zeros(terms.shape[1]), equation.coef @ gradient))
        logits, errors = np.empty_like(scores), np.empty_like(scores)
        for k, own in enumerate(np.eye(len(scores))[:, :, None]):
            rivals = np.where(own, -np.inf, scores)
            total = np.logaddexp.reduce(rivals, axis=0)
            by_score = own - np.exp(rivals - total)
            logits[k], errors[k] = (
                scores[k] - total,
                equation.std_error(by_score[1:, None] * gradient),
            )
        return Band(logits, logits - self.state.z * errors, logits + self.state.z * errors)
