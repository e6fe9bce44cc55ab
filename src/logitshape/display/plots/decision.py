"""Whether acting on a model's probabilities does more good than harm."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape.data.values import SortedValues
from logitshape.display.plots import canvas
from logitshape.errors import InputError, ParameterError, check_fraction, listing
from logitshape.inspection.performance.evaluation import predictions_of
from logitshape.metrics.gains import net_benefit
from logitshape.metrics.predictions import Predictions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", "-.", ":")


def decision_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    thresholds: tuple[float, float] | None = None,
    sample_weight: Any = None,
    event: Hashable = None,
    ax: Any = None,
) -> Axes:
    """Plot the net benefit of treating by the model, against treating all rows and none.

    Net benefit is the true positives per row, less the false ones times the odds of the threshold.
    A model is of use at the thresholds where its curve lies above both others.

    Parameters
    ----------
    model : classifier with ``predict_proba``, or a dict of them by name
        Fitted. Several models are compared on the same rows.
    X, y : as for ``model.fit``
    thresholds : (float, float), optional
        The range to draw; by default from 0 to the risk that only 1% of the rows exceed.
    sample_weight : array or Series, optional
    event : label, optional
        The class to treat for, against all others. Needed with more than two classes.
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
    >>> X = X[["mean radius"]]
    >>> ax = plots.decision_curve(LogisticModel().fit(X, y), X, y, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Model', 'Treat all', 'Treat none']
    """
    models = model if isinstance(model, Mapping) else {"Model": model}
    if not models:
        raise ParameterError("model is an empty dict; name at least one fitted model.")
    named = {name: predictions_of(one, X, y, sample_weight, event) for name, one in models.items()}
    first, *rest = named.values()
    if len(first.classes) > 2:
        raise ParameterError(
            f"A decision is about one event, but the model has the classes "
            f"{listing(first.classes, 30)}. Name one with event=."
        )
    if any(o.classes != first.classes or not np.array_equal(o.codes, first.codes) for o in rest):
        raise InputError(
            "The models differ in their event, or in the rows that they can score. Name the event "
            "with event=, and pass only rows that all of them score."
        )
    span = None if thresholds is None else _read_span(thresholds)
    (axes,) = canvas.panels(ax, (1, 1), (5.6, 4.2))
    draw_decision_curve(axes, named, span)
    return axes


def _read_span(thresholds: Any) -> tuple[float, float]:
    if np.shape(thresholds) == (2,):
        low, high = (check_fraction("Each threshold", end, closed=True) for end in thresholds)
        if low < high:
            return low, high
    raise ParameterError(
        f"thresholds must be a lower and an upper risk, such as (0.05, 0.4); got {thresholds!r}."
    )


def draw_decision_curve(
    ax: Axes, named: Mapping[Any, Predictions], span: tuple[float, float] | None = None
) -> None:
    """Draw the curves of some models' predictions for the same rows."""
    first = next(iter(named.values()))
    rate = float(first.totals[1] / first.totals.sum())
    if span is None:
        tops = (
            SortedValues.of(p.proba[1].copy(), p.weights).quantile(0.99) for p in named.values()
        )
        span = 0.0, min(max(1.5 * rate, *map(float, tops)), max(0.95, (1 + rate) / 2))
    grid, entries, top = np.linspace(span[0], min(span[1], 1 - 1e-6), 101), [], 0.0
    for i, (name, predictions) in enumerate(named.items()):
        benefit, of_all = net_benefit(predictions, grid)
        style: dict[str, Any] = {"color": canvas.class_style(i)[0], "ls": _DASHES[i % len(_DASHES)]}
        (line,) = ax.plot(grid, benefit, linewidth=1.8, gid="model", zorder=3, **style)
        entries.append((line, canvas.shorten(name, 30)))
        top = max(top, benefit.max(), of_all.max())
    (everyone,) = ax.plot(grid, of_all, color=canvas.GREY, linewidth=1.2, gid="all")
    (nobody,) = ax.plot(span, [0, 0], color=canvas.INK, linewidth=1, ls=":", gid="none")
    top = top or rate
    ax.set(xlim=span, ylim=(-0.15 * top, 1.08 * top))
    title = f"Decision curve for {canvas.shorten(first.event_name, 30)}"
    canvas.finish(ax, "Threshold probability", "Net benefit", title)
    canvas.legend(ax, [*entries, (everyone, "Treat all"), (nobody, "Treat none")])
