"""One likelihood with its coefficients held to a flat part of their space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.backends.newton import Derivatives, Objective, maximize


class Single:
    """Mixin for an objective that is a batch of one."""

    def subset(self, members: Mask) -> Self:
        """Keep the only member."""
        return self


@dataclass(frozen=True)
class Subspace(Single):
    """`objective` at ``origin + span @ position``, as a function of the position."""

    objective: Objective
    origin: Floats
    span: Floats

    def derivatives(self, coef: Floats) -> Derivatives:
        """Evaluate at a position, of shape (1, columns of `span`)."""
        value, gradient, information = self.objective.derivatives(self.origin + coef @ self.span.T)
        return Derivatives(value, gradient @ self.span, self.span.T @ information @ self.span)

    def maximize(self, enough: Floats) -> tuple[Floats, Mask]:
        """Climb from the origin. Gives the full coefficients, of shape (1, k), and convergence."""
        start = np.zeros((1, self.span.shape[1]))
        position, converged = maximize(self, start, np.array([-np.inf]), start, enough)
        return self.origin + position @ self.span.T, converged
