"""How well a model's probabilities match the outcomes, and how well they tell classes apart."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues
from logitshape.display.plots import canvas
from logitshape.display.plots.points import LEAST_GROUP, MAX_DOTS, thin, wilson
from logitshape.errors import check_count
from logitshape.inspection.performance.calibration_curve import calibration_curve
from logitshape.inspection.performance.evaluation import predictions_of
from logitshape.metrics.calibration import HosmerLemeshow, group_tops
from logitshape.metrics.predictions import Predictions
from logitshape.metrics.roc import Roc

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def calibration(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: int = 10,
    smooth: bool = True,
    sample_weight: Any = None,
    event: Hashable = None,
    ax: Any = None,
) -> Figure:
    """Plot observed against predicted probabilities, and the ROC curve.

    The groups are those of `hosmer_lemeshow`, each with a 95% interval. The smooth curve is a
    restricted cubic spline of the predicted log-odds. Of more than two classes, each is drawn
    against the rest. On its own training rows, both panels flatter a model.

    Parameters
    ----------
    model : classifier with ``predict_proba``
        Fitted; ours or any other, alone or at the end of a Pipeline.
    X, y : as for ``model.fit``
        Rows that get no probability, under ``missing="drop"``, are left out.
    groups : int, default=10
        The number of groups to aim for; fewer if they would have under ten rows.
    smooth : bool, default=True
        Draw the curve, if there are ten distinct probabilities and ten rows in each class.
    sample_weight : array or Series, optional
    event : label, optional
        The class to draw against all others, as in `evaluate`.
    ax : two matplotlib Axes, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel, plots
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> X = X[["mean radius"]]
    >>> figure = plots.calibration(LogisticModel().fit(X, y), X, y, ax=Figure().subplots(1, 2))
    >>> figure.axes[1].get_legend().get_texts()[0].get_text()
    'AUC 0.938'
    """
    check_count("groups", groups)
    predictions = predictions_of(model, X, y, sample_weight, event)
    axes = canvas.panels(ax, (1, 2), (8.4, 4.2))
    draw_calibration(axes, predictions, int(groups), smooth)
    return canvas.figure_of(axes[0])


def _grouped_rates(predictions: Predictions, groups: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Give each group's mean probability, and its rate with Wilson's limits."""
    tops = group_tops(SortedValues.of(predictions.proba[1].copy(), predictions.weights), groups)
    table = HosmerLemeshow.of(predictions, tops=tops)
    sizes = totals = table.observed.sum(axis=0)
    rates = table.observed[1] / totals
    if predictions.sampling:
        # Each group counts as the unweighted rows that would give its rate the same variance.
        squared = replace(predictions, weights=predictions.counts**2)
        others, events = HosmerLemeshow.of(squared, tops=tops).observed
        variance = (others * rates**2 + events * (1 - rates) ** 2) / totals**2
        sizes = totals**2 / (others + events)
        np.divide(rates * (1 - rates), variance, out=sizes, where=variance > 0)
    return table.expected[1] / totals, *wilson(rates * sizes, sizes)


def draw_calibration(
    axes: Sequence[Axes], predictions: Predictions, groups: int = 10, smooth: bool = True
) -> None:
    """Draw the two panels."""
    left, right = axes
    classes, binary = predictions.classes, len(predictions.classes) == 2
    groups = max(1, min(groups, round(predictions.totals.sum()) // LEAST_GROUP))
    present = [code for code in predictions.scored if predictions.totals[code]]
    areas, top, keys = [], 0.0, []
    for code in sorted(present, key=lambda code: code == 0):
        colour, marker = canvas.class_style((code - 1) % len(classes))
        alone = predictions.against_rest(code)
        expected, rate, low, high = _grouped_rates(alone, groups)
        points = canvas.intervals(
            left, expected, rate, low, high, "rates", color=colour, marker=marker
        )
        top, keys = max(top, expected.max(), high.max()), [(points, "Groups of rows")]
        if smooth and (curve := calibration_curve(alone)):
            line = left.plot(*curve[:2], color=colour, linewidth=1.4, gid="smooth", zorder=3)[0]
            top = max(top, curve.predicted[-1], curve.rate.max())
            if binary:
                band = left.fill_between(
                    curve.predicted,
                    curve.low,
                    curve.high,
                    color=colour,
                    gid="band",
                    alpha=0.15,
                    linewidth=0,
                )
                keys.append(((band, line), "Smooth curve"))
        roc = Roc.of(alone)
        false, true = (shares[::-1][thin(len(shares), MAX_DOTS)] for shares in roc.shares)
        (line,) = right.plot(false, true, color=colour, linewidth=1.6, gid="roc")
        name = "" if binary else f"{canvas.shorten(classes[code], 20)}: "
        areas.append((line, f"{name}AUC {roc.auc:.3f}"))
    for ax, end in ((right, 1.0), (left, min(1.0, 1.1 * top))):
        (ideal,) = ax.plot([0, end], [0, end], "--", color=canvas.GREY, linewidth=1, zorder=1)
        ax.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.02 * end, 1.02 * end))
    subject = canvas.shorten(predictions.event_name, 26) if binary else "each class"
    title = f"Calibration for {subject}"
    canvas.finish(left, "Predicted probability", "Observed rate, with 95% interval", title)
    canvas.finish(right, "1 - specificity", "Sensitivity", f"ROC curve for {subject}")
    canvas.legend(right, areas, loc="lower right")
    if binary:
        canvas.legend(left, [*keys, (ideal, "Perfect calibration")])
