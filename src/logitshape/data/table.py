"""One view of arrays, sparse matrices, and pandas, Arrow and polars frames."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from logitshape._arrays import Floats, Ints
from logitshape.data import arrow
from logitshape.data.kinds import Kind, as_floats, is_duration, kind_of
from logitshape.data.labels import Labels, numeric_text_example, read_labels
from logitshape.errors import InputError, listing

__all__ = ["Kind", "Table", "is_lazy", "read_table", "read_vector"]

_SHORT = 2000  # rows up to which pandas takes longer to hand out a column than to copy it
_AS_GIVEN = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 0}


class Table(ABC):
    """Columns by position, read on demand, so that no copy of the whole input is made.

    `headers` are the column labels as given (none for an array); `names` are their text.
    """

    def __init__(self, native: Any, headers: Sequence[Hashable] | None) -> None:
        self.native = native
        self.headers = headers
        self.n_rows: int = native.shape[0]
        width = native.shape[1]
        self.named = headers is not None and list(headers) != list(range(width))
        self.names = (
            [str(header) for header in headers]
            if headers and self.named
            else [f"x{j}" for j in range(width)]
        )
        if len(set(self.names)) < width:
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"Column names must be unique; rename {listing(repeated)}.")

    @abstractmethod
    def _column(self, j: int) -> Any:
        """Give a column as a NumPy array or a pandas Series."""

    def kind(self, j: int) -> Kind:
        """Say what column `j` holds. Durations are numbers, in days."""
        return kind_of(self._column(j), self.names[j])

    def is_duration(self, j: int) -> bool:
        """Say whether column `j` holds lengths of time."""
        return is_duration(self._column(j))

    def floats(self, j: int) -> Floats:
        """Give a numeric column as float64 with NaN for gaps. It may be the user's own memory."""
        return np.ascontiguousarray(as_floats(self._column(j), self.names[j]))

    def labels(self, j: int) -> Labels:
        """Give a column as codes and levels."""
        return read_labels(self.floats(j) if self.is_duration(j) else self._column(j))

    @abstractmethod
    def take(self, rows: Ints) -> Any:
        """Give some rows, in the input's own type."""

    @abstractmethod
    def assemble(self, columns: Mapping[str, int | Floats]) -> Any:
        """Build the input's own type from new values and the positions of columns to keep."""

    def numbers(self, j: int) -> Floats:
        """Give a column that has to be numeric, refusing text and infinity."""
        if (kind := self.kind(j)) not in (Kind.NUMBER, Kind.BOOL):
            if not (levels := self.labels(j).levels):
                return np.full(self.n_rows, np.nan)
            raise InputError(
                f"Column {self.names[j]!r} must be numeric, but holds {kind} values such as "
                f"{numeric_text_example(levels) or levels[0]!r}. Convert it to numbers."
            )
        values = self.floats(j)
        if np.count_nonzero(infinite := np.isinf(values)):
            row = int(infinite.argmax())
            raise InputError(
                f"Column {self.names[j]!r} holds {values[row]} at row position {row}. "
                "Replace infinity with a finite value, or with NaN to mark a gap."
            )
        return values

    def numeric_text(self, j: int) -> str | None:
        """Give a telling value if column `j` holds numbers as text."""
        if self.kind(j) is not Kind.TEXT:
            return None
        # Evenly spread rows settle the usual case, a column of words, without coding it all.
        spread = np.arange(0, self.n_rows, self.n_rows // 2000 + 1)
        probe = read_table(self.take(spread)) if len(spread) < self.n_rows else self
        levels = probe.labels(j).levels
        if len(levels) > 1 and numeric_text_example(levels) is None:
            return None
        return numeric_text_example(self.labels(j).levels)

    def position(self, column: Hashable) -> int:
        """Find a column by its label or name, or failing that by its position."""
        if self.headers is not None and column in self.headers:
            return list(self.headers).index(column)
        if isinstance(column, str) and column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and -len(self.names) <= column < len(self.names):
            return int(column) % len(self.names)
        raise InputError(f"There is no column {column!r}; the columns are {listing(self.names)}.")


class _ArrayTable(Table):
    def _column(self, j: int) -> Any:
        return self.native[:, j]

    def take(self, rows: Ints) -> Any:
        return self.native[rows]

    def assemble(self, columns: Mapping[str, int | Floats]) -> Any:
        numeric = self.native.dtype.kind in "biufm"
        dtype, kept = (np.float64, self.floats) if numeric else (object, self._column)
        result = np.empty((self.n_rows, len(columns)), dtype=dtype, order="F")
        for j, column in enumerate(columns.values()):
            result[:, j] = kept(column) if isinstance(column, int) else column
        return result


class _SparseTable(Table):
    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix, None)
        self._matrix = matrix.tocsc()

    def _column(self, j: int) -> Any:
        matrix = self._matrix
        stored = slice(*matrix.indptr[j : j + 2])
        # An entry that is stored twice stands for the sum.
        return np.bincount(matrix.indices[stored], matrix.data[stored], self.n_rows).astype(float)

    def kind(self, j: int) -> Kind:
        return Kind.NUMBER

    def is_duration(self, j: int) -> bool:
        return False

    def take(self, rows: Ints) -> Any:
        return self._matrix[rows].tocsr()

    def assemble(self, columns: Mapping[str, int | Floats]) -> Any:
        values = (self._column(c) if isinstance(c, int) else c for c in columns.values())
        parts = [type(self._matrix)(column[:, None]) for column in values]
        return sparse.hstack(parts, format="csc").tocsr()


