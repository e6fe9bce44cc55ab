"""What the columns of X hold, and made-up rows in the type of X."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from logitshape._arrays import Floats, Ints
from logitshape.data.table import Kind, Table
from logitshape.data.training import read_outcome
from logitshape.data.values import SortedValues
from logitshape.errors import InputError

FEW_VALUES = 10


def read_weights(table: Table, sample_weight: Any, weighting: str = "auto") -> Floats | None:
    """Read weights for rows that come with no outcome."""
    if not table.n_rows:
        raise InputError("X has no rows.")
    weights = read_outcome(np.zeros(table.n_rows), sample_weight, weighting, beside=table).weights
    if weights is not None and not weights.any():
        raise InputError("sample_weight is zero for every row; give some row a positive weight.")
    return weights


def observed(values: Floats, weights: Floats | None) -> SortedValues:
    """Sort a column's values, without its gaps and its rows of weight zero."""
    if weights is None:
        return SortedValues.of(values.copy())
    return SortedValues.of(values[weights > 0], weights[weights > 0])


@dataclass(frozen=True)
class Feature:
    """What a column of X holds.

    Labels stand in `sample` as positions in `levels`; `rows` has a row of X for each level.
    """

    name: str
    kind: Kind
    sample: SortedValues
    levels: tuple[Hashable, ...] = ()
    rows: Ints | None = None

    @classmethod
    def read(cls, table: Table, j: int, weights: Floats | None) -> "Feature":
        """Describe column `j`."""
        name, kind = table.names[j], table.kind(j)
        if kind is Kind.NUMBER:
            return cls(name, kind, observed(table.numbers(j), weights).distinct())
        if kind is Kind.OTHER:
            return cls(name, kind, SortedValues(np.empty(0)), (), np.zeros(1, dtype=int))
        used = np.arange(table.n_rows) if weights is None else np.flatnonzero(weights)
        labels = table.labels(j).at(used)
        size = len(labels.levels)
        rows = np.zeros(size + 1, dtype=int)
        rows[labels.codes] = used
        counts = np.bincount(labels.codes + 1, None if weights is None else weights[used], size + 1)
        sample = SortedValues(np.arange(size, dtype=float), counts[1:].astype(float))
        return cls(name, kind, sample, labels.levels, rows)

    @property
    def ordered(self) -> bool:
        """Whether the values have quantiles."""
        return self.kind in (Kind.NUMBER, Kind.DATE)

    @property
    def discrete(self) -> bool:
        """Whether only values that occur may be used. A few numbers could well be codes."""
        return self.rows is not None or len(self.sample.values) < FEW_VALUES

    def quantile(self, probability: ArrayLike) -> Floats:
        """Give quantiles; in a discrete column, the nearest values that occur."""
        exact = self.sample.quantile(probability)
        if not self.discrete:
            return exact
        values = self.sample.values
        return np.asarray(values[(values[:-1] / 2 + values[1:] / 2).searchsorted(exact)])

    @cached_property
    def typical(self) -> float:
        """The median, or the most frequent level."""
        if not len(self.sample.values):
            return np.nan if self.rows is None else 0.0
        return float(self.quantile(0.5) if self.ordered else self.sample.row_weights.argmax())

    def shown(self, value: float) -> Hashable:
        """Give the number or the label that `value` stands for."""
        return float(value) if self.rows is None else self.levels[int(value)]


def assemble(table: Table, features: Sequence[Feature], columns: Sequence[Floats]) -> Any:
    """Build rows in the type of X. Labels are copied from X, and so keep their dtype."""
    native = table.native[:0].toarray() if sparse.issparse(table.native) else table.native
    picks = [
        None if feature.rows is None else feature.rows[values.astype(int)]
        for feature, values in zip(features, columns, strict=True)
    ]
    parts = list(enumerate(zip(picks, columns, strict=True)))
    if isinstance(native, np.ndarray):
        dtype = np.float64 if native.dtype.kind in "iufm" else native.dtype
        array = np.empty((len(columns[0]), len(columns)), dtype)
        for j, (rows, values) in parts:
            array[:, j] = values if rows is None else native[rows, j]
        return array
    if isinstance(native, pd.DataFrame):
        series = {
            j: _numbers(values, native.iloc[:, j].dtype.kind in "iu", table.is_duration(j))
            if rows is None
            else native.iloc[rows, j].reset_index(drop=True)
            for j, (rows, values) in parts
        }
        return pd.DataFrame(series).set_axis(native.columns, axis=1)
    frame = nw.from_native(native, eager_only=True)
    built = {
        old.name: nw.new_series(
            old.name,
            _numbers(values, old.dtype.is_integer(), table.is_duration(j)),
            backend=frame.implementation,
        )
        if rows is None
        else old[rows]
        for old, (j, (rows, values)) in zip(frame.iter_columns(), parts, strict=True)
    }
    # As narwhals series they would reach polars by way of pyarrow, which it does not bring.
    natives = {name: series.to_native() for name, series in built.items()}
    return nw.from_dict(natives, backend=frame.implementation).to_native()


def _numbers(values: Floats, integer: bool, duration: bool) -> NDArray[Any]:
    if duration:
        return np.asarray(pd.to_timedelta(values, unit="D").as_unit("ns"))
    # A step may turn codes into text, where 2.0 is not 2.
    whole = integer and (np.abs(values) < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values
