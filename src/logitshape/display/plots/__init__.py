"""Plots of a selector's choices and of a fitted model.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes, or the figure where
there are panels. None calls ``show`` or changes a global style. They need the extra ``plot``.
"""

from logitshape.display.plots.curves import probability
from logitshape.display.plots.decision import decision_curve
from logitshape.display.plots.effects import effect
from logitshape.display.plots.overview import diagnostics
from logitshape.display.plots.performance import calibration
from logitshape.display.plots.ranking import scores
from logitshape.display.plots.ratios import forest
from logitshape.display.plots.shapes import shapes
from logitshape.display.plots.spread import distribution

__all__ = [
    "calibration",
    "decision_curve",
    "diagnostics",
    "distribution",
    "effect",
    "forest",
    "probability",
    "scores",
    "shapes",
]
