"""Restricted cubic splines, with the knots and the scaling of R's rms."""

import numpy as np

from logitshape.data.profile import Profile
from logitshape.data.values import SortedValues
from logitshape.transforms.form import Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.transform import BuiltIn, NotApplicable, require_distinct

_SPIKE_SHARE = 0.05
_SMALL_SAMPLE = 100


class Spline(BuiltIn):
    """Cubic between its knots and linear beyond the outer two."""

    def __init__(self, n_knots: int) -> None:
        super().__init__(f"spline{n_knots}")
        self.n_knots = n_knots

    def learn(self, column: Profile) -> Form:
        require_distinct(column, self.n_knots + 2)
        return Form(self.name, spline_terms(place_knots(column.values, self.n_knots)))


def spline_terms(knots: list[float], variable: Formula = x) -> tuple[Formula, ...]:
    """Give the variable and one truncated-power term per knot but the last two."""
    *inner, penultimate, last = knots
    span = last - knots[0]
    # Past the last knot the cubes cancel to a line. Writing that line out avoids the rounding.
    held = call("min", variable, last)
    beyond = call("max", variable - last, 0)

    def cube(knot: float) -> Formula:
        return (call("max", held - knot, 0) / span) ** 3

    last_cube = cube(penultimate)

    def term(knot: float) -> Formula:
        ratio = (last - knot) / (last - penultimate)
        slope = 3 * ((last - knot) / span) * ((penultimate - knot) / span)
        return span * (cube(knot) - ratio * last_cube) + slope * beyond

    return (variable, *map(term, inner))


def place_knots(column: SortedValues, count: int) -> list[float]:
    """Place knots at Harrell's quantiles, moved off a spike at either end of the column."""
    values = column.values
    if len(values) == count + 2:
        return [float(value) for value in values[1:-1]]
    spikes = column.row_weights >= _SPIKE_SHARE * column.total
    ends_only = not spikes[1:-1].any()
    first = [values[1]] if ends_only and spikes[0] else []
    last = [values[-2]] if ends_only and spikes[-1] else []
    rest = column[2 * len(first) : len(values) - 2 * len(last)]
    free = count - len(first) - len(last)
    tail = 0.1 if count == 3 else 0.05
    placed = rest.quantile(np.linspace(tail if free > 2 else 0.5, 1 - tail, free))
    if free > 1 and rest.total < _SMALL_SAMPLE:
        placed[0] = placed[0] if first else rest.at_rank(4)
        placed[-1] = placed[-1] if last else rest.at_rank(rest.total - 5)
    knots = sorted({float(knot) for knot in (*first, *placed, *last)})
    if len(knots) < count:
        raise NotApplicable(f"tied values leave fewer than {count} distinct knots")
    return knots


SPLINES = (Spline(3), Spline(4), Spline(5))
