"""From a table and the settings to what is to be fitted, and to rows in the fit's own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.codes import amounts, looks_like_code, warn_about_codes
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues
from logitshape.design.groups import Levels, Rows, Tabled
from logitshape.design.knots import Knots
from logitshape.design.learning import CodingRules, learn_group, read_pairs
from logitshape.errors import InputError, ParameterError
from logitshape.smoothing.bases import Axis, choose_knots, label_axis, numeric_axis
from logitshape.smoothing.monotone import Order

MOST_KNOTS = 23
_CURVE_COEFFICIENTS = 2400  # a pass costs their square, so a wide table gets fewer knots a column
_LEAST_STEP = 1e-300  # between two knots
_LABEL_RULES = CodingRules(missing="indicator", unknown="average")


@dataclass(frozen=True)
class Plan:
    """Each column's cells and curves, the orders to keep, and the pairs (None: search)."""

    groups: tuple[Tabled, ...]
    axes: list[Axis]
    orders: Mapping[int, Order]
    pairs: Sequence[tuple[int, ...]] | None

    @classmethod
    def of(cls, groups: Sequence[Tabled], table: Table, monotone: Any, interactions: Any) -> "Plan":
        """Read the settings, which name columns of `table`."""
        axes = [
            numeric_axis(np.array(g.knots), g.shares)
            if isinstance(g, Knots)
            else label_axis(g.shares)
            for g in groups
        ]
        orders = _read_orders(monotone, table, groups)
        searched = isinstance(interactions, str) and interactions == "auto"
        pairs = None if searched else read_pairs(interactions, table, "'auto', None")
        return cls(tuple(groups), axes, orders, pairs)


def knots_allowed(table: Table, n_classes: int) -> int:
    """Give the number of knots that each numeric column may have."""
    numeric = sum(table.kind(j) is Kind.NUMBER for j in range(len(table.names)))
    return min(max(_CURVE_COEFFICIENTS // (max(numeric, 1) * (n_classes - 1)), 2), MOST_KNOTS)


def learn_cells(
    table: Table, j: int, outcome: Outcome, codes: tuple[float, ...], n_knots: int
) -> Tabled:
    """Give column `j` its knots or its levels, from the rows that count."""
    if table.kind(j) is not Kind.NUMBER:
        group = learn_group(table, j, outcome, _LABEL_RULES)
        assert isinstance(group, Levels)
        return group
    values, weights = table.numbers(j)[outcome.rows], outcome.row_weights()
    seen = amounts(values, outcome, codes).distinct()
    if any(map(looks_like_code, [*seen.values[:1], *seen.values[-1:]])):
        warn_about_codes(table.names[j], seen.values, seen.row_weights)
    knots, gaps = _measurable(choose_knots(seen, n_knots), table.names[j]), np.isnan(values)
    marks = [values == code for code in codes] + ([gaps] if gaps.any() else [])
    totals = np.append(_knot_totals(seen, knots), [weights[mark].sum() for mark in marks])
    average = totals[1:] / totals.sum() if len(totals) > 1 else np.ones(1)
    return Knots(j, tuple(knots.tolist()), codes, bool(gaps.any()), tuple(average.tolist()))


def _measurable(knots: Floats, name: str) -> Floats:
    """Keep the knots between which a line has a finite slope."""
    span = float(knots[-1]) - float(knots[0]) if len(knots) else 0.0
    if span == np.inf or 0 < span < _LEAST_STEP:
        raise InputError(
            f"Column {name!r} runs from {knots[0]:.3g} to {knots[-1]:.3g}, a distance too large "
            "or too small for a float. Rescale it, or name such values in special if they are "
            "codes."
        )
    return knots[np.diff(knots, prepend=-np.inf) >= _LEAST_STEP]


def _knot_totals(seen: SortedValues, knots: Floats) -> Floats:
    """Share each row's weight between the two knots next to it."""
    if not len(knots):
        return np.empty(0)
    counts, starts = seen.row_weights, seen.values.searchsorted(knots)
    passed_on = [
        (seen.values[start:stop] - low) / (high - low) @ counts[start:stop]
        for (low, high), (start, stop) in zip(pairwise(knots), pairwise(starts), strict=True)
    ]
    return np.asarray(seen.totals_from(np.append(0, starts[1:])) - np.diff([0, *passed_on, 0]))


def cell_positions(groups: Sequence[Tabled], table: Table, which: Ints | slice) -> Floats:
    """Give the positions of training rows among their cells, in shape (columns, rows)."""
    found = np.array([group.positions(Rows(table, which)) for group in groups], dtype=float)
    for positions, group in zip(found, groups, strict=True):
        if group.flagged:  # no training row is unseen, so the gap moves into that place
            positions[(positions < 0) | (positions > len(group.known))] = len(group.known)
    return found


def _read_orders(monotone: Any, table: Table, groups: Sequence[Tabled]) -> dict[int, Order]:
    if not isinstance(monotone, Mapping | None):
        raise ParameterError(f"monotone must be a dict such as {{'income': -1}}; got {monotone!r}.")
    orders = {}
    for key, sign in (monotone or {}).items():
        j = table.position(key)
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ParameterError(
                f"monotone[{key!r}] must be 1 (rising), -1 (falling) or 0 (free); got {sign!r}."
            )
        if sign and table.kind(j) not in (Kind.NUMBER, Kind.BOOL):
            raise ParameterError(
                f"monotone names {key!r}, which holds {table.kind(j)} values. Map its levels to "
                "numbers in their order, or leave it free."
            )
        if sign and groups[j].n_ordered > 1:
            orders[j] = Order(1 if sign == 1 else -1, groups[j].n_ordered)
    return orders
