"""What a fitted model says about one feature, in that feature's own units."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.data.table import Kind
from logitshape.design.learning import MAX_LEVELS
from logitshape.display import canvas
from logitshape.display.ruler import (
    XSCALES,
    Ruler,
    draw_curve,
    jumps_at_zero,
    ratio_axis,
    split_at_zero,
)
from logitshape.errors import InputError, ParameterError, check_choice
from logitshape.inspection.features import Feature
from logitshape.inspection.odds import read_value
from logitshape.inspection.probe import Band, Probe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUANTITIES = {"probability": "Probability", "logit": "Log-odds", "odds_ratio": "Odds ratio"}


def effect(
    model: Any,
    X: Any,
    feature: Hashable,
    *,
    scale: str = "probability",
    baseline: Any = None,
    xscale: str = "auto",
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a model's S-curve or odds-ratio curve along a feature, with its confidence band.

    The feature is in its original units, and the other predictors stay at their median or most
    frequent level. Ticks along the foot mark its percentiles. Labels, and numbers with fewer than
    ten values, get a point for each value. The band takes the form as given.

    Parameters
    ----------
    model : LogisticModel, or a Pipeline that ends in one
        Fitted. The band is at its ``confidence``.
    X : array, or pandas or polars DataFrame
        Rows as the model takes them, normally those it was fitted on.
    feature : str or int
        The name or position of a column of `X`.
    scale : {"probability", "logit", "odds_ratio"}, default="probability"
    baseline : number or label, optional
        The value with an odds ratio of 1. By default the median, or the first level.
    xscale : {"auto", "linear", "log"}, default="auto"
    sample_weight : array or Series, optional
        Frequencies, for the medians and percentiles.
    ax : matplotlib Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel, plots
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> X = X[["mean radius", "mean texture"]]
    >>> model = LogisticModel().fit(X, y)
    >>> ax = plots.effect(model, X, "mean radius", scale="odds_ratio", ax=Figure().subplots())
    >>> ax.get_ylabel()
    'Odds ratio against 13.37'
    """
    check_choice("scale", scale, _QUANTITIES)
    check_choice("xscale", xscale, XSCALES)
    probe = Probe(model, X, sample_weight)
    j = probe.table.position(feature)
    if reason := obstacle(probe.features[j]):
        raise InputError(f"Column {probe.features[j].name!r} {reason}.")
    if baseline is not None and scale != "odds_ratio":
        raise ParameterError(
            "baseline is the value with an odds ratio of 1; add scale='odds_ratio'."
        )
    base = None if baseline is None else read_value(probe.features[j], baseline, "baseline")
    (ax,) = canvas.panels(ax, (1, 1), (6.0, 4.0))
    draw_effect(ax, probe, j, scale=scale, base=base, xscale=xscale)
    return ax


def obstacle(feature: Feature) -> str | None:
    """Say why a column has no effect to draw, if it has none."""
    if feature.kind in (Kind.DATE, Kind.OTHER):
        return "holds neither numbers nor labels; convert it before the Pipeline to draw it"
    if len(feature.sample.values) < 2:
        return "has fewer than two distinct values in X; pass rows in which it varies"
    if len(feature.levels) > MAX_LEVELS:
        return f"has more than {MAX_LEVELS} levels; compare some of them with odds_ratios"
    return None


