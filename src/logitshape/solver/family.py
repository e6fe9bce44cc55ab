"""Many two-class problems at once: the batched kernel first, and `solve` where that is in doubt."""

from collections.abc import Callable

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.binary import Binary
from logitshape.solver.far_rows import solve_rewhitened
from logitshape.solver.likelihood import Maximum
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.separation import find_separation
from logitshape.solver.solve import solve

_PRECISE = 1e7  # beside a larger margin, rounding has moved those of the other rows
_LEAPS = 4  # rows further out than these reach are quicker set aside


def solve_family(
    batch: Binary, alone: Callable[[int], Problem | None], start: Floats | None = None
) -> tuple[Maximum, dict[int, Solution | None]]:
    """Fit a whitened batch. Also gives the solution of each member whose maximum does not stand.

    `alone` states such a member on its raw terms, or gives None if they are not finite.
    """
    found = batch.fit(start)
    apart: dict[int, Solution | None] = dict.fromkeys(np.flatnonzero(~found.regular).tolist())
    for member in apart:
        if problem := alone(member):
            margins = batch.subset(np.arange(len(found.coef)) == member).margins(
                found.coef[[member]]
            )
            counted = batch.weights[member % len(batch.weights)] > 0
            apart[member] = solve_from(problem, margins[0, counted])
    return found, apart


def solve_from(problem: Problem, margins: Floats) -> Solution:
    """Finish a fit of few terms, which is most often in doubt for a far-out row alone."""
    if np.abs(margins).max() < _PRECISE and find_separation(problem.terms, problem.codes) is None:
        fit = solve_rewhitened(problem, margins, _LEAPS)
        if fit.regular:
            return fit
    return solve(problem)
