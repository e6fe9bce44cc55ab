"""The kinds of group: what becomes of one column, or of two."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.labels import Labels
from logitshape.data.table import Table
from logitshape.design.shape import Shape
from logitshape.errors import InputError, counted, listing

Level = str | bool | int | float


@dataclass(frozen=True)
class Rows:
    """The rows of a table being coded. `held` counts the values beyond a formula's reach."""

    table: Table
    which: Ints | slice = field(default_factory=lambda: slice(None))
    out_of_range: str = "extrapolate"
    held: dict[str, int] = field(default_factory=dict)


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
                "out_of_range to 'clip' or 'extrapolate'."
            )
        terms, count = shape.apply(values, rows.out_of_range)
        if count and rows.out_of_range == "extrapolate":
            rows.held[f"{name!r} ({shape.form.name})"] = count
        return terms


@dataclass(frozen=True)
class Levels(_OfOneColumn):
    """A dummy for each level after the first, and if `flagged` one for a gap."""

    levels: tuple[Level, ...]
    flagged: bool = False

    @property
    def dummies(self) -> tuple[Level, ...]:
        """The levels that have a term. A lone level keeps one, to be reported as aliased."""
        return self.levels[1:] if self.flagged else self.levels[1:] or self.levels

    @cached_property
    def lookup(self) -> Floats:
        """The terms (rows) of each level and then of a gap (columns)."""
        count = len(self.levels)
        lookup = np.eye(count + 1)[count - len(self.dummies) : count + self.flagged]
        if not self.flagged:
            lookup[:, -1] = np.nan
        return lookup

    def term_names(self, names: Sequence[str]) -> list[str]:
        name = names[self.column]
        return [f"{name}[{level}]" for level in self.dummies] + [
            f"{name}_is_missing"
        ] * self.flagged

    def code(self, rows: Rows) -> Floats:
        labels, known = plain_labels(rows.table, self.column, rows.which), set(self.levels)
        if unseen := [level for level in labels.levels if level not in known]:
            raise InputError(
                f"Column {rows.table.names[self.column]!r} holds {listing(unseen)}, which the "
                f"model did not see in training; it knows {listing(self.levels)}. Map new levels "
                "to known ones, or refit with them."
            )
        return self.lookup.take(labels.recode(self.levels), axis=1)


def plain_labels(table: Table, j: int, rows: Ints | slice) -> Labels:
    """Read labels as plain values; intervals and the like go by their text."""
    labels = table.labels(j).at(rows)
    return Labels(labels.codes, tuple(map(_plain, labels.levels)))


def _plain(level: Hashable) -> Level:
    return level if isinstance(level, str | int | float) else str(level)
