"""Helpers for fitting one likelihood at a time: on a subspace, and without repeated work."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.backends.newton import Derivatives, Objective, maximize

_NO_STEP = 5e-10


class Single:
    """Mixin for an objective that is a batch of one."""

    def subset(self, members: Mask) -> Self:
        """Keep the only member."""
        return self


class Remembering(ABC):
    """Mixin for a likelihood that keeps its latest evaluation.

    Newton's last step is often too short to change any score, which spares a pass over the rows.
    """

    @abstractmethod
    def _compute(self, coef: Floats) -> tuple[Derivatives, Floats]: ...

    @cached_property
    def _latest(self) -> list[tuple[Floats, tuple[Derivatives, Floats]]]:
        return []

    def derivatives(self, coef: Floats) -> Derivatives:
        """Evaluate at coefficients of shape (1, k)."""
        result = self._compute(coef)
        self._latest[:] = [(coef, result)]
        return result[0]

    def evaluate(self, coef: Floats) -> tuple[Derivatives, Floats]:
        """Give the derivatives and the residual sum of squares, for whitened terms."""
        for known, result in self._latest:
            if np.abs(coef - known).max() < _NO_STEP:
                return result
        return self._compute(coef)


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
