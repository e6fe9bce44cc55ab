"""The kinds of group: what becomes of one column, or of two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.labels import Labels, respellings
from logitshape.data.table import Table
from logitshape.design.shape import Shape
from logitshape.errors import DataWarning, InputError, counted, listing, warn

Level = str | bool | int | float


@dataclass(frozen=True)
class Rows:
    """The rows of a table being coded. `held` counts the values beyond a formula's reach."""

    table: Table
    which: Ints | slice = field(default_factory=lambda: slice(None))
    out_of_range: str = "extrapolate"
    held: dict[str, int] = field(default_factory=dict)
    _positions: dict["Tabled", Any] = field(default_factory=dict)

    def positions(self, group: "Tabled") -> Any:
        """Give the rows' positions in a group's lookup, found once for all the pairs that ask."""
        if group not in self._positions:
            self._positions[group] = group.positions(self)
        return self._positions[group]


class Group(ABC):
    """Terms that belong together, and are tested together."""

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]:
        """The positions of the columns that it reads."""

    @abstractmethod
    def term_names(self, names: Sequence[str]) -> list[str]:
        """Name the terms, given the names of all columns."""

    @abstractmethod
    def code(self, rows: Rows) -> Sequence[Floats] | Floats:
        """Compute each term, with NaN for a gap that it does not fill."""

    def weighted(self, rows: Rows, weights: Floats) -> Floats:
        """Give sums of the terms under `weights` (sums, terms), in shape (sums, rows)."""
        # Not a matrix product: its order of summation, and so its rounding, varies with the batch.
        return np.asarray(sum(map(np.outer, weights.T, self.code(rows))))

    @property
    def n_indicators(self) -> int:
        """The number of terms, at the end, that mark gaps and codes."""
        return 0


@dataclass(frozen=True)
class _OfOneColumn(Group, ABC):
    column: int

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)


@dataclass(frozen=True)
class Plain(_OfOneColumn):
    """A column as it is. A transformed table keeps even its dtype."""

    def term_names(self, names: Sequence[str]) -> list[str]:
        return [names[self.column]]

    def code(self, rows: Rows) -> list[Floats]:
        return [rows.table.numbers(self.column)[rows.which]]


@dataclass(frozen=True)
class Shaped(_OfOneColumn):
    """A numeric column in some form."""

    shape: Shape

    @property
    def n_indicators(self) -> int:
        return self.shape.flagged + len(self.shape.codes)

    def term_names(self, names: Sequence[str]) -> list[str]:
        return [names[self.column] + suffix for suffix in self.shape.suffixes()]

    def code(self, rows: Rows) -> list[Floats]:
        name, shape = rows.table.names[self.column], self.shape
        values = rows.table.numbers(self.column)[rows.which]
        if rows.out_of_range == "error" and (outside := shape.outside(values)).any():
            raise InputError(
                f"Column {name!r} holds {values[outside.argmax()]:.12g}, outside its training "
                f"range of {shape.low:.12g} to {shape.high:.12g} "
                f"({counted(int(outside.sum()), 'such value')}). Correct the data, or set "
                "out_of_range to 'auto' or 'clip'."
            )
        terms, count = shape.apply(values, rows.out_of_range)
        if count:
            rows.held[f"{name!r} ({shape.form.name})"] = count
        return terms


class Tabled(_OfOneColumn, ABC):
    """A column whose terms are read from a table. It has a cell for each known value and a gap."""

    flagged: bool

    @property
    @abstractmethod
    def known(self) -> tuple[Level, ...]:
        """The values that have a column of `lookup` to themselves."""

    @property
    @abstractmethod
    def n_ordered(self) -> int:
        """The number of known values, from the first on, that stand in ascending order."""

    @cached_property
    @abstractmethod
    def lookup(self) -> Floats:
        """The terms (rows) of each known value, then of an unseen one, then of a gap (columns)."""

    @abstractmethod
    def positions(self, rows: Rows) -> Any:
        """Give each row's column of `lookup`."""

    @abstractmethod
    def look_up(self, rows: Rows, table: Floats) -> Floats:
        """Read the rows' values from any table with the columns of `lookup`."""

    @property
    def cells(self) -> list[int]:
        """The columns of `lookup` on which training rows can fall."""
        return [*range(len(self.known)), *[-1] * self.flagged]

    @property
    def shares(self) -> Floats:
        """The training rows' share of each cell, if an unseen value takes their average."""
        average = self.lookup[:, -2]
        return np.append(max(1 - average.sum(), 0), average)[-len(self.cells) :]

    def code(self, rows: Rows) -> Floats:
        return self.look_up(rows, self.lookup)

    def weighted(self, rows: Rows, weights: Floats) -> Floats:
        return self.look_up(rows, weights @ self.lookup)


