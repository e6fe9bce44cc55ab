"""Many two-class problems at once: the batched kernel first, and `solve` where that is in doubt."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.solver.binary import Binary, pair_products, row_losses
from logitshape.solver.likelihood import Maximum
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.solver.whitening import whitened_design

_VAST = 1e30


class Adjusters(NamedTuple):
    """Terms that all members share, and the least-squares step from a nearby fit.

    They are `whitened` under its working weights, in which a row that is far out and already
    certain has no say. `response` is the working response, times those weights.
    """

    raw: Floats
    whitened: Floats
    pairs: Floats | None
    working_weights: Floats
    response: Floats

    @classmethod
    def of(cls, raw: Floats, linear: Floats, sign: Floats, weights: Floats) -> "Adjusters":
        """Prepare terms for fits that start from the log-odds `linear`."""
        _, right, wrong = row_losses(sign * linear)
        working = weights * right * wrong
        whitened = whitened_design(raw, working)[0]
        response = working * linear + weights * sign * wrong
        return cls(raw, whitened, pair_products(whitened), working, response)

    def start(self, batch: Binary) -> Floats:
        """Give each member's coefficients after the step."""
        shared = np.tile(batch.shared @ self.response, (len(batch.own), 1))
        sums = np.hstack((shared, batch.own @ self.response))
        return np.asarray(sums / self.working_weights.sum())

    def out_of_scale(self, batch: Binary) -> Mask:
        """Find the members with a row so far out that its vanishing weight outweighs the rest."""
        certain = np.flatnonzero(self.working_weights < _VAST**-2)
        own = (np.abs(batch.own[..., certain]) > _VAST).any(axis=(1, 2))
        return np.asarray(own | (np.abs(batch.shared[:, certain]) > _VAST).any())


def solve_family(
    batch: Binary,
    alone: Callable[[int], Problem | None],
    start: Adjusters | Floats | None = None,
) -> tuple[Maximum, dict[int, Solution | None]]:
    """Fit a whitened batch. Also gives the solution of each member whose maximum does not stand.

    `alone` states such a member on its raw terms, or gives None if they are not finite.
    """
    found = batch.fit(start.start(batch) if isinstance(start, Adjusters) else start)
    doubtful = ~found.regular | (isinstance(start, Adjusters) and start.out_of_scale(batch))
    problems = ((member, alone(member)) for member in np.flatnonzero(doubtful).tolist())
    return found, {member: solve(problem) if problem else None for member, problem in problems}
