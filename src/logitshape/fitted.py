"""The one way from an estimator or a Pipeline to its steps, its settings and its frozen fit."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from logitshape.classifier import Classifier
from logitshape.design.spec import DesignSpec
from logitshape.errors import ParameterError, counted, listing
from logitshape.inference.fitted_model import FittedModel
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selector import TransformSelector

Fitted = TypeVar("Fitted", FittedModel, FittedSelector)


def leaves(obj: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Give the named steps of any nest of Pipelines, in the order in which rows meet them."""
    from sklearn.pipeline import Pipeline  # slow to import

    if isinstance(obj, Pipeline):
        for inner, step in obj.steps:
            yield from leaves(step, f"{name}__{inner}" if name else inner)
    elif obj not in (None, "passthrough"):
        yield name, obj


def last_step(obj: Any) -> Any:
    """Give the estimator at the end of a Pipeline, or the estimator itself."""
    return [obj, *(step for _, step in leaves(obj))][-1]


def fitted(obj: Any, kind: type[Fitted], role: str = "model") -> Fitted:
    """Give the fit of the last step, with a design that starts from the raw columns."""
    steps, last = list(leaves(obj)), last_step(obj)
    if not isinstance(last, Classifier if kind is FittedModel else TransformSelector):
        wanted = (
            "LogisticModel, a ShapeModel" if kind is FittedModel else "fitted TransformSelector"
        )
        found = type(last).__name__ if last is obj else f"a Pipeline that ends in {last!r}"
        raise ParameterError(
            f"{role} must be a {wanted} or a Pipeline that ends in one; got {found}."
        )
    state = cast(Fitted, last._fitted)
    if len(steps) == 1:
        return state
    source, name = _source(steps[:-1]), steps[-1][0]
    return replace(state, design=_fed_by(state.design, source, (steps[-2][0], name)))


def fitted_selector(selector: Any) -> FittedSelector:
    """Give the fit of a selector that has to stand alone, as its own columns are drawn."""
    if not isinstance(selector, TransformSelector):
        raise ParameterError(
            f"selector must be a fitted TransformSelector; got {type(selector).__name__}. Take "
            "it out of a Pipeline by position or name, as in pipeline[0]."
        )
    return fitted(selector, FittedSelector)


def restore(estimator: Any, state: FittedModel | FittedSelector) -> Any:
    """Make an estimator the fitted one that `state` describes: the inverse of `fitted`."""
    return estimator._install(state)


def _source(steps: list[tuple[str, Any]]) -> Any:
    from sklearn.pipeline import Pipeline

    # A Pipeline's step names may not hold the "__" of a nest.
    pipeline = Pipeline([(name.replace("__", "."), step) for name, step in steps])
    # A subclass may transform in a way of its own.
    if type(steps[-1][1]) is TransformSelector:
        return fitted(pipeline, FittedSelector).design
    return pipeline


def _fed_by(design: DesignSpec, source: Any, step_names: tuple[str, str]) -> DesignSpec:
    """Join two steps. The columns of an array take the names that the earlier one knows."""
    schema = design.schema
    if isinstance(source, DesignSpec):
        names = tuple(source.terms)
        by_name = source.schema.named and schema.named
        if len(names) != len(schema.names) or (by_name and names != schema.names):
            raise ParameterError(
                f"Step {step_names[0]!r} gives {counted(len(names), 'column')} ({listing(names)}), "
                f"but step {step_names[1]!r} was fitted on {listing(schema.names)}. Fit the "
                "Pipeline as a whole."
            )
    else:
        try:
            names = () if schema.named else tuple(map(str, source.get_feature_names_out()))
        except (AttributeError, ValueError):  # a step that cannot name its output
            names = ()
    if not schema.named and len(names) == len(set(names)) == len(schema.names):
        schema = replace(schema, names=names, named=True)
    return replace(design, schema=schema, source=source)


def selectors_in(step: Any, X: Any) -> Iterator[tuple[TransformSelector, Any]]:
    """Find every fitted selector in a step that takes `X`, with the columns that reach it."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.utils import _safe_indexing  # public, despite its name

    if isinstance(step, TransformSelector):
        yield step, X
    elif isinstance(step, Pipeline):
        parts = [part for _, part in leaves(step)]
        for i, part in enumerate(parts):
            yield from selectors_in(part, X)
            if not any(map(_holds_selector, parts[i + 1 :])):
                break
            X = part.transform(X)
    elif isinstance(step, ColumnTransformer):
        for name, part, columns in step.transformers_:
            place = step.output_indices_[name]
            # A transformer that was given no columns is never fitted.
            if _holds_selector(part) and place.stop > place.start:
                yield from selectors_in(part, _safe_indexing(X, columns, axis=1))
    elif isinstance(step, FeatureUnion):
        for _, part in step.transformer_list:
            yield from selectors_in(part, X)


def _holds_selector(step: Any) -> bool:
    inner = step.get_params().values() if hasattr(step, "get_params") else ()
    return any(isinstance(part, TransformSelector) for part in (step, *inner))


def require_probabilities(model: Any) -> None:
    """Refuse a model that gives none."""
    if not hasattr(model, "predict_proba"):
        raise ParameterError(
            "model must be a classifier with predict_proba, or a Pipeline that ends in one; got "
            f"{type(last_step(model)).__name__}."
        )


def setting(model: Any, name: str, default: Any) -> Any:
    """Give a parameter of our own classifiers, or what stands in for it with any other."""
    return getattr(last, name) if isinstance(last := last_step(model), Classifier) else default


def weighting_of(model: Any, weighting: str) -> str:
    """Say how to read weights: as the caller says, or else as the last step that says so."""
    ours = [step for _, step in leaves(model) if isinstance(step, Classifier | TransformSelector)]
    stated = [weighting, *(step.weighting for step in ours[::-1])]
    return next((one for one in stated if one != "auto"), "auto")


def classes_of(model: Any) -> tuple[Hashable, ...]:
    """Give a fitted classifier's classes, the reference first."""
    if isinstance(last := last_step(model), Classifier):
        return fitted(last, FittedModel).classes
    if not hasattr(model, "classes_"):
        check_is_fitted(model)
    # A scorecard names its event, which need not sort last.
    event = getattr(model, "event", None)
    return tuple(sorted(np.asarray(model.classes_).tolist(), key=lambda label: label == event))
