"""The probability of the event along one feature, before and after its transform."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.display import canvas
from logitshape.display.marginal import Z95, Dots, Marginal, Rates, Study, choose, wilson
from logitshape.display.ruler import Ruler, draw_curve, jumps_at_zero
from logitshape.errors import ParameterError, check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTLIER_STYLE: dict[str, Any] = {"marker": "x", "markersize": 4, "markeredgewidth": 0.8}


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
    if not isinstance(groups, int | np.integer) or groups < 1:
        raise ParameterError(f"groups must be a positive whole number; got {groups!r}.")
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
    height: Callable[[Floats], Floats] = np.asarray if logit else expit
    name, several = canvas.shorten(marginal.shape.form.name, 24), len(events) > 1
    keys: dict[str, Any] = {}
    by_class, reach = [], []
    for i, code in enumerate(events):
        colour, marker = canvas.class_style(i)
        sample = marginal.pair(code)
        grid, dots = ruler.grid(sample), Dots.of(sample, marginal.fences)
        inside, outside = dots.values[~dots.outside], dots.values[dots.outside]
        grid = grid[(grid >= sample.values[0]) & (grid <= sample.values[-1])]
        for linear in (False,) if name == "identity" else (True, False):
            curve, gid = (
                marginal.fit(code, linear=linear).log_odds,
                "untransformed" if linear else "chosen",
            )
            style: dict[str, Any] = {"color": canvas.GREY if linear and not several else colour}
            line = {"linestyle": "--", "linewidth": 1.1} if linear else {"linewidth": 1.5}
            broken = jumps_at_zero(grid, curve)
            handle = draw_curve(ax, grid, height(curve(grid)[0]), broken, gid=gid, **style, **line)
            label = "untransformed" if linear or name == "identity" else name
            keys.setdefault(label if linear else f"{label} (chosen)", handle)
            if observations and not (linear and several):
                style |= {"linestyle": "none", "alpha": 0.3, "markeredgewidth": 0}
                size = 3.5 if linear else 5
                heights = height(curve(inside)[0])
                (drawn,) = ax.plot(inside, heights, marker="o", ms=size, gid=f"{gid} rows", **style)
                keys["observations"] = drawn
                style |= OUTLIER_STYLE | {"alpha": 0.8, "gid": f"{gid} outliers"}
                style |= {} if linear or several else {"color": canvas.VERMILION}
                (drawn,) = ax.plot(outside, height(curve(outside)[0]), **style)
                if len(outside):
                    keys["outliers, not fitted" if marginal.column.n_outliers else "outliers"] = (
                        drawn
                    )
        rates = marginal.rates(code, groups)
        rate, low, high = _empirical_logit(rates) if logit else wilson(rates.events, rates.totals)
        look = {"color": colour if several else canvas.INK, "marker": marker}
        drawn = canvas.intervals(ax, rates.at, rate, low, high, "rates", mfc="white", **look)
        keys.setdefault("observed, 95% interval", drawn)
        by_class.append((drawn, classes[code]))
        reach += [low.min(), high.max()]
    _limit_height(ax, min(reach), max(reach), logit)
    order = sorted(keys, key=lambda key: (not key.endswith("(chosen)"), key != "untransformed"))
    canvas.legend(ax, [(keys[key], key) for key in order] + by_class * several)
    quantity, reference = "Log-odds" if logit else "Probability", classes[study.reference]
    subject = "each class" if several else classes[events[0]]
    if len(classes) > 2:
        subject += f" against {reference}"
    else:
        subject = f"{canvas.shorten(study.outcome.name, 20)} = {subject}"
    xlabel = ruler.label(marginal.selection.feature)
    canvas.finish(ax, xlabel, canvas.wrap(f"{quantity} of {subject}", 32))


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
