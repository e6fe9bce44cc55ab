"""The last resort for terms that span many powers of ten.

No one whitening suits such terms, as far-out rows first dominate them and then drop out. Here
they are whitened afresh for every step, under the working weights at that point.
"""

from dataclasses import dataclass, replace

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.binary import row_losses
from logitshape.solver.likelihood import escaping
from logitshape.solver.newton import Derivatives, Objective, maximize, tolerance
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.whitening import whitened_design

_FAR_OUT = 1e8
_MAX_LEAPS = 75
_MAX_HALVINGS = 1000
_TAIL = 8.0  # a margin past which a row's loss is an exponential
_LEAST_RATIO = 1e-6  # by which one step shrinks such a row's weight


def untangle(terms: Floats) -> None:
    """Recombine terms in place, so that a far-out row is large in only one of them.

    Otherwise the fits that keep that row's log-odds finite would need more digits than float64 has.
    """
    for i, term in enumerate(terms[:-1], 1):
        peak = np.abs(term).argmax()
        if abs(term[peak]) > _FAR_OUT * np.median(np.abs(term)) > 0:
            terms[i:] -= np.outer(terms[i:, peak], term / term[peak])


class _Solved(Derivatives):
    """Derivatives that hold the Newton step and its decrement in the last two fields."""

    def newton_step(self) -> tuple[Floats, Floats]:
        return self.gradient, self.information


@dataclass(frozen=True)
class _OfMargins(Objective):
    """The likelihood as a function of the rows' margins, as no coefficients outlast a step."""

    problem: Problem

    def least_squares(self, margins: Floats) -> tuple[Solution, Floats, float]:
        """Give the fit at `margins`, the change that a Newton step makes, and its decrement."""
        sign, weights = self.problem.sign, self.problem.weights
        loss, right, wrong = row_losses(margins.copy())
        working = weights * right * wrong
        design, basis = whitened_design(self.problem.terms, working)
        gradient, total = design @ (weights * sign * wrong), working.sum()
        coef, information = design @ (working * sign * margins) / total, total * np.eye(len(design))
        scores = -float(loss @ weights), float(wrong**2 @ weights)
        fit = Solution(weights > 0, basis, coef, information, *scores, False, False)
        change = sign * (gradient @ design) / total
        # In the tail, Newton's step is right for the row's weight, and not for its margin: taken
        # as it is, it creeps upwards by one unit and falls too far.
        wanted = np.maximum(change, -np.log(np.maximum(1 - change, _LEAST_RATIO)))
        extra = np.where(margins > _TAIL, working * sign * (wanted - change), 0.0)
        change += sign * ((design @ extra) @ design) / total
        # A far-out row can need a step shorter by many powers of ten; the loss alone finds it.
        for _ in range(_MAX_HALVINGS):
            if row_losses(margins + change)[0] @ weights <= -scores[0] * (1 + 1e-13):
                break
            change /= 2
        return fit, change, gradient @ gradient / total

    def derivatives(self, coef: Floats) -> Derivatives:
        fit, change, decrement = self.least_squares(coef[0])
        return _Solved(np.array([fit.log_likelihood]), change[None], np.array([decrement]))


def solve_rewhitened(problem: Problem, margins: Floats, leaps: int = _MAX_LEAPS) -> Solution:
    """Fit two classes that are not separated, from the `margins` of some fit."""
    objective, enough = _OfMargins(problem), tolerance(problem.weights.sum(keepdims=True))
    fit, change, _ = objective.least_squares(margins)
    for _ in range(leaps):
        safe = margins[None], np.array([fit.log_likelihood])
        (margins,), (converged,) = maximize(objective, safe[0] + change, enough, safe)
        fit, change, _ = objective.least_squares(margins)
        if not converged or not (moving := escaping(margins, np.abs(change)).any()):
            break
    regular = converged and not moving and not fit.basis.aliased.any()
    return replace(fit, converged=converged, regular=regular)
