"""The selector's plots side by side, a row per feature."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from logitshape.display.plots import canvas
from logitshape.display.plots.curves import draw_probability
from logitshape.display.plots.ranking import draw_ranking
from logitshape.display.plots.ruler import XSCALES, Ruler
from logitshape.display.plots.spread import draw_histogram, draw_quantiles
from logitshape.display.plots.study import Study, choose
from logitshape.errors import ParameterError, check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_ROWS = 60
_WIDTH, _PANEL, _ABOVE, _BELOW = 16.0, 2.4, 0.2, 0.7  # inches


def diagnostics(
    selector: Any,
    X: Any,
    y: Any,
    features: Any = None,
    *,
    scale: str = "probability",
    xscale: str = "auto",
    event: Hashable = None,
    sample_weight: Any = None,
    ax: Any = None,
) -> Figure:
    """Plot, for each feature, a row of `probability`, `distribution` and `scores`.

    Parameters
    ----------
    selector : TransformSelector
        Fitted.
    X, y : as for ``selector.fit``
    features : str, int or a list of them, optional
        By default all in ``selector.selected_``. A figure holds up to 60.
    scale, xscale, event, sample_weight
        As for `probability`.
    ax : matplotlib Axes in shape (features, 4), optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import TransformSelector, plots
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> selector = TransformSelector(columns=["mean area"]).fit(X, y)
    >>> len(plots.diagnostics(selector, X, y, ax=Figure().subplots(1, 4)).axes)
    4
    """
    check_choice("scale", scale, ("probability", "logit"))
    check_choice("xscale", xscale, XSCALES)
    study = Study(selector, X, y, sample_weight, event)
    positions = choose(study.state, features)
    if (count := len(positions)) > _MAX_ROWS:
        raise ParameterError(
            f"{count} features are too many for one figure, which holds {_MAX_ROWS}. Pass some at "
            f"a time, as in features=list(selector.selected_)[:{_MAX_ROWS}]."
        )
    # Margins are fixed in inches: a layout engine takes many seconds over a hundred panels.
    height = count * (_ABOVE + _PANEL + _BELOW)
    grid = {"left": 0.055, "right": 0.99, "wspace": 0.36, "width_ratios": [1.6, 1, 1, 1]}
    grid |= {"top": 1 - _ABOVE / height, "bottom": _BELOW / height}
    grid |= {"hspace": (_ABOVE + _BELOW) / _PANEL}
    axes = canvas.panels(ax, (count, 4), (_WIDTH, height), **grid)
    for i, j in enumerate(positions):
        _draw_row(axes[4 * i : 4 * i + 4], study, j, xscale, logit=scale == "logit")
    return canvas.figure_of(axes[0])


def _draw_row(axes: Sequence[Axes], study: Study, j: int, xscale: str, *, logit: bool) -> None:
    marginal = study.marginal(j)
    name, values = marginal.selection.feature, marginal.values
    ruler = Ruler.of(values, xscale)
    draw_probability(axes[0], study, marginal, ruler, logit=logit)
    draw_histogram(axes[1], name, values, ruler, marginal.fences)
    draw_quantiles(axes[2], name, values, marginal.fences)
    draw_ranking(axes[3], marginal.selection, study.state.criterion)
