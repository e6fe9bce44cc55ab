"""What a fitted model says about one feature, in that feature's own units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.data.table import Kind
from logitshape.data.values import SortedValues
from logitshape.design.learning import MAX_LEVELS
from logitshape.display.plots import canvas, captions
from logitshape.display.plots.ruler import (
    XSCALES,
    Ruler,
    draw_curve,
    jumps_at_zero,
    split_at_zero,
)
from logitshape.errors import InputError, ParameterError, check_choice
from logitshape.inspection.effects import bands, contrasts
from logitshape.inspection.effects.bands import Band
from logitshape.inspection.effects.contrasts import read_by
from logitshape.inspection.effects.features import GAP, Feature
from logitshape.inspection.effects.probe import Probe
from logitshape.metrics.layout import level_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_STRATA = 12


def effect(
    model: Any,
    X: Any,
    feature: Hashable,
    *,
    by: Any = None,
    range: tuple[float, float] | None = None,
    scale: str = "probability",
    baseline: Any = None,
    xscale: str = "auto",
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a model's S-curve or odds-ratio curve along a feature, with its confidence band.

    The feature is in its original units. The other predictors stay at their median or most
    frequent level, which a line below the plot states. Ticks along the foot mark the percentiles.
    Labels, and numbers with fewer than ten values, get a point for each value; a gap and each
    special code get one at the side. The band takes the form as given.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted. The band is at its ``confidence``.
    X : array, or pandas or polars DataFrame
        Rows as the model takes them, normally those it was fitted on.
    feature : str or int
        The name or position of a column of `X`.
    by : column name or dict, optional
        Draw a curve for each of its levels, its quartiles, or the values in ``{"age": [40, 60]}``.
    range : (low, high), optional
        The part of the feature to draw. By default it holds the central 98% of the rows.
    scale : {"probability", "logit", "odds_ratio"}, default="probability"
    baseline : number or label, optional
        The value with an odds ratio of 1. By default the median, or the first level.
    xscale : {"auto", "linear", "log"}, default="auto"
    sample_weight : array or Series, optional
        For the medians and percentiles.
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
    check_choice("scale", scale, captions.QUANTITIES)
    check_choice("xscale", xscale, XSCALES)
    probe = Probe(model, X, sample_weight)
    j = probe.table.position(feature)
    if reason := obstacle(probe.features[j]):
        raise InputError(f"Column {probe.features[j].name!r} {reason}.")
    if baseline is not None and scale != "odds_ratio":
        raise ParameterError(
            "baseline is the value with an odds ratio of 1; add scale='odds_ratio'."
        )
    base = None if baseline is None else probe.features[j].value_of(baseline, "baseline")
    strata, limits = read_by(probe, by), _read_range(probe.features[j], range)
    if j in strata[0] or len(strata) > _MAX_STRATA:
        raise ParameterError(
            f"by must be another column, with up to {_MAX_STRATA} levels or with some of them "
            f"listed as in {{'region': ['north', 'south']}}; got {by!r}."
        )
    (ax,) = canvas.panels(ax, (1, 1), (6.0, 4.3))
    draw_effect(ax, probe, j, scale=scale, base=base, xscale=xscale, limits=limits, strata=strata)
    return ax


def _read_range(feature: Feature, given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    ends = contrasts.items(given)
    if feature.kind is Kind.NUMBER and len(ends) == 2:
        low, high = (feature.value_of(end, "range") for end in ends)
        if low < high and (not feature.discrete or len(feature.sample.between(low, high).values)):
            return low, high
    raise ParameterError(
        f"range must be a low and a high number, for a numeric feature with values between them; "
        f"got {given!r} for {feature.name!r}."
    )


def obstacle(feature: Feature) -> str | None:
    """Say why a column has no effect to draw, if it has none."""
    if feature.kind in (Kind.DATE, Kind.OTHER):
        return "holds neither numbers nor labels; convert it before the Pipeline to draw it"
    if len(feature.sample.values) < 2 - bool(feature.apart):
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
    limits: tuple[float, float] | None = None,
    strata: Sequence[Mapping[int, float]] = ({},),
) -> None:
    """Draw column `j`'s curve, or its points, for every event and with each of `strata` held."""
    feature, state = probe.features[j], probe.state
    base = contrasts.baseline(feature) if base is None else base
    shown = _shown_values(feature, limits)
    ruler = Ruler.of(shown, "linear" if feature.discrete else xscale)
    grid = shown.values if feature.discrete else ruler.grid(shown)
    if not feature.discrete and grid[0] < base < grid[-1]:
        grid = np.union1d(grid, [base])  # where an odds ratio's band pinches
    apart = np.array([v for v in feature.apart if not np.isnan(probe.typical({j: v})).any()])
    if not feature.ordered:
        grid, apart = np.append(grid, apart), apart[:0]
    values = np.append(grid, apart)
    found = [_band(probe, j, values, base, scale, held) for held in strata]
    heights = np.concatenate([band for band, _ in found], axis=1)
    classes, styles = found[0][1], captions.styles(len(strata), len(found[0][1]))
    curves, aside = np.split(heights, [len(grid)], axis=2)
    if feature.discrete:
        handles = _draw_points(ax, feature, grid, curves, styles)
    else:
        ruler.apply(ax)
        broken = jumps_at_zero(grid, lambda at: state.equation.log_odds(probe.typical({j: at})))
        parts = zip(curves.swapaxes(0, 1), styles, strict=True)
        handles = [_draw_band(ax, grid, Band(*part), broken, style) for part, style in parts]
        marks = feature.sample.quantile(np.arange(1, 100) / 100)[: 99 * rug]
        marks = marks[(marks >= grid[0]) & (marks <= grid[-1])]
        foot: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": canvas.GREY}
        ax.plot(marks, 0 * marks, linestyle="none", marker=2, alpha=0.5, gid="rug", **foot)
    if len(apart):
        _draw_points(_side_panel(ax, len(apart), scale), feature, apart, aside, styles)
    levels = [probe.held_text(list(held), held) for held in strata]
    captions.name_curves(ax, handles, levels, classes)
    label, title = captions.scale_axis(ax, probe, scale, heights, value_text(feature.shown(base)))
    if np.isnan(heights[1]).any():
        title = f"{title}\nNo interval where the estimate is not finite".strip()
    canvas.finish(ax, ruler.label(feature.name), canvas.wrap(label, 32), title)
    flat = ((heights[1] == heights[2]) & (heights[0] == 1) & (values != base)).any()
    caution = " Where there is none, the form is flat by construction." * bool(
        flat and scale == "odds_ratio"
    )
    level = f"With {level_text(state.confidence)} intervals.{caution}"
    canvas.footnote(ax, " ".join([level, *captions.held_words(probe, j, scale, list(strata[0]))]))


