"""Further fits on a model's own rows, in its own way, with other terms."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.table import read_table
from logitshape.design.learning import CodingRules
from logitshape.errors import DataWarning, InputError, ParameterError
from logitshape.fitted import fitted
from logitshape.inference.cases import cluster_labels, read_cases
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inference.fitting import Estimation, fit_cases
from logitshape.inspection.effects.probe import Probe
from logitshape.metrics.layout import count_text
from logitshape.shape_model import ShapeModel


class Refitter:
    """The rows of a fit, with its weights, its method and its kind of covariance."""

    def __init__(self, probe: Probe, groups: Any, purpose: str) -> None:
        state, outcome = probe.state, probe.outcome
        _require_training_rows(probe, purpose)
        refuse_unused_groups(state, groups)
        self._clusters = None
        if state.n_clusters:
            if groups is None:
                raise ParameterError(
                    f"The model's standard errors are clustered, and {purpose} takes further "
                    "fits. Pass the same groups here."
                )
            self._clusters = partial(cluster_labels, groups, probe.table, outcome)
        given = outcome.given_at(probe.rows)
        self._outcome = replace(outcome, labels=outcome.labels.at(probe.rows), given=given)
        self._classes = state.classes
        self._how = Estimation(
            firth=state.method is Method.FIRTH,
            robust=state.robust,
            confidence=state.confidence,
        )

    def fit(self, terms: Floats, ridge: float = 0.0) -> FittedModel:
        """Fit `terms`, in shape (terms, rows that count)."""
        cases = read_cases(read_table(terms.T), self._outcome, self._classes[0], CodingRules())
        return fit_cases(replace(cases, clusters=self._clusters), replace(self._how, ridge=ridge))

    def shape(self, column: Floats, codes: list[float]) -> FittedModel:
        """Fit a `ShapeModel` to one numeric column."""
        outcome, confidence = self._outcome, self._how.confidence
        model = ShapeModel(special={0: codes}, confidence=confidence, weighting=outcome.setting)
        with warnings.catch_warnings():
            # The model's own fit has said this of the column, and under its name.
            warnings.simplefilter("ignore", DataWarning)
            model.fit(column[:, None], outcome.labels.recode(self._classes), outcome.given)
        return fitted(model, FittedModel)


def refuse_unused_groups(state: FittedModel, groups: Any) -> None:
    """Refuse clusters for a model whose tests and intervals would pass over them."""
    if groups is not None and not state.n_clusters:
        raise ParameterError(
            "groups was given, but the model's standard errors are not clustered, and its tests "
            "and intervals follow them. Fit a LogisticModel with the same groups, or leave them "
            "out here."
        )


def _require_training_rows(probe: Probe, purpose: str) -> None:
    sample, outcome = probe.state.sample, probe.outcome
    given = dict(zip(outcome.classes, outcome.totals, strict=True))
    seen = dict(zip(sample.classes, sample.totals, strict=True))
    if given.keys() != seen.keys() or not np.allclose([given[c] for c in seen], sample.totals):
        ours, theirs = (
            ", ".join(f"{count_text(n)} of {label!r}" for label, n in totals.items())
            for totals in (seen, given)
        )
        raise InputError(
            f"The model was fitted on {ours}, but y has {theirs or 'none'}. For {purpose}, pass "
            "the X, y and sample_weight of the fit."
        )
