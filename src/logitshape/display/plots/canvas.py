"""What all plots share: axes, colours, legends, and text that is never read as markup."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape.errors import ParameterError, require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
INK, GREY, FAINT = "#222222", "#777777", "#dddddd"
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, INK)
_MARKERS = "osD^vP"


def class_style(position: int) -> tuple[str, str]:
    """Give a colour and a marker. Together they tell 42 classes apart."""
    return _COLOURS[position % len(_COLOURS)], _MARKERS[position % len(_MARKERS)]


def panels(ax: Any, shape: tuple[int, int], size: tuple[float, float], **grid: Any) -> list[Axes]:
    """Give the user's axes, row by row, or those of a new pyplot figure of `size` inches."""
    require_extra("plot", "matplotlib")
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="none" if grid else "constrained")
        ax = figure.subplots(*shape, gridspec_kw=grid)
    axes, count = list(np.ravel(np.asarray(ax, dtype=object))), shape[0] * shape[1]
    if len(axes) != count or not all(isinstance(entry, Axes) for entry in axes):
        wanted = "a matplotlib Axes" if count == 1 else f"{count} Axes, as from subplots{shape}"
        raise ParameterError(f"ax must be {wanted}; got {len(axes)} of {type(axes[0]).__name__}.")
    return axes


def figure_of(ax: Axes) -> Figure:
    """Give the figure that holds `ax`, also from within a subfigure."""
    assert ax.figure is not None
    return ax.figure.figure


def shorten(text: object, width: int = 40) -> str:
    """Fit text on a line. The middle goes, as long names tend to differ at their ends."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[: width - 1 - half]}…{line[-half:]}"


def wrap(text: object, width: int = 40) -> str:
    """Fit text on two lines."""
    line = shorten(text, 2 * width)
    lines = textwrap.wrap(line, width)
    return "\n".join(lines if len(lines) <= 2 else (line[:width], line[width:]))


def number(value: float, digits: int = 3) -> str:
    """Write a value briefly, with all its whole digits unless they are very many."""
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:z.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def literal(texts: Iterable[Text]) -> None:
    """Keep matplotlib from reading names as mathematics or as TeX."""
    for text in texts:
        text.set_usetex(False)
        if "$" in text.get_text():
            text.set_parse_math(False)


def finish(ax: Axes, xlabel: str, ylabel: str = "", title: str = "") -> None:
    """Label the axes, and strip them to two spines."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize="small")
    literal([ax.set_xlabel(xlabel), ax.set_ylabel(ylabel), ax.set_title(title, fontsize="medium")])


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the positions 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    literal(ax.get_yticklabels())


def key(**style: Any) -> Any:
    """Give a line that stands only in a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], **style)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], **options: Any) -> None:
    """Draw a legend. The labels go in afterwards, or one with a leading underscore is lost."""
    style: dict[str, Any] = {"fontsize": "small", "framealpha": 0.8, "edgecolor": "none"}
    style |= {"labelspacing": 0.3, "handlelength": 1.6}
    style |= {"loc": "best", "ncols": 1 + (len(entries) - 1) // 10}
    box = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), **(style | options))
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label)
    literal(box.get_texts())


def intervals(ax: Axes, at: Any, value: Any, low: Any, high: Any, gid: str, **style: Any) -> Any:
    """Draw points with vertical intervals, and give the points."""
    # One line with gaps, not a collection: a legend keeps clear only of lines.
    ends = np.column_stack((low, high, np.full(len(at), np.nan))).ravel()
    ax.plot(np.repeat(at, 3), ends, color=style["color"], lw=1, gid=f"{gid} intervals", zorder=4)
    style = {"marker": "o", "markersize": 4.5, "zorder": 5, "clip_on": False, **style}
    return ax.plot(at, value, linestyle="none", gid=gid, **style)[0]


def footnote(ax: Axes, text: str) -> None:
    """Write small print below the label of the x axis."""
    inches = ax.get_position().width * figure_of(ax).get_figwidth()
    note = ax.annotate(
        textwrap.fill(text, max(int(16 * inches), 30)),
        (0.5, 0),
        (0, -5),
        xycoords=ax.xaxis.label,
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="x-small",
        color=INK,
        gid="footnote",
    )
    literal([note])
