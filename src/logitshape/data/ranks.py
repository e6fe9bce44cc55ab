"""Exact order statistics of values that lie in several parts, in bounded memory.

One pass sums the values up in bins. Further passes, usually one, open the bins that matter.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.bins import Bins, merge, reduce
from logitshape.data.parts import Parts, Whole
from logitshape.data.values import SortedValues

Picker = Callable[[SortedValues], Floats]  # picks values by their ranks
_Span = tuple[int, float, float]  # a sample, and the ends of a run of its bins

_BINS = 8192
_FINER_BINS = 1 << 17
_EVEN_VALUES = 1 << 16
_CROWD = 0.005
_MARGIN = 4  # bins opened to each side of a pick, which may move once they are exact


def in_bins(sample: SortedValues) -> Bins:
    """Sum up one part."""
    return reduce(sample, _BINS)


def merge_bins(parts: Sequence[Bins], size: int = _BINS) -> Bins:
    """Sum up several parts, of which some may be empty."""
    filled = [part for part in parts if len(part.low)] or parts[:1]
    return merge(filled, size) if len(filled) > 1 else filled[0]


def merge_each(parts: Sequence[list[Bins]], size: int = _BINS) -> list[Bins]:
    """Sum up several parts, each of which has the bins of the same samples."""
    return [merge_bins(pieces, size) for pieces in zip(*parts, strict=True)]


def pick(sample: Parts[SortedValues], rule: Picker) -> Floats:
    """Give what the `rule` picks from all parts together."""
    if isinstance(sample, Whole):
        return rule(sample.value)
    (bins,) = sharpen(sample.map(_alone), [sample.reduce(in_bins, merge_bins)], rule)
    return rule(condensed(bins))


def condensed(bins: Bins) -> SortedValues:
    """Let each bin's largest value stand for all that it holds."""
    # Merging splits counts and adds them up again, and a rank can hinge on the last digit.
    whole = bins.count.round()
    counts = np.where(np.abs(bins.count - whole) < 1e-12 * whole, whole, bins.count)
    return SortedValues(bins.high, counts)


def evened(bins: Bins) -> Bins:
    """Give single values, of about one weight apart from real ties, as a sample would."""
    if (single := bins.low == bins.high).all():
        return bins
    ties = single & (bins.count > bins.count.sum() / _EVEN_VALUES)
    ties[[0, -1]] = True
    ends = np.cumsum(bins.count[~ties])
    ranks, weight = np.c_[ends - bins.count[~ties], ends].ravel(), ends[-1] / _EVEN_VALUES
    wanted, edges = (np.arange(_EVEN_VALUES) + 0.5) * weight, np.c_[bins.low, bins.high][~ties]
    values = np.append(np.interp(wanted, ranks, edges.ravel()), bins.low[ties])
    weights = np.append(np.full(_EVEN_VALUES, weight), bins.count[ties])
    return Bins.exact(SortedValues.of(values, weights).distinct())


def crowded(sample: SortedValues) -> Floats:
    """Pick the values that stand for too many rows to be evened."""
    return sample.values[sample.row_weights > _CROWD * sample.total]


def sharpen(
    samples: Parts[Sequence[SortedValues]], summaries: Sequence[Bins], rule: Picker
) -> list[Bins]:
    """Open each sample's bins until the `rule` picks from them what it would from the rows."""
    found = list(summaries)
    while spans := [(i, *ends) for i, bins in enumerate(found) for ends in _unsure(bins, rule)]:
        finer = samples.reduce(partial(_within, spans), partial(merge_each, size=_FINER_BINS))
        for (i, low, high), inside in zip(spans, finer, strict=True):
            outer = np.array([found[i].low, found[i].high, found[i].count])
            inner = np.array([inside.low, inside.high, inside.count])
            found[i] = Bins(
                *np.hstack((outer[:, outer[1] < low], inner, outer[:, outer[0] > high]))
            )
    return found


def _unsure(bins: Bins, rule: Picker) -> list[tuple[float, float]]:
    """Give the ends of the runs to open: those around a pick with a wide bin at or beside it."""
    if not (wide := bins.low < bins.high).any():
        return []
    opened = np.zeros(len(wide) + 2, dtype=np.int8)
    for place in bins.high.searchsorted(rule(condensed(bins))):
        if wide[max(place - 1, 0) : place + 2].any():
            opened[1:-1][max(place - _MARGIN, 0) : place + _MARGIN + 1] = 1
    starts, stops = np.flatnonzero(np.diff(opened)).reshape(-1, 2).T
    return list(zip(bins.low[starts], bins.high[stops - 1], strict=True))


def _alone(sample: SortedValues) -> Sequence[SortedValues]:
    return [sample]


def _within(spans: Sequence[_Span], samples: Sequence[SortedValues]) -> list[Bins]:
    return [reduce(samples[i].between(low, high), _FINER_BINS) for i, low, high in spans]
