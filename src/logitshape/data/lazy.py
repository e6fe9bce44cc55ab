"""Dask collections: their columns, and their partitions paired with those of the outcome."""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitshape.data.parts import Partitions
from logitshape.data.table import Table, is_lazy, read_table
from logitshape.errors import InputError, listing

# The tasks of a shuffle whose rows arrive in another order each time it is computed.
_SHUFFLE = re.compile("diskshuffle|p2pshuffle|hashjoinp2p")
_ONE_FRAME = (
    "Take both from one Dask DataFrame. To persist them, persist that frame and then select the "
    "columns; for arrays, call .values on the columns of the persisted frame."
)


class Partition(NamedTuple):
    """Some rows of X, with what belongs beside them."""

    table: Table
    y: Any
    sample_weight: Any
    groups: Any


def lazy_layout(X: Any) -> Table:
    """Give a table with the columns of a Dask collection, and no rows."""
    if not _is_array(X):
        return read_table(_empty_frame(X))
    if X.ndim != 2:
        raise InputError(f"Expected a 2D Dask array, got {X.ndim}D. Reshape it with X[:, None].")
    return read_table(np.empty((0, X.shape[1]), dtype=X.dtype))


def _empty_frame(X: Any) -> Any:
    from dask.dataframe import DataFrame, Series
    from dask.dataframe.utils import make_meta

    if not isinstance(X, DataFrame | Series):
        raise InputError(
            f"X must be a Dask DataFrame, Series or array; got {type(X).__name__}. Convert it, "
            "or call .compute() first."
        )
    return make_meta(X)


def read_partitions(
    X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Partitions[Partition]:
    """Pair the partitions of a training set. Nothing is computed yet."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    names, parts = lazy_layout(X).names, _partitions(X)
    beside = [
        [None] * len(parts) if data is None else _paired(data, name, X, parts)
        for name, data in (("y", y), ("sample_weight", sample_weight), ("groups", groups))
    ]
    return Partitions(list(zip(parts, *beside, strict=True)), (partial(_read_paired, names),))


def map_tables(X: Any, function: Callable[[Table], Any]) -> Any:
    """Give a Dask collection of what `function` makes of each partition, row for row."""
    layout = lazy_layout(X)
    apply, empty = partial(_apply, function, layout.names), function(layout)
    if not _is_array(X):
        return X.map_partitions(apply, meta=empty)
    X, dropped = X.rechunk({1: -1}), [1] * (empty.ndim == 1)
    chunks = (X.chunks[0], *((width,) for width in empty.shape[1:]))
    meta = np.empty((0,) * empty.ndim, empty.dtype)
    return X.map_blocks(apply, chunks=chunks, drop_axis=dropped, meta=meta)


def _apply(function: Callable[[Table], Any], names: list[str], partition: Any) -> Any:
    return function(_read_partition(partition, names))


def _read_paired(names: list[str], paired: tuple[Any, ...]) -> Partition:
    return Partition(_read_partition(paired[0], names), *paired[1:])


def _read_partition(partition: Any, names: list[str]) -> Table:
    # Dask does not check a declared layout, and columns are read by position.
    table = read_table(partition)
    if table.names != names:
        raise InputError(
            f"A partition has the columns {listing(table.names)} where the Dask collection "
            f"declares {listing(names)}. Give all partitions the same columns, in one order."
        )
    return table


def _is_array(data: Any) -> bool:
    # Asked of the type, as a frame offers its columns as attributes.
    return hasattr(type(data), "chunks")


def _paired(data: Any, name: str, X: Any, parts: list[Any]) -> list[Any]:
    """Give the partitions of `data`, each checked to hold the rows of its partition of X."""
    from dask import delayed

    others = _partitions_beside(data, name, X, len(parts))
    in_doubt = is_lazy(data) and _shuffles(parts[0]) != _shuffles(others[0])
    if _is_array(X) or _is_array(data) or not hasattr(data, "expr"):
        if in_doubt:
            raise InputError(_doubt_message(name))
        return others
    in_doubt = in_doubt or _persisted(X) != _persisted(data)
    check = delayed(partial(_check_index, name, in_doubt))
    # Labels that run through the whole frame start at 0 too, but only in its first partition.
    return [
        check(part, other, X.known_divisions or (position == 0 and len(parts) > 1))
        for position, (part, other) in enumerate(zip(parts, others, strict=True))
    ]


def _shuffles(partition: Any) -> set[str]:
    """Name the shuffles in the graph of a partition, which is that of its whole collection."""
    names = {key[0] if isinstance(key, tuple) else key for key in partition.dask}
    return {name for name in names if _SHUFFLE.match(str(name))}


def _persisted(frame: Any) -> set[Hashable]:
    """Name the stored results that a frame builds on. How they came about is unknown."""
    stored = (node for node in frame.expr.walk() if type(node).__name__ == "FromGraph")
    return {node.operand("keys")[0] for node in stored}


def _check_index(name: str, in_doubt: bool, X: Any, data: Any, may_start_at_0: bool) -> Any:
    index = X.index
    if not index.equals(data.index):
        raise InputError(
            f"In a partition, X and {name} have different index labels, or the same index labels "
            f"in another order. {_ONE_FRAME}"
        )
    # A merge numbers each partition's rows afresh, and `set_index` leaves ties in any order.
    renumbered = not may_start_at_0 and len(index) > 1 and index.equals(pd.RangeIndex(len(index)))
    if in_doubt and (renumbered or not index.is_unique):
        raise InputError(_doubt_message(name))
    return data


def _doubt_message(name: str) -> str:
    return (
        f"X and {name} come from separate computations, and no index tells their rows apart. After "
        f"a merge, shuffle or set_index, Dask can give each its rows in another order. {_ONE_FRAME}"
    )


def _partitions(data: Any) -> list[Any]:
    # Optimising X and y apart would read their common source once for each.
    if not _is_array(data):
        return list(data.to_delayed(optimize_graph=False))
    whole_rows = data.rechunk({1: -1}) if data.ndim == 2 else data
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _partitions_beside(data: Any, name: str, X: Any, count: int) -> list[Any]:
    lengths = X.chunks[0] if _is_array(X) else (np.nan,)
    if not np.isnan(lengths).any() and (not is_lazy(data) or _is_array(data)):
        import dask.array

        data = data if is_lazy(data) else dask.array.from_array(np.asarray(data), chunks=-1)
        if data.shape[0] == sum(lengths):
            data = data.rechunk({0: lengths})
        elif not np.isnan(data.shape[0]):
            raise InputError(f"{name} has {data.shape[0]} rows where X has {sum(lengths)}.")
    if not is_lazy(data) or len(parts := _partitions(data)) != count:
        raise InputError(
            f"{name} must be a Dask collection with the same {count} partitions as X. "
            "Take both from one Dask DataFrame."
        )
    return parts