def _side_panel(ax: Axes, count: int, scale: str) -> Axes:
    """Make room beside the curve for its gap and codes."""
    side = ax.inset_axes((1.03, 0, 0.14 * count, 1), sharey=ax)
    canvas.finish(side, "")
    side.spines["left"].set_visible(False)
    side.tick_params(axis="y", which="both", left=False, labelleft=False)
    if scale == "odds_ratio":
        side.axhline(1, color=canvas.GREY, linewidth=0.8, zorder=1)
    return side


def _shown_values(feature: Feature, limits: tuple[float, float] | None) -> SortedValues:
    """Give the values within the part that is drawn, and its two ends."""
    if feature.discrete:
        return feature.sample.between(*limits) if limits else feature.sample
    if limits is None and feature.central(contrasts.CENTRAL) is feature.sample:
        return feature.sample
    tail = (1 - contrasts.CENTRAL) / 2
    ends = np.array(limits or feature.sample.quantile([tail, 1 - tail]))
    return SortedValues.pool([feature.sample.between(*ends), SortedValues(ends)]).distinct()


def value_text(value: Hashable, width: int = 20) -> str:
    """Write a number, a level or a gap briefly."""
    if not isinstance(value, float):
        return canvas.shorten(value, width)
    return GAP if np.isnan(value) else canvas.number(value, 4)


def _band(
    probe: Probe, j: int, grid: Floats, base: float, scale: str, held: Mapping[int, float]
) -> tuple[Floats, Sequence[Hashable]]:
    """Give the curves and their limits on their scale, and the class of each."""
    state = probe.state
    terms, baseline = probe.terms([(j, grid), (j, np.array([base]))], held)
    if scale == "odds_ratio":
        logs = np.clip(bands.log_ratios(state, terms, baseline), -200, 200)
        return np.exp(logs), state.classes[1:]
    if scale == "logit":
        return np.array(bands.log_odds(state, terms)), state.classes[1:]
    classes = [state.classes[k] for k in bands.reported_classes(state)]
    return expit(np.array(bands.class_logits(state, terms))), classes


def _draw_band(
    ax: Axes, grid: Floats, band: Band, broken: bool, style: tuple[str, str, str]
) -> Any:
    (colour, _, dashes), (_, low, high) = style, band
    look = {"color": colour, "linestyle": dashes, "linewidth": 1.8}
    line = draw_curve(ax, grid, band.value, broken, gid="effect", **look)
    if broken:
        zero = grid == 0
        ax.vlines(grid[zero], low[zero], high[zero], color=colour, gid="band at zero")
        grid, low, high = split_at_zero(grid, low, high)
    ax.fill_between(grid, low, high, color=colour, alpha=0.18, linewidth=0, gid="band")
    return line


def _draw_points(
    ax: Axes, feature: Feature, values: Floats, heights: Floats, styles: list[tuple[str, str, str]]
) -> list[Any]:
    """Draw a point for each value. Labels, gaps and codes stand side by side."""
    to_scale = feature.rows is None and not any(map(feature.is_apart, values))
    places = values if to_scale else np.arange(len(values), dtype=float)
    room, count = np.diff(places).min() if len(places) > 1 else 1.0, len(styles)
    handles = []
    for i, (part, (colour, marker, _)) in enumerate(
        zip(heights.swapaxes(0, 1), styles, strict=True)
    ):
        at = places + room * 0.5 * (i - (count - 1) / 2) / count
        style = {"color": colour, "marker": marker, "clip_on": True}
        handles.append(canvas.intervals(ax, at, part[0], part[1], part[2], "effect", **style))
    labels = [
        value_text(feature.shown(v)) + "\n(code)" * (float(v) in feature.apart and not np.isnan(v))
        for v in values
    ]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, labels, **(slant if len(labels) * max(map(len, labels)) > 48 else {}))
    ax.set_xlim(places[0] - room / 2, places[-1] + room / 2)
    canvas.literal(ax.get_xticklabels())
    return handles
