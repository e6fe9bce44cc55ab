"""Newton's method with a line search, for a batch of concave functions at once."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from logitshape._arrays import Floats, Mask

LEAP = 8.0
_MAX_STEPS = 200
_MAX_SECANTS = 14
_BACKTRACK = 0.3
_ROUNDING = 1e-13
# The last step is taken unchecked, which squares this bound on the Newton decrement.
_TOLERANCE = 1e-8


class Derivatives(NamedTuple):
    """Each member's value, its gradient, and minus its Hessian."""

    value: Floats
    gradient: Floats
    information: Floats

    def newton_step(self) -> tuple[Floats, Floats]:
        """Give the step, and the squared Newton decrement: twice the gain that is predicted."""
        diagonal = self.information.diagonal(axis1=1, axis2=2)
        scale = 1 / np.sqrt(diagonal + 1e-200)
        balanced = self.information * scale[:, :, None] * scale[:, None, :]
        # The ridge keeps a member with a flat direction from failing the whole batch.
        balanced += _ROUNDING * np.eye(diagonal.shape[1])
        step = scale * np.linalg.solve(balanced, (self.gradient * scale)[..., None])[..., 0]
        return step, np.vecdot(step, self.gradient)

    def penalised(self, coef: Floats, precision: Floats | None) -> "Derivatives":
        """Subtract ``coef @ precision @ coef / 2``."""
        if precision is None:
            return self
        slope = coef @ precision
        value = self.value - np.vecdot(slope, coef) / 2
        return Derivatives(value, self.gradient - slope, self.information + precision)


class Objective:
    """A batch of concave functions; by default, a batch of one."""

    def subset(self, members: Mask) -> Self:
        """Keep some members."""
        return self

    def derivatives(self, coef: Floats) -> Derivatives:
        """Evaluate each member at its own row of `coef`."""
        raise NotImplementedError


def tolerance(total_weight: Floats) -> Floats:
    """Give the decrement below which a fit counts as converged."""
    # Small weights shrink every gain; vast ones magnify the rounding.
    return _TOLERANCE * np.minimum(total_weight / 100, 1 + total_weight / 1e12)


def maximize(
    objective: Objective, guess: Floats, enough: Floats, safe: tuple[Floats, Floats] | None = None
) -> tuple[Floats, Mask]:
    """Iterate from `guess`, or from nearer to a `safe` point and value if the guess is worse.

    A member stops when its decrement is below `enough`. Gives the coefficients, of shape
    (members, k), and which members converged.
    """
    coef, value = safe or (guess, np.full(len(guess), -np.inf))
    result, converged = coef.copy(), np.zeros(len(coef), dtype=bool)
    members, done = np.arange(len(coef)), converged.copy()
    step: Floats = guess - coef
    previous: Floats = np.zeros(len(coef))
    for count in range(_MAX_STEPS):
        coef, value, step, decrement, better = _line_search(objective, coef, value, step)
        stopped = arrived = better & (decrement < enough)
        if count > 3:
            step[better & ~arrived & _is_creeping(decrement, previous)] *= LEAP
        if count % 8 == 7 and count > 8:
            stopped = arrived | (better & _is_stalled(decrement, previous))
        previous, stopped = decrement, stopped & ~done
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
            previous = previous[going]
    result[members[~done]] = coef[~done]
    return result, converged


def _line_search(
    objective: Objective, coef: Floats, value: Floats, step: Floats
) -> tuple[Floats, Floats, Floats, Floats, Mask]:
    """Take each step that does no harm and find the next one; shorten the others."""
    trial = coef + step
    at = objective.derivatives(trial)
    onward, decrement = at.newton_step()
    better = at.value >= value - _ROUNDING * np.abs(value)
    if better.all():
        return trial, at.value, onward, decrement, better
    # Where the curvature has all but vanished, a step can be too long by many powers of ten.
    length = np.abs(step).max(axis=1, keepdims=True)
    shorter = step * np.minimum(_BACKTRACK, 30 / np.sqrt(length + 1e-300))
    coef, step = np.where(better[:, None], trial, coef), np.where(better[:, None], onward, shorter)
    return coef, np.where(better, at.value, value), step, decrement, better


def _is_creeping(decrement: Floats, previous: Floats) -> Mask:
    """Far-out or separated rows gain one unit of log-odds a step: the decrement falls by e."""
    return np.asarray(np.abs(decrement * np.e - previous) < 0.1 * previous)


def _is_stalled(decrement: Floats, previous: Floats) -> Mask:
    """A decrement that stays the same is rounding at work, and more steps will not help."""
    return np.asarray(np.abs(decrement - previous) < 0.02 * previous)


def maximize_by_gradients(
    gradient_at: Callable[[Floats], Floats],
    first_step: Callable[[Floats], Floats],
    guess: Floats,
    enough: float,
) -> tuple[Floats, Floats, Floats]:
    """Maximize by BFGS, where `first_step` solves with a Hessian that is nearly right.

    A member stops when its decrement is below `enough`. Gives the last coefficients, their
    gradient, and the step that would come next.
    """
    coef, gradient = guess, gradient_at(guess)
    secants: list[tuple[Floats, Floats, Floats]] = []
    while True:
        step = _bfgs_step(gradient, first_step, secants)
        decrement = np.vecdot(step, gradient)
        if not (going := decrement >= enough).any() or len(secants) == _MAX_SECANTS:
            return coef, gradient, step
        onward = gradient.copy()
        onward[going] = gradient_at((coef + step)[going])
        fall = gradient - onward
        curvature = np.vecdot(step, fall)
        secants.append((step, fall, np.where(curvature > 0, 1 / curvature, 0.0)[:, None]))
        # A step that overshoots is not taken. Its secant shortens the next.
        better = (going & (curvature < 2 * decrement))[:, None]
        coef, gradient = np.where(better, coef + step, coef), np.where(better, onward, gradient)


def _bfgs_step(
    gradient: Floats,
    first_step: Callable[[Floats], Floats],
    secants: list[tuple[Floats, Floats, Floats]],
) -> Floats:
    """Run the two-loop recursion (Nocedal, 1980)."""
    shares = []
    for move, fall, inverse in reversed(secants):
        shares.append(inverse * np.vecdot(move, gradient)[:, None])
        gradient = gradient - shares[-1] * fall
    step = first_step(gradient)
    for move, fall, inverse in secants:
        step += (shares.pop() - inverse * np.vecdot(fall, step)[:, None]) * move
    return step
