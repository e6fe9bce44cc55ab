"""Separation: rows that some direction of the coefficients predicts with certainty.

A constraint is a row's terms, signed so that a positive product with the coefficients favours
the row's own class over one rival. A direction separates if no product is negative and some are
positive. Scaling a constraint changes nothing in that, so all are given length one, and no
outlier can hide the others. There is one for each row and rival, so they are never written out.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.solver.binary import Binary
from logitshape.solver.multinomial import Multinomial, rival_margins, rivals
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
    codes = (codes > 0).astype(int) if n_classes == 2 else codes
    rows = np.arange(len(codes)) if few else _deciding_rows(scaled, codes, n_classes)
    found = _separate(scaled[:, rows], codes[rows], n_classes) if len(rows) else None
    if found is None:
        return None
    separated = np.zeros((n_classes - 1, len(codes)), dtype=bool)
    separated[:, rows] = found.separated
    free = np.linalg.qr(found.free)[0]
    # Exact zeros keep the terms that take no part out of it, whatever their scale.
    involved = np.abs(free).max(axis=1) > 1e-9
    free[np.abs(free) < _ZERO] = 0.0
    back = np.tile(scale, n_classes - 1) * involved
    return Separation(
        separated[:, copies].ravel(), centre, back * found.direction, back[:, None] * free
    )


def _robust_terms(terms: Floats) -> tuple[Floats, Floats, Floats]:
    """Centre and scale terms by their medians, under a row of ones; give each row length one."""
    middle = terms.shape[1] // 2
    centre = np.partition(terms, middle, axis=1)[:, middle]
    offsets = terms / 2 - centre[:, None] / 2
    spread = np.array([np.median(np.abs(row[row != 0])) if row.any() else 1.0 for row in offsets])
    scaled = np.vstack((np.ones(terms.shape[1]), (offsets / spread[:, None]).clip(-1e300, 1e300)))
    return _unit(scaled / np.abs(scaled).max(axis=0)), centre, np.append(1.0, 0.5 / spread)


def _products(direction: Floats, units: Floats, codes: Ints) -> Floats:
    """Give a direction's product with every constraint, in shape (rivals, rows)."""
    return rival_margins(direction.reshape(-1, len(units)) @ units, codes)


def _deciding_rows(units: Floats, codes: Ints, n_classes: int) -> Ints:
    """Give a sample, and the rows that move in a direction which it leaves open; none if none do.

    What overlaps in a sample overlaps in all rows.
    """
    rng = np.random.default_rng(0)
    sample = np.unique(rng.integers(len(codes), size=_SAMPLE))
    found = _separate(units[:, sample], codes[sample], n_classes)
    overlap = np.ones((n_classes - 1, len(sample)), bool) if found is None else ~found.separated
    space = _null_space(units[:, sample], codes[sample], overlap)
    moved = np.zeros(len(codes), dtype=bool)
    # A random blend moves whatever any of the directions moves.
    for blend in rng.normal(size=(3, space.shape[1])):
        moved |= (np.abs(_products(space @ blend, units, codes)) > _ZERO).any(axis=0)
    return np.union1d(sample, np.flatnonzero(moved)) if moved.any() else sample[:0]


def _separate(scaled: Floats, codes: Ints, n_classes: int) -> _Found | None:
    """Find the largest set of constraints that one direction raises."""
    units, back = _spread_out(scaled)
    ones, origin = np.ones(len(codes)), np.zeros((1, (n_classes - 1) * len(units)))
    likelihood = (
        Binary.single(units, 2.0 * codes - 1.0, ones)
        if n_classes == 2
        else Multinomial(units, codes, n_classes, ones)
    )
    coef = maximize(likelihood, origin, np.array([1e-8]))[0][0]
    separated = _products(coef, units, codes) > _CERTAIN
    # The fit suggests the set. The proof is a direction that leaves all other constraints at zero.
    while separated.any():
        free = _null_space(units, codes, ~separated)
        direction = free @ (free.T @ coef)
        raised = separated & (_products(direction, units, codes) > _ZERO * np.linalg.norm(coef))
        if (raised == separated).all():
            free = np.concatenate(back @ free.reshape(n_classes - 1, len(units), -1))
            return _Found(separated, (direction.reshape(-1, len(units)) @ back.T).ravel(), free)
        separated = raised
    return None


def _null_space(units: Floats, codes: Ints, held: Mask) -> Floats:
    """Give, as orthonormal columns, the directions that move none of the `held` constraints."""
    n_classes = len(held) + 1
    against = np.zeros((n_classes, len(codes)), dtype=bool)
    against[rivals(codes, n_classes), np.arange(len(codes))] = held
    size, events = len(units) * len(held), np.eye(n_classes)[:, 1:]
    blocks: list[Floats] = [np.zeros((size, size))]
    # The constraints between two classes differ only in their terms, which one triangle sums up.
    for first, second in combinations(range(n_classes), 2):
        rows = (against[first] & (codes == second)) | (against[second] & (codes == first))
        if rows.any():
            blocks.append(np.kron(events[first] - events[second], _triangle(units[:, rows].T)))
        if sum(map(len, blocks)) > 3 * size:
            blocks = [_triangle(np.vstack(blocks))]
    _, values, vectors = np.linalg.svd(_triangle(np.vstack(blocks)))
    return np.asarray(vectors[values <= _ZERO * values[0]].T)


def _triangle(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _spread_out(units: Floats) -> tuple[Floats, Floats]:
    """Give unit rows that point evenly in all directions, and the map of directions back."""
    _, values, vectors = np.linalg.svd(_triangle(units.T), full_matrices=False)
    real = values > _ZERO * values[0]
    # Stretching a thin direction all the way would lift its rounding noise above `_ZERO`.
    back = vectors[real].T / np.maximum(values[real], 1e-3 * values[0])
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
