"""A chosen form at work: its rules for gaps, codes and values beyond the training range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.data.codes import code_text
from logitshape.transforms.form import Form

RANGE_RULES = ("auto", "extrapolate", "clip", "error")


@dataclass(frozen=True)
class Shape:
    """A form with its training range.

    Gaps take the value `fill`, or stay gaps if that is None. `flagged` adds their indicator.
    Each of the `codes` takes the value `code_fill`, and has an indicator after that one.
    """

    form: Form
    low: float
    high: float
    fill: float | None = None
    flagged: bool = False
    codes: tuple[float, ...] = ()
    code_fill: float | None = None

    def suffixes(self) -> list[str]:
        """Give the ending of each output column's name."""
        codes = [f"_is_{code_text(code)}" for code in self.codes]
        return self.form.suffixes() + ["_is_missing"] * self.flagged + codes

    @cached_property
    def _reach(self) -> tuple[float, float]:
        return self.form.reach(self.low, self.high)

    @cached_property
    def _gentle_reach(self) -> tuple[float, float]:
        (floor, ceiling), span = self._reach, self.high / 2 - self.low / 2
        return (
            floor if self.form.only_flattens(self.low, -span, floor) else self.low,
            ceiling if self.form.only_flattens(self.high, span, ceiling) else self.high,
        )

    def limits(self, out_of_range: str) -> tuple[float, float]:
        """Give the interval that is used as it is: below it counts as `low`, above as `high`."""
        if out_of_range == "auto":
            return self._gentle_reach
        return self._reach if out_of_range == "extrapolate" else (self.low, self.high)

    def outside(self, values: Floats) -> Mask:
        """Say which values, other than codes, lie beyond the training range."""
        return ((values < self.low) | (values > self.high)) & ~np.isin(values, self.codes)

    def apply(self, values: Floats, out_of_range: str) -> tuple[list[Floats], int]:
        """Give the output columns, and at how many values the formula had no meaning."""
        gaps, held, meaningless = None, values, 0
        if self.codes and self.code_fill is not None:
            held = np.where(np.isin(values, self.codes), self.code_fill, values)
        smallest = held.min(initial=np.inf)
        if np.isnan(smallest):
            gaps = np.isnan(values)
            held = np.where(gaps, self.low if self.fill is None else self.fill, held)
            smallest = held.min()
        if smallest < self.low or held.max(initial=-np.inf) > self.high:
            floor, ceiling = self.limits(out_of_range)
            if out_of_range != "clip":
                meaningless = int(((held < self._reach[0]) | (held > self._reach[1])).sum())
            held = np.where(held < floor, self.low, np.where(held > ceiling, self.high, held))
        with np.errstate(all="ignore"):
            columns = [c.copy() if c is values else c for c in self.form.evaluate(held)]
            meaningless += self._mend(columns, held)
        if self.flagged:
            columns.append(np.zeros(len(values)) if gaps is None else gaps.astype(float))
        columns += [(values == code).astype(float) for code in self.codes]
        if gaps is not None and self.fill is None:
            for column in columns:
                column[gaps] = np.nan
        return columns, meaningless

    def _mend(self, columns: list[Floats], values: Floats) -> int:
        """Replace results that are not finite, as a user's function can give, by an end's."""
        if all(np.isfinite(column).all() for column in columns):
            return 0
        broken = ~np.isfinite(columns).all(axis=0)
        ends = np.where(values[broken] > self.low / 2 + self.high / 2, self.high, self.low)
        for column, mended in zip(columns, self.form.evaluate(ends), strict=True):
            column[broken] = mended
        return len(ends)
