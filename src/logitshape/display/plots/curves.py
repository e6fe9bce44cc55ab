"""The probability of the event along one feature, before and after its transform."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.display.plots import canvas
from logitshape.display.plots.points import Z95, Dots, Rates, wilson
from logitshape.display.plots.ruler import Ruler, draw_curve, jumps_at_zero
from logitshape.display.plots.study import FittedForm, Marginal, Study, choose
from logitshape.errors import check_choice, check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTLIER: dict[str, Any] = {"linestyle": "none", "marker": "x", "ms": 4, "markeredgewidth": 0.8}
_DOT: dict[str, Any] = {"linestyle": "none", "marker": "o", "alpha": 0.3, "markeredgewidth": 0}
_SOLID: dict[str, Any] = {"linewidth": 1.5}
_DASHED: dict[str, Any] = {"linewidth": 1.1, "linestyle": "--"}


def probability(
    selector: Any,
    X: Any,
    y: Any,
    feature: Hashable,
    *,
    scale: str = "probability",
    xscale: str = "auto",
    event: Hashable = None,
    groups: int = 10,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the predicted probability against a feature, untransformed and in its chosen form.

    Both curves are fitted to the rows given, on this feature alone, and carry the observations
    as dots. Beside them are the observed rates in groups of rows, with 95% intervals. Crosses
    mark outliers: those that the selector leaves out, or else those beyond Tukey's fences.

    Parameters
    ----------
    selector : TransformSelector
        Fitted.
    X, y : as for ``selector.fit``
    feature : str or int
        The name or position of a column in ``selector.selected_``.
    scale : {"probability", "logit"}, default="probability"
    xscale : {"auto", "linear", "log"}, default="auto"
        ``"auto"`` stretches the axis of a very skewed column. Ticks are in original units.
    event : label, optional
        The class to draw. By default the second of two, or each class against the reference.
    groups : int, default=10
        The number of groups to aim for. None has fewer than ten rows.
    sample_weight : array or Series, optional
        Frequencies.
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
    >>> selector = TransformSelector(columns=["area error"]).fit(X, y)
    >>> ax = plots.probability(selector, X, y, "area error", ax=Figure().subplots())
    >>> ax.get_xlabel()
    'area error (log scale)'
    """
    check_choice("scale", scale, ("probability", "logit"))
    check_count("groups", groups)
    study = Study(selector, X, y, sample_weight, event)
    marginal = study.marginal(choose(study.state, [feature])[0])
    ruler = Ruler.of(marginal.values, xscale)
    (ax,) = canvas.panels(ax, (1, 1), (6.4, 4.2))
    draw_probability(ax, study, marginal, ruler, logit=scale == "logit", groups=int(groups))
    return ax


def draw_probability(
    ax: Axes,
    study: Study,
    marginal: Marginal,
    ruler: Ruler,
    *,
    logit: bool = False,
    groups: int = 10,
    observations: bool = True,
) -> None:
    """Draw the curves and the observed rates of every event."""
    ruler.apply(ax)
    events = [code for code in study.events if code in marginal.column.events]
    classes = [canvas.shorten(label, 20) for label in study.outcome.classes]
    several, curved = len(events) > 1, marginal.shape.form.name != "identity"
    by_class, reach, any_outside = [], [], False
    for i, code in enumerate(events):
        colour, marker = canvas.class_style(i)
        sample = marginal.pair(code)
        grid, dots = ruler.grid(sample), Dots.of(sample, marginal.fences)
        grid = grid[(grid >= sample.values[0]) & (grid <= sample.values[-1])]
        shown = dots if observations else None
        if curved:
            plain, line = colour if several else canvas.GREY, marginal.fit(code, linear=True)
            pen = _Pen("untransformed", _DASHED, plain, plain, 3.5)
            _draw_fit(ax, line, grid, None if several else shown, pen, logit)
        pen = _Pen("chosen", _SOLID, colour, colour if several else canvas.VERMILION, 5)
        _draw_fit(ax, marginal.fit(code), grid, shown, pen, logit)
        rates = Rates.of(sample, marginal.every_row.rows[code], groups)
        rate, low, high = _empirical_logit(rates) if logit else wilson(rates.events, rates.totals)
        look = {"color": colour if several else canvas.INK, "marker": marker, "mfc": "white"}
        canvas.intervals(ax, rates.at, rate, low, high, "rates", **look)
        by_class.append((canvas.key(**look), classes[code]))
        reach += [low.min(), high.max()]
        any_outside |= bool(dots.outside.any())
    _limit_height(ax, min(reach), max(reach), logit)
    keys = _keys(marginal, several, observations, any_outside)
    canvas.legend(ax, by_class + keys if several else keys)
    quantity, reference = "Log-odds" if logit else "Probability", classes[study.reference]
    subject = "each class" if several else classes[events[0]]
    if len(classes) > 2:
        subject += f" against {reference}"
    else:
        subject = f"{canvas.shorten(study.outcome.name, 20)} = {subject}"
    xlabel = ruler.label(marginal.selection.feature)
    canvas.finish(ax, xlabel, canvas.wrap(f"{quantity} of {subject}", 32))


