"""A model's log-odds and their differences, with confidence limits."""

from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.inference.fitted_model import FittedModel


class Band(NamedTuple):
    """Values with their confidence limits, in shape (events or classes, rows)."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def wald(cls, value: Floats, error: Floats, z: float) -> "Band":
        """Put limits at `z` standard errors on either side."""
        return cls(value, value - z * error, value + z * error)


def log_ratios(state: FittedModel, terms: Floats, baseline: Floats) -> Band:
    """Give log odds ratios. Those that the data do not determine are NaN."""
    value, error = state.equation.contrast(terms, baseline)
    change = terms - baseline
    # No error on a real change means that only aliased terms moved.
    error[(error == 0) & change.any(axis=0)] = np.nan
    band = Band.wald(np.where(np.isnan(error), np.nan, value), error, state.z)
    if state.profile is None:
        return band
    # A multiple of one coefficient has the same multiple of its profile limits.
    single = (np.count_nonzero(change, axis=0) == 1) & ~np.isnan(error)
    ends = np.nan_to_num(state.profile[:, 1:]) @ change
    low, high = np.where(single, np.sort(ends, axis=0)[:, None], band[1:])
    return Band(band.value, low, high)


def log_odds(state: FittedModel, terms: Floats) -> Band:
    """Give each event's log-odds against the reference."""
    return Band.wald(*state.equation.at(terms), state.z)


def class_logits(state: FittedModel, terms: Floats) -> Band:
    """Give the logit of each probability of `reported_classes`, by the delta method."""
    if len(state.classes) == 2:
        return log_odds(state, terms)
    equation = state.equation
    gradient = equation.gradient(terms)
    scores = np.vstack((np.zeros(terms.shape[1]), equation.coef @ gradient))
    logits, errors = np.empty_like(scores), np.empty_like(scores)
    for i, k in enumerate(reported_classes(state)):
        own = np.eye(len(scores))[k, :, None]
        rivals = np.where(own, -np.inf, scores)
        total = np.logaddexp.reduce(rivals, axis=0)
        by_score = own - np.exp(rivals - total)
        logits[i], errors[i] = scores[k] - total, equation.std_error(by_score[1:, None] * gradient)
    return Band.wald(logits, errors, state.z)


def reported_classes(state: FittedModel) -> list[int]:
    """Give the positions of the events, and after several of them that of the reference."""
    return [1] if len(state.classes) == 2 else [*range(1, len(state.classes)), 0]
