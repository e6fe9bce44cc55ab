"""Newton's method with a line search, for a batch of likelihoods at once."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from logitshape._arrays import Floats, Mask

_MAX_STEPS = 200
_BACKTRACK = 0.3
LEAP = 8.0
# The last step is taken unchecked, which squares this bound on twice the gain that is left.
_TOLERANCE = 1e-8


class Derivatives(NamedTuple):
    """Each member's log-likelihood, its gradient, and minus its second derivative."""

    value: Floats
    gradient: Floats
    information: Floats

    def newton_step(self) -> tuple[Floats, Floats]:
        """Give the step to the top of the local parabola, and twice the gain that it promises."""
        diagonal = self.information.diagonal(axis1=1, axis2=2)
        scale = 1 / np.sqrt(diagonal + 1e-200)
        balanced = self.information * scale[:, :, None] * scale[:, None, :]
        # The ridge keeps a member with a flat direction from failing the whole batch.
        balanced += 1e-13 * np.eye(diagonal.shape[1])
        step = scale * np.linalg.solve(balanced, (self.gradient * scale)[..., None])[..., 0]
        return step, np.vecdot(step, self.gradient)


class Objective(Protocol):
    """A batch of concave functions."""

    def derivatives(self, coef: Floats) -> Derivatives:
        """Evaluate each member at its own row of `coef`."""
        ...

    def subset(self, members: Mask) -> Self:
        """Keep some members."""
        ...


def tolerance(total_weight: Floats) -> Floats:
    """Give the promised gain below which a fit counts as converged."""
    # Weights that are shares shrink every gain; vast ones magnify the rounding.
    return _TOLERANCE * np.minimum(total_weight / 100, 1 + total_weight / 1e12)


def maximize(
    objective: Objective, safe: Floats, safe_value: Floats, guess: Floats, enough: Floats
) -> tuple[Floats, Mask]:
    """Climb from `guess`, or from nearer to `safe` if the guess is worse than that.

    A member stops when its step promises less than `enough`. Gives the coefficients, of shape
    (members, k), and which members converged.
    """
    result, converged = safe.copy(), np.zeros(len(safe), dtype=bool)
    members, done = np.arange(len(safe)), converged.copy()
    coef, value = safe, safe_value
    step: Floats = guess - safe
    promised: Floats = np.zeros(len(safe))
    for count in range(_MAX_STEPS):
        trial = coef + step
        at_trial = objective.derivatives(trial)
        onward, promise = at_trial.newton_step()
        better = at_trial.value >= value - 1e-13 * np.abs(value)
        if better.all():
            coef, value, step = trial, at_trial.value, onward
        else:
            coef = np.where(better[:, None], trial, coef)
            value = np.where(better, at_trial.value, value)
            step = np.where(better[:, None], onward, _shorten(step))
        stopped = arrived = better & (promise < enough)
        if count > 3:
            # Far-out or separated rows gain one unit of log-odds a step, which shows as a
            # promise that falls by a factor of e. A leap saves most of those steps.
            step[better & ~arrived & (np.abs(promise * np.e - promised) < 0.1 * promised)] *= LEAP
        if count % 8 == 7 and count > 8:
            # A promise that stays the same is rounding at work, and more steps will not help.
            stopped = arrived | (better & (np.abs(promise - promised) < 0.02 * promised))
        promised, stopped = promise, stopped & ~done
        if not stopped.any():
            continue
        result[members[stopped]] = (coef + step)[stopped]
        converged[members[stopped]] = arrived[stopped]
        done |= stopped
        if done.all():
            return result, converged
        # Copying the others' rows pays only once enough members have finished.
        if 6 * np.count_nonzero(done) >= len(done):
            going = ~done
            objective, enough, members = objective.subset(going), enough[going], members[going]
            coef, value, step, done = coef[going], value[going], step[going], done[going]
            promised = promised[going]
    result[members[~done]] = coef[~done]
    return result, converged


def _shorten(step: Floats) -> Floats:
    # Where the curvature has all but vanished, a step can be too long by many powers of ten.
    length = np.abs(step).max(axis=1, keepdims=True)
    return np.asarray(step * np.minimum(_BACKTRACK, 30 / np.sqrt(length + 1e-300)))