class _Pen(NamedTuple):
    """How one curve and its rows are drawn."""

    gid: str
    line: dict[str, Any]
    colour: str
    outlier_colour: str
    dot_size: float


def _draw_fit(
    ax: Axes, curve: FittedForm, grid: Floats, dots: Dots | None, pen: _Pen, logit: bool
) -> None:
    def heights(values: Floats) -> Floats:
        log_odds = curve.log_odds(values)[0]
        return np.asarray(log_odds if logit else expit(log_odds))

    broken = jumps_at_zero(grid, curve.log_odds)
    draw_curve(ax, grid, heights(grid), broken, gid=pen.gid, color=pen.colour, **pen.line)
    if dots is not None:
        rows, far = dots.values[~dots.outside], dots.values[dots.outside]
        ax.plot(
            rows, heights(rows), color=pen.colour, ms=pen.dot_size, gid=f"{pen.gid} rows", **_DOT
        )
        ax.plot(far, heights(far), color=pen.outlier_colour, gid=f"{pen.gid} outliers", **OUTLIER)


def _keys(
    marginal: Marginal, several: bool, observations: bool, outliers: bool
) -> list[tuple[Any, str]]:
    """Explain the marks. Where colour tells classes apart, these keys have none."""
    name = canvas.shorten(marginal.shape.form.name, 24)
    colour, far = (canvas.GREY, canvas.GREY) if several else (canvas.BLUE, canvas.VERMILION)
    chosen = "untransformed" if name == "identity" else name
    keys = [(canvas.key(color=colour, **_SOLID), f"{chosen} (chosen)")]
    if name != "identity":
        keys.append((canvas.key(color=canvas.GREY, **_DASHED), "untransformed"))
    if observations and not several:
        keys.append((canvas.key(color=colour, ms=5, **_DOT), "observations"))
    if observations and outliers:
        label = "outliers, not fitted" if marginal.column.n_outliers else "outliers"
        keys.append((canvas.key(color=far, **OUTLIER), label))
    if not several:
        rate = canvas.key(color=canvas.INK, marker="o", ms=4.5, mfc="white", linestyle="none")
        keys.append((rate, "observed rate, 95% interval"))
    return keys


def _empirical_logit(rates: Rates) -> tuple[Floats, Floats, Floats]:
    """Add half a row to each class, so that a group with no events has a place too."""
    events, others = rates.events + 0.5, rates.totals - rates.events + 0.5
    value, half = np.log(events / others), Z95 * np.sqrt(1 / events + 1 / others)
    return value, value - half, value + half


def _limit_height(ax: Axes, low: float, high: float, logit: bool) -> None:
    """Keep the observed rates readable where a curve runs far beyond them."""
    bottom, top = ax.get_ylim()
    if logit:
        ax.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))
    else:
        top = min(top, 1.03, 5 * high)
        ax.set_ylim(-0.03 * top, top)
