"""The axis of a column: always in original units, but stretched where the values crowd."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues
from logitshape.display.plots.canvas import GREY, number, wrap
from logitshape.errors import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

XSCALES = ("auto", "linear", "log")

_CROWDED = 0.10  # the share of a linear axis below which the middle half of the rows is a smear
_MAX_TICKS = 6
_MAX_CHARACTERS = 25
_POINTS = 200
_MAX_RATIO = 1e4
# From fine to coarse: the step between powers of ten, and the multiples of each that get a tick.
_ROUND_VALUES: list[tuple[int, tuple[float, ...]]] = [
    *((1, leads) for leads in [(1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)]),
    *((stride, (1,)) for stride in (1, 2, 3, 5, 10, 20, 50, 100, 300)),
]


@dataclass(frozen=True)
class Ruler:
    """A linear or logarithmic axis, or an asinh axis, which is linear within `unit` of zero."""

    low: float
    high: float
    kind: str = "linear"
    unit: float = 1.0

    @classmethod
    def of(cls, sample: SortedValues, xscale: str) -> Ruler:
        """Choose the axis for a column."""
        check_choice("xscale", xscale, XSCALES)
        values = sample.values
        linear = cls(float(values[0]), float(values[-1]))
        if xscale == "linear" or linear.low == linear.high:
            return linear
        # A spike at zero fills one place on any axis; the other values need the room.
        rest = values != 0
        others = SortedValues(values[rest], sample.row_weights[rest])
        stretched = cls(linear.low, linear.high, "log")
        if linear.low <= 0:
            sizes = SortedValues.of(np.abs(others.values), others.weights)
            unit = float(sizes.quantile(0.05 if linear.low == 0 else 0.25))
            stretched = cls(linear.low, linear.high, "asinh", max(unit, sizes.values[-1] * 1e-300))
        middle = others.quantile([0.25, 0.75])
        share = linear._share(middle)
        helps = share < _CROWDED and stretched._share(middle) >= 1.4 * share
        return stretched if helps or xscale == "log" else linear

    def _share(self, ends: Floats) -> float:
        first, last, low, high = self._forward(np.array([*ends, self.low, self.high]))
        return float((last - first) / (high - low))

    def _forward(self, values: Floats) -> Floats:
        if self.kind == "asinh":
            return np.asarray(np.arcsinh(values / self.unit))
        return np.log(values) if self.kind == "log" else values

    def spaced(self, count: int) -> Floats:
        """Give values over the whole range that lie evenly along the axis."""
        first, last = self._forward(np.array([self.low, self.high]))
        steps = np.linspace(first, last, count)
        if self.kind != "linear":
            steps = np.exp(steps) if self.kind == "log" else np.sinh(steps) * self.unit
        steps[[0, -1]] = self.low, self.high
        return np.asarray(steps)

    def grid(self, sample: SortedValues) -> Floats:
        """Give the values at which to draw a curve: close both on the axis and in the data."""
        values = sample.values
        ranks = np.linspace(0, len(values) - 1, _POINTS // 2).astype(int)
        around = [values.searchsorted(0.0) - 1, values.searchsorted(0.0, "right")]
        below, above = values.take(around, mode="clip")
        grid = np.concatenate((self.spaced(_POINTS), values[ranks], [below, above]))
        # Between zero and its neighbours there are no rows, and 1/x runs off the page.
        grid = grid[(grid <= below) | (grid >= above)]
        return np.unique(np.append(grid, 0.0) if 0 in values[around[0] + 1 :][:1] else grid)

    def label(self, name: str, width: int = 40) -> str:
        """Give the axis label, which owns up to any stretching."""
        endings = {"linear": "", "log": " (log scale)", "asinh": " (log-like scale)"}
        return wrap(name + endings[self.kind], width)

    def apply(self, ax: Axes, which: str = "x") -> None:
        """Set the scale and the ticks of the x or the y axis."""
        from matplotlib import ticker

        axis, set_scale = (ax.xaxis, ax.set_xscale) if which == "x" else (ax.yaxis, ax.set_yscale)
        if self.kind == "linear":
            span, locator = self.high - self.low, ticker.MaxNLocator()
            for count in range(_MAX_TICKS, 1, -1):
                locator.set_params(nbins=count, steps=[1, 2, 5, 10])
                ticks = np.array(locator.tick_values(self.low, self.high))
                ticks = ticks[(ticks >= self.low) & (ticks <= self.high)]
                if which == "y" or _fit([_tick_text(tick, span) for tick in ticks]):
                    break
            axis.set_major_locator(locator)
            # Values such as timestamps share their leading digits, which are then written once.
            if 0 < span < 1e-4 * abs(self.low):
                axis.set_major_formatter(ticker.ScalarFormatter(useOffset=True, useMathText=False))
            else:
                axis.set_major_formatter(lambda value, _: _tick_text(value, span))
            return
        set_scale(self.kind, **({"linear_width": self.unit} if self.kind == "asinh" else {}))
        fix_ticks(axis, self._ticks())

    def _ticks(self) -> Floats:
        """Give the finest round values that leave room for their labels."""
        top = max(abs(self.low), abs(self.high))
        least = self.low if self.kind == "log" else self.unit
        powers = np.arange(np.floor(np.log10(least)), np.floor(np.log10(top)) + 1)
        for stride, leads in _ROUND_VALUES:
            with np.errstate(over="ignore"):
                ticks = np.outer(10.0 ** powers[powers % stride == 0], leads).ravel()
            if self.kind == "asinh":
                ticks = ticks[np.isfinite(ticks)]
                ticks = ticks[[self._share(np.array([0, t])) > 0.1 for t in ticks]]
                ticks = np.concatenate((-ticks[::-1], [0.0], ticks))
            ticks = ticks[(ticks >= self.low) & (ticks <= self.high)]
            if _fit([_tick_text(tick, abs(tick)) for tick in ticks]):
                break
        return ticks if len(ticks) > 1 else np.array([self.low, self.high])


def _fit(labels: list[str]) -> bool:
    """Say whether tick labels fit side by side under a narrow panel."""
    longest = max(map(len, labels), default=0)
    return len(labels) <= _MAX_TICKS + 1 and len(labels) * longest <= _MAX_CHARACTERS


def _tick_text(value: float, span: float) -> str:
    """Write a tick with the digits that tell it from its neighbours, and years with no comma."""
    digits = int(np.clip(np.log10(abs(value) / span) + 4, 4, 15)) if value and span else 4
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e9 and span >= size:
            return f"{value / size:.{digits}g}{suffix}"
    return number(0.0 if abs(value) < span * 1e-12 else value, digits)


def fix_ticks(axis: Axis, ticks: Floats) -> None:
    """Put plain numbers at `ticks`, where a logarithmic axis would show powers."""
    from matplotlib import ticker

    axis.set_major_locator(ticker.FixedLocator(ticks.tolist()))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _tick_text(value, abs(value)))


def jumps_at_zero(grid: Floats, function: Callable[[Floats], Floats]) -> bool:
    """Say whether log-odds, in shape (curves, values), break at zero: a pole or a spike."""
    if not grid[0] <= 0 <= grid[-1] or not grid.any():
        return False
    step = np.abs(grid[grid != 0]).min() * 1e-12
    near = function(np.array([-step, 0.0, step]).clip(grid[0], grid[-1]))
    return bool((np.ptp(near, axis=1) > 1e-3).any())


def draw_curve(ax: Axes, grid: Floats, heights: Floats, broken: bool, **style: Any) -> Any:
    """Draw a line. One that is `broken` at zero is not joined there, and zero gets a mark."""
    if broken:
        zero = grid == 0
        mark = {"color": style["color"], "gid": f"{style['gid']} at zero", "zorder": 3}
        ax.plot(grid[zero], heights[zero], "_", markersize=13, markeredgewidth=2, **mark)
        grid, heights = split_at_zero(grid, heights)
    return ax.plot(grid, heights, **style)[0]


def split_at_zero(grid: Floats, *heights: Floats) -> list[Floats]:
    """Put a gap, which matplotlib does not draw across, in the place of zero."""
    below, above = grid < 0, grid > 0
    return [np.concatenate((v[below], [np.nan], v[above])) for v in (grid, *heights)]


def ratio_axis(ax: Axes, which: str, ratios: Floats) -> tuple[float, float]:
    """Make an axis logarithmic around 1, and give its limits. Extreme ratios fall beyond them."""
    logs = np.log(ratios[~np.isnan(ratios)].clip(1 / _MAX_RATIO, _MAX_RATIO))
    low, high = logs.min(initial=0.0), logs.max(initial=0.0)
    margin = 0.06 * (high - low) or 0.5
    ruler = Ruler(float(np.exp(low - margin)), float(np.exp(high + margin)), "log")
    ruler.apply(ax, which)
    if ruler.high < 4 * ruler.low:
        Ruler(ruler.low, ruler.high).apply(ax, which)
    set_limits, mark = (ax.set_xlim, ax.axvline) if which == "x" else (ax.set_ylim, ax.axhline)
    set_limits(ruler.low, ruler.high)
    mark(1, color=GREY, linewidth=0.8, zorder=1)
    return ruler.low, ruler.high
