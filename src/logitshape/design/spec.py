"""The design: learned once, and replayed on any table with the same columns."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.schema import Schema, unique_name
from logitshape.data.table import Kind, Table, read_table
from logitshape.design.groups import Group, Plain, Rows, Shaped
from logitshape.errors import InputError, RangeWarning, counted, listing, warn

_BLOCK = 1 << 15  # values that are transposed at a time, within the processor's cache


class FeatureTerms(NamedTuple):
    """The positions of all terms that depend on one raw column, or on one pair of them."""

    name: str
    columns: tuple[int, ...]
    terms: list[int]


@dataclass(frozen=True)
class DesignSpec:
    """Ordered groups of terms, over the columns of `schema`.

    In a Pipeline those columns come from a `source`: the design of the selector before, or
    other steps, of which only ``transform`` is known. Under `complete_only`, a row with a gap
    has NaN for all terms, whatever else it holds. `by_name`, the columns may stand in any order
    among others.
    """

    schema: Schema
    groups: tuple[Group, ...]
    out_of_range: str = "extrapolate"
    source: Any = None
    complete_only: bool = False
    by_name: bool = False

    @cached_property
    def group_terms(self) -> list[list[str]]:
        """Each group's term names. No new name repeats another, or that of any column."""
        names, taken = self.schema.names, set(self.schema.names)
        return [
            [
                term if term == names[group.columns[0]] else unique_name(term, taken)
                for term in group.term_names(names)
            ]
            for group in self.groups
        ]

    @cached_property
    def terms(self) -> list[str]:
        """All term names, in order."""
        return [term for terms in self.group_terms for term in terms]

    @cached_property
    def slices(self) -> list[slice]:
        """The positions of each group's terms."""
        return [
            slice(*ends) for ends in pairwise(accumulate(map(len, self.group_terms), initial=0))
        ]

    @cached_property
    def gap_indicators(self) -> list[int]:
        """The positions of the terms that mark a gap, beside other terms of their column."""
        return [
            part.stop - group.n_indicators
            for group, part in zip(self.groups, self.slices, strict=True)
            if getattr(group.shape if isinstance(group, Shaped) else group, "flagged", False)
            and part.stop - group.n_indicators > part.start
        ]

    @property
    def stages(self) -> list["DesignSpec"]:
        """The designs that rows pass through, this one last. Only the first has other steps."""
        return [*self.source.stages, self] if isinstance(self.source, DesignSpec) else [self]

    @cached_property
    def features(self) -> list[FeatureTerms]:
        """The terms by the columns of the first stage on which they depend."""
        names = self.stages[0].schema.names
        origins: list[tuple[int, ...]] = [(j,) for j in range(len(names))]
        for stage in self.stages:
            origins = [
                tuple(dict.fromkeys(raw for j in group.columns for raw in origins[j]))
                for group, terms in zip(stage.groups, stage.group_terms, strict=True)
                for _ in terms
            ]
        found: dict[tuple[int, ...], list[int]] = {}
        for term, columns in enumerate(origins):
            found.setdefault(columns, []).append(term)
        return [FeatureTerms(":".join(names[j] for j in c), c, t) for c, t in found.items()]

    def read(self, X: Any) -> Table:
        """Give the columns of `schema` for raw rows."""
        table = read_table(X if self.source is None else self.source.transform(X))
        if self.source is None or table.named or len(table.names) != len(self.schema.names):
            table = self.checked(table)
        table.names = list(self.schema.names)
        return table

    def checked(self, table: Table, estimator: Any = None) -> Table:
        """Give the columns of `schema`, or say why a table does not have them."""
        places = {name: j for j, name in enumerate(table.names)}
        labelled = self.by_name and self.schema.named and table.named
        if labelled and tuple(places) != self.schema.names:
            names, unread = self.schema.names, np.full(table.n_rows, np.nan)
            needed = dict.fromkeys(names[j] for group in self.groups for j in group.columns)
            if missing := [name for name in needed if name not in places]:
                hint = " A Series is one column; for one row, use .iloc[[i]]." * (len(places) == 1)
                raise InputError(
                    f"X lacks {listing(missing)}, on which the model was fitted.{hint}"
                )
            return read_table(table.assemble({name: places.get(name, unread) for name in names}))
        self.schema.check(table, estimator)
        return table

    def transform(self, X: Any) -> Any:
        """Give the terms of raw rows, as a table of their own type."""
        return self.apply(self.read(X))

    def apply(self, table: Table) -> Any:
        """Give the terms of a table that has been checked, in its own type."""
        rows = Rows(table, out_of_range=self.out_of_range)
        columns: dict[str, int | Floats] = {}
        for group, names in zip(self.groups, self.group_terms, strict=True):
            terms = group.columns if isinstance(group, Plain) else group.code(rows)
            columns.update(zip(names, terms, strict=True))
        _warn_held(rows.held)
        return table.assemble(columns)

    def matrix(self, table: Table, which: Ints | slice = slice(None)) -> Floats:
        """Give the terms of a table that has been checked, in shape (terms, rows)."""
        if self.complete_only and (gaps := incomplete_rows(table)[which]).any():
            terms = np.full((len(self.terms), len(gaps)), np.nan)
            terms[:, ~gaps] = self._code(table, np.arange(table.n_rows)[which][~gaps])
            return terms
        return self._code(table, which)

    def _code(self, table: Table, which: Ints | slice) -> Floats:
        whole = is_numeric_array(table) and len(self.groups) == len(table.names)
        if whole and all(type(group) is Plain for group in self.groups):
            terms = _transposed(table.native[which])
            if terms is not None:
                return terms
        count = len(range(table.n_rows)[which]) if isinstance(which, slice) else len(which)
        rows, terms = Rows(table, which, self.out_of_range), np.empty((len(self.terms), count))
        for group, part in zip(self.groups, self.slices, strict=True):
            for target, term in zip(terms[part], group.code(rows), strict=True):
                target[:] = term
        _warn_held(rows.held)
        return terms


