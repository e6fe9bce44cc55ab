"""Separation: rows that some direction of the coefficients predicts with certainty.

A constraint is a row's terms, signed so that a positive product with the coefficients favours
the row's own class over one rival. A direction separates if no product is negative and some are
positive. Scaling a constraint changes nothing in that, so all are given length one, and no
outlier can hide the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.solver.binary import Binary
from logitshape.solver.multinomial import rival_margins
from logitshape.solver.newton import maximize

_ZERO = 1e-11  # a product of unit vectors that is rounding noise
_CERTAIN = 12.0  # log-odds that every separated constraint passes before Newton's method stops
_SAMPLE = 5000  # rows that are searched first, where there are several times as many


@dataclass(frozen=True)
class Separation:
    """The `separated` constraints: all rows against their first rival, then their second, ...

    `direction` raises them all and moves no other. The columns of `free` span all that move no
    other. Both are coefficients of an intercept and the terms less `centre`, by class.
    """

    separated: Mask
    centre: Floats
    direction: Floats
    free: Floats


class _Found(NamedTuple):
    separated: Mask
    direction: Floats
    free: Floats


def find_separation(terms: Floats, codes: Ints, n_classes: int = 2) -> Separation | None:
    """Find all that is separated in a model with an intercept and `terms` (k, rows).

    With two classes, any positive code is the event, so signs serve as codes.
    """
    if len(terms) == 1 and n_classes == 2:
        return _separate_on_a_line(terms[0], codes > 0)
    copies: Ints | slice = slice(None)
    if few := len(codes) <= 4 * _SAMPLE:
        # Without repeats, the direction is the same for a weight of three as for three rows.
        distinct, copies = np.unique(np.vstack((terms, codes)), axis=1, return_inverse=True)
        terms, codes = np.asarray(distinct[:-1], dtype=float), distinct[-1].astype(int)
        copies = copies.ravel()
    scaled, centre, scale = _robust_terms(terms)
    space: Floats = np.eye(len(scaled) * (n_classes - 1))
    if not few:
        sample = np.random.default_rng(0).integers(len(codes), size=_SAMPLE)
        space = _narrow(_constraints(scaled[:, sample], codes[sample], space))
    constraints = _constraints(scaled, codes, space)
    separated = np.linalg.norm(constraints, axis=0) > _ZERO
    found = _separate(constraints[:, separated]) if separated.any() else None
    if found is None:
        return None
    separated[separated] = found.separated
    free = np.linalg.qr(space @ found.free)[0]
    # Exact zeros keep the terms that take no part out of it, whatever their scale.
    involved = np.abs(free).max(axis=1) > 1e-9
    free[np.abs(free) < _ZERO] = 0.0
    back = np.tile(scale, n_classes - 1) * involved
    separated = separated.reshape(n_classes - 1, -1)[:, copies].ravel()
    return Separation(separated, centre, back * (space @ found.direction), back[:, None] * free)


def _robust_terms(terms: Floats) -> tuple[Floats, Floats, Floats]:
    """Centre and scale terms by their medians, under a row of ones; give each row length one."""
    middle = terms.shape[1] // 2
    centre = np.partition(terms, middle, axis=1)[:, middle]
    offsets = terms / 2 - centre[:, None] / 2
    spread = np.array([np.median(np.abs(row[row != 0])) if row.any() else 1.0 for row in offsets])
    scaled = np.vstack((np.ones(terms.shape[1]), (offsets / spread[:, None]).clip(-1e300, 1e300)))
    return _unit(scaled / np.abs(scaled).max(axis=0)), centre, np.append(1.0, 0.5 / spread)


def _constraints(scaled: Floats, codes: Ints, space: Floats) -> Floats:
    """Give the product of every constraint with each column of `space`."""
    count = len(space) // len(scaled)
    products = np.empty((space.shape[1], count * len(codes)))
    for row, direction in zip(products, space.T, strict=True):
        row[:] = rival_margins(direction.reshape(count, -1) @ scaled, codes).ravel()
    return products


def _narrow(sample: Floats) -> Floats:
    """Give the directions that a sample leaves open: what overlaps there overlaps in all rows."""
    found = _separate(sample)
    return null_space(sample if found is None else sample[:, ~found.separated])


def _separate(constraints: Floats) -> _Found | None:
    """Find the largest set of constraints, of shape (k, count), that one direction raises."""
    units, back = _spread_out(constraints)
    ones = np.ones(units.shape[1])
    origin = np.zeros((1, len(units)))
    coef = maximize(Binary.single(units, ones, ones), origin, np.array([1e-8]))[0][0]
    separated = coef @ units > _CERTAIN
    # The fit suggests the set. The proof is a direction that leaves all other constraints at zero.
    while separated.any():
        free = null_space(units[:, ~separated])
        direction = free @ (free.T @ coef)
        raised = separated & (direction @ units > _ZERO * np.linalg.norm(coef))
        if (raised == separated).all():
            return _Found(separated, back @ direction, back @ free)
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


def _separate_on_a_line(values: Floats, event: Mask) -> Separation | None:
    for slope in (1.0, -1.0):
        below, above = (slope * values[~event]).max(), (slope * values[event]).min()
        cut = below if below == above else below / 2 + above / 2
        separated = (slope * values != cut) | (below < above)
        if below <= above and separated.any():
            free = np.eye(2)[:, int(below == above) :]
            return Separation(separated, np.array([slope * cut]), np.array([0.0, slope]), free)
    return None
