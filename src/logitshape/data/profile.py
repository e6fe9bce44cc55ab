"""What a transform may know about a column when it learns its constants."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from logitshape.data.bins import Bins, all_exact, merge
from logitshape.data.ranks import condensed
from logitshape.data.values import SortedValues
from logitshape.errors import ParameterError

MANY_DISTINCT = 12


class Profile:
    """A column's observed training values, without the outcome.

    Attributes
    ----------
    low, high : float
        The smallest and the largest value.
    n_distinct : int
        The number of distinct values, counted up to 12.
    """

    def __init__(self, name: str, bins: Sequence[Bins], rows: Sequence[SortedValues] = ()) -> None:
        self.name = name
        self._bins = [part for part in bins if len(part.low)]
        self._rows = rows
        self.low = min((float(part.low[0]) for part in self._bins), default=np.nan)
        self.high = max((float(part.high[-1]) for part in self._bins), default=np.nan)
        self.n_distinct = count_distinct(self._bins)

    @cached_property
    def total(self) -> float:
        """The number of values, weights counted."""
        return float(sum(part.count.sum() for part in self._bins))

    @cached_property
    def n_zeros(self) -> float:
        """The number of values that are exactly zero, weights counted."""
        return float(sum(part.count[part.low == 0].sum() for part in self._bins))

    @property
    def has_zeros(self) -> bool:
        """Whether any value is exactly zero."""
        return self.low <= 0 and self.n_zeros > 0

    @cached_property
    def around_zero(self) -> tuple[float, float]:
        """The largest negative and the smallest positive value; infinite where there is none."""
        below = (part.high[part.high < 0].max(initial=-np.inf) for part in self._bins)
        above = (part.low[part.low > 0].min(initial=np.inf) for part in self._bins)
        return float(max(below)), float(min(above))

    @cached_property
    def values(self) -> SortedValues:
        """The distinct values, weighted by their frequencies.

        Where the rows are gone, each bin's largest value stands for it. A knot or a cap then
        falls between bins, so that they still score the form well.
        """
        if all_exact(self._bins):
            exact = [SortedValues(part.low, part.count) for part in self._bins]
            return SortedValues.pool(exact).distinct()
        if self._rows:
            return SortedValues.pool(self._rows).distinct()
        return condensed(merge(self._bins, sum(len(part.low) for part in self._bins)))

    @cached_property
    def smallest_gap(self) -> float:
        """The least distance between two distinct values."""
        if not (self._rows or all_exact(self._bins)):
            raise ParameterError(
                f"candidates: a form for column {self.name!r} takes a constant from the exact "
                "order of all its values, which one pass over chunks cannot give. For "
                "fractional polynomials, shift the column above zero first."
            )
        with np.errstate(over="ignore"):
            return float(np.diff(self.values.values).min())


def count_distinct(bins: Sequence[Bins]) -> int:
    """Count the distinct values of all classes together, up to `MANY_DISTINCT`."""
    found: set[float] = set()
    for part in bins:
        if part.moments is not None:
            return MANY_DISTINCT
        found.update(part.low[:MANY_DISTINCT].tolist())
    return min(len(found), MANY_DISTINCT)
