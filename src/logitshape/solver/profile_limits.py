"""Profile-likelihood intervals under Firth's penalty.

Each limit is a fit of its own, and the penalty costs rows times terms squared. So a limit is first
found with the leverages held fixed, which costs rows times terms, and then corrected. Where the
correction is large, the penalty may have several maxima, and the profile is followed from its top.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.firth import Firth
from logitshape.solver.newton import Derivatives, Objective, maximize

# Squared steps, in standard errors. The last is taken unchecked, and errs by a few per cent of it.
_ROUGHLY, _NEAR, _CLOSELY = 1e-4, 1e-2, 1e-7
_COSTLY = 3e7  # rows times terms squared, from which being near is enough
_ENOUGH_ON_PROFILE = np.array([1e-9])
_MAX_STEPS = 25
_MAX_TRIALS = 60


class _Point(NamedTuple):
    """A function's value and gradient, and the inverse of its curvature."""

    coef: Floats
    value: float
    gradient: Floats
    inverse: Floats


def profile_limits(firth: Firth, coef: Floats, contrasts: Floats, z: float) -> Floats:
    """Give the values of each ``contrast @ coef`` where the profile has fallen by z squared / 2."""
    top = firth.derivatives(coef[None])
    start, floor = _point(coef, top), float(top.value[0]) - z**2 / 2
    rough, exact = partial(_by_secant, firth.with_fixed_leverages(coef)), partial(_exactly, firth)
    enough = _NEAR if firth.likelihood.shared.size * len(coef) > _COSTLY else _CLOSELY

    def reach(axis: Floats) -> float:
        if (found := _walk(rough, start, axis, floor, _ROUGHLY)) is not None:
            found = _walk(exact, exact(start, found), axis, floor, enough, _NEAR)
        if found is None:
            return _bracketed(firth, coef, top, axis, z)
        return float(axis @ (found - coef))

    limits = np.full((2, len(contrasts)), np.nan)
    with np.errstate(all="ignore"):
        for j in np.flatnonzero(contrasts.any(axis=1)):
            axis = contrasts[j] / (length := np.hypot.reduce(contrasts[j]))
            limits[:, j] = length * (axis @ coef + np.array([-reach(-axis), reach(axis)]))
    return limits


def _walk(
    move: Callable[[_Point, Floats], _Point],
    at: _Point,
    axis: Floats,
    floor: float,
    enough: float,
    longest: float = np.inf,
) -> Floats | None:
    """Step to where the local parabola reaches furthest along `axis` (Venzon and Moolgavkar).

    Gives None if the steps do not settle, or if one is longer than the `longest`.
    """
    for _ in range(_MAX_STEPS):
        room = 2 * (at.value - floor) + float(at.gradient @ at.inverse @ at.gradient)
        lagrangian_gradient = at.gradient + axis * np.sqrt(
            max(room, 0.0) / (axis @ at.inverse @ axis)
        )
        step = at.inverse @ lagrangian_gradient
        if not (length := step @ lagrangian_gradient) < longest:
            return None
        if length < enough:
            return np.asarray(at.coef + step) if room > 0 else None
        at = move(at, at.coef + step)
    return None


def _point(coef: Floats, at: Derivatives) -> _Point:
    inverse = np.linalg.inv(at.information[0])
    return _Point(coef, float(at.value[0]), at.gradient[0], inverse)


def _exactly(firth: Firth, _: _Point, coef: Floats) -> _Point:
    return _point(coef, firth.derivatives(coef[None]))


def _by_secant(
    function: Callable[[Floats], tuple[float, Floats]], before: _Point, coef: Floats
) -> _Point:
    """Evaluate a concave function, and update its curvature from the change of slope (BFGS)."""
    value, gradient = function(coef)
    step, change = coef - before.coef, before.gradient - gradient
    unit, turned = step / (step @ change), before.inverse @ change
    half = np.outer(unit, (step + unit * (change @ turned)) / 2 - turned)
    return _Point(coef, value, gradient, before.inverse + half + half.T)


def _bracketed(firth: Firth, coef: Floats, top: Derivatives, axis: Floats, z: float) -> float:
    """Find how far along `axis` the root of twice the fall reaches `z` (Newton, bracketed)."""
    across = np.linalg.qr(axis[:, None], mode="complete")[0][:, 1:]
    path = np.linalg.solve(top.information[0], axis)
    distance, inside, outside = z * float(np.sqrt(axis @ path)), 0.0, np.inf
    anchor, path = coef, path / (axis @ path)
    for _ in range(_MAX_TRIALS):
        start = anchor + (distance - inside) * path
        plane, origin = _Plane(firth, start, across), np.zeros((1, across.shape[1]))
        position, converged = maximize(plane, origin, _ENOUGH_ON_PROFILE)
        best = start + position @ across.T
        at = firth.derivatives(best)
        root = np.sqrt(2 * max(top.value[0] - at.value[0], 0.0))
        change = (z - root) * root / -(at.gradient[0] @ axis)
        if converged[0] and abs(z - root) < 1e-4:
            return float(distance + change)
        if root < z:
            anchor, path, inside = best[0], (best[0] - anchor) / (distance - inside), distance
            if inside > 0.999 * outside and z - root > 0.01:
                outside = np.inf  # it was judged on a lower one of several maxima
        else:
            outside = distance
        distance += change
        if not inside < distance < min(outside, 3 * inside or np.inf):
            distance = min((inside + outside) / 2, 3 * inside or np.inf)
    return np.nan


@dataclass(frozen=True)
class _Plane(Objective):
    """`objective` at ``origin + span @ position``, as a function of the position."""

    objective: Objective
    origin: Floats
    span: Floats

    def derivatives(self, coef: Floats) -> Derivatives:
        value, gradient, information = self.objective.derivatives(self.origin + coef @ self.span.T)
        return Derivatives(value, gradient @ self.span, self.span.T @ information @ self.span)
