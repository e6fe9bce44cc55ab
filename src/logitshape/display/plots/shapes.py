"""The curves and the pairs of a `ShapeModel`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.classes import class_position
from logitshape.data.codes import code_text
from logitshape.data.values import SortedValues
from logitshape.design.groups import Tabled
from logitshape.design.knots import Knots
from logitshape.display.plots import canvas
from logitshape.display.plots.ruler import XSCALES, Ruler
from logitshape.errors import ParameterError, check_choice, listing
from logitshape.fitted import fitted
from logitshape.inference.equation import Effect
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.shapes import cell_effects, group_name, sides

if TYPE_CHECKING:
    from collections.abc import Hashable

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_LEVELS = 24, 20
_ACROSS, _PANEL = 4, (3.5, 2.7)  # inches
_SPREAD_HEIGHT = 0.14  # of a panel
_MAP_TICKS = 6


def shapes(
    model: Any,
    features: Any = None,
    *,
    event: Hashable = None,
    xscale: str = "auto",
    ax: Any = None,
) -> Figure:
    """Plot each curve of a `ShapeModel` with its band, and each pair as a map.

    All panels show log-odds against the training average, on one scale for the curves and one for
    the maps. Grey bars give the spread
    of the training rows. Codes and gaps stand to the right of their curve. A map spaces its knots
    evenly, so that equal lengths hold about equal shares of the rows.

    Parameters
    ----------
    model : ShapeModel, or a Pipeline that ends in one
    features : str or list of str, optional
        Names from ``report_``; by default its first 24.
    event : label, optional
        Of more than two classes, the one to show against the reference. By default curves show
        all, and maps the first.
    xscale : {"auto", "linear", "log"}, default="auto"
        "auto" stretches the axis of a skewed column.
    ax : matplotlib Axes, or one for each feature, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import ShapeModel, plots
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = ShapeModel().fit(X[["mean area", "mean texture"]], y)
    >>> figure = plots.shapes(model, "mean texture", ax=Figure().subplots())
    >>> figure.axes[0].get_title()
    'mean texture'
    """
    check_choice("xscale", xscale, XSCALES)
    state = fitted(model, FittedModel)
    chosen, events = _choose(state, features), list(range(len(state.classes) - 1))
    if event is not None:
        events = [class_position(state.classes[1:], event, "event")]
    axes, across = _panels(ax, len(chosen))
    effects = [cell_effects(state, index) for index in chosen]
    curves = [place for place, effect in enumerate(effects) if effect.value.ndim == 2]
    reach = np.hstack([0.1, -0.1, *(effects[place].value[events].ravel() for place in curves)])
    limit = max([0.1, *(np.abs(e.value[events[0]]).max() for e in effects if e.value.ndim == 3)])
    margin = 0.15 * np.ptp(reach)
    for place, (panel, index, effect) in enumerate(zip(axes, chosen, effects, strict=False)):
        group = state.design.groups[index]
        if isinstance(group, Tabled):
            panel.set_ylim(reach.min() - 2 * margin, reach.max() + margin)
            _draw_cells(panel, state, group, effect, events, xscale)
            label = _log_odds_of(state, events) if place % across == 0 else ""
            canvas.finish(
                panel, panel.get_xlabel(), label, canvas.wrap(group_name(state, index), 34)
            )
        else:
            _draw_map(
                panel, state, index, effect.value[events[0]], limit, _log_odds_of(state, events[:1])
            )
    if len(events) > 1 and curves:
        keys = [canvas.key(color=canvas.class_style(e)[0]) for e in events]
        canvas.legend(
            axes[curves[0]], list(zip(keys, map(canvas.shorten, state.classes[1:]), strict=True))
        )
    return canvas.figure_of(axes[0])


def _choose(state: FittedModel, features: Any) -> list[int]:
    """Give the positions of the groups to draw."""
    if state.importance is None:
        raise ParameterError("model must be a ShapeModel; plots.effect draws any other's curves.")
    if features is None:
        return list(np.argsort(-state.importance, kind="stable")[:_MOST_PANELS])
    names = [group_name(state, index) for index in range(len(state.importance))]
    wanted = [str(name) for name in ([features] if np.isscalar(features) else features)]
    if (unknown := [name for name in wanted if name not in names]) or not wanted:
        raise ParameterError(f"features must be among {listing(names)}; got {unknown}.")
    return [names.index(name) for name in wanted]


def _panels(ax: Any, count: int) -> tuple[list[Axes], int]:
    """Give the axes, and how many stand side by side."""
    if ax is not None:
        return canvas.panels(ax, (1, count), _PANEL), np.shape(np.atleast_1d(ax))[-1]
    down = -(-count // _ACROSS)
    across = -(-count // down)
    axes = canvas.panels(None, (down, across), (across * _PANEL[0] + 0.3, down * _PANEL[1]))
    for spare in axes[count:]:
        spare.remove()
    return axes, across


def _log_odds_of(state: FittedModel, events: list[int]) -> str:
    if len(events) > 1:
        return f"Log-odds against {canvas.shorten(state.classes[0], 16)}"
    return canvas.shorten(
        f"Log-odds of {state.sample.outcome} = {state.classes[1 + events[0]]}", 32
    )


def _cell_names(group: Tabled) -> list[str]:
    if isinstance(group, Knots):
        digits = next(
            d
            for d in range(3, 18)
            if len({canvas.number(k, d) for k in group.knots}) == len(group.knots)
        )
        names = [*(canvas.number(k, digits) for k in group.knots), *map(code_text, group.codes)]
    else:
        names = [canvas.shorten(level, 16) for level in group.known]
    return names + ["missing"] * group.flagged


def _draw_cells(
    ax: Axes, state: FittedModel, group: Tabled, effect: Effect, events: list[int], xscale: str
) -> None:
    """Draw a curve through the knots, and a point for every other cell."""
    on_curve = len(group.knots) if isinstance(group, Knots) and len(group.knots) > 2 else 0
    value, half = effect.value, state.z * effect.std_error
    bands = np.stack((value, value - half, value + half), axis=1)[events]
    apart, names = np.arange(on_curve, len(group.cells)), np.array(_cell_names(group))
    ax.axhline(0, color=canvas.GREY, lw=0.6, zorder=1)
    if on_curve:
        knots = np.array(group.known[:on_curve])
        xscale = "linear" if xscale == "auto" and _is_short_count(knots) else xscale
        ruler = Ruler.of(SortedValues(knots, group.shares[:on_curve] * 1000), xscale)
        _draw_curve(ax, ruler, knots, group.shares[:on_curve], bands[..., :on_curve], events)
        if not len(apart):
            return
        ax = _beside(ax, ruler, min(0.09 * len(apart) + 0.04, 0.45))
    elif len(apart) > _MOST_LEVELS:
        apart = np.sort(np.argsort(-group.shares, kind="stable")[:_MOST_LEVELS])
        ax.set_xlabel(f"The {_MOST_LEVELS} commonest of {len(names)} levels", fontsize="small")
    at = np.arange(len(apart))
    for place, (e, band) in enumerate(zip(events, bands, strict=True)):
        colour, marker = canvas.class_style(e)
        shift = 0.6 * ((place + 0.5) / len(events) - 0.5)
        middle, low, high = band[:, apart]
        canvas.intervals(ax, at + shift, middle, low, high, "cells", color=colour, marker=marker)
    heights = group.shares[apart] / (1 if on_curve else group.shares.max()) * _SPREAD_HEIGHT
    ax.bar(at, heights, 0.7, color=canvas.FAINT, transform=ax.get_xaxis_transform(), gid="spread")
    ax.set_xlim(-0.6, len(at) - 0.4)
    _name_ticks(ax.xaxis, at, names[apart], room=0 if on_curve and len(at) > 1 else 32)


def _draw_curve(
    ax: Axes, ruler: Ruler, knots: Floats, shares: Floats, bands: Floats, events: list[int]
) -> None:
    ruler.apply(ax)
    ax.set_xlabel(ruler.label("").strip(" ()"), fontsize="small")
    # On a stretched axis the straight pieces between the knots bend.
    grid = np.union1d(ruler.spaced(200), knots)
    for e, band in zip(events, bands, strict=True):
        value, low, high = (np.interp(grid, knots, line) for line in band)
        colour = canvas.class_style(e)[0]
        ax.fill_between(grid, low, high, color=colour, alpha=0.18, lw=0, gid="band")
        ax.plot(grid, value, color=colour, lw=1.8, gid="curve")
    edges = ruler.spaced(21)
    below = np.interp(edges[1:-1], knots, np.cumsum(shares) - shares / 2)
    heights = np.diff([0, *below, shares.sum()])
    if _is_short_count(knots) and ruler.kind == "linear":
        heights, edges = shares.copy(), np.append(knots - 0.5, knots[-1] + 0.5)
        edges[[0, -1]] = knots[[0, -1]]
        ax.set_xticks(knots[:: 1 + len(knots) // 8])
    heights *= _SPREAD_HEIGHT / heights.max()
    ax.stairs(
        heights, edges, fill=True, color=canvas.FAINT, transform=ax.get_xaxis_transform(), zorder=0
    )


def _is_short_count(knots: Floats) -> bool:
    """Say whether every whole number in the range is a knot, whose share is then its own."""
    return bool((np.diff(knots) == 1).all() and knots[0] % 1 == 0)


def _beside(ax: Axes, ruler: Ruler, share: float) -> Axes:
    """Clear a `share` of a panel on its right, and give axes there with the same heights."""
    scale = ax.xaxis.get_transform()
    low, high = scale.transform(np.array([ruler.low, ruler.high]))
    ticks = [tick for tick in ax.get_xticks() if ruler.low <= tick <= ruler.high]
    ax.set_xticks(ticks)
    ends = low + (high - low) * np.array([-0.03, 1.1 / (1 - share)])
    ax.set_xlim(*scale.inverted().transform(ends))
    side = ax.inset_axes((1 - share, 0, share, 1), sharey=ax, facecolor="none")
    side.spines[["top", "right", "left"]].set_visible(False)
    side.tick_params(labelsize="small", left=False, labelleft=False)
    return side


def _name_ticks(axis: Any, at: Any, names: Any, room: float = np.inf) -> None:
    """Label positions, on a slant if the names would take more than `room` characters."""
    slanted = len(names) * max(map(len, names)) > room
    style = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(at, names, fontsize="x-small" if slanted else "small", **style)
    canvas.literal(axis.get_ticklabels())


def _draw_map(
    ax: Axes, state: FittedModel, index: int, grid: Floats, limit: float, label: str
) -> None:
    """Draw a pair with a tile for every two cells, the column with more cells across."""
    groups = [side.source for side in sides(state.design.groups[index])]
    if grid.shape[0] < grid.shape[1]:
        groups, grid = groups[::-1], grid.T
    tiles = ax.pcolormesh(
        *map(range, grid.shape), grid.T, cmap="RdBu_r", vmin=-limit, vmax=limit, gid="map"
    )
    bar = canvas.figure_of(ax).colorbar(tiles, ax=ax, pad=0.02)
    bar.ax.tick_params(labelsize="x-small")
    canvas.literal([bar.ax.set_ylabel(label, fontsize="x-small")])
    for axis, group, room in zip((ax.xaxis, ax.yaxis), groups, (24, np.inf), strict=True):
        names = np.array(_cell_names(group))
        count, most = (
            (len(group.knots), _MAP_TICKS) if isinstance(group, Knots) else (len(names), 12)
        )
        last = (
            count - 1 - 2 * (len(names) > count > 2 * most)
        )  # room for the codes' and gap's names
        at = np.unique(np.linspace(0, last, min(count, most)).round().astype(int))
        at = np.append(at, np.arange(count, len(names)))
        _name_ticks(axis, at, names[at], room)
    across, up = (canvas.shorten(state.design.schema.names[g.column], 26) for g in groups)
    canvas.finish(ax, across, up, canvas.wrap(group_name(state, index), 30))
