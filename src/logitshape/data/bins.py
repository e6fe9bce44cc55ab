"""A column reduced to a few thousand bins, from which any smooth sum over its rows follows.

Bins are runs of values that share their leading float64 bits, so they are narrow near zero,
where logarithms and 1/x bend. A grid of equal steps cuts the wide ones far from zero, where
powers are steep. Each bin keeps its count, its ends and three moments. Two quadrature
rules match those moments: Gauss (two inner points) and Lobatto (both ends and one inner point).
Where a function's fourth derivative keeps its sign over a bin, the true sum lies between the
two rules (Markov-Krein), so their difference measures the error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.values import SortedValues

_WIDEST_SHIFT = 50  # a quarter of a binade: a bin never spans a change of exponent
_BLOCK = 1 << 15  # rows whose work arrays stay in the processor's cache
_WORTH_THINNING = 4
_FLAT = 1e-13  # a variance, in units of the bin's width, that is rounding noise


class Grid(NamedTuple):
    """A bin's values differ only in their `shift` trailing bits, and by less than `width`."""

    shift: int
    width: float


EXACT = Grid(0, 0.0)


class Rule(NamedTuple):
    """A quadrature rule, in shape (points, bins). Points with no weight are not to be used."""

    values: Floats
    weights: Floats


@dataclass(frozen=True)
class Bins:
    """Ascending bins. `moments` are of the position within the bin, from 0 to 1.

    Without moments each bin is one value, and the summary is exact.
    """

    low: Floats
    high: Floats
    count: Floats
    moments: Floats | None = None
    grid: Grid = EXACT

    @classmethod
    def exact(cls, sample: SortedValues) -> "Bins":
        """Make a bin of every entry."""
        return cls(sample.values, sample.values, sample.row_weights)

    def scaled(self, factor: float) -> "Bins":
        """Multiply every row's weight."""
        return self if factor == 1 else replace(self, count=self.count * factor)

    def gauss(self) -> tuple[Floats, Floats]:
        """Give the points and weights that stand in for the rows."""
        if self.moments is None:
            return self.low, self.count
        values, weights = self.gauss_rule()
        return values[weights > 0], weights[weights > 0]

    def gauss_rule(self) -> Rule:
        """Give two inner points for each bin."""
        assert self.moments is not None
        mean, second, third = self.moments
        variance = second - mean**2
        spread = variance > _FLAT
        skew = (third - mean * (3 * variance + mean**2)) / np.where(spread, 2 * variance, np.inf)
        radius = np.sqrt(skew**2 + variance * spread)
        lower = np.where(spread, 0.5 + skew / np.where(spread, 2 * radius, 1.0), 1.0)
        return self._points([mean + skew - radius, mean + skew + radius], [lower, 1 - lower])

    def lobatto_rule(self) -> Rule:
        """Give three points for each bin, which err to the other side."""
        assert self.moments is not None
        mean, second, third = self.moments
        inside = np.where(mean - second > _FLAT, mean - second, 0.0)
        node = ((second - third) / np.maximum(inside, _FLAT)).clip(1e-9, 1 - 1e-9)
        middle = inside / (node * (1 - node))
        top = mean - middle * node
        ends = np.zeros_like(node)
        return self._points([ends, node, ends + 1], [1 - middle - top, middle, top])

    def _points(self, nodes: list[Floats], shares: list[Floats]) -> Rule:
        values = self.low + np.array(nodes).clip(0, 1) * (self.high - self.low)
        return Rule(values, np.array(shares) * self.count)


NO_BINS = Bins(np.empty(0), np.empty(0), np.empty(0))


def all_exact(parts: Sequence[Bins]) -> bool:
    """Say whether these summaries are the values themselves."""
    return all(part.moments is None for part in parts)


def side_by_side(parts: Sequence[Bins]) -> Bins:
    """Put the bins of several summaries in one list, unsorted, and leave each as it is."""
    low, high, count = np.concatenate([(p.low, p.high, p.count) for p in parts], axis=1)
    if all_exact(parts):
        return Bins(low, high, count)
    moments = [np.zeros((3, len(p.low))) if p.moments is None else p.moments for p in parts]
    return Bins(low, high, count, np.concatenate(moments, axis=1))


