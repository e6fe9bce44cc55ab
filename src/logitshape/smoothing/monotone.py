"""Holding the log-odds monotone in a column, whatever the other columns are.

Between knots everything is linear. So it is enough that each step from a knot to the next goes
the right way when every partner in a pair stands at its worst cell.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from logitshape._arrays import Floats
from logitshape.smoothing.bases import Component
from logitshape.smoothing.evidence import Posterior
from logitshape.smoothing.sums import against_reference, slices

_MAX_ROUNDS = 200
_NEARLY = 1e-5  # log-odds; closing in on the last wrong steps would take most of the time
_MARGIN = 1e-8  # the least step: far above rounding, and far below notice


class Order(NamedTuple):
    """The way, 1 or -1, that the log-odds have to go over a column's first `n_cells` cells."""

    sign: int
    n_cells: int


class Constraints:
    """The orders that some components have to keep. It remembers which steps held them back."""

    def __init__(
        self, components: Sequence[Component], orders: Mapping[int, Order], shape: tuple[int, ...]
    ) -> None:
        self._parts = list(zip(components, slices(components), strict=True))
        self._orders, self._shape = orders, shape
        self._events = against_reference(shape[1] + 1)
        self._active: Floats = np.empty((0, shape[0] * shape[1]))

    def likeliest(self, posterior: Posterior) -> Floats:
        """Give the likeliest coefficients that keep the orders. Constraints join as they break."""
        for _ in range(_MAX_ROUNDS):
            coef, broken = self._project(posterior).reshape(self._shape), []
            for column, event in product(self._orders, self._events):
                steps = self._steps(column, coef @ event)
                broken.append(np.kron(steps[steps @ coef @ event < -_NEARLY], event))
            if not any(map(len, broken)):
                break
            self._active = np.vstack((self._active, *broken))
        return self._tilted(coef).ravel()

    def _project(self, posterior: Posterior) -> Floats:
        """Find the least distance under inequalities by non-negative least squares."""
        shortfall = -self._active @ posterior.mean
        if not (shortfall > 0).any():
            return posterior.mean
        slopes = self._active @ posterior.factor
        scale = np.max(shortfall / np.linalg.norm(slopes, axis=1))
        system = np.vstack((slopes.T, shortfall / scale))
        target = np.append(np.zeros(len(system) - 1), 1)
        weights = nnls(system, target, maxiter=100 * len(slopes))[0]
        self._active, reached = self._active[weights > 0], system @ weights
        move = posterior.factor @ reached[:-1] * scale / (1 - reached[-1])
        return np.asarray(posterior.mean + move)

    def _tilted(self, coef: Floats) -> Floats:
        """Add the trifle of each column's own trend that puts its last wrong steps right."""
        coef, units = coef.copy(), np.linalg.inv(self._events).T
        for column, (sign, _) in self._orders.items():
            own = next(part for each, part in self._parts if each.columns == (column,))
            for event, unit in zip(self._events, units, strict=True):
                steps = self._steps(column, coef @ event)
                trend = own.start + (sign * steps[:, own]).min(axis=0).argmax()
                needed = (_MARGIN - steps @ coef @ event) / np.abs(steps[:, trend])
                coef[trend] += sign * max(needed.max(), 0) * unit
        return coef

    def _steps(self, column: int, coef: Floats) -> Floats:
        """Give the weights on one event's `coef` of each step at its worst, which is to be >= 0."""
        sign, n_cells = self._orders[column]
        steps = np.zeros((n_cells - 1, len(coef)))
        for component, part in self._parts:
            if column in component.columns:
                steps[:, part] = _worst_steps(component, coef[part], column, sign, n_cells)
        return steps


def _worst_steps(
    component: Component, coef: Floats, column: int, sign: int, n_cells: int
) -> Floats:
    side = component.columns.index(column)
    steps = sign * np.diff(component.bases[side][:, :n_cells]).T
    if len(component.columns) == 1:
        return np.asarray(steps)
    partner = component.bases[1 - side]
    grid = coef.reshape([len(basis) for basis in component.bases])
    worst = partner.T[(steps @ (grid.T if side else grid) @ partner).argmin(axis=1)]
    first, second = (worst, steps) if side else (steps, worst)
    return np.asarray((first[:, :, None] * second[:, None]).reshape(len(steps), -1))
