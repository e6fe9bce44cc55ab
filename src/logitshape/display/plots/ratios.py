"""The forest plot of a model's odds ratios."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from logitshape.display.plots import canvas
from logitshape.display.plots.effects import value_text
from logitshape.display.plots.ruler import ratio_axis
from logitshape.errors import InputError, ParameterError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inspection.effects.contrasts import NOT_MONOTONE
from logitshape.inspection.effects.odds import odds_ratios
from logitshape.metrics.layout import level_text, ratio_text, step_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DAGGER = "†"


def forest(
    model: Any,
    X: Any = None,
    at: Mapping[Any, Any] | None = None,
    by: Any = None,
    *,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot odds ratios with their intervals.

    Without `X` they are those of ``summary()``, per unit or power of ten of each term. With `X`
    they are those of `odds_ratios`, in original units, which is what a transformed feature needs.
    A row says at which values an interacting feature's ratio holds, and a dagger marks a curve that
    is not monotone.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted.
    X, at, by, sample_weight : optional
        As for `odds_ratios`.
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
    >>> ax = plots.forest(LogisticModel().fit(X, y), X, ax=Figure().subplots())
    >>> ax.get_yticklabels()[0].get_text()
    'mean radius: 15.78 vs 11.7'
    """
    state = fitted(model, FittedModel)
    if X is not None:
        table = labelled(odds_ratios(model, X, at, by, sample_weight=sample_weight))
    elif any(setting is not None for setting in (at, by, sample_weight)):
        raise ParameterError("at, by and sample_weight describe the columns of X; pass X too.")
    elif state.method is Method.SHAPES:
        raise ParameterError("A ShapeModel's terms mean little one by one; pass X too.")
    else:
        table = state.readable_coefficients().query("term != 'intercept'")
        table = table.assign(label=list(map(_term_label, table["term"], table["per"])))
    if table.empty:
        raise InputError("No predictor varies in X, so there is no odds ratio to draw.")
    (ax,) = canvas.panels(ax, (1, 1), forest_size(table))
    draw_forest(ax, table, state)
    return ax


def _term_label(term: str, per: float) -> str:
    return canvas.shorten(term, 48) + f", per {step_text(per)}" * (per != 1)


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Name each comparison of an `odds_ratios` table."""
    return table.assign(label=[_comparison(row) for row in table.itertuples()])


def _comparison(row: Any) -> str:
    name = canvas.shorten(row.feature, 36) + _DAGGER * (NOT_MONOTONE in row.note)
    held = f", at {canvas.shorten(row.held, 36)}" * bool(row.held)
    return f"{name}: {' vs '.join(ends_text(row.high, row.low))}{held}"


def ends_text(first: Any, second: Any, width: int = 20) -> list[str]:
    """Write two compared values, with as many digits as it takes to tell them apart."""
    if not (isinstance(first, float) and isinstance(second, float) and abs(first - second) > 0):
        return [value_text(first, width), value_text(second, width)]
    digits = max(4, 2 + int(np.log10(max(abs(first), abs(second)) / abs(first - second))))
    return [canvas.number(value, digits) for value in (first, second)]


def forest_size(table: pd.DataFrame) -> tuple[float, float]:
    """Give the inches that a legible forest needs."""
    return 5.6 + 0.07 * table["label"].str.len().max(), 1.5 + 0.25 * len(table)


def draw_forest(ax: Axes, table: pd.DataFrame, state: FittedModel) -> None:
    """Draw a table whose rows have a ``label``, and come event by event."""
    events = state.classes[1:]
    numbers = table[["odds_ratio", "ci_low", "ci_high"]].to_numpy(dtype=float)
    floor, ceiling = ratio_axis(ax, "x", numbers)
    keys = []
    for i, block in enumerate(np.split(numbers, len(events))):
        colour, marker = canvas.class_style(i)
        rows = np.arange(len(block)) + 0.8 * (i - (len(events) - 1) / 2) / len(events)
        ratio, low, high = block.clip(floor, ceiling).T
        ax.hlines(rows, low, high, color=colour, linewidth=1.4, gid="intervals")
        style: dict[str, Any] = {"color": colour, "linestyle": "none", "markersize": 5}
        inside = np.where(ratio == block[:, 0], ratio, np.nan)
        (points,) = ax.plot(inside, rows, marker=marker, gid="ratios", **style)
        keys.append((points, canvas.shorten(events[i], 20)))
        for edge, cut, arrow in ((floor, low == floor, "<"), (ceiling, high == ceiling, ">")):
            if cut.any():
                ax.plot([edge] * cut.sum(), rows[cut], marker=arrow, clip_on=False, **style)
        for row, entry in zip(rows, block, strict=True):
            place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center"}
            ax.text(1.03, row, ratio_text(*entry), fontsize="small", **place)
    canvas.name_rows(ax, list(table["label"])[: len(table) // len(events)])
    for row in range(0, len(table) // len(events), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=canvas.FAINT, alpha=0.3, linewidth=0, zorder=0)
    subject = keys[0][1] if len(events) == 1 else "each class"
    outcome, reference = (canvas.shorten(t, 20) for t in (state.sample.outcome, state.classes[0]))
    title = canvas.wrap(f"{outcome}: {subject} against {reference}", 50)
    canvas.finish(ax, f"Odds ratio, with {level_text(state.confidence)} interval", title=title)
    if NOT_MONOTONE in " ".join(table.get("note", ())):
        canvas.footnote(ax, f"{_DAGGER} The curve is {NOT_MONOTONE}, so no one ratio sums it up.")
    ax.spines["left"].set_visible(False)
    if len(events) > 1:
        across = min(len(keys), 4)
        canvas.legend(ax, keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=across)
        ax.set_title(title, fontsize="medium", pad=12 + 12 * np.ceil(len(keys) / across))
