"""A fitted model's log-odds, and their standard errors, as a function of its terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats, Mask
from logitshape.data.table import Table
from logitshape.design.groups import Rows
from logitshape.design.spec import DesignSpec
from logitshape.solver.multinomial import rival_margins
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.whitening import row_blocks

_CERTAIN = 30.0  # log-odds that stand in for infinity: the other class gets 1e-13
_HUGE = 1e300
_BOTH_WAYS = np.array([[-1.0], [1.0]])


class Effect(NamedTuple):
    """Log-odds, or differences of them, in shape (events, rows).

    The standard error is NaN where separation leaves the value undetermined.
    """

    value: Floats
    std_error: Floats


@dataclass(frozen=True)
class Equation:
    """Log-odds against the reference: ``coef[:, 0] + coef[:, 1:] @ (terms - centre)``.

    Centring keeps the digits of columns such as years. Terms come in shape (terms, rows).

    Attributes
    ----------
    centre : ndarray of shape (terms,)
    coef : ndarray of shape (events, 1 + terms)
        Zero for aliased terms. Under separation, a finite point far along the way to the limit.
    factor : ndarray of shape (events, 1 + terms, rank)
        With its first two axes joined, ``factor @ factor.T`` is the covariance of `coef`.
    free : ndarray of shape (events, 1 + terms, directions)
        The directions of `coef` that separation leaves undetermined; normally none.
    aliased : ndarray of shape (terms,)
        The terms that earlier ones make redundant.
    """

    centre: Floats
    coef: Floats
    factor: Floats
    free: Floats
    aliased: Mask

    def log_odds(self, terms: Floats) -> Floats:
        """Give each event's log-odds, in shape (events, rows)."""
        with np.errstate(over="ignore", invalid="ignore"):
            result = self._add_up(terms, limit=False)
            if not (finite := np.isfinite(result).all(axis=0)).all():
                result[:, ~finite] = self._add_up(terms[:, ~finite], limit=True)
        return result

    def _add_up(self, terms: Floats, *, limit: bool) -> Floats:
        # Not a matrix product: its order of summation, and so its rounding, varies with the batch.
        result = np.empty((len(self.coef), terms.shape[1]))
        for rows in row_blocks(terms.shape[1], len(terms) // 2):
            centred = terms[:, rows] - self.centre[:, None]
            for total, coef in zip(result[:, rows], self.coef, strict=True):
                parts = centred * coef[1:, None]
                total[:] = coef[0]
                for part in parts.clip(-_HUGE, _HUGE) if limit else parts:
                    total += part
        return result

    def probabilities(self, terms: Floats) -> Floats:
        """Give every class's probability, the reference first, in shape (classes, rows)."""
        return probabilities(self.log_odds(terms))

    def parts(self, design: DesignSpec, table: Table) -> Iterator[Floats]:
        """Give each group's centred share of the log-odds, with no matrix of all terms."""
        rows = Rows(table, out_of_range=design.out_of_range)
        for group, part in zip(design.groups, design.slices, strict=True):
            coef = self.coef[:, 1:][:, part]
            yield group.weighted(rows, coef) - (coef @ self.centre[part])[:, None]

    def by_groups(self, design: DesignSpec, table: Table) -> Floats:
        """Give the `log_odds` of a table, group by group."""
        return np.asarray(sum(self.parts(design, table), self.coef[:, :1]))

    def gradient(self, terms: Floats) -> Floats:
        """Give the derivative of rows' log-odds by one event's coefficients: (1 + terms, rows)."""
        return np.vstack((np.ones(terms.shape[1]), terms - self.centre[:, None]))

    def at(self, terms: Floats) -> Effect:
        """Give the log-odds of rows, with standard errors."""
        return self.combine(self.gradient(terms))

    def contrast(self, terms: Floats, baseline: Floats) -> Effect:
        """Give the log odds ratios of rows against one `baseline` row, or against one each."""
        change = terms - baseline
        return self.combine(np.vstack((np.zeros(change.shape[1]), change)))

    def raw(self) -> Effect:
        """Give the intercept and slopes of the uncentred terms, in shape (events, 1 + terms)."""
        return self.combine(uncentring(self.centre))

    def combine(self, weights: Floats) -> Effect:
        """Give the sums of each event's coefficients under `weights` (1 + terms, sums)."""
        return Effect(self.coef @ weights, self.std_error(weights))

    def std_error(self, gradient: Floats) -> Floats:
        """Apply the delta method; NaN where separation leaves a value undetermined.

        A `gradient` (events, 1 + terms, values) is that of values which depend on all events.
        One without the first axis serves each event in turn, and gives (events, values).
        """

        def product(left: Floats, right: Floats) -> Floats:
            return np.asarray((left.mT @ right).sum(axis=0) if left.ndim == 3 else left.T @ right)

        parts = product(gradient, self.factor)
        error = np.sqrt(np.einsum("...i,...i", parts, parts))
        # hypot is slow, but neither overflows nor underflows on columns near 1e200 or 1e-200.
        extreme = (error < 1e-140) | (error > 1e140)
        error[extreme] = np.hypot.reduce(parts[extreme], axis=-1, initial=0.0)
        if self.free.size:
            size = product(np.abs(gradient), np.abs(self.free))
            error[(np.abs(product(gradient, self.free)) > 1e-7 * size).any(axis=-1)] = np.nan
        return np.asarray(error)

    def joint_wald(self, terms: Sequence[int]) -> tuple[float, int]:
        """Give the chi-square, and its degrees of freedom, for these terms all being zero."""
        index = [1 + term for term in terms if not self.aliased[term]]
        coef = self.coef[:, index].ravel()
        factor = self.factor[:, index].reshape(len(coef), self.factor.shape[2])
        scale = np.hypot.reduce(factor, axis=1, initial=0.0)
        if not len(coef) or self.free[:, index].any() or not scale.all():
            return np.nan, len(coef)
        turned, _, rank, _ = np.linalg.lstsq(factor / scale[:, None], coef / scale, rcond=1e-15)
        # A covariance from fewer clusters than coefficients cannot be inverted.
        return float(turned @ turned) if rank == len(coef) else np.nan, len(coef)

    def edf(self, penalty: Floats | None) -> Floats:
        """Give each term's effective degrees of freedom over all events, under this `penalty`."""
        count = ~self.aliased * float(len(self.coef))
        if penalty is None:
            return count
        root, factor = penalty.reshape(len(penalty), -1), np.concatenate(self.factor[:, 1:])
        lost = np.vecdot(factor @ (root @ factor).T, root.T)
        return np.asarray(count - lost.reshape(len(self.coef), -1).sum(axis=0))

    @classmethod
    def of(
        cls, fit: Solution, problem: Problem, aliased: Mask, centre: Floats | None = None
    ) -> "Equation":
        """State the fit of a problem, from which the `aliased` terms may have been left out."""
        basis, separation = fit.basis, fit.separation
        if centre is None:
            centre = basis.mean if separation is None else separation.centre
        back = basis.to_centred(centre)
        coef = fit.coef.reshape(-1, back.shape[1]) @ back.T
        factor = fit.covariance_factor()
        factor = back @ factor.reshape(len(coef), back.shape[1], factor.shape[1])
        free: Floats = np.zeros((*coef.shape, 0))
        equation = cls(centre, coef, factor, free, aliased)
        if separation is not None:
            direction = replace(equation, coef=separation.direction.reshape(coef.shape))
            finite, gain = (
                rival_margins(part.log_odds(problem.terms), problem.codes).ravel()[
                    separation.separated
                ]
                for part in (equation, direction)
            )
            distance = np.max((_CERTAIN - finite[gain > 0]) / gain[gain > 0], initial=0.0)
            free = separation.free.reshape(*coef.shape, -1)
            equation = cls(centre, coef + distance * direction.coef, factor, free, aliased)
        return equation if len(centre) == len(aliased) else equation._with_aliased()

    def _with_aliased(self) -> "Equation":
        """Put zeros in the places of the terms that were left out."""
        place = np.eye(len(self.aliased) + 1)[:, np.append(True, ~self.aliased)]
        centre, coef = place[1:, 1:] @ self.centre, self.coef @ place.T
        return Equation(centre, coef, place @ self.factor, place @ self.free, self.aliased)


def probabilities(log_odds: Floats) -> Floats:
    """Turn the events' log-odds into every class's probability, the reference first."""
    if len(log_odds) == 1:
        return np.asarray(expit(log_odds * _BOTH_WAYS))
    scores = np.vstack((np.zeros(log_odds.shape[1]), log_odds))
    shares = np.exp(scores - scores.max(axis=0))
    return np.asarray(shares / sum(shares))


def uncentring(centre: Floats) -> Floats:
    """Give, as columns, the weights that take centred coefficients to raw ones."""
    weights = np.eye(len(centre) + 1)
    weights[1:, 0] = -centre
    return weights