def reduce(
    sample: SortedValues,
    size: int,
    *,
    finest: Grid = EXACT,
    pole: float | None = None,
    cuts: Sequence[float] = (),
) -> Bins:
    """Summarise a sample in about `size` bins, or exactly if that is no larger.

    With a `pole`, bins also narrow towards that value. No bin spans one of the `cuts`.
    """
    values = sample.values
    if len(values) <= 2 * size and finest == EXACT:
        return Bins.exact(sample.distinct())
    starts, shift = _bin_starts(values, size, finest.shift)
    if not shift:
        return Bins.exact(SortedValues(values[starts], sample.totals_from(starts)))
    # The extremes get bins of their own, which keeps separation at a tied value exact.
    low, high = float(values[0]), float(values[-1])
    width = max(finest.width, 2.0 ** math.frexp(high / size - low / size)[1])
    lines = np.arange(math.ceil(low / width), math.floor(high / width) + 1) * width
    edges = np.concatenate((lines, (math.nextafter(low, math.inf), high, *cuts)))
    found = [starts, values.searchsorted(edges), np.array([len(values)])]
    if pole is not None:
        found.append(_bin_starts(values - pole, size, 0)[0])
    bounds = np.concatenate(found)
    bounds.sort()
    fresh = bounds[1:] != bounds[:-1]
    starts, stops = bounds[:-1][fresh], bounds[1:][fresh]
    count = sample.totals_from(starts)
    moments = _power_sums(sample, starts, stops) / count
    return Bins(values[starts], values[stops - 1], count, moments, Grid(shift, width))


def merge(parts: Sequence[Bins], size: int) -> Bins:
    """Summarise the rows of several summaries together."""
    values, weights = zip(*(part.gauss() for part in parts), strict=True)
    # The ends ride along with no weight, so that the new bins know their true extent.
    ends = [end for part in parts if part.moments is not None for end in (part.low, part.high)]
    sample = SortedValues.of(
        np.concatenate([*values, *ends]), np.concatenate([*weights, *map(np.zeros_like, ends)])
    )
    # On a grid no finer than any part's, each old bin lies within one new bin.
    finest = Grid(max(part.grid.shift for part in parts), max(part.grid.width for part in parts))
    return reduce(sample, size, finest=finest)


def _bin_starts(values: Floats, size: int, least_shift: int) -> tuple[Ints, int]:
    """Find where the leading bits change, and how many trailing bits that ignores."""
    bits = values.view(np.uint64)
    changes, edges, shift = _changes(bits, size, least_shift)
    if shift or len(changes) > 2 * size:
        shift = max(shift, _shift_for(changes, size), 1)
        edges = edges[changes >= np.uint64(1 << shift)]
    return np.concatenate(([0], edges + 1)), shift


def _changes(bits: Ints, size: int, shift: int) -> tuple[Ints, Ints, int]:
    """Give the changes between neighbours that may be an edge, their places, and a least shift."""
    step = len(bits) // (16 * size)
    if step < _WORTH_THINNING:
        changes = bits[1:] ^ bits[:-1]
        edges = changes.nonzero()[0]
        return changes[edges], edges, shift
    # A thinned sample needs no wider bins than the whole, and shows which stretches hold an edge.
    changes = bits[step::step] ^ bits[:-step:step]
    shift = max(shift, _shift_for(changes, 2 * size))
    stretches = np.append((changes >= np.uint64(1 << shift)).nonzero()[0], len(changes)) * step
    edges = (stretches[:, None] + np.arange(step)).ravel()
    edges = edges[edges < len(bits) - 1]
    changes = bits[edges] ^ bits[edges + 1]
    return changes[changes > 0], edges[changes > 0], shift


def _shift_for(changes: Ints, size: int) -> int:
    """Count the trailing bits to ignore so that fewer than `size` changes remain."""
    if len(changes) < size:
        return 0
    return min(int(np.partition(changes, -size)[-size]).bit_length(), _WIDEST_SHIFT)


def _power_sums(sample: SortedValues, starts: Ints, stops: Ints) -> Floats:
    # Within a binade the bit pattern is linear in the value, and its powers cannot overflow.
    bits = sample.values.view(np.int64)
    bases, lengths = bits[starts], stops - starts
    widths = (bits[stops - 1] - bases).astype(float)
    sums = np.zeros((3, len(starts)))
    firsts = sorted(set(stops.searchsorted(range(0, len(bits), _BLOCK), "right").tolist()))
    for first, last in zip(firsts, [*firsts[1:], len(starts)], strict=True):
        first += not widths[first]  # a long run of one value, such as zeros, adds nothing
        if first == last:
            continue
        rows, heads = slice(starts[first], stops[last - 1]), starts[first:last] - starts[first]
        steps = bases[first:last].repeat(lengths[first:last])
        offsets = np.subtract(bits[rows], steps, out=steps).astype(float)
        power = offsets if sample.weights is None else offsets * sample.weights[rows]
        np.add.reduceat(power, heads, out=sums[0, first:last])
        for order in (1, 2):
            power = np.multiply(power, offsets, out=steps.view(float))
            np.add.reduceat(power, heads, out=sums[order, first:last])
    widths[widths == 0] = 1.0
    for order in range(3):
        sums[order:] /= widths
    return sums
