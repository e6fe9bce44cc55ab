"""What the columns of X hold, and made-up rows in the type of X."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from logitshape._arrays import Floats, Ints
from logitshape.data.codes import amounts, code_text
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues
from logitshape.errors import ParameterError, listing

FEW_VALUES = 10
GAP = "missing"


@dataclass(frozen=True)
class Feature:
    """What a column of X holds: a `sample` of values, and `apart` from them its codes and gap.

    A gap is NaN. Labels stand as positions in `levels`, and `rows` has a row of X for each level
    and last for a gap.
    """

    name: str
    kind: Kind
    sample: SortedValues
    apart: tuple[float, ...] = ()
    levels: tuple[Hashable, ...] = ()
    rows: Ints | None = None

    @classmethod
    def read(
        cls,
        table: Table,
        j: int,
        outcome: Outcome,
        codes: tuple[float, ...] = (),
        known: Collection[Hashable] = (),
    ) -> "Feature":
        """Describe column `j` in the rows that count. Any `known` levels are the only ones."""
        name, kind = table.names[j], table.kind(j)
        if kind is Kind.NUMBER:
            values = table.numbers(j)[outcome.rows]
            gap = [np.nan] * int(np.isnan(values).any())
            apart = (*(code for code in codes if code in values), *gap)
            return cls(name, kind, amounts(values, outcome, codes).distinct(), apart)
        if kind is Kind.OTHER:
            return cls(name, kind, SortedValues(np.empty(0)), (), (), np.zeros(1, dtype=int))
        labels = table.labels(j).at(outcome.rows)
        rows = np.full(len(labels.levels) + 1, -1)
        rows[labels.codes] = outcome.positions
        counts = np.bincount(labels.codes + 1, outcome.row_weights(), len(rows))[1:]
        kept = [
            i for i, v in enumerate(labels.levels) if not known or v in known or str(v) in known
        ]
        sample = SortedValues(np.arange(len(kept), dtype=float), counts[kept].astype(float))
        levels = tuple(labels.levels[i] for i in kept)
        return cls(name, kind, sample, (np.nan,) * int(rows[-1] >= 0), levels, rows[[*kept, -1]])

    @property
    def ordered(self) -> bool:
        """Whether the values have quantiles."""
        return self.kind in (Kind.NUMBER, Kind.DATE)

    @property
    def discrete(self) -> bool:
        """Whether only values that occur may be used. A few numbers could well be codes."""
        return self.rows is not None or len(self.sample.values) < FEW_VALUES

    @property
    def categorical(self) -> bool:
        """Whether it is read value by value: labels, or a few numbers."""
        return not self.ordered or len(self.sample.values) < FEW_VALUES

    def quantile(self, probability: ArrayLike) -> Floats:
        """Give quantiles; in a discrete column, the nearest values that occur."""
        exact = self.sample.quantile(probability)
        if not self.discrete:
            return exact
        values = self.sample.values
        return np.asarray(values[(values[:-1] / 2 + values[1:] / 2).searchsorted(exact)])

    def central(self, share: float) -> SortedValues:
        """Give the values of the central `share` of the rows; all, if they are hardly several."""
        low, high = self.sample.quantile([(1 - share) / 2, (1 + share) / 2])
        middle = self.sample.between(low, high)
        return self.sample if self.categorical or len(middle.values) < 3 else middle

    @cached_property
    def typical(self) -> float:
        """The median, or the most frequent level."""
        if not len(self.sample.values):
            return (*self.apart, np.nan)[0]
        return float(self.quantile(0.5) if self.ordered else self.sample.row_weights.argmax())

    def is_apart(self, value: float) -> bool:
        """Say whether a value is a gap or a code."""
        return bool(np.isnan(value)) or value in self.apart

    def shown(self, value: float) -> Hashable:
        """Give the number or the label that `value` stands for."""
        return float(value) if self.rows is None or np.isnan(value) else self.levels[int(value)]

    def text(self, value: float) -> str:
        """Write a value, with the digits that tell it from the rest of the column."""
        if np.isnan(value) or self.rows is not None:
            return GAP if np.isnan(value) else str(self.shown(value))
        values = self.sample.values
        span = abs(values[-1] / 2 - values[0] / 2) if len(values) else 0.0
        if value in self.apart or not (span and value):
            return code_text(value)
        digits = max(4, 3 + int(np.log10(abs(value) / span)), len(f"{value:.0f}") * (span < 1e9))
        return f"{value:.{digits}g}"

    def value_of(self, given: Any, setting: str) -> float:
        """Check a number, a level or a gap that the user names, and give what stands for it."""
        if np.isnan(self.apart).any() and pd.api.types.is_scalar(given) and pd.isna(given):
            return np.nan
        if self.rows is None:
            if isinstance(given, Real) and np.isfinite(float(given)):
                return float(given)
            raise ParameterError(
                f"{setting} needs finite numbers for {self.name!r}, which is numeric; got "
                f"{given!r}."
            )
        if given is pd.NA or given not in self.levels:
            raise ParameterError(
                f"{setting} names {given!r}, which does not occur in column {self.name!r} of the "
                f"rows that the model uses. Use one of {listing(self.levels)}."
            )
        return float(self.levels.index(given))

    def column(self, table: Table, j: int, rows: Ints | slice) -> Floats:
        """Give what stands for the cells of some rows; -1 for a level that is not known."""
        if self.rows is None:
            return table.floats(j)[rows]
        labels = table.labels(j).at(rows)
        return np.where(labels.codes < 0, np.nan, labels.recode(self.levels))

    def cells(self, values: Floats) -> NDArray[Any]:
        """Give numbers as they are, and for labels the positions of rows that hold them."""
        return values if self.rows is None else self.rows[np.nan_to_num(values, nan=-1).astype(int)]


def with_cells(table: Table, rows: Ints, cells: Mapping[int, NDArray[Any]]) -> Any:
    """Give rows of X in its own type, with other `cells` in some columns.

    Floats are new numbers. Integers are the positions of cells to copy, which keep their dtype.
    """
    native, taken = table.native, table.take(rows)
    if isinstance(taken, np.ndarray) or sparse.issparse(taken):
        if taken.dtype.kind == "m":
            taken = taken / np.timedelta64(1, "D")
        array = taken.toarray() if sparse.issparse(taken) else taken
        array = array.astype(np.float64) if array.dtype.kind in "iuf" else array
        for j, new in cells.items():
            array[:, j] = new if new.dtype.kind == "f" else native[new, j]
        return array
    if isinstance(native, pd.DataFrame):
        columns = {j: column.array for j, (_, column) in enumerate(taken.items())}
        for j, new in cells.items():
            if new.dtype.kind == "f":
                columns[j] = _numbers(new, columns[j].dtype.kind in "iu", table.is_duration(j))
            else:
                columns[j] = native.iloc[:, j].array[new]
        return pd.DataFrame(columns, copy=False).set_axis(native.columns, axis=1)
    frame = nw.from_native(native, eager_only=True)
    series, backend = nw.from_native(taken, eager_only=True).to_dict(), frame.implementation
    for j, new in cells.items():
        old = frame[:, j]
        if new.dtype.kind != "f":
            series[old.name] = old[new]
            continue
        numbers = _numbers(new, old.dtype.is_integer(), table.is_duration(j))
        column = nw.new_series(old.name, numbers, backend=backend)
        series[old.name] = column.fill_nan(None) if numbers.dtype.kind == "f" else column
    # As narwhals series they would reach polars by way of pyarrow, which it does not bring.
    natives = {name: column.to_native() for name, column in series.items()}
    return nw.from_dict(natives, backend=backend).to_native()


def _numbers(values: Floats, integer: bool, duration: bool) -> NDArray[Any]:
    if duration:
        return np.asarray(pd.to_timedelta(values, unit="D").as_unit("ns"))
    # A step may turn codes into text, where 2.0 is not 2.
    whole = integer and (np.abs(values) < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values
