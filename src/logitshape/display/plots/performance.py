"""How well a model's probabilities match the outcomes, and how well they tell classes apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import auc, roc_curve

from logitshape.data.table import read_table
from logitshape.data.training import read_outcome, warn_unlabelled
from logitshape.display import canvas
from logitshape.display.marginal import check_classes_known
from logitshape.display.points import LEAST_GROUP, MAX_DOTS, check_groups, thin, wilson
from logitshape.errors import InputError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.predictions import Predictions, class_probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def calibration(
    model: Any, X: Any, y: Any, *, groups: int = 10, sample_weight: Any = None, ax: Any = None
) -> Figure:
    """Plot observed against predicted probabilities, and the ROC curve.

    The groups are those of `hosmer_lemeshow`, each with a 95% interval. Of more than two classes,
    each is drawn against the rest. On its own training rows, both panels flatter a model.

    Parameters
    ----------
    model : LogisticModel, or a Pipeline that ends in one
        Fitted.
    X, y : as for ``model.fit``
        Rows that get no probability, under ``missing="drop"``, are left out.
    groups : int, default=10
        The number of groups to aim for; fewer if they would have under ten rows.
    sample_weight : array or Series, optional
        Frequencies.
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
    check_groups(groups)
    predictions = predict(model, X, y, sample_weight)
    axes = canvas.panels(ax, (1, 2), (8.4, 4.2))
    draw_calibration(axes, predictions, int(groups))
    return canvas.figure_of(axes[0])


def predict(model: Any, X: Any, y: Any, sample_weight: Any) -> Predictions:
    """Pair the outcomes with the model's probabilities. Some classes may be absent from `y`."""
    sample = fitted(model, FittedModel).sample
    classes = sample.classes
    table = read_table(X)
    outcome = read_outcome(y, sample_weight, sample.weighting, beside=table)
    check_classes_known(outcome.classes, classes)
    warn_unlabelled(outcome.n_unlabelled)
    # Rows that do not count may hold gaps or levels that the model refuses.
    rows = outcome.rows
    proba = class_probabilities(model, X if isinstance(rows, slice) else table.take(rows), classes)
    used = ~np.isnan(proba[0])
    codes = outcome.labels.recode(classes)[rows][used]
    if not len(codes) or np.ptp(codes) == 0:
        raise InputError("The rows with a probability hold fewer than two classes; pass more rows.")
    weights = None if outcome.weights is None else outcome.row_weights()[used]
    return Predictions(classes, codes, proba.compress(used, axis=1), weights)


def draw_calibration(axes: Sequence[Axes], predictions: Predictions, groups: int = 10) -> None:
    """Draw the two panels."""
    left, right = axes
    classes, weights = predictions.classes, predictions.weights
    size = len(predictions.codes) if weights is None else round(weights.sum())
    groups = max(1, min(groups, size // LEAST_GROUP))
    present = np.flatnonzero(np.bincount(predictions.codes)).tolist()
    areas, top, binary = [], 0.0, len(classes) == 2
    for code in [1] if binary else sorted(present, key=lambda code: code == 0):
        colour, marker = canvas.class_style((code - 1) % len(classes))
        hits, risk = predictions.codes == code, predictions.proba[code]
        alone = Predictions((False, True), hits.view(np.int8), np.array([1 - risk, risk]), weights)
        table = HosmerLemeshow.of(alone, groups)
        totals = table.observed.sum(axis=0)
        expected, limits = table.expected[1] / totals, wilson(table.observed[1], totals)
        canvas.intervals(left, expected, *limits, "rates", color=colour, marker=marker)
        top = max(top, expected.max(), limits[2].max())
        false, true, _ = roc_curve(hits, risk, sample_weight=weights)
        kept = thin(len(false), MAX_DOTS)
        (line,) = right.plot(false[kept], true[kept], color=colour, linewidth=1.6, gid="roc")
        name = "" if binary else f"{canvas.shorten(classes[code], 20)}: "
        areas.append((line, f"{name}AUC {auc(false, true):.3f}"))
    for ax, end in ((left, min(1.0, 1.1 * top)), (right, 1.0)):
        ax.plot([0, end], [0, end], "--", color=canvas.GREY, linewidth=1, zorder=1)
        ax.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.02 * end, 1.02 * end))
    subject = canvas.shorten(classes[1], 20) if binary else "each class"
    title = f"Calibration for {subject}"
    canvas.finish(left, "Predicted probability", "Observed rate, with 95% interval", title)
    canvas.finish(right, "1 - specificity", "Sensitivity", f"ROC curve for {subject}")
    canvas.legend(right, areas, loc="lower right")
