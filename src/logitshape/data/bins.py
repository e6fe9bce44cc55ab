"""A column reduced to a few thousand bins, from which any smooth sum over its rows follows.

Bins are runs of values that share their leading float64 bits, so they are narrow near zero,
where logarithms and 1/x bend. Each keeps its count, its ends and three moments. Two quadrature
rules match those moments: Gauss (two inner points) and Lobatto (both ends and one inner point).
Where a function's fourth derivative keeps its sign over a bin, the true sum lies between the
two rules (Markov-Krein), so their difference measures the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.values import SortedValues

_WIDEST_SHIFT = 49  # an eighth of a binade: a bin never spans a change of exponent
_BLOCK = 1 << 15  # rows whose work arrays stay in the processor's cache
_FLAT = 1e-13  # a variance, in units of the bin's width, that is rounding noise


@dataclass(frozen=True)
class Bins:
    """Ascending bins. `moments` are of the position within the bin, from 0 to 1.

    Without moments each bin is one value, and the summary is exact. `shift` is the number of
    trailing bits that the values in a bin may differ in.
    """

    low: Floats
    high: Floats
    count: Floats
    moments: Floats | None = None
    shift: int = 0

    @classmethod
    def exact(cls, sample: SortedValues) -> "Bins":
        """Make a bin of every entry."""
        return cls(sample.values, sample.values, sample.row_weights)

    def gauss(self) -> tuple[Floats, Floats]:
        """Give the points and weights that stand in for the rows."""
        if self.moments is None:
            return self.low, self.count
        mean, second, third = self.moments
        variance = second - mean**2
        spread = variance > _FLAT
        skew = (third - mean * (3 * variance + mean**2)) / np.where(spread, 2 * variance, np.inf)
        radius = np.sqrt(skew**2 + variance * spread)
        lower = np.where(spread, 0.5 + skew / np.where(spread, 2 * radius, 1.0), 1.0)
        return self._points([mean + skew - radius, mean + skew + radius], [lower, 1 - lower])

    def lobatto(self) -> tuple[Floats, Floats]:
        """Give the points and weights of the rule that errs to the other side."""
        if self.moments is None:
            return self.low, self.count
        mean, second, third = self.moments
        inside = np.where(mean - second > _FLAT, mean - second, 0.0)
        node = ((second - third) / np.maximum(inside, _FLAT)).clip(1e-9, 1 - 1e-9)
        middle = inside / (node * (1 - node))
        top = mean - middle * node
        ends = np.zeros_like(node)
        return self._points([ends, node, ends + 1], [1 - middle - top, middle, top])

    def _points(self, nodes: list[Floats], shares: list[Floats]) -> tuple[Floats, Floats]:
        values = self.low + np.array(nodes).clip(0, 1) * (self.high - self.low)
        weights = np.array(shares) * self.count
        used = weights > 0
        return values[used], weights[used]


def reduce(
    sample: SortedValues,
    size: int,
    *,
    shift: int = 0,
    pole: float | None = None,
    cuts: Sequence[float] = (),
) -> Bins:
    """Summarise a sample in at most about `size` bins, or exactly if that is no larger.

    `shift` is the finest binning allowed. With a `pole`, bins also narrow towards that value.
    No bin spans one of the `cuts`.
    """
    values = sample.values
    if len(values) <= 2 * size and not shift:
        return Bins.exact(sample.distinct())
    starts, shift = _bin_starts(values, size, shift)
    if not shift:
        return Bins.exact(SortedValues(values[starts], sample.totals_from(starts)))
    # The extremes get bins of their own, which keeps separation at a tied value exact.
    extra = np.array([values.searchsorted(values[0], "right"), values.searchsorted(values[-1])])
    if cuts:
        extra = np.concatenate((extra, values.searchsorted(cuts)))
    if pole is not None:
        extra = np.concatenate((extra, _bin_starts(values - pole, size, 0)[0]))
    starts = np.unique(np.concatenate((starts, extra[extra < len(values)])))
    stops = np.append(starts[1:], len(values))
    count = sample.totals_from(starts)
    moments = _power_sums(sample, starts, stops) / count
    return Bins(values[starts], values[stops - 1], count, moments, shift)


def merge(parts: Sequence[Bins], size: int) -> Bins:
    """Summarise the rows of several summaries together."""
    values, weights = zip(*(part.gauss() for part in parts), strict=True)
    # The ends ride along with no weight, so that the new bins know their true extent.
    ends = [end for part in parts if part.moments is not None for end in (part.low, part.high)]
    sample = SortedValues.of(
        np.concatenate([*values, *ends]), np.concatenate([*weights, *map(np.zeros_like, ends)])
    )
    return reduce(sample, size, shift=max(part.shift for part in parts))


def _bin_starts(values: Floats, size: int, least_shift: int) -> tuple[Ints, int]:
    bits = values.view(np.uint64)
    # A thinned sample needs no wider bins than the whole, so it rules most neighbours out.
    thinned = bits[:: len(bits) // (4 * size) + 1]
    shift = max(least_shift, _shift_for(thinned[1:] ^ thinned[:-1], size))
    changes = bits[1:] ^ bits[:-1]
    edges = (changes >= np.uint64(1 << shift)).nonzero()[0]
    if shift or len(edges) > 2 * size:
        changes = changes[edges]
        shift = max(shift, _shift_for(changes, size))
        edges = edges[changes >= np.uint64(1 << shift)]
    return np.concatenate(([0], edges + 1)), shift


def _shift_for(changes: Ints, size: int) -> int:
    """Count the trailing bits to ignore so that fewer than `size` changes remain."""
    if len(changes) < size:
        return 0
    return min(int(np.partition(changes, -size)[-size]).bit_length(), _WIDEST_SHIFT)


def _power_sums(sample: SortedValues, starts: Ints, stops: Ints) -> Floats:
    # Within a binade the bit pattern is linear in the value, and its powers cannot overflow.
    bits = sample.values.view(np.int64)
    widths = (bits[stops - 1] - bits[starts]).astype(float)
    sums = np.zeros((3, len(starts)))
    cuts = np.flatnonzero(np.diff(stops // _BLOCK, prepend=-1)).tolist()
    for first, last in zip(cuts, [*cuts[1:], len(starts)], strict=True):
        heads, rows = starts[first:last], slice(starts[first], stops[last - 1])
        steps = np.repeat(bits[heads], stops[first:last] - heads)
        offsets = np.subtract(bits[rows], steps, out=steps).astype(float)
        power = offsets.copy() if sample.weights is None else offsets * sample.weights[rows]
        heads = heads - heads[0]
        np.add.reduceat(power, heads, out=sums[0, first:last])
        for order in (1, 2):
            power *= offsets
            np.add.reduceat(power, heads, out=sums[order, first:last])
    widths[widths == 0] = 1.0
    sums /= [widths, widths * widths, widths * widths * widths]
    return sums
