"""Rows that are held in parts, and passes over them. Data in memory is the case of one part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from logitshape.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

_FAN_IN = 8


class Parts(ABC, Generic[T]):
    """One value for each part of the rows. The functions that it is given have to pickle."""

    @abstractmethod
    def map(self, function: Callable[[T], U]) -> "Parts[U]":
        """Give what `function` makes of each part."""

    @abstractmethod
    def reduce(self, function: Callable[[T], U], merge: Callable[[Sequence[U]], U]) -> U:
        """Make one pass, and `merge` what `function` gives for the parts."""

    def total(self, function: Callable[[T], Sequence[Any]]) -> Sequence[Any]:
        """Make one pass, and add up each of the things that `function` gives, if any."""
        return self.reduce(function, _add)


@dataclass(frozen=True)
class Whole(Parts[T]):
    """A single part, in memory."""

    value: T

    def map(self, function: Callable[[T], U]) -> "Whole[U]":
        return Whole(function(self.value))

    def reduce(self, function: Callable[[T], U], merge: Callable[[Sequence[U]], U]) -> U:
        return function(self.value)


@dataclass(frozen=True)
class Partitions(Parts[T]):
    """Dask's `delayed` partitions, which are put through the `steps` anew in every pass.

    Nothing is kept between passes, so a worker holds one partition at a time, and a lost worker
    costs only its tasks. They merge in a fixed tree, so no result depends on the schedule.
    """

    delayed: Sequence[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()

    def map(self, function: Callable[[T], U]) -> "Partitions[U]":
        return Partitions(self.delayed, (*self.steps, function))

    def reduce(self, function: Callable[[T], U], merge: Callable[[Sequence[U]], U]) -> U:
        from dask import delayed

        # Bound to a function, arguments are not taken apart by Dask in search of tasks.
        task = delayed(partial(_through, (*self.steps, function)))
        level, merging = [task(part) for part in self.delayed], delayed(merge)
        while len(level) > 1:
            level = [merging(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        result: U = level[0].compute()
        return result


def _through(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    try:
        for step in steps:
            value = step(value)
    except InputError as error:
        error.add_note("Any counts and row positions are those within one partition.")
        raise
    return value


def _add(parts: Sequence[Sequence[Any]]) -> Sequence[Any]:
    return [sum(addends) for addends in zip(*filter(len, parts), strict=True)]
