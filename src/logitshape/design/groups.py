"""The kinds of group: what becomes of one column, or of two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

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


@dataclass(frozen=True)
class Levels(_OfOneColumn):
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
    def dummies(self) -> tuple[Level, ...]:
        """The levels that have a term. A lone level keeps one, to be reported as aliased."""
        return self.levels[1:] if self.flagged else self.levels[1:] or self.levels

    @cached_property
    def lookup(self) -> Floats:
        """The terms (rows) of each level, then of an unseen level, then of a gap (columns)."""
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
        """Give each row's column of `lookup`."""
        labels, known = plain_labels(rows.table, self.column, rows.which), set(self.levels)
        if self.unseen is None and (new := [v for v in labels.levels if v not in known]):
            raise InputError(
                f"Column {rows.table.names[self.column]!r} holds {listing(new)}, which the model "
                f"did not see in training; it knows {listing(self.levels)}. Map new levels to "
                "known ones, or refit with unknown='average'."
            )
        return labels.recode(self.levels, unseen=len(self.levels))

    def code(self, rows: Rows) -> Floats:
        return self.lookup.take(self.positions(rows), axis=1)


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


def plain_labels(table: Table, j: int, rows: Ints | slice) -> Labels:
    """Read labels as plain values; intervals and the like go by their text."""
    labels = table.labels(j).at(rows)
    return Labels(labels.codes, tuple(map(_plain, labels.levels)))


def _plain(level: Hashable) -> Level:
    return level if isinstance(level, str | int | float) else str(level)
