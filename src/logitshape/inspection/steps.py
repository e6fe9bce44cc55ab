"""The selectors within a Pipeline, each with the columns that reach it."""

from collections.abc import Iterator
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing  # public, despite its name

from logitshape.fitted import leaves
from logitshape.selector import TransformSelector


def selectors_in(step: Any, X: Any) -> Iterator[tuple[TransformSelector, Any]]:
    """Find every fitted selector in a step that takes `X`."""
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
