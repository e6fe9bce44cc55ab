"""The likelihood of a batch of two-class models, and its maximum."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.backends.conditioning import row_blocks
from logitshape.backends.newton import Derivatives, maximize, tolerance

_FLOOR = -700.0  # exp overflows a little further out
_NEARLY = 5e4  # times the tolerance, from where one step nearly always comes within it
_MAX_PAIR_VALUES = 1 << 22


class Verdict(NamedTuple):
    """Each member's scores at some coefficients, and whether those are plainly the maximum."""

    log_likelihood: Floats
    rss: Floats
    information: Floats
    sound: Mask


@dataclass(frozen=True)
class Batch:
    """Models with `shared` terms (k0, rows) in common, and `own` terms (members, s, rows).

    Coefficients are in that order. `sign` is 1 for an event and -1 otherwise. It and `weights`
    have one row, or one per member. A weight of zero pads a member that has fewer rows.
    `pairs`, from `pair_products`, lets all members share one matrix product.
    """

    shared: Floats
    own: Floats
    sign: Floats
    weights: Floats
    pairs: Floats | None = None

    @classmethod
    def single(cls, terms: Floats, sign: Floats, weights: Floats) -> "Batch":
        """Make a batch of one model."""
        return cls(terms, np.empty((1, 0, len(sign))), sign[None], weights[None])

    def subset(self, members: Mask) -> "Batch":
        """Keep some members."""
        sign, weights = (a if len(a) == 1 else a[members] for a in (self.sign, self.weights))
        return Batch(self.shared, self.own[members], sign, weights, self.pairs)

    @cached_property
    def total(self) -> Floats:
        """Each member's number of rows, weights counted."""
        return np.asarray(self.weights.sum(axis=1) + np.zeros(len(self.own)))

    def margins(self, coef: Floats, rows: slice = slice(None)) -> Floats:
        """Give each row's log-odds of its own class."""
        k0 = len(self.shared)
        shared = self.shared[:, rows]
        linear = coef[:, :1] * shared if k0 == 1 else coef[:, :k0] @ shared
        for term in range(self.own.shape[1]):
            linear += coef[:, k0 + term, None] * self.own[:, term, rows]
        linear *= self.sign[:, rows]
        return np.asarray(linear)

    def linear(self, member: int, coef: Floats) -> Floats:
        """Give one member's log-odds of the event."""
        k0 = len(self.shared)
        return np.asarray(coef[:k0] @ self.shared + coef[k0:] @ self.own[member])

    def derivatives(self, coef: Floats) -> Derivatives:
        """Evaluate each member at its own row of `coef`."""
        return self._evaluate(coef, None)

    def evaluate(self, coef: Floats) -> tuple[Derivatives, Floats]:
        """Give the derivatives, and each member's residual sum of squares."""
        rss = np.zeros(len(coef))
        return self._evaluate(coef, rss), rss

    def forecast(self, coef: Floats) -> tuple[Derivatives, Floats, Floats, Floats]:
        """Give the derivatives, the step, log-likelihood and RSS, and the step's move of both."""
        rss, pull = np.zeros(len(coef)), np.empty((len(coef), self.own.shape[2]))
        at = self._evaluate(coef, rss, pull)
        step, promise = at.newton_step()
        moves = np.array([promise / 2, -2 * np.vecdot(pull, self.margins(step))])
        return at, step, np.array([at.value, rss]), moves

    def _evaluate(
        self, coef: Floats, rss: Floats | None, pull: Floats | None = None
    ) -> Derivatives:
        members, size = coef.shape
        sums = Derivatives(np.zeros(members), np.zeros(coef.shape), np.zeros((members, size, size)))
        for rows in row_blocks(self.own.shape[2], members + len(self.shared) // 4):
            weights = self.weights[:, rows]
            loss, right, wrong = row_losses(self.margins(coef, rows))
            sums.value[:] -= np.vecdot(loss, weights)
            residual = np.multiply(wrong, weights, out=loss)
            if rss is not None:
                rss += np.vecdot(residual, wrong)
            right *= residual
            if pull is not None:
                np.multiply(right, wrong, out=pull[:, rows])
            residual *= self.sign[:, rows]
            self._add_products(sums, rows, residual, right)
        return sums

    def _add_products(self, sums: Derivatives, rows: slice, residual: Floats, bend: Floats) -> None:
        """Add terms times `residual` to the gradient, and their pairs times `bend`."""
        shared, k0 = self.shared[:, rows], len(self.shared)
        _, gradient, information = sums
        gradient[:, :k0] += residual @ shared.T
        if k0 == 1:
            information[:, :1, 0] += bend @ (shared * shared).T
        elif self.pairs is not None and len(bend) > 2:
            information[:, :k0, :k0] += (bend @ self.pairs[:, rows].T)[:, _pair_positions(k0)]
        else:
            scaled = (shared * root for root in np.sqrt(bend))
            information[:, :k0, :k0] += [part @ part.T for part in scaled]
        for term in range(self.own.shape[1]):
            own = self.own[:, term, rows]
            gradient[:, k0 + term] += np.vecdot(residual, own)
            bent = bend * own
            with_own = np.vecdot(bent[:, None], self.own[:, : term + 1, rows])
            products = np.concatenate((bent @ shared.T, with_own), axis=1)
            information[:, k0 + term, : k0 + term + 1] += products
            information[:, : k0 + term, k0 + term] += products[:, :-1]

    def maximize(self, guess: Floats | None = None, looser: float = 1.0) -> tuple[Floats, Mask]:
        """Fit whitened terms, the first of them ones. Gives coefficients and convergence."""
        total = self.total
        events = np.vecdot(self.weights, (self.sign > 0).astype(float))
        others = np.vecdot(self.weights, (self.sign < 0).astype(float))
        null = np.zeros((len(total), len(self.shared) + self.own.shape[1]))
        null[:, 0] = np.log(events / others)
        null_value = events * np.log(events / total) + others * np.log(others / total)
        if guess is None:
            # At the null model the information is a multiple of the identity matrix.
            guess, signed = null.copy(), self.sign * self.weights
            guess[:, 1 : len(self.shared)] = signed @ self.shared[1:].T
            guess[:, len(self.shared) :] = np.vecdot(self.own, signed[:, None])
            guess[:, 1:] *= (0.5 * total / events / others)[:, None]
            # Discriminant analysis lengthens that step, and lands nearer to the top.
            explained = np.vecdot(guess[:, 1:], guess[:, 1:]) * events * others / total**2
            guess[:, 1:] /= np.maximum(1 - explained, 0.5)[:, None]
        return maximize(self, null, null_value, guess, looser * tolerance(total))

    def working_fit(self, step: "WorkingResponse") -> Floats:
        """Give the coefficients after a step, for terms that are whitened under its weights."""
        shared = np.tile(self.shared @ step.response, (len(self.own), 1))
        return np.asarray(np.hstack((shared, self.own @ step.response)) / step.bend.sum())

    def fit(self, guess: Floats | None = None) -> tuple[Floats, Verdict]:
        """Maximize, and judge the result."""
        # The judge needs a pass of its own, and that pass also gives Newton's last step.
        coef, verdict = self._finish(self.maximize(guess, _NEARLY)[0])
        if (again := ~verdict.sound).any():
            part = self.subset(again)
            coef[again], second = part._finish(part.maximize(coef[again])[0])
            for whole, some in zip(verdict, second, strict=True):
                whole[again] = some
        return coef, verdict

    def _finish(self, coef: Floats) -> tuple[Floats, Verdict]:
        at, step, scores, moves = self.forecast(coef)
        value, rss = scores + moves
        sound = self._is_top(coef, at.information, step, 2 * moves[0])
        return coef + step, Verdict(value, rss, at.information, sound)

    def judge(self, coef: Floats) -> Verdict:
        """Score coefficients of whitened terms, and check that nothing is left to gain."""
        at, rss = self.evaluate(coef)
        step, promise = at.newton_step()
        return Verdict(
            at.value, rss, at.information, self._is_top(coef, at.information, step, promise)
        )

    def _is_top(self, coef: Floats, information: Floats, step: Floats, promise: Floats) -> Mask:
        sound = (promise < tolerance(self.total)) & ~is_flat(information, self.total)
        # A tiny promise proves nothing while some row's odds still grow by a factor a step:
        # that row is separated, or so far out that it hides the slope among the others.
        moving = sound & (np.abs(step).max(axis=1) > 1e-5)
        if moving.any():
            part = self.subset(moving)
            sound[moving] = ~escaping(part.margins(coef[moving]), part.margins(step[moving])).any(1)
        return sound


class WorkingResponse(NamedTuple):
    """The weights and the weighted response of one least-squares step towards the maximum."""

    bend: Floats
    response: Floats


def working_response(linear: Floats, sign: Floats, weights: Floats) -> WorkingResponse:
    """Set up the step from some log-odds."""
    _, right, wrong = row_losses(sign * linear)
    bend = weights * right * wrong
    return WorkingResponse(bend, bend * linear + weights * sign * wrong)


def row_losses(margins: Floats) -> tuple[Floats, Floats, Floats]:
    """Give each row's log-loss, and its probability of its own and of the other class.

    This overwrites `margins`.
    """
    beyond = None
    if margins.min() < _FLOOR:
        beyond = np.maximum(_FLOOR - margins, 0.0)
        np.maximum(margins, _FLOOR, out=margins)
    # Results that underflow are many times slower to compute, and add nothing.
    np.minimum(margins, 200.0, out=margins)
    odds = np.exp(np.negative(margins, out=margins), out=margins)
    right = odds + 1.0
    loss = np.log(right)
    np.divide(1.0, right, out=right)
    odds *= right
    return loss if beyond is None else loss + beyond, right, odds


def is_flat(information: Floats, total_weight: Floats) -> Mask:
    """Say where the likelihood of whitened terms has a direction with next to no curvature."""
    return np.asarray(np.linalg.eigvalsh(information)[:, 0] < 1e-11 * total_weight)


def escaping(margins: Floats, change: Floats) -> Mask:
    """Say which margins a further Newton step would still raise by a real amount."""
    return np.asarray(change > np.maximum(0.1, 1e-3 * margins))


def pair_products(terms: Floats) -> Floats | None:
    """Multiply each term by itself and by every earlier one, unless the result is too large."""
    if terms.size * len(terms) > 2 * _MAX_PAIR_VALUES:
        return None
    return np.concatenate([terms[: i + 1] * term for i, term in enumerate(terms)])


@cache
def _pair_positions(size: int) -> Ints:
    smaller, larger = np.sort(np.indices((size, size)), axis=0)
    return np.asarray(larger * (larger + 1) // 2 + smaller)
