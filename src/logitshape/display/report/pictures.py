"""The report's figures, as PNG images to embed. None of them passes through pyplot."""

from __future__ import annotations

import base64
import io
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from logitshape.display.plots import canvas, curves, effects, performance, ranking, ratios, spread
from logitshape.display.plots.decision import draw_decision_curve
from logitshape.display.plots.ruler import Ruler
from logitshape.display.plots.shapes import shapes
from logitshape.display.plots.study import Study
from logitshape.inspection.effects.probe import Probe
from logitshape.metrics.predictions import Predictions
from logitshape.selection.criteria import Criterion
from logitshape.selection.results import Selection

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 140
_SHOWN_DPI = 92
_COLOURS = 128
_ACROSS = 3
# matplotlib does not promise that two threads can draw at once, even on separate figures.
_DRAWING = threading.Lock()


class Picture(NamedTuple):
    """An image as a data URI, its width on the page in pixels, and what it shows."""

    source: str
    width: int
    alt: str


def compact_png(figure: Figure, dpi: float) -> bytes:
    """Render a figure with a palette, which takes a third of the bytes of full colour."""
    from PIL import Image  # installed with matplotlib

    raw, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(raw, format="png", dpi=dpi, transparent=False, pil_kwargs={"compress_level": 0})
    with Image.open(raw) as image:
        few = image.convert("RGB").quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    few.save(packed, "png")
    return packed.getvalue()


def _picture(size: tuple[float, float], alt: str, draw: Callable[[Figure], Any]) -> Picture:
    from matplotlib.figure import Figure

    with _DRAWING:
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        data = base64.b64encode(compact_png(figure, _DPI)).decode("ascii")
    return Picture(f"data:image/png;base64,{data}", round(size[0] * _SHOWN_DPI), alt)


def scores(selections: Sequence[Selection], criterion: Criterion) -> Picture:
    """Draw every candidate's distance from the best."""
    return _picture(
        ranking.grid_size(selections),
        "Each candidate's distance from the best, by feature",
        lambda figure: ranking.draw_grid(figure.subplots(), selections, criterion),
    )


def feature(study: Study, j: int, observations: bool) -> Picture:
    """Draw a feature's curves, and with `observations` its distribution too."""
    marginal = study.marginal(j)
    name, values = marginal.selection.feature, marginal.values
    ruler = Ruler.of(values, "auto")

    def draw(figure: Figure) -> None:
        widths = [1.6, 1, 1] if observations else [1]
        first, *rest = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
        curves.draw_probability(first, study, marginal, ruler, observations=observations)
        if observations:
            spread.draw_histogram(rest[0], name, values, ruler, marginal.fences)
            spread.draw_quantiles(rest[1], name, values, marginal.fences)

    alt = f"Probability against {name}" + ", its histogram and its Q-Q plot" * observations
    return _picture((11.0 if observations else 6.0, 3.4), alt, draw)


def forest(table: pd.DataFrame, probe: Probe) -> Picture:
    """Draw a table of odds ratios."""
    table = ratios.labelled(table)
    return _picture(
        ratios.forest_size(table),
        "Odds ratios with their intervals",
        lambda figure: ratios.draw_forest(figure.subplots(), table, probe.state),
    )


def effect_rows(probe: Probe, positions: Sequence[int], observations: bool) -> list[Picture]:
    """Draw each feature's effect. A row is one image, so that a printed page can break there."""

    def row(part: Sequence[int]) -> Picture:
        def draw(figure: Figure) -> None:
            for ax, j in zip(figure.subplots(1, len(part), squeeze=False)[0], part, strict=True):
                effects.draw_effect(ax, probe, j, rug=observations)

        names = ", ".join(probe.features[j].name for j in part)
        return _picture((11.0 * len(part) / _ACROSS, 3.6), f"The effect of {names}", draw)

    return [row(positions[i : i + _ACROSS]) for i in range(0, len(positions), _ACROSS)]


def shape_grid(model: Any, names: Sequence[str]) -> Picture:
    """Draw the named curves and pairs of a `ShapeModel`, in one image, on shared scales."""
    down, across = -(-len(names) // _ACROSS), min(len(names), _ACROSS)

    def draw(figure: Figure) -> None:
        axes = [figure.add_subplot(down, across, i + 1) for i in range(len(names))]
        shapes(model, names, ax=axes)
        # A flat list of axes counts as one row, so only its first has the label.
        for ax in axes[across::across]:
            canvas.literal([ax.set_ylabel(ax.get_ylabel() or axes[0].get_ylabel())])

    return _picture((11.0 * across / _ACROSS, 2.9 * down), "The curves and pairs", draw)


def decision(predictions: Predictions) -> Picture:
    """Draw the decision curve."""
    return _picture(
        (5.6, 4.0),
        "Net benefit by threshold, against treating all and none",
        lambda figure: draw_decision_curve(figure.subplots(), {"Model": predictions}),
    )


def calibration(predictions: Predictions, rows: str) -> Picture:
    """Draw the calibration plot and the ROC curve of the named `rows`."""
    return _picture(
        (8.4, 4.2),
        f"{rows}: observed against predicted probabilities, and the ROC curve",
        lambda figure: performance.draw_calibration(figure.subplots(1, 2), predictions),
    )
