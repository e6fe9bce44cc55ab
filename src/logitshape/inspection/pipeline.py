"""The estimators that a user hands over, alone or at the end of a Pipeline."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from logitshape._arrays import Floats
from logitshape.data.coding import Coding
from logitshape.errors import ParameterError
from logitshape.evaluation.fitted import FittedModel
from logitshape.model import LogisticModel
from logitshape.selector import SelectorState, TransformSelector

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


def unnest(model: Any) -> tuple[list[tuple[str, Any]], Any]:
    """Give the named steps before the last estimator of any nest of Pipelines, and that one."""
    from sklearn.pipeline import Pipeline  # slow to import

    steps: list[tuple[str, Any]] = []
    while isinstance(model, Pipeline) and model.steps:
        steps, model = steps + list(model.steps[:-1]), model.steps[-1][1]
    return steps, model


def split_model(model: Any, role: str = "model") -> tuple[Pipeline | None, LogisticModel]:
    """Give the steps before the ``LogisticModel`` (None if there are none), and the model.

    Both share their estimators with `model`, which need not be fitted.
    """
    from sklearn.pipeline import Pipeline

    steps, last = unnest(model)
    if not isinstance(last, LogisticModel):
        found = type(last).__name__ if last is model else f"a Pipeline that ends in {last!r}"
        raise ParameterError(
            f"{role} must be a LogisticModel or a Pipeline that ends in one; got {found}."
        )
    steps = [(name, step) for name, step in steps if step not in (None, "passthrough")]
    return Pipeline(steps) if steps else None, last


def selector_state(selector: Any) -> SelectorState:
    """Give what a fitted selector knows, and refuse anything else."""
    if not isinstance(selector, TransformSelector):
        raise ParameterError(
            f"selector must be a fitted TransformSelector; got {type(selector).__name__}. Take "
            "it out of a Pipeline by position or name, as in pipeline[0]."
        )
    check_is_fitted(selector)
    return selector._state


def named_state(model: Any) -> FittedModel:
    """Give the fitted state, with the names that earlier steps know for the columns of an array."""
    steps, last = split_model(model)
    state = last._state
    if steps is None or state.schema.named:
        return state
    try:
        names = tuple(map(str, steps.get_feature_names_out()))
    except (AttributeError, ValueError):  # a step that cannot name its output
        return state
    if not len(names) == len(set(names)) == len(state.schema.names):
        return state
    pairs = zip(state.coding.predictors, names, strict=True)
    coding = Coding(tuple(replace(predictor, name=name) for predictor, name in pairs))
    return replace(state, schema=replace(state.schema, names=names, named=True), coding=coding)


def class_probabilities(model: Any, X: Any, classes: Sequence[Hashable]) -> Floats:
    """Give probabilities in shape (`classes`, rows); a class that the fit never saw gets zero."""
    known = np.asarray(model.predict_proba(X)).T
    proba = np.zeros((len(classes), known.shape[1]))
    proba[[classes.index(label) for label in model.classes_]] = known
    return proba
