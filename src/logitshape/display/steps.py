"""The selectors within a Pipeline, each with the columns that reach it."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from logitshape.data.table import read_table
from logitshape.selector import TransformSelector


def selectors_in(step: Any, X: Any) -> Iterator[tuple[TransformSelector, Any]]:
    """Find every fitted selector in a step that takes `X`."""
    if isinstance(step, TransformSelector):
        yield step, X
    elif isinstance(step, Pipeline):
        parts = [part for _, part in step.steps if part not in (None, "passthrough")]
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
                yield from selectors_in(part, _columns(X, columns))
    elif isinstance(step, FeatureUnion):
        for _, part in step.transformer_list:
            yield from selectors_in(part, X)


def _columns(X: Any, key: Any) -> Any:
    """Take columns as a ``ColumnTransformer`` does: by name, position, slice or mask."""
    table = read_table(X)
    ends = (key.start, key.stop) if isinstance(key, slice) else np.ravel(key)
    every = pd.Series(range(len(table.names)), table.names)
    by_name = any(isinstance(end, str) for end in ends)
    positions = (every.loc[key] if by_name else every.to_numpy()[key]).tolist()
    if isinstance(table.native, np.ndarray):
        return table.native[:, positions]
    return nw.from_native(table.native, eager_only=True)[:, positions].to_native()


def _holds_selector(step: Any) -> bool:
    inner = step.get_params().values() if hasattr(step, "get_params") else ()
    return any(isinstance(part, TransformSelector) for part in (step, *inner))
