"""How far each candidate is from the best."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape.display.plots import canvas
from logitshape.display.plots.ruler import Ruler
from logitshape.display.plots.study import choose
from logitshape.fitted import fitted_selector
from logitshape.selection.criteria import CLEAR_GAIN, NEAR_TIE, Criterion
from logitshape.selection.report import report_table
from logitshape.selection.results import Selection, Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LISTED = 10
_MAX_NUMBERED = 18  # with more candidates the cells are too narrow for their numbers
_STEPS = (0, NEAR_TIE, CLEAR_GAIN, 10, 30, 100, 200)  # the last shade has no upper end
_UNRANKED = {"set aside": ("x", Status.SET_ASIDE), "screened out": (".", Status.SCREENED_OUT)}
_SHADES = ("#08519c", "#4292c6", "#9ecae1", "#c6dbef", "#deebf7", "#f2f6fb")


def scores(selector: Any, features: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot each candidate's distance from the best, by the selector's criterion.

    Several features give a grid, with the chosen form framed, a mark for a candidate that was set
    aside or screened out, and no cell for one that does not apply. One feature gives its ten best
    candidates in order, identity always among them.

    Parameters
    ----------
    selector : TransformSelector
        Fitted.
    features : str, int or a list of them, optional
        By default all in ``selector.selected_``.
    ax : matplotlib Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import TransformSelector, plots
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> ax = plots.scores(TransformSelector().fit(X, y), ax=Figure().subplots())
    >>> len(ax.get_yticklabels())
    30
    """
    state = fitted_selector(selector)
    selections = [state.selections[j] for j in choose(state, features)]
    (ax,) = canvas.panels(ax, (1, 1), grid_size(selections) if len(selections) > 1 else (5.6, 3.6))
    if len(selections) > 1:
        draw_grid(ax, selections, state.criterion)
    else:
        draw_ranking(ax, selections[0], state.criterion)
        canvas.literal([ax.set_title(canvas.wrap(selections[0].feature), fontsize="medium")])
    return ax


def _distances(selection: Selection, criterion: Criterion) -> dict[str, float]:
    """Give the distance of each candidate that can win, best first."""
    table = report_table([selection], criterion).dropna(subset="delta")
    return dict(zip(table["transform"], table["delta"], strict=True))


def _delta_text(delta: float) -> str:
    if np.isinf(delta):
        return "∞"
    if delta >= 9999.5:
        return f"{delta / 1e3:.0f}k"
    return f"{delta:z.1f}" if delta < 9.95 else f"{delta:.0f}"


