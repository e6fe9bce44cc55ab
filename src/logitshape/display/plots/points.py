"""Many rows as a few points to draw: rates in groups, thinned dots, and outlier fences."""

from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.values import SortedValues
from logitshape.metrics.distributions import critical_z

MAX_DOTS = 2000
LEAST_GROUP = 10  # a rate in fewer rows is noise, and would give their outcomes away
Z95 = critical_z(0.95)


class Rates(NamedTuple):
    """Groups of rows: their median value, their events and their size."""

    at: Floats
    events: Floats
    totals: Floats

    @classmethod
    def of(cls, both: SortedValues, events: SortedValues, groups: int) -> "Rates":
        """Count the `events` among the distinct values of `both` classes, in even groups."""
        starts = _group_starts(both, groups)
        totals = both.totals_from(starts)
        before = np.append(0.0, np.cumsum(events.row_weights))
        hits = np.diff(before[events.values.searchsorted([*both.values[starts], np.inf])])
        middles = np.cumsum(both.row_weights).searchsorted(np.cumsum(totals) - totals / 2)
        return cls(both.values[middles], np.minimum(hits, totals), totals)


def _group_starts(sample: SortedValues, groups: int) -> Ints:
    weights = sample.row_weights
    before = np.append(0.0, np.cumsum(weights))
    # A value that fills a group by itself, or a spike at zero, is not mixed with its neighbours,
    # and does not use up the groups of the others.
    spike = (weights >= before[-1] / groups) | (sample.values == 0)
    spike &= (weights >= LEAST_GROUP) & (groups > 1)
    spikes, rest = np.flatnonzero(spike), np.append(0.0, np.cumsum(weights * ~spike))
    count = max(1, min(groups - len(spikes), int(rest[-1] // (2 * LEAST_GROUP))))
    cuts = rest.searchsorted(np.arange(1, count) * rest[-1] / count * (1 - 1e-12))
    starts = [0]
    for cut in np.unique(np.concatenate((cuts, spikes, spikes + 1))).tolist():
        if min(before[cut] - before[starts[-1]], before[-1] - before[cut]) >= LEAST_GROUP * (
            1 - 1e-12
        ):
            starts.append(cut)
    return np.array(starts)


def wilson(events: Floats, totals: Floats) -> tuple[Floats, Floats, Floats]:
    """Give rates with Wilson's 95% limits, which stay sensible at 0 and 1."""
    rate, extra = events / totals, Z95**2
    centre = (events + extra / 2) / (totals + extra)
    half = Z95 * np.sqrt(totals * rate * (1 - rate) + extra / 4) / (totals + extra)
    return rate, centre - half, centre + half


def marking_fences(sample: SortedValues) -> tuple[float, float]:
    """Give Tukey's fences. Where one value fills both quartiles, those of the other values."""
    low, high = sample.tukey_fences()
    rest = sample.values != low
    if low < high or not rest.any():
        return low, high
    lower, upper = SortedValues(sample.values[rest], sample.row_weights[rest]).tukey_fences()
    return min(low, lower), max(high, upper)


class Dots(NamedTuple):
    """Rows to draw, in order: their values, their ranks among `total`, and which are outliers."""

    values: Floats
    ranks: Ints
    total: int
    outside: Mask

    @classmethod
    def of(cls, sample: SortedValues, fences: tuple[float, float]) -> "Dots":
        """Take every row, or an even share of very many, which keeps their concentration."""
        total = max(round(sample.total), 2)
        ranks = thin(total, MAX_DOTS)
        values = sample.at_rank(ranks)
        values[[0, -1]] = sample.values[[0, -1]]
        return cls(values, ranks, total, (values < fences[0]) | (values > fences[1]))


def thin(size: int, count: int) -> Ints:
    """Pick up to `count` of `size` ranks: evenly, and all near the ends, where values lie apart."""
    if size <= count:
        return np.arange(size)
    ends = np.arange(count // 10)
    even = np.linspace(0, size - 1, count - 2 * len(ends)).astype(int)
    return np.unique(np.concatenate((ends, even, size - 1 - ends)))