def _gaps(table: Table, j: int) -> Mask:
    numeric = table.kind(j) is Kind.NUMBER
    return np.isnan(table.floats(j)) if numeric else table.labels(j).codes < 0


def incomplete_rows(table: Table) -> Mask:
    """Say which rows have a gap in any column."""
    return reduce(np.logical_or, (_gaps(table, j) for j in range(len(table.names))))


def describe_gaps(table: Table, rows: Ints | slice = slice(None)) -> str:
    """Name the columns that have gaps in some rows, with their counts."""
    counts = {name: int(_gaps(table, j)[rows].sum()) for j, name in enumerate(table.names)}
    found = [f"{name!r} ({counted(n, 'row')})" for name, n in counts.items() if n]
    more = f" and {len(found) - 10} more columns" if len(found) > 10 else ""
    return f"X has missing values (NaN) in {', '.join(found[:10])}{more}."


def _warn_held(held: dict[str, int]) -> None:
    if held:
        where = ", ".join(f"{count:,} in {name}" for name, count in list(held.items())[:10])
        warn(
            f"{counted(sum(held.values()), 'value')} outside the training range took the "
            f"nearest training value, as the formula has no meaning there: {where}.",
            RangeWarning,
        )


def is_numeric_array(table: Table) -> bool:
    """Say whether all columns are sure to be numbers, with no need to look at each."""
    return isinstance(table.native, np.ndarray) and table.native.dtype.kind in "iuf"


def _transposed(array: Floats) -> Floats | None:
    """Read a row-major array in one sweep instead of one per column; None if it holds infinity."""
    terms, step = np.empty(array.shape[::-1]), _BLOCK // array.shape[1] + 1
    for start in range(0, len(array), step):
        block = array[start : start + step]
        if np.isinf(block).any():
            return None
        terms[:, start : start + step] = block.T
    return terms
