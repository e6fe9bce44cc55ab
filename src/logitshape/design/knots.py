"""The groups of a `ShapeModel`: a line through knots, and the curves that enter a pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.codes import code_text
from logitshape.design.groups import Group, Rows, Shaped, Tabled


@dataclass(frozen=True)
class Knots(Tabled):
    """A line through `knots`, flat beyond them, with a value for each code and for a gap.

    Each of these cells but the first has a term, which is 1 there and 0 at the others. A gap has
    a cell only if `flagged`, and otherwise takes the `average` terms of the training rows.
    """

    knots: tuple[float, ...]
    codes: tuple[float, ...]
    flagged: bool
    average: tuple[float, ...]

    @property
    def known(self) -> tuple[float, ...]:
        return (*self.knots, *self.codes)

    @property
    def n_ordered(self) -> int:
        return len(self.knots)

    @property
    def n_indicators(self) -> int:
        return min(len(self.codes) + self.flagged, len(self.average))

    @cached_property
    def lookup(self) -> Floats:
        lookup = np.tile(np.array(self.average)[:, None], len(self.known) + 2)
        lookup[:, self.cells] = np.eye(len(self.cells))[-len(lookup) :]
        return lookup

    def term_names(self, names: Sequence[str]) -> list[str]:
        endings = [f"_knot{i + 1}" for i in range(len(self.knots))]
        endings += [f"_is_{code_text(code)}" for code in self.codes]
        endings += ["_is_missing"] * self.flagged
        return [names[self.column] + ending for ending in endings[-len(self.average) :]]

    def positions(self, rows: Rows) -> Floats:
        # A position of 2.25 lies a quarter of the way from knot 2 to knot 3.
        values, count = rows.table.numbers(self.column)[rows.which], len(self.knots)
        if count:
            positions = np.interp(values, self.knots, np.arange(count, dtype=float))
        else:
            positions = np.full(len(values), float(len(self.known)))
        for cell, code in enumerate(self.codes, count):
            positions[values == code] = cell
        positions[np.isnan(values)] = len(self.known) + 1
        return np.asarray(positions)

    def look_up(self, rows: Rows, table: Floats) -> Floats:
        positions = rows.positions(self)
        below = positions.astype(np.intp)
        values = np.diff(table, append=0.0).take(below, axis=1)
        values *= positions - below
        values += table.take(below, axis=1)
        return np.asarray(values)


@dataclass(frozen=True)
class Blend(Group):
    """A few curves over another group's column, each with a value for every column of its lookup.

    A smooth pair needs far fewer products of these than of the knots or levels themselves.
    """

    source: Tabled
    curves: tuple[tuple[float, ...], ...]

    @property
    def columns(self) -> tuple[int, ...]:
        return self.source.columns

    def term_names(self, names: Sequence[str]) -> list[str]:
        return [f"{names[self.source.column]}_curve{i + 1}" for i in range(len(self.curves))]

    def code(self, rows: Rows) -> Floats:
        return self.source.look_up(rows, np.array(self.curves))

    def weighted(self, rows: Rows, weights: Floats) -> Floats:
        return self.source.look_up(rows, weights @ self.curves)


def codes_of(group: Group) -> tuple[float, ...]:
    """Give the special codes of any group."""
    if isinstance(group, Shaped):
        return group.shape.codes
    return group.codes if isinstance(group, Knots) else ()