def draw_ranking(ax: Axes, selection: Selection, criterion: Criterion) -> None:
    """Draw one feature's best candidates as dots, each with its distance."""
    distances = _distances(selection, criterion)
    chosen = selection.winner.transform if selection.winner else ""
    ordered = sorted(distances, key=lambda name: name not in (chosen, "identity"))
    names = [name for name in distances if name in ordered[:_MAX_LISTED]]
    deltas = np.array([distances[name] for name in names])
    edge = max(2 * NEAR_TIE, deltas[np.isfinite(deltas)].max(initial=0.0))
    shown, rows = np.minimum(deltas, edge), np.arange(len(names))
    colours = [canvas.BLUE if name == chosen else canvas.GREY for name in names]
    ax.axvspan(0, NEAR_TIE, color=canvas.SKY, alpha=0.2, linewidth=0)
    ax.hlines(rows, 0, shown, color=colours, linewidth=1)
    ax.scatter(shown, rows, s=24, c=colours, zorder=3, gid="distances")
    for name, delta, at, row in zip(names, deltas, shown, rows, strict=True):
        text = _delta_text(delta) + ", chosen" * (name == chosen)
        place: dict[str, Any] = {"xytext": (6, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(text, (at, row), fontsize="small", **place)
    ax.set_xlim(-0.04 * edge, 1.25 * edge)
    Ruler(0, edge).apply(ax)
    canvas.name_rows(ax, [canvas.shorten(name, 20) for name in names])
    notes = [f"{len(names)} of {len(distances)} candidates"] * (len(names) < len(distances))
    for label, (_, status) in _UNRANKED.items():
        if count := len(selection.having(status)):
            notes.append(f"{count} {label}")
    more = canvas.wrap(", ".join(notes), 36)
    canvas.finish(ax, f"{criterion.label} above the best\n{more}".strip())


def _candidates(selections: Sequence[Selection]) -> list[str]:
    """Name the candidates that were compared anywhere: identity, then from simple to complex."""
    sizes: dict[str, int] = {}
    for selection in selections:
        for score in (score for score in selection.scores if score.was_compared):
            sizes[score.transform] = max(score.k, sizes.get(score.transform, 0))
    # One that was screened out everywhere has no count of coefficients, and comes last.
    return sorted(sizes, key=lambda name: (name != "identity", sizes[name] or np.inf, name))


def _mark_unranked(ax: Axes, selections: Sequence[Selection], names: Sequence[str]) -> None:
    """Mark the cells of candidates that were compared and have no distance."""
    keys = []
    for label, (marker, status) in _UNRANKED.items():
        cells = [
            (names.index(score.transform), i)
            for i, selection in enumerate(selections)
            for score in selection.having(status)
        ]
        if cells:
            style: dict[str, Any] = {"color": canvas.GREY, "linestyle": "none", "markersize": 5}
            keys.append(
                (ax.plot(*np.transpose(cells), marker=marker, gid=label, **style)[0], label)
            )
    if keys:
        canvas.legend(
            ax, keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0
        )
        ax.set_title(ax.get_title(), fontsize="medium", pad=20)


def grid_size(selections: Sequence[Selection]) -> tuple[float, float]:
    """Give the inches that a legible grid needs."""
    count = len(_candidates(selections))
    longest = max(len(canvas.shorten(selection.feature)) for selection in selections)
    width = count * (0.5 if count <= _MAX_NUMBERED else 0.19)
    return max(width, 3.0) + 1.7 + 0.07 * longest, max(1.3 + 0.26 * len(selections), 2.8)


def draw_grid(ax: Axes, selections: Sequence[Selection], criterion: Criterion) -> None:
    """Draw features against candidates, darker where nearer to the best."""
    from matplotlib.colors import BoundaryNorm, ListedColormap
    from matplotlib.patches import Rectangle

    names = _candidates(selections)
    rows = [_distances(selection, criterion) for selection in selections]
    deltas = np.array([[row.get(name, np.nan) for name in names] for row in rows])
    mesh = ax.pcolormesh(
        np.arange(len(names) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        deltas.clip(0, 1e300),
        cmap=ListedColormap(_SHADES),
        norm=BoundaryNorm(_STEPS, len(_SHADES), clip=True),
        edgecolors="white",
        linewidth=1,
        gid="distances",
    )
    for i, selection in enumerate(selections):
        if selection.winner is not None:
            corner = (names.index(selection.winner.transform) - 0.5, i - 0.5)
            frame: dict[str, Any] = {"fill": False, "edgecolor": canvas.ORANGE, "linewidth": 2}
            ax.add_patch(Rectangle(corner, 1, 1, clip_on=False, zorder=3, gid="chosen", **frame))
    for (i, j), delta in np.ndenumerate(deltas):
        if len(names) <= _MAX_NUMBERED and not np.isnan(delta):
            colour = "white" if delta < CLEAR_GAIN else canvas.INK
            place: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
            ax.text(j, i, _delta_text(delta), color=colour, fontsize="small", **place)
    canvas.name_rows(ax, [canvas.shorten(selection.feature) for selection in selections])
    labels = [canvas.shorten(name, 24) for name in names]
    slant = 40 if len(names) <= _MAX_NUMBERED else 60
    ax.set_xticks(range(len(names)), labels, rotation=slant, ha="right", rotation_mode="anchor")
    canvas.literal(ax.get_xticklabels())
    canvas.finish(ax, "", title="Distance from the best candidate; the chosen one is framed")
    _mark_unranked(ax, selections, names)
    ax.spines[:].set_visible(False)
    assert ax.figure is not None
    bar = ax.figure.colorbar(
        mesh, ax=ax, ticks=_STEPS[:-1], shrink=min(1.0, 9 / len(rows)), pad=0.02
    )
    bar.set_label(f"{criterion.label} above the best", fontsize="small")
    bar.ax.tick_params(labelsize="small")
    bar.minorticks_off()
    bar.ax.spines[:].set_visible(False)
