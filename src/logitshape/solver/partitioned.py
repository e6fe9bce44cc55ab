"""The fit of a problem whose rows lie in partitions: one pass over them for each Newton step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import null_space

from logitshape._arrays import Floats, Mask
from logitshape.data.parts import Partitions, Parts
from logitshape.solver.likelihood import Likelihood
from logitshape.solver.multinomial import rival_margins
from logitshape.solver.newton import Derivatives
from logitshape.solver.outline import Outline, rows_to_send
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.separation import Separation
from logitshape.solver.solve import (
    best_refit,
    likelihood_of,
    maximum,
    solve,
    uncertain_rows,
    whiten_problem,
)
from logitshape.solver.whitening import Basis

_MAX_ROUNDS = 50
_ZERO = 1e-10  # a sum this small, beside the sizes of its addends, is rounding noise


@dataclass(frozen=True)
class Partitioned:
    """A problem in `parts`, with its outline. Its solutions do not list their rows."""

    parts: Partitions[Problem]
    outline: Outline

    @classmethod
    def of(cls, parts: Partitions[Problem]) -> "Partitioned":
        """Outline the problem, in one pass."""
        return cls(parts, Outline.of(parts))

    @property
    def moments(self) -> Problem:
        """A short problem with the same means and covariances."""
        return self.outline.moments

    def with_terms(self, kept: Mask) -> "Partitioned":
        """Keep some terms."""
        parts = self.parts.map(partial(Problem.with_terms, kept=kept))
        return Partitioned(parts, self.outline.with_terms(kept))

    def solve(self, penalty: Floats | None = None) -> Solution:
        """Maximize the likelihood, which has a penalty or else is not separated."""
        fits: list[Solution] = []

        def refit(latest: Solution) -> tuple[Solution, Parts[Problem]] | None:
            fits.append(latest)
            kept, aside = (partial(_rows_if_uncertain, tuple(fits), side) for side in (True, False))
            rest = Partitioned.of(self.parts.map(kept))
            weights.append(rest.moments.weights.sum())
            if weights[-1] == weights[-2] or len(set(rest.moments.codes)) < 2:
                return None
            return rest._maximum(None), self.parts.map(aside)

        weights = [self.moments.weights.sum()]
        with np.errstate(all="ignore"):
            fit = self._maximum(penalty)
            if penalty is not None:
                return fit
            best = best_refit(fit, refit)[0]
        return replace(best, converged=best.regular)

    def _maximum(self, penalty: Floats | None) -> Solution:
        moments, basis, precision = whiten_problem(replace(self.moments, penalty=penalty))
        sample = _whitened(basis, self.outline.sample)
        guess = likelihood_of(sample, precision).fit(likelihood_of(moments).discriminant())
        parts = self.parts.map(partial(_whitened, basis))
        likelihood = _Summed(parts, likelihood_of(moments), precision)
        start = guess.coef if guess.regular[0] else None
        return maximum(likelihood, start, basis, precision, np.empty(0, dtype=bool))

    def separated_sample(self) -> Problem | None:
        """Give a few rows that are separated just as all rows are, or None if those are not.

        What overlaps in a sample overlaps in all rows. What it leaves open is put to all rows,
        and those that tell against it join the sample.
        """
        rows, basis = self.outline.sample, whiten_problem(self.moments)[1]
        for _ in range(_MAX_ROUNDS):
            rows = replace(rows, weights=np.ones(len(rows.codes)))
            found = solve(rows).separation
            unseen = null_space(np.linalg.qr(_unit_rows(basis, rows).T, mode="r"), _ZERO / 10)
            if found is None and not unseen.size:
                return None
            task = partial(_telling_rows, found, basis, unseen, len(self.parts.delayed))
            more = Problem.joined([rows, self.parts.reduce(task, Problem.joined)])
            if _count_distinct(more) == _count_distinct(rows):
                break
            rows = more
        return None if found is None else rows


@dataclass(frozen=True)
class _Summed(Likelihood):
    """The sum of the whitened `parts`' likelihoods. What needs no pass comes from `moments`."""

    parts: Parts[Problem]
    moments: Likelihood
    precision: Floats | None

    @property
    def class_totals(self) -> Floats:
        return self.moments.class_totals

    def class_sums(self) -> Floats:
        return self.moments.class_sums()

    def null_model(self) -> tuple[Floats, Floats] | None:
        return self.moments.null_model()

    def escapes(self, coef: Floats, step: Floats) -> Mask:
        return np.asarray(self.parts.total(partial(_escapes, coef, step))[0] > 0)

    def derivatives(self, coef: Floats) -> Derivatives:
        sums = self.parts.total(partial(_derivatives, coef))
        return Derivatives(*sums).penalised(coef, self.precision)


@np.errstate(all="ignore")
def _derivatives(coef: Floats, whitened: Problem) -> Derivatives:
    return likelihood_of(whitened).derivatives(coef)


@np.errstate(all="ignore")
def _escapes(coef: Floats, step: Floats, whitened: Problem) -> tuple[Mask]:
    return (likelihood_of(whitened).escapes(coef, step),)


def _whitened(basis: Basis, problem: Problem) -> Problem:
    return replace(problem, terms=basis.design(problem.terms))


@np.errstate(all="ignore")
def _rows_if_uncertain(fits: Sequence[Solution], uncertain: bool, part: Problem) -> Problem:
    return part.at(np.all([uncertain_rows(fit, part) for fit in fits], axis=0) == uncertain)


def _count_distinct(problem: Problem) -> int:
    return int(np.unique(np.vstack((problem.terms, problem.codes)), axis=1).shape[1])


def _unit_rows(basis: Basis, problem: Problem) -> Floats:
    design = basis.design(problem.terms)
    return np.asarray(design / np.linalg.norm(design, axis=0))


def _telling_rows(
    found: Separation | None, basis: Basis, unseen: Floats, n_parts: int, part: Problem
) -> Problem:
    """Give some rows that lie outside a sample's span, or that its separation gets wrong."""
    # A row that some direction of a space moves is moved by a random one.
    random = np.random.default_rng(0)
    violation = np.abs(unseen @ random.normal(size=unseen.shape[1]) @ _unit_rows(basis, part))
    if found is not None:
        centred = np.vstack((np.ones(len(part.codes)), part.terms - found.centre[:, None]))
        gain, moved = (
            _relative_margins(direction.reshape(-1, len(centred)), centred, part)
            for direction in (found.direction, found.free @ random.normal(size=found.free.shape[1]))
        )
        against = np.where(gain < -_ZERO, 1 - gain, np.abs(moved) * (gain <= _ZERO))
        violation = np.maximum(violation, against.max(axis=0))
    rows, count = np.flatnonzero(violation > _ZERO), rows_to_send(part, n_parts) // 4 + 1
    # The worst rows settle a boundary soonest, but may all be of one level.
    rows = rows[np.argsort(-violation[rows])]
    return part.at(np.union1d(rows[:count], rows[:: len(rows) // count + 1]))


def _relative_margins(direction: Floats, centred: Floats, part: Problem) -> Floats:
    size = np.abs(direction).max(axis=0) @ np.abs(centred)
    return np.asarray(rival_margins(direction @ centred, part.codes) / np.where(size, size, 1.0))
