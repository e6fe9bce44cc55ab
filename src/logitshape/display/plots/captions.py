"""What an effect plot says about its curves: their styles, legend, axis and small print."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.display.plots import canvas
from logitshape.display.plots.ruler import ratio_axis
from logitshape.inspection.effects.probe import Probe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTITIES = {"probability": "Probability", "logit": "Log-odds", "odds_ratio": "Odds ratio"}
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_MAX_HELD = 8


def styles(n_strata: int, n_classes: int) -> list[tuple[str, str, str]]:
    """Give each curve's colour, marker and dashes. Strata stay apart in black and white too."""
    if n_strata == 1:
        return [(*canvas.class_style(k), "solid") for k in range(n_classes)]
    return [
        (canvas.class_style(k if n_classes > 1 else i)[0], canvas.class_style(i)[1], _DASHES[i % 4])
        for i, k in np.ndindex(n_strata, n_classes)
    ]


def scale_axis(ax: Axes, probe: Probe, scale: str, heights: Floats, base: str) -> tuple[str, str]:
    """Set the y axis, and give its label and the title."""
    outcome, reference, event = (
        canvas.shorten(text, 20) for text in (probe.state.sample.outcome, *probe.state.classes[:2])
    )
    subject = f"{outcome} = {event}"
    if len(probe.state.classes) > 2:
        subject = "each class" if scale == "probability" else f"each class against {reference}"
    if scale == "odds_ratio":
        ratio_axis(ax, "y", heights)
        return f"Odds ratio against {base}", canvas.wrap(f"Odds of {subject}", 50)
    if scale == "probability":
        top = min(1.05 * float(np.nanmax(heights, initial=1e-300)), 1.02)
        ax.set_ylim(-0.04 * top, top)
    return f"{QUANTITIES[scale]} of {subject}", ""


def held_words(probe: Probe, j: int, scale: str, varied: list[int]) -> list[str]:
    """Say what is held fixed. An odds ratio depends on few columns."""
    others = [k for k in probe.used if k != j and k not in varied]
    held = [k for k in others if scale != "odds_ratio" or k in probe.partners[j]]
    adjusted = [canvas.shorten(probe.features[k].name, 24) for k in others if k not in held]
    values = [canvas.shorten(probe.held_text([k], {}), 36).replace(" ", "\u00a0") for k in held]
    sentences = []
    for start, names, rest in (
        ("Held at", values, " at typical values"),
        ("Adjusted for", adjusted, ""),
    ):
        more = f" and {len(names) - _MAX_HELD} more{rest}" * (len(names) > _MAX_HELD)
        sentences += [f"{start} {', '.join(names[:_MAX_HELD])}{more}."] * bool(names)
    return sentences


def name_curves(ax: Axes, lines: list[Any], strata: list[str], classes: Sequence[Hashable]) -> None:
    """Draw the legend. Where both vary, colours name the classes and styles the strata."""
    levels = [canvas.shorten(stratum, 30) for stratum in strata]
    names = [canvas.shorten(label, 20) for label in classes]
    if len(levels) > 1 and len(names) > 1:
        looks = ({"linestyle": a.get_linestyle(), "marker": a.get_marker()} for a in lines)
        keys = [canvas.key(color=canvas.INK, **look) for look in looks][:: len(names)]
        entries = [*zip(lines, names, strict=False), *zip(keys, levels, strict=True)]
        # So many curves leave no corner free.
        rightmost = [ax, *ax.child_axes][-1].transAxes
        canvas.legend(
            ax, entries, loc="upper left", bbox_to_anchor=(1, 1), bbox_transform=rightmost
        )
    elif len(lines) > 1:
        canvas.legend(ax, list(zip(lines, names if len(names) > 1 else levels, strict=True)))
