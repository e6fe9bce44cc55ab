"""Firth's (1993) penalised likelihood for two classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.binary import Binary, row_losses
from logitshape.solver.newton import Derivatives, Objective, maximize
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.whitening import row_blocks, whitened_design

# The curvature may be approximate, so the last step does not square what is left.
_ENOUGH = np.array([1e-16])
_EXACT_WORK = 3e7  # rows times terms cubed, up to which the exact curvature pays


@dataclass(frozen=True)
class Firth(Objective):
    """The log-likelihood of one whitened model, plus half the log-determinant of information."""

    likelihood: Binary

    def derivatives(self, coef: Floats) -> Derivatives:
        return self._with_leverages(coef)[0]

    def _with_leverages(self, coef: Floats) -> tuple[Derivatives, Floats]:
        value, gradient, information = self.likelihood.derivatives(coef)
        size, count = self.likelihood.shared.shape
        leverages = np.zeros(count)
        values, vectors = np.linalg.eigh(np.nan_to_num(information[0]))
        if not values[0] > 1e-15 * values[-1]:
            return Derivatives(np.array([-np.inf]), 0 * gradient, np.eye(size)[None]), leverages
        root, exact = (vectors / np.sqrt(values)).T, count * size**3 <= _EXACT_WORK
        bound, extra = information[0], np.zeros((size, size))
        third = np.zeros((size, size**2 * exact))
        for rows in row_blocks(count, size**2 // 8 if exact else size // 4):
            terms = self.likelihood.shared[:, rows]
            _, right, wrong = (part[0] for part in row_losses(self.likelihood.margins(coef, rows)))
            variance, tilt = right * wrong, self.likelihood.sign[0, rows] * (wrong - right)
            turned, working = root @ terms, variance * self.likelihood.weights[0, rows]
            leverages[rows] = leverage = np.einsum("ij,ij->j", turned, turned) * working
            gradient += terms @ (leverage * tilt) / 2
            scaled = terms * np.sqrt(leverage * variance)
            bound = bound + scaled @ scaled.T
            if exact:
                extra -= (terms * (leverage * tilt**2)) @ terms.T
                squares = (turned[:, None] * turned).reshape(size**2, -1)
                third += (terms * (tilt * working)) @ squares.T
        # `bound` holds the leverages fixed. Unlike the exact curvature it is always positive.
        curvature = bound + (extra + third @ third.T) / 2
        if not exact or np.linalg.eigvalsh(root @ curvature @ root.T)[0] < 0.01:
            curvature = bound
        value += np.log(values).sum() / 2
        return Derivatives(value, gradient, curvature[None]), leverages

    def with_fixed_leverages(self, coef: Floats) -> Callable[[Floats], tuple[float, Floats]]:
        """Give the value and gradient of a cheap function that touches this one at `coef`.

        It is the likelihood with half of each row's leverage added to either class.
        """
        (at, leverages), plain = self._with_leverages(coef[None]), self.likelihood
        terms, sign, weights = plain.shared, plain.sign[0], plain.weights[0] + leverages

        def evaluate(coef: Floats, level: float = 0.0) -> tuple[float, Floats]:
            margins = coef @ terms * sign
            level -= margins @ leverages / 2
            loss, _, wrong = row_losses(margins)
            return level - loss @ weights, terms @ (sign * (wrong * weights - leverages / 2))

        return partial(evaluate, level=at.value[0] - evaluate(coef)[0])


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