class _PandasTable(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        frame = arrow.frame_without_views(frame)
        super().__init__(frame, frame.columns.tolist())
        self._numeric = [isinstance(d, np.dtype) and d.kind in "iuf" for d in frame.dtypes.tolist()]
        self._short = len(frame) <= _SHORT

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [series for _, series in self.native.items()]

    @cached_property
    def _numbers(self) -> dict[int, Floats]:
        places = np.flatnonzero(self._numeric)
        frame = self.native if all(self._numeric) else self.native.iloc[:, places]
        values = np.ascontiguousarray(frame.to_numpy(np.float64).T)
        return dict(zip(places.tolist(), values, strict=True))

    def kind(self, j: int) -> Kind:
        return Kind.NUMBER if self._numeric[j] else super().kind(j)

    def floats(self, j: int) -> Floats:
        return self._numbers[j] if self._short and self._numeric[j] else super().floats(j)

    def is_duration(self, j: int) -> bool:
        return not self._numeric[j] and is_duration(self._series[j])

    def _column(self, j: int) -> Any:
        series = self._series[j]
        if isinstance(series.dtype, pd.ArrowDtype):
            return arrow.as_series(arrow.arrow_values(series))
        plain = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
        return series.to_numpy() if plain else series

    def take(self, rows: Ints) -> Any:
        return self.native.iloc[rows]

    def assemble(self, columns: Mapping[str, int | Floats]) -> Any:
        if self._short and columns and not any(isinstance(c, int) for c in columns.values()):
            block = np.array(list(columns.values())).T
            return pd.DataFrame(block, self.native.index, list(columns), copy=False)
        values = {
            name: self._series[column].copy() if isinstance(column, int) else column
            for name, column in columns.items()
        }
        return pd.DataFrame(values, index=self.native.index, copy=False)


class _NarwhalsTable(Table):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame.to_native(), frame.columns)
        self._frame = frame
        self._dtypes, self._own_names = frame.schema.dtypes(), frame.columns

    def _series(self, j: int) -> nw.Series[Any]:
        return self._frame.get_column(self._own_names[j])

    def _column(self, j: int) -> Any:
        return self._series(j).to_numpy()

    def is_duration(self, j: int) -> bool:
        return self._dtypes[j] == nw.Duration

    def kind(self, j: int) -> Kind:
        dtype = self._dtypes[j]
        if dtype.is_numeric() or self.is_duration(j):
            return Kind.NUMBER
        if dtype.is_temporal():
            return Kind.DATE
        if dtype in (nw.Categorical, nw.Enum):
            return Kind.CATEGORY
        if dtype == nw.String:
            return Kind.TEXT
        if dtype == nw.Boolean:
            return Kind.BOOL
        return kind_of(np.fromiter(self._series(j).to_list(), object), self.names[j])

    def floats(self, j: int) -> Floats:
        series = self._series(j)
        if not isinstance(self._dtypes[j], nw.Float64 | nw.Object | nw.Duration):
            series = series.cast(nw.Float64)
        return as_floats(series.to_numpy(), self.names[j])

    def labels(self, j: int) -> Labels:
        series, dtype = self._series(j), self._dtypes[j]
        if dtype not in (nw.String, nw.Categorical, nw.Enum):
            return super().labels(j)
        # The order of any other category is only that of first appearance.
        stated = dtype.categories if isinstance(dtype, nw.Enum) else ()
        order = {category: rank for rank, category in enumerate(stated)}
        series = series.cast(nw.String)
        levels = series.drop_nulls().unique().to_list()
        levels.sort(key=lambda level: order.get(level, level))
        if not levels:
            return Labels(np.full(self.n_rows, -1), ())
        codes = series.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
        return Labels(codes.fill_null(-1).to_numpy(), tuple(levels)).without_blanks()

    def take(self, rows: Ints) -> Any:
        return self._frame[rows].to_native()

    def assemble(self, columns: Mapping[str, int | Floats]) -> Any:
        backend = self._frame.implementation

        def values(name: str, column: int | Floats) -> Any:
            if isinstance(column, int):
                return self._series(column).to_native()
            if np.isnan(column).any():
                return nw.new_series(name, column, backend=backend).fill_nan(None).to_native()
            return column

        data = {name: values(name, column) for name, column in columns.items()}
        return nw.from_dict(data, backend=backend).to_native()


