"""A column's histogram and normal Q-Q plot."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from logitshape._arrays import Floats
from logitshape.data.table import read_table
from logitshape.data.training import read_weights
from logitshape.data.values import SortedValues, sort_observed
from logitshape.display.plots import canvas
from logitshape.display.plots.curves import OUTLIER
from logitshape.display.plots.points import Dots, marking_fences
from logitshape.display.plots.ruler import Ruler
from logitshape.errors import InputError
from logitshape.metrics.layout import count_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS = 40
_TOWERING = 4


def distribution(
    X: Any, feature: Hashable, *, xscale: str = "auto", sample_weight: Any = None, ax: Any = None
) -> Figure:
    """Plot a column's histogram and its normal Q-Q plot, with outliers marked.

    Outliers lie beyond Tukey's fences. Where one value, such as zero, fills both quartiles, the
    fences are those of the other values.

    Parameters
    ----------
    X : array, Series, or pandas or polars DataFrame
    feature : str or int
        The name or position of a numeric column. Gaps are left out.
    xscale : {"auto", "linear", "log"}, default="auto"
        The axis of the histogram. That of the Q-Q plot is always linear.
    sample_weight : array or Series, optional
        Frequencies.
    ax : two matplotlib Axes, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> from logitshape import plots
    >>> X = load_wine(as_frame=True).data
    >>> figure = plots.distribution(X, "magnesium", ax=Figure().subplots(1, 2))
    >>> figure.axes[0].get_legend().get_texts()[0].get_text()
    'outliers: 4 of 178'
    """
    table = read_table(X)
    j = table.position(feature)
    name = table.names[j]
    sample = sort_observed(table.numbers(j), read_weights(table, sample_weight)).distinct()
    if not len(sample.values):
        raise InputError(f"Column {name!r} has no observed values to draw.")
    ruler, fences = Ruler.of(sample, xscale), marking_fences(sample)
    left, right = canvas.panels(ax, (1, 2), (8.4, 3.6))
    draw_histogram(left, name, sample, ruler, fences)
    draw_quantiles(right, name, sample, fences)
    return canvas.figure_of(left)


def draw_histogram(
    ax: Axes, name: str, sample: SortedValues, ruler: Ruler, fences: tuple[float, float]
) -> None:
    """Draw the counts, with the outliers stacked in their own colour."""
    ruler.apply(ax)
    values, weights, edges = sample.values, sample.row_weights, _edges(sample, ruler)
    outside = (values < fences[0]) | (values > fences[1])
    bar = (edges.searchsorted(values, "right") - 1).clip(0, len(edges) - 2)
    inner, outer = (
        np.bincount(bar, weights * part, len(edges) - 1) for part in (~outside, outside)
    )
    ax.stairs(inner, edges, fill=True, color=canvas.SKY, gid="counts")
    if outside.any():
        style: dict[str, Any] = {"color": canvas.VERMILION, "fill": True, "gid": "outliers"}
        drawn = ax.stairs(inner + outer, edges, baseline=inner, **style)
        for fence in fences:
            if ruler.low < fence < ruler.high:
                ax.axvline(fence, 0, 0.8, color=canvas.VERMILION, linestyle=":", gid="fence")
        label = f"outliers: {count_text(outer.sum())} of {count_text(sample.total)}"
        canvas.legend(ax, [(drawn, label)], loc="upper right")
    _limit_height(ax, np.add(inner, outer, dtype=float), edges)
    canvas.finish(ax, ruler.label(name), "Rows")


def _limit_height(ax: Axes, counts: Floats, edges: Floats) -> None:
    """Cut off a bar, as of zeros, that would flatten all the others, and print its count."""
    second, top = np.sort(np.append(counts, 0.0))[-2:]
    if top > _TOWERING * second > 0 and np.count_nonzero(counts) > 5:
        bar = int(counts.argmax())
        side = 1 if bar < len(counts) / 2 else -1
        ax.annotate(
            f"cut off: {count_text(top)} rows",
            (edges[bar + (side > 0)], 1.15 * second),
            (4 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            fontsize="small",
        )
        top = 1.25 * second
    ax.set_ylim(0, 1.18 * top)
    Ruler(0, top).apply(ax, "y")


def _edges(sample: SortedValues, ruler: Ruler) -> Floats:
    values = sample.values
    if len(values) == 1:
        return np.asarray(values[0] + np.array([-0.5, 0.5]) * max(1.0, abs(values[0]) * 1e-6))
    count = int(np.clip(np.sqrt(max(sample.total, len(values))), 10, _MAX_BARS))
    step = float(np.diff(values).min())
    span = ruler.high - ruler.low
    if ruler.kind != "linear" or span > 1000 * step:
        return ruler.spaced(count + 1)
    # Values on a lattice need bars of a whole number of steps, or the bars form a comb.
    width = step * max(1, round(span / step / count))
    return ruler.low - step / 2 + width * np.arange((span + step / 2) // width + 2)


def draw_quantiles(ax: Axes, name: str, sample: SortedValues, fences: tuple[float, float]) -> None:
    """Draw each row against its normal quantile, and the line through the quartiles."""
    values, ranks, count, outside = Dots.of(sample, fences)
    offset = 3 / 8 if count <= 10 else 1 / 2  # the plotting positions of R's qqnorm
    normal = ndtri((ranks + 1 - offset) / (count + 1 - 2 * offset))
    dot: dict[str, Any] = {"markersize": 3.5, "markeredgewidth": 0, "alpha": 0.6}
    ax.plot(normal[~outside], values[~outside], "o", color=canvas.BLUE, gid="rows", **dot)
    ax.plot(normal[outside], values[outside], color=canvas.VERMILION, gid="outliers", **OUTLIER)
    limits = ax.get_ylim()
    lower, upper = sample.quantile([0.25, 0.75])
    ends = normal[[0, -1]]
    line = (lower + upper) / 2 + ends * (upper - lower) / (2 * ndtri(0.75))
    ax.plot(ends, line, "--", color=canvas.GREY, linewidth=1.1, gid="normal")
    ax.set_ylim(limits)
    Ruler(values[0], values[-1]).apply(ax, "y")
    canvas.finish(ax, "Normal quantile", canvas.wrap(name, 30))
