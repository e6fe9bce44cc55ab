"""Firth's (1993) penalised likelihood for two classes, and its profile intervals."""

from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.binary import Binary, row_losses
from logitshape.solver.newton import Derivatives, Objective, maximize
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.whitening import row_blocks, whitened_design

# The curvature may be approximate, so the last step does not square what is left.
_ENOUGH = np.array([1e-16])
_ENOUGH_ON_PROFILE = np.array([1e-9])
_EXACT_WORK = 3e7  # rows times terms cubed, up to which the exact curvature pays
_MAX_TRIALS = 60


@dataclass(frozen=True)
class Firth(Objective):
    """The log-likelihood of one whitened model, plus half the log-determinant of information."""

    likelihood: Binary

    def derivatives(self, coef: Floats) -> Derivatives:
        value, gradient, information = self.likelihood.derivatives(coef)
        values, vectors = np.linalg.eigh(information[0])
        if not values[0] > 1e-15 * values[-1]:
            return Derivatives(np.array([-np.inf]), 0 * gradient, np.eye(len(values))[None])
        root = (vectors / np.sqrt(values)).T
        size, count = self.likelihood.shared.shape
        exact = count * size**3 <= _EXACT_WORK
        bound, extra, third = information[0], np.zeros((size, size)), np.zeros((size, size**2))
        for rows in row_blocks(count, size**2 // 8 if exact else size // 4):
            terms = self.likelihood.shared[:, rows]
            _, right, wrong = (part[0] for part in row_losses(self.likelihood.margins(coef, rows)))
            variance, tilt = right * wrong, self.likelihood.sign[0, rows] * (wrong - right)
            turned = root @ terms * np.sqrt(variance * self.likelihood.weights[0, rows])
            leverage = np.einsum("ij,ij->j", turned, turned)
            gradient += terms @ (leverage * tilt) / 2
            bound = bound + (terms * (leverage * variance)) @ terms.T
            if exact:
                extra -= (terms * (leverage * tilt**2)) @ terms.T
                third += (terms * tilt) @ (turned[:, None] * turned).reshape(size**2, -1).T
        # `bound` holds the leverages fixed. Unlike the exact curvature it is always positive.
        curvature = bound + (extra + third @ third.T) / 2
        if not exact or np.linalg.eigvalsh(root @ curvature @ root.T)[0] < 0.01:
            curvature = bound
        return Derivatives(value + np.log(values).sum() / 2, gradient, curvature[None])

    def interval(self, coef: Floats, contrast: Floats, z: float) -> tuple[float, float]:
        """Give the values of ``contrast @ coef`` where the profile has fallen by z squared / 2."""
        length = float(np.hypot.reduce(contrast))
        axis, top = contrast / length, self.derivatives(coef[None])
        with np.errstate(all="ignore"):
            below, above = (self._reach(coef, top, side * axis, z) for side in (-1, 1))
        middle = float(axis @ coef)
        return length * (middle - below), length * (middle + above)

    def _reach(self, coef: Floats, top: Derivatives, axis: Floats, z: float) -> float:
        """Find how far along `axis` the root of twice the fall reaches `z` (Newton, bracketed)."""
        across = np.linalg.qr(axis[:, None], mode="complete")[0][:, 1:]
        path = np.linalg.solve(top.information[0], axis)
        distance, inside, outside = z * float(np.sqrt(axis @ path)), 0.0, np.inf
        anchor, path = coef, path / (axis @ path)
        for _ in range(_MAX_TRIALS):
            start = anchor + (distance - inside) * path
            plane, origin = _Plane(self, start, across), np.zeros((1, across.shape[1]))
            position, converged = maximize(plane, origin, _ENOUGH_ON_PROFILE)
            best = start + position @ across.T
            at = self.derivatives(best)
            root = np.sqrt(2 * max(top.value[0] - at.value[0], 0.0))
            change = (z - root) * root / -(at.gradient[0] @ axis)
            if converged[0] and abs(z - root) < 1e-4:
                return float(distance + change)
            if root < z:
                anchor, path, inside = best[0], (best[0] - anchor) / (distance - inside), distance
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


def solve_firth(problem: Problem) -> tuple[Solution, Firth]:
    """Fit a two-class problem. The solution's scores and information are unpenalised."""
    design, basis = whitened_design(problem.terms, problem.weights)
    plain = Binary.single(design, problem.sign, problem.weights)
    with np.errstate(all="ignore"):
        coef, (converged,) = maximize(Firth(plain), plain.intercepts_only(len(design))[0], _ENOUGH)
        (value, _, information), rss, _ = plain.evaluate(coef)
    rows = np.ones(len(problem.codes), dtype=bool)
    scores = (value[0], rss[0], converged, converged)
    return Solution(rows, basis, coef[0], information[0], *scores), Firth(plain)
