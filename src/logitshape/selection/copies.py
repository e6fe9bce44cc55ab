"""Columns that are another column in other units.

Searched apart, the two would share the curve between two forms, and a model could not tell
that one is redundant. So a copy takes its original's terms.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.profile import Profile
from logitshape.selection.results import Selection
from logitshape.transforms.form import IS_ZERO
from logitshape.transforms.formula import Formula, call, x

_GLANCE = 64


class Copy(NamedTuple):
    """The `original` column is ``slope * copy + shift``."""

    original: int
    slope: float
    shift: float


def find_copies(values: Mapping[int, Floats], profiles: Mapping[int, Profile]) -> dict[int, Copy]:
    """Find the columns that repeat an earlier one, gaps included."""
    copies: dict[int, Copy] = {}
    seen: dict[bytes, list[int]] = {}
    for j, column in values.items():
        low, high = profiles[j].low, profiles[j].high
        with np.errstate(all="ignore"):
            # The distance from the middle of the range is the same in any unit and direction.
            some = (column[:: len(column) // _GLANCE + 1] - low) / (high - low)
            alike = seen.setdefault(np.nan_to_num(abs(some - 0.5), nan=1).round(5).tobytes(), [])
            for i, sign in ((i, sign) for i in alike for sign in (1, -1)):
                first, span = profiles[i], profiles[i].high - profiles[i].low
                slope = sign * span / (high - low)
                shift = first.low - slope * (low if sign > 0 else high)
                shift *= abs(shift) > 1e-14 * max(abs(first.low), abs(first.high))
                if np.allclose(
                    slope * column + shift, values[i], 1e-13, 1e-13 * span, equal_nan=True
                ):
                    copies[j] = Copy(i, slope, shift)
                    break
            else:
                alike.append(j)
    return copies


def copied(original: Selection, copy: Copy, profile: Profile) -> Selection:
    """Give a copy the selection of its original, with terms that first convert the unit."""
    shape, note = original.shape, f"a copy of {original.feature!r}, whose terms it takes"
    if shape is None or not shape.form.is_formula:
        return Selection.passed_over(profile.name, f"it is a copy of {original.feature!r}")
    form = shape.form
    if form.terms != (x,):
        # Rounding in the conversion must not carry a value across the form's barrier.
        unit = call("max", (x if copy.slope == 1 else copy.slope * x) + copy.shift, shape.low)
        terms = tuple(
            term if term == IS_ZERO and not copy.shift else term.of(unit)
            for term in form.terms
            if isinstance(term, Formula)
        )
        form = replace(form, terms=terms, barrier=None)
    fill = None if shape.fill is None else float(profile.values.quantile(0.5))
    shape = replace(shape, form=form, low=profile.low, high=profile.high, fill=fill)
    winner = original.winner
    assert winner is not None
    scores = (winner._replace(note=note, formula=form.text),)
    values = (original.values[original.scores.index(winner)],)
    return replace(original, feature=profile.name, scores=scores, values=values, shape=shape)