@dataclass(frozen=True)
class Levels(Tabled):
    """A dummy for each level after the first, and if `flagged` one for a gap.

    An `unseen` level takes those terms, or is an error. Unless flagged, a `gap` takes those terms,
    or stays a gap. Both are the training rows' average, if given.
    """

    levels: tuple[Level, ...]
    flagged: bool = False
    unseen: tuple[float, ...] | None = None
    gap: tuple[float, ...] | None = None

    @property
    def n_indicators(self) -> int:
        return int(self.flagged)

    @property
    def known(self) -> tuple[Level, ...]:
        return self.levels

    @property
    def n_ordered(self) -> int:
        return 2 if len(self.levels) == 2 else 0

    @property
    def dummies(self) -> tuple[Level, ...]:
        """The levels that have a term. A lone level keeps one, to be reported as aliased."""
        return self.levels[1:] if self.flagged else self.levels[1:] or self.levels

    @cached_property
    def lookup(self) -> Floats:
        count = len(self.levels)
        lookup = np.eye(count + 1)[count - len(self.dummies) : count + self.flagged]
        if not self.flagged:
            lookup[:, -1] = np.nan if self.gap is None else self.gap
        return np.insert(lookup, count, np.nan if self.unseen is None else self.unseen, axis=1)

    def term_names(self, names: Sequence[str]) -> list[str]:
        name = names[self.column]
        return [f"{name}[{level}]" for level in self.dummies] + [
            f"{name}_is_missing"
        ] * self.flagged

    def positions(self, rows: Rows) -> Ints:
        labels, known = plain_labels(rows.table, self.column, rows.which), set(self.levels)
        new = [level for level in labels.levels if level not in known]
        if new and self.unseen is None:
            raise InputError(
                f"Column {rows.table.names[self.column]!r} holds {listing(new)}, which the model "
                f"did not see in training; it knows {listing(self.levels)}. Map new levels to "
                "known ones, or refit with unknown='average'."
            )
        if new and (alike := respellings(new, self.levels)):
            warn(
                f"Column {rows.table.names[self.column]!r} holds {listing(alike)}, scored as new "
                "levels. They differ from known ones only in case, spaces or type; spell them "
                f"as in training: {listing(self.levels)}.",
                DataWarning,
            )
        return labels.recode(self.levels, unseen=len(self.levels))

    def look_up(self, rows: Rows, table: Floats) -> Floats:
        return np.asarray(table.take(rows.positions(self), axis=1))


@dataclass(frozen=True)
class Product(Group):
    """Each term of one column times each term of another, apart from their indicators."""

    first: Group
    second: Group

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.first.columns, *self.second.columns)

    def pairs(self, terms_of: Callable[[Group], Any]) -> Iterator[tuple[Any, Any]]:
        """Pair whatever stands for the two groups' terms: values, names or expressions."""
        return product(*(terms_of(g)[: -g.n_indicators or None] for g in (self.first, self.second)))

    def term_names(self, names: Sequence[str]) -> list[str]:
        return [f"{a}:{b}" for a, b in self.pairs(lambda group: group.term_names(names))]

    def code(self, rows: Rows) -> list[Floats]:
        with np.errstate(over="ignore"):
            return [a * b for a, b in self.pairs(lambda group: group.code(rows))]

    def weighted(self, rows: Rows, weights: Floats) -> Floats:
        if self.first.n_indicators or self.second.n_indicators:
            return super().weighted(rows, weights)
        first = self.first.code(rows)
        grids = weights.reshape(len(weights), len(first), -1)
        return np.array([sum(first * self.second.weighted(rows, grid)) for grid in grids])


def plain_labels(table: Table, j: int, rows: Ints | slice) -> Labels:
    """Read labels as plain values; intervals and the like go by their text."""
    labels = table.labels(j).at(rows)
    return Labels(labels.codes, tuple(map(_plain, labels.levels)))


def _plain(level: Hashable) -> Level:
    return level if isinstance(level, str | int | float) else str(level)
