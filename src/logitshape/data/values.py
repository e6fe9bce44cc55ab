"""Sorted, weighted values, and their order statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from logitshape._arrays import Floats, Ints
from logitshape.data.training import Outcome


@dataclass(frozen=True)
class SortedValues:
    """Ascending values with no gaps. No `weights` means one row each."""

    values: Floats
    weights: Floats | None = None

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "SortedValues":
        """Sort `values`, which this takes over and may change, and drop the gaps."""
        if weights is None:
            values.sort()
        else:
            if (gaps := np.isnan(values)).any():
                # NumPy's vectorised argsort gives up when it meets NaN.
                values, weights = values[~gaps], weights[~gaps]
            order = values.argsort()
            values, weights = values.take(order), weights.take(order)
        first_zero, past_zero, first_gap = values.searchsorted((0.0, 5e-324, np.nan))
        values[first_zero:past_zero] = 0.0  # -0.0 has another bit pattern, and bins go by bits
        return cls(values[:first_gap], weights)

    @classmethod
    def pool(cls, parts: Sequence["SortedValues"]) -> "SortedValues":
        """Join several samples into one."""
        values = np.concatenate([part.values for part in parts])
        if all(part.weights is None for part in parts):
            return cls.of(values)
        return cls.of(values, np.concatenate([part.row_weights for part in parts]))

    @property
    def row_weights(self) -> Floats:
        """The weights, ones if there are none."""
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @cached_property
    def total(self) -> float:
        """The number of rows, weights counted."""
        return float(len(self.values) if self.weights is None else self.weights.sum())

    def totals_from(self, starts: Ints) -> Floats:
        """Add up the weights from each start to the next."""
        if self.weights is not None:
            return np.add.reduceat(self.weights, starts)
        return np.subtract(np.concatenate((starts[1:], [len(self.values)])), starts, dtype=float)

    def distinct(self) -> "SortedValues":
        """Give each value once, weighted by its frequency."""
        if not len(self.values):
            return self
        starts = np.concatenate(([True], self.values[1:] != self.values[:-1])).nonzero()[0]
        if len(starts) == len(self.values):
            return self
        return SortedValues(self.values[starts], self.totals_from(starts))

    def between(self, low: float, high: float) -> "SortedValues":
        """Keep the values from `low` to `high`, both included."""
        return self[self.values.searchsorted(low) : self.values.searchsorted(high, "right")]

    def __getitem__(self, part: slice) -> "SortedValues":
        return SortedValues(self.values[part], None if self.weights is None else self.weights[part])

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.row_weights)

    def at_rank(self, rank: ArrayLike) -> Floats:
        """Give the value of the row at each zero-based rank."""
        index = self._cumulative.searchsorted(np.add(rank, 1e-9), "right")
        return self.values.take(index, mode="clip")

    def quantile(self, probability: ArrayLike) -> Floats:
        """Give quantiles as NumPy and R do by default, with a weight as that many rows."""
        rank = np.multiply(probability, max(self._cumulative[-1] - 1, 0))
        below = np.floor(rank)
        low, high = self.at_rank(below), self.at_rank(below + 1)
        return np.asarray(low + (rank - below) * (high - low))

    def tukey_fences(self) -> tuple[float, float]:
        """Give the quartiles, moved outwards by 1.5 times their distance."""
        lower, upper = self.quantile([0.25, 0.75]).tolist()
        return lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)


def sort_by_class(column: Floats, outcome: Outcome) -> list[SortedValues]:
    """Split a column by class and sort each part."""
    pairs = zip(outcome.class_rows, outcome.class_weights, strict=True)
    return [SortedValues.of(column.take(rows), weights) for rows, weights in pairs]


def sort_observed(values: Floats, weights: Floats | None) -> SortedValues:
    """Sort a column's values, without its gaps and its rows of weight zero."""
    if weights is None:
        return SortedValues.of(values.copy())
    return SortedValues.of(values[weights > 0], weights[weights > 0])
