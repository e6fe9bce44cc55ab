"""What all likelihoods share: where a fit starts, and how its end is judged."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.solver.newton import Derivatives, Objective, maximize, tolerance

_ONE_STEP_AWAY = 5e4  # times the tolerance, from where one step nearly always comes within it
_EXACT_INFORMATION = 5e-10  # a decrement per row whose step leaves the information eight digits


class Maximum(NamedTuple):
    """Each member's fit. A `regular` one is plainly at a finite maximum.

    `value` and `information` include the penalty.
    """

    coef: Floats
    value: Floats
    rss: Floats
    information: Floats
    converged: Mask
    regular: Mask


class Likelihood(Objective, ABC):
    """Log-likelihoods of whitened terms, the first of them ones, less a quadratic penalty."""

    @property
    @abstractmethod
    def class_totals(self) -> Floats:
        """The weight of each class, in shape (members, classes)."""

    @abstractmethod
    def class_sums(self) -> Floats:
        """Give each class's weighted sums of the terms, in shape (members, classes, terms)."""

    @abstractmethod
    def null_model(self) -> tuple[Floats, Floats] | None:
        """Give the coefficients and value of a fit with no slopes, if they are known."""

    @abstractmethod
    def escapes(self, coef: Floats, step: Floats) -> Mask:
        """Say for which members a step would still multiply some row's odds."""

    def evaluate(self, coef: Floats) -> tuple[Derivatives, Floats, Floats]:
        """Give the derivatives, and for two classes the RSS with its gradient."""
        return self.derivatives(coef), np.zeros(len(coef)), np.zeros(coef.shape)

    @cached_property
    def total(self) -> Floats:
        """Each member's number of rows, weights counted."""
        return np.asarray(self.class_totals.sum(axis=1))

    def fit(self, guess: Floats | None = None, *, exact_information: bool = False) -> Maximum:
        """Maximize, and judge the result."""
        # Judging takes a pass of its own, which also gives Newton's last step.
        enough = tolerance(self.total)
        near = _EXACT_INFORMATION * self.total if exact_information else _ONE_STEP_AWAY * enough
        found, last_step = self._finish(self.discriminant() if guess is None else guess, near)
        again = ~found.regular | (exact_information & (last_step > 1e-8))
        if again.any():
            second = self.subset(again)._finish(found.coef[again], enough[again])[0]
            for whole, some in zip(found, second, strict=True):
                whole[again] = some
        return found

    def _finish(self, guess: Floats, enough: Floats) -> tuple[Maximum, Floats]:
        coef, converged = maximize(self, guess, enough, self.null_model())
        at, rss, rss_gradient = self.evaluate(coef)
        step, decrement = at.newton_step()
        curved = np.linalg.eigvalsh(at.information)[:, 0] >= 1e-11 * self.total
        regular, length = curved & (decrement < tolerance(self.total)), np.abs(step).max(axis=1)
        # A tiny decrement proves nothing while some row's odds still grow by a factor a step:
        # that row is separated, or so far out that it hides the slope among the others.
        if (moving := regular & (length > 1e-6)).any():
            regular[moving] = ~self.subset(moving).escapes(coef[moving], step[moving])
        step[~regular] = 0.0
        value, rss = (
            at.value + np.vecdot(at.gradient, step) / 2,
            rss + np.vecdot(rss_gradient, step),
        )
        return Maximum(
            coef + step, value, rss, at.information, converged | regular, regular
        ), length

    def discriminant(self) -> Floats:
        """Give the linear discriminant, which is the logistic model if the classes are normal."""
        sums = self.class_sums()
        totals = sums[..., :1] + 1e-300
        means = sums[..., 1:] / totals
        # Whitened terms have unit variance in all. The 0.05 bounds the slopes of distant classes.
        between = means @ sums[..., 1:].mT / self.total[:, None, None]
        sums[..., 1:] = np.linalg.solve(1.05 * np.eye(sums.shape[1]) - between, means)
        sums[..., 0] = np.log(totals[..., 0]) - np.vecdot(sums[..., 1:], means) / 2
        return np.asarray((sums[:, 1:] - sums[:, :1]).reshape(len(sums), -1))

    def intercepts_only(self, n_terms: int) -> tuple[Floats, Floats]:
        """Give the coefficients and value of the fit that knows only the classes' shares."""
        logs = np.log(self.class_totals / self.total[:, None])
        coef = np.zeros((len(logs), logs.shape[1] - 1, n_terms))
        coef[..., 0] = logs[:, 1:] - logs[:, :1]
        return coef.reshape(len(logs), -1), np.vecdot(self.class_totals, logs)


def escaping(margins: Floats, change: Floats) -> Mask:
    """Say which margins a further Newton step would still raise by a real amount."""
    return np.asarray(change > np.maximum(0.1, 1e-3 * margins))