class _ArrowTable(_NarwhalsTable):
    """Its columns are read as those of pandas are."""

    kind, floats, labels = Table.kind, Table.floats, Table.labels

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(nw.from_native(arrow.table_without_views(frame.to_native())))

    def _column(self, j: int) -> Any:
        return arrow.as_series(self.native.column(j))


def is_lazy(data: object) -> bool:
    """Say whether `data` is a Dask collection."""
    return hasattr(data, "__dask_graph__")


def read_table(X: Any) -> Table:
    """Wrap a frame, a Series (as one column), or a two-dimensional array or sparse matrix."""
    if isinstance(X, pd.Series):
        return _PandasTable(X.to_frame())
    if isinstance(X, pd.DataFrame):
        return _PandasTable(X)
    if sparse.issparse(X):
        return _SparseTable(check_array(X, accept_sparse=["csr", "csc"], **_AS_GIVEN))
    if isinstance(X, dict):
        raise InputError("X is a dict. Pass DataFrame(X), or DataFrame([X]) if it is one row.")
    if not isinstance(X, np.ndarray):
        frame = X if is_lazy(X) else nw.from_native(X, allow_series=True, pass_through=True)
        if is_lazy(frame) or isinstance(frame, nw.LazyFrame):
            raise InputError("This needs data in memory; call .compute() or .collect() first.")
        if isinstance(frame, nw.Series):
            frame = frame.alias(frame.name or "x0").to_frame()
        if isinstance(frame, nw.DataFrame):
            return (_ArrowTable if frame.implementation.is_pyarrow() else _NarwhalsTable)(frame)
    X = _as_array(X)
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind == "c" or not X.shape[1]:
        X = check_array(X, **_AS_GIVEN)
    return _ArrayTable(X, None)


def read_vector(values: Any, name: str) -> Table:
    """Wrap the outcome, weights or probabilities as a table of one column."""
    if isinstance(values, pd.Categorical | pd.CategoricalIndex):
        # As an array it would lose its order, and the fact that it holds labels.
        values = pd.Series(values)
    # Asking narwhals about an array takes longer than reading a short one.
    if isinstance(values, np.ndarray) or not (
        nw.dependencies.is_into_series(values) or nw.dependencies.is_into_dataframe(values)
    ):
        values = np.asarray(_as_array(values))
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2:
            raise InputError(f"{name} should be a 1d array, with one value per row.")
    table = read_table(values)
    if len(table.names) != 1:
        raise InputError(f"{name} should be a 1d array; got {len(table.names)} columns.")
    # An Arrow array has no name, and that of a polars Series may be empty.
    nameless = nw.dependencies.is_into_series(values) and getattr(values, "name", "") == ""
    table.names = table.names if table.named and not nameless else [name]
    return table


def _as_array(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if isinstance(values, pd.api.extensions.ExtensionArray | pd.Index):
        return np.asarray(values, dtype=object)
    if isinstance(values, list | tuple):
        # Left alone, NumPy would turn the numbers and NaN in a mixed list into text.
        array = np.asarray(values)
        return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array
    return values