def draw_effect(
    ax: Axes,
    probe: Probe,
    j: int,
    *,
    scale: str = "probability",
    base: float | None = None,
    xscale: str = "auto",
    rug: bool = True,
) -> None:
    """Draw column `j`'s curve, or its points, for every event."""
    feature, state = probe.features[j], probe.state
    if base is None:
        base = feature.typical if feature.ordered else 0.0
    ruler = Ruler.of(feature.sample, "linear" if feature.discrete else xscale)
    grid = feature.sample.values if feature.discrete else ruler.grid(feature.sample)
    band, classes = _band(probe, j, grid, base, scale)
    if feature.discrete:
        handles = _draw_points(ax, feature, band)
    else:
        ruler.apply(ax)
        broken = jumps_at_zero(grid, lambda at: state.equation.log_odds(*probe.terms([(j, at)])))
        handles = [_draw_band(ax, grid, part, broken, i) for i, part in enumerate(_rows(band))]
        marks = feature.sample.quantile(np.arange(1, 100) / 100)[: 99 * rug]
        foot: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": canvas.GREY}
        ax.plot(marks, 0 * marks, linestyle="none", marker=2, alpha=0.5, gid="rug", **foot)
    names = [canvas.shorten(label, 20) for label in classes]
    reference = canvas.shorten(state.classes[0], 20)
    subject = f"{canvas.shorten(state.sample.outcome, 20)} = {names[0]}"
    if len(names) > 1:
        subject = "each class" if scale == "probability" else f"each class against {reference}"
        canvas.legend(ax, list(zip(handles, names, strict=True)))
    label, title = f"{_QUANTITIES[scale]} of {subject}", ""
    if scale == "odds_ratio":
        ratio_axis(ax, "y", np.array(band))
        label = f"Odds ratio against {value_text(feature.shown(base))}"
        title = canvas.wrap(f"Odds of {subject}", 50)
    elif scale == "probability":
        top = min(ax.get_ylim()[1], 1.02)
        ax.set_ylim(-0.04 * top, top)
    if np.isnan(band.low).any():
        title = f"{title}\nNo interval where the estimate is not finite".strip()
    canvas.finish(ax, ruler.label(feature.name), canvas.wrap(label, 32), title)


def value_text(value: Hashable, width: int = 20) -> str:
    """Write a number or a level briefly."""
    return canvas.number(value, 4) if isinstance(value, float) else canvas.shorten(value, width)


def _band(
    probe: Probe, j: int, grid: Floats, base: float, scale: str
) -> tuple[Band, Sequence[Hashable]]:
    """Give the curves on their scale, and the class of each."""
    classes = probe.state.classes
    terms, baseline = probe.terms([(j, grid), (j, np.array([base]))])
    if scale == "odds_ratio":
        return Band(*np.exp(np.clip(probe.contrast(terms, baseline), -200, 200))), classes[1:]
    if scale == "logit":
        return probe.log_odds(terms), classes[1:]
    # The reference comes last, so that each event has the same colour on every scale.
    order = [1] if len(classes) == 2 else [*range(1, len(classes)), 0]
    return Band(*expit(np.array(probe.against_rest(terms))[:, order])), [classes[k] for k in order]


def _rows(band: Band) -> list[Band]:
    return [Band(*parts) for parts in zip(*band, strict=True)]


def _draw_band(ax: Axes, grid: Floats, band: Band, broken: bool, position: int) -> Any:
    colour, (_, low, high) = canvas.class_style(position)[0], band
    line = draw_curve(ax, grid, band.value, broken, color=colour, linewidth=1.8, gid="effect")
    if broken:
        zero = grid == 0
        ax.vlines(grid[zero], low[zero], high[zero], color=colour, gid="band at zero")
        grid, low, high = split_at_zero(grid, low, high)
    ax.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0, gid="band")
    return line


def _draw_points(ax: Axes, feature: Feature, band: Band) -> list[Any]:
    values, count = feature.sample.values, len(band.value)
    room = np.diff(values).min()
    handles = []
    for i, part in enumerate(_rows(band)):
        colour, marker = canvas.class_style(i)
        at = values + room * 0.5 * (i - (count - 1) / 2) / count
        style = {"color": colour, "marker": marker, "clip_on": True}
        handles.append(canvas.intervals(ax, at, *part, "effect", **style))
    labels = [value_text(feature.shown(value)) for value in values]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(values, labels, **(slant if len(labels) * max(map(len, labels)) > 48 else {}))
    ax.set_xlim(values[0] - room / 2, values[-1] + room / 2)
    canvas.literal(ax.get_xticklabels())
    return handles
