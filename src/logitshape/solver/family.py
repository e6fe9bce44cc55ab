"""Many two-class problems at once: the batched kernel first, and `solve` where that is in doubt."""

from collections.abc import Callable

import numpy as np

from logitshape._arrays import Floats
from logitshape.solver.binary import Binary
from logitshape.solver.likelihood import Maximum
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve


def solve_family(
    batch: Binary, alone: Callable[[int], Problem | None], start: Floats | None = None
) -> tuple[Maximum, dict[int, Solution | None]]:
    """Fit a whitened batch. Also gives the solution of each member whose maximum does not stand.

    `alone` states such a member on its raw terms, or gives None if they are not finite.
    """
    found = batch.fit(start)
    problems = ((member, alone(member)) for member in np.flatnonzero(~found.regular).tolist())
    return found, {member: solve(problem) if problem else None for member, problem in problems}
