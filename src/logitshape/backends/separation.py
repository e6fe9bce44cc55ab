"""Separation: rows that some direction of the coefficients predicts with certainty.

A constraint is a row's terms, signed so that a positive product with the coefficients favours
the row's own class. A direction separates if no product is negative and some are positive.
Scaling a constraint changes nothing in that, so all are given length one, and no outlier can
hide the others.
"""

from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.backends.binary import Batch
from logitshape.backends.newton import maximize

_ZERO = 1e-11  # a product of unit vectors that is rounding noise
_CERTAIN = 12.0  # log-odds that every separated constraint passes before Newton's method stops


@dataclass(frozen=True)
class Separation:
    """The `separated` constraints, and a `direction` that raises them all and moves no other."""

    separated: Mask
    direction: Floats


def robust_terms(terms: Floats) -> tuple[Floats, Floats]:
    """Centre and scale terms by their medians, under a row of ones.

    Also gives the matrix that takes coefficients of these back to the original terms.
    """
    middle = terms.shape[1] // 2
    centre = np.partition(terms, middle, axis=1)[:, middle]
    offsets = terms / 2 - centre[:, None] / 2
    spread = np.array([np.median(np.abs(row[row != 0])) if row.any() else 1.0 for row in offsets])
    back = np.diag(np.append(1.0, 0.5 / spread))
    back[0, 1:] = -0.5 * centre / spread
    scaled = (offsets / spread[:, None]).clip(-1e300, 1e300)
    return np.vstack((np.ones(terms.shape[1]), scaled)), back


def find_separation(terms: Floats, sign: Floats) -> Separation | None:
    """Find all separated rows of a two-class model with an intercept and `terms` (k, rows)."""
    if len(terms) == 1:
        return _separate_on_a_line(terms[0], sign)
    scaled, back = robust_terms(terms)
    found = separate_constraints(scaled * sign)
    return found and Separation(found.separated, back @ found.direction)


def separate_constraints(constraints: Floats) -> Separation | None:
    """Find the largest set of constraints, of shape (k, count), that one direction raises."""
    units, back = _spread_out(constraints)
    ones = np.ones(units.shape[1])
    origin = np.zeros((1, len(units)))
    batch = Batch.single(units, ones, ones)
    coef = maximize(batch, origin, np.array([-np.inf]), origin, np.array([1e-8]))[0][0]
    separated = coef @ units > _CERTAIN
    # The fit suggests the set. The proof is a direction that leaves all other constraints at zero.
    while separated.any():
        free = null_space(units[:, ~separated])
        direction = free @ (free.T @ coef)
        raised = separated & (direction @ units > _ZERO * np.linalg.norm(coef))
        if (raised == separated).all():
            return Separation(separated, back @ direction)
        separated = raised
    return None


def null_space(constraints: Floats) -> Floats:
    """Give, as orthonormal columns, the directions that move none of these unit constraints."""
    values, vectors = _singular(constraints)
    return vectors[:, values <= _ZERO * values[0]]


def _singular(constraints: Floats) -> tuple[Floats, Floats]:
    size = len(constraints)
    triangle = np.linalg.qr(np.vstack((constraints.T, np.zeros((size, size)))), mode="r")
    _, values, vectors = np.linalg.svd(triangle)
    return values, vectors.T


def _spread_out(constraints: Floats) -> tuple[Floats, Floats]:
    """Give unit constraints that point evenly in all directions, and the map of directions back."""
    units = _unit(constraints / np.abs(constraints).max(axis=0))
    values, vectors = _singular(units)
    real = values > _ZERO * values[0]
    # Stretching a thin direction all the way would lift its rounding noise above `_ZERO`.
    back = vectors[:, real] / np.maximum(values[real], 1e-3 * values[0])
    return _unit(back.T @ units), back


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


def _separate_on_a_line(values: Floats, sign: Floats) -> Separation | None:
    for slope in (1.0, -1.0):
        below, above = (slope * values[sign < 0]).max(), (slope * values[sign > 0]).min()
        cut = below if below == above else below / 2 + above / 2
        separated = (slope * values != cut) | (below < above)
        if below <= above and separated.any():
            return Separation(separated, np.array([-cut, slope]))
    return None
