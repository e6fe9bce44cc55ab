"""A chosen form at work: its rules for gaps and for values beyond the training range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.transforms.form import Form

RANGE_RULES = ("extrapolate", "clip", "error")


@dataclass(frozen=True)
class Shape:
    """A form with its training range.

    Gaps take the value `fill`, or stay gaps if that is None. `flagged` adds their indicator.
    """

    form: Form
    low: float
    high: float
    fill: float | None = None
    flagged: bool = False

    def suffixes(self) -> list[str]:
        """Give the ending of each output column's name."""
        return self.form.suffixes() + ["_is_missing"] * self.flagged

    @cached_property
    def _reach(self) -> tuple[float, float]:
        return self.form.reach(self.low, self.high)

    def limits(self, out_of_range: str) -> tuple[float, float]:
        """Give the interval that is used as it is: below it counts as `low`, above as `high`."""
        return self._reach if out_of_range == "extrapolate" else (self.low, self.high)

    def outside(self, values: Floats) -> Mask:
        """Say which values lie beyond the training range."""
        return (values < self.low) | (values > self.high)

    def apply(self, values: Floats, out_of_range: str) -> tuple[list[Floats], int]:
        """Give the output columns, and how many values had to take a training value."""
        floor, ceiling = self.limits(out_of_range)
        gaps, held, moved = None, values, 0
        smallest = values.min(initial=np.inf)
        if np.isnan(smallest):
            gaps = np.isnan(values)
            held = np.where(gaps, self.low if self.fill is None else self.fill, values)
            smallest = held.min()
        if smallest < floor or held.max(initial=-np.inf) > ceiling:
            below, above = held < floor, held > ceiling
            held = np.where(below, self.low, np.where(above, self.high, held))
            moved = int(np.count_nonzero(below | above))
        with np.errstate(all="ignore"):
            columns = [c.copy() if c is values else c for c in self.form.evaluate(held)]
            moved += self._mend(columns, held)
        if gaps is not None and self.fill is None:
            for column in columns:
                column[gaps] = np.nan
        if self.flagged:
            columns.append(np.zeros(len(values)) if gaps is None else gaps.astype(float))
        return columns, moved

    def _mend(self, columns: list[Floats], values: Floats) -> int:
        """Replace results that are not finite, as a user's function can give, by an end's."""
        if all(np.isfinite(column).all() for column in columns):
            return 0
        broken = ~np.isfinite(columns).all(axis=0)
        ends = np.where(values[broken] > self.low / 2 + self.high / 2, self.high, self.low)
        for column, mended in zip(columns, self.form.evaluate(ends), strict=True):
            column[broken] = mended
        return len(ends)
