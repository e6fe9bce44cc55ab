"""Cutting a curve into a few steps, at edges that a person would choose."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import count, pairwise

import numpy as np

from logitshape._arrays import Floats, Ints

_PIECES = 50  # of equal weight, each of which offers its roundest number as an edge
_TAILS = (0.002, 0.005, 0.01, 0.99, 0.995, 0.998)
_FEW_VALUES = 5  # a flag or a short scale keeps every value apart, however rare
_UGLINESS = 3.0  # the price, in bands, of one more digit in an edge


@dataclass(frozen=True)
class Bands:
    """The cells of a numeric column: its bands, then its codes, then a gap.

    A band starts at one of the `edges`, and ends short of the next.
    """

    column: int
    edges: tuple[float, ...]
    codes: tuple[float, ...] = ()

    @cached_property
    def twins(self) -> dict[float, float]:
        """The fractional edges that float32 stores as a little less, with those values."""
        fractions = (edge for edge in self.edges if 1e-30 < abs(edge) < 1e5 and edge % 1)
        stored = {edge: float(np.float32(edge)) for edge in fractions}
        return {e: s for e, s in stored.items() if s < e and float(str(np.float32(e))) == e}

    def locate(self, values: Floats) -> Ints:
        """Give each value's cell."""
        # With so few edges, counting is several times quicker than a binary search.
        passed = np.zeros(len(values), np.min_scalar_type(len(self.edges)))
        for edge in self.edges:
            passed += values >= edge
        cells = passed.astype(np.intp)
        for edge, twin in self.twins.items():
            cells[values == twin] = self.edges.index(edge) + 1
        for cell, code in enumerate(self.codes, len(self.edges) + 1):
            cells[values == code] = cell
        cells[np.isnan(values)] = -1
        return cells

    def band_names(self) -> list[str]:
        """Say in words which values each band holds."""
        if not self.edges:
            return ["any value"]
        # Years are written without a comma.
        grouping = "," * (max(map(abs, self.edges)) >= 1e4)
        edges = [f"{edge:z{grouping}}".removesuffix(".0") for edge in self.edges]
        inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return [f"under {edges[0]}", *inner, f"{edges[-1]} or more"]


def choose_edges(
    values: Floats, curve: Floats, weights: Floats, price: float, max_bands: int
) -> tuple[float, ...]:
    """Give the edges whose steps follow the curve best, if each band costs `price`.

    The loss is the weighted sum of squares between the curve and its mean in each band.
    """
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return ()
    mass = np.bincount(places, weights).astype(float)
    edges, spread = _candidates(distinct, mass)
    cells = Bands(0, edges).locate(distinct)[places]
    centred = curve - np.average(curve, weights=weights)
    sums = np.array([np.bincount(cells, w, len(edges) + 1) for w in (weights, weights * centred)])
    prices = price * (1 + _UGLINESS * np.array([_digits(edge, spread) for edge in edges]))
    if len(distinct) <= _FEW_VALUES:
        prices *= 1e-6
    return tuple(edges[i] for i in _best_cuts(*sums, prices=prices, max_bands=max_bands))


def _candidates(distinct: Floats, mass: Floats) -> tuple[tuple[float, ...], float]:
    """Give round numbers that cut the values into small pieces, and the width of the values."""
    shares = np.cumsum(mass) / mass.sum()
    marks = np.arange(len(distinct))
    if len(distinct) > _PIECES:
        # The nudge settles a quantile that falls between two rows, whatever the rounding.
        wanted = shares.searchsorted(np.append(np.arange(1, _PIECES) / _PIECES, _TAILS) + 1e-9)
        # A value that many rows share, such as zero, may need a band to itself.
        spikes = np.flatnonzero(mass > mass.sum() / _PIECES)
        marks = np.concatenate((marks[[0, -1]], wanted, spikes - 1, spikes + 1))
        marks = np.unique(marks.clip(0, len(distinct) - 1))
    ends = [_as_typed(value) for value in distinct[marks].tolist()]
    low, high = distinct[shares.searchsorted((0.05, 0.95))].tolist()
    edges = sorted({_roundest(*pair) for pair in pairwise(ends) if pair[0] < pair[1]})
    return tuple(edges), high - low or float(ends[-1] - ends[0])


def _as_typed(value: float) -> Decimal:
    """Give the number that was meant, without the last digits that float32 adds."""
    short = float(f"{value:.6g}")
    if value % 1 and float(np.float32(short)) == value:
        return Decimal(repr(short))
    return Decimal(repr(value))


def _roundest(low: Decimal, high: Decimal) -> float:
    """Give the number above `low`, and up to `high`, that is a multiple of the largest step."""
    start = max(abs(low), abs(high)).adjusted() + 1
    steps = (Decimal(unit).scaleb(power) for power in count(start, -1) for unit in ("1", "0.5"))
    edges = (math.floor(high / step) * step for step in steps)
    return next(float(edge) for edge in edges if float(edge) > float(low))


def _digits(edge: float, spread: float) -> float:
    """Say how many digits an edge has, beyond those that it shares with all other values."""
    if not edge:
        return 0.0
    _, digits, power = Decimal(repr(edge)).normalize().as_tuple()
    step = int(power) + (math.log10(5) if digits[-1] == 5 else 0.0)
    return max(math.log10(min(abs(edge), spread)) - step - 0.5, 0.0)


def _best_cuts(mass: Floats, totals: Floats, *, prices: Floats, max_bands: int) -> list[int]:
    """Join runs of pieces by dynamic programming (Fisher, 1958). Cut i follows piece i."""
    ends = (np.append(0.0, np.cumsum(sums)) for sums in (mass, totals))
    weight, total = (sums - sums[:, None] for sums in ends)
    # What the band from one boundary (row) to another (column) explains, less its edge's price.
    gain = np.divide(total**2, weight, out=np.full(weight.shape, -np.inf), where=weight > 0)
    gain[1:-1] -= prices[:, None]
    best, starts, overall = gain[0], [], [gain[0, -1]]
    for _ in range(min(max_bands, len(mass)) - 1):
        joined = best[:, None] + gain
        best = joined.max(axis=0)
        starts.append(joined.argmax(axis=0))
        overall.append(best[-1])
    cuts, end = [], len(mass)
    for start in reversed(starts[: int(np.argmax(overall))]):
        end = int(start[end])
        cuts.append(end - 1)
    return cuts[::-1]
