"""What row weights mean, and how many rows they are worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from logitshape._arrays import Floats

WEIGHTINGS = ("auto", "frequency", "sampling")


@dataclass(frozen=True)
class Weighting:
    """The kind of some weights, and the sums that give their effective size.

    Sampling weights are rescaled to add up to that size, so that all later code can count with
    them as with frequencies. The sums are in units of the largest weight, `peak`, and so neither
    overflow nor underflow.
    """

    setting: str
    whole: bool
    peak: float
    total: float
    squares: float

    @classmethod
    def of(cls, setting: str, weights: Floats | int) -> "Weighting":
        """Describe the weights of the rows that count, or that many rows with none."""
        if isinstance(weights, int):
            return cls(setting, True, 1.0, weights, weights)
        peak = float(weights.max(initial=0.0)) or 1.0
        relative, whole = weights / peak, bool((weights == weights.round()).all())
        return cls(setting, whole, peak, float(relative.sum()), float(relative @ relative))

    @classmethod
    def merged(cls, setting: str, parts: Sequence["Weighting"]) -> "Weighting":
        """Describe the rows of several chunks together."""
        peak = max((part.peak for part in parts if part.total), default=1.0)
        total = sum(part.total * (part.peak / peak) for part in parts if part.total)
        squares = sum(part.squares * (part.peak / peak) ** 2 for part in parts if part.total)
        return cls(setting, all(part.whole for part in parts), peak, total, squares)

    @property
    def sampling(self) -> bool:
        """Whether only the ratios of the weights have a meaning."""
        return self.setting == "sampling" or (self.setting == "auto" and not self.whole)

    @property
    def scale(self) -> float:
        """The rows that a weight of 1 counts as."""
        return float(self.counts(1.0))

    def counts(self, weights: Any) -> Any:
        """Turn weights as given into rows. In all they make (sum w)^2 / sum w^2 if `sampling`."""
        if not (self.sampling and self.total):
            return weights
        return weights / self.peak * (self.total / self.squares)
