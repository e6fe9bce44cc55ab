"""Fitting forms to two-class samples, many at once, and judging each fit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.backends.protocol import Backend
from logitshape.backends.refit import solve_with
from logitshape.selection.results import Status
from logitshape.solver.binary import Binary
from logitshape.solver.family import solve_family, solve_from
from logitshape.solver.far_rows import untangle
from logitshape.solver.likelihood import Maximum
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.whitening import Basis, whiten
from logitshape.transforms.form import Form

BATCH_POINTS = 40_000  # enough to hide NumPy's call overhead, and still in the cache

# Once glibc has freed a block this large, it keeps the work arrays' pages between steps
# instead of faulting them in afresh, which is a sixth of the time on mid-sized data.
np.empty(32 * BATCH_POINTS)


@dataclass(frozen=True, eq=False)
class Points:
    """Weighted values of two classes. If they stand in for more rows, so does `check`."""

    values: Floats
    sign: Floats
    weights: Floats
    check: "Points | None" = None


class Trial(NamedTuple):
    """One fit. The `error` fields bound what standing in for the rows may have cost.

    `n_idle` terms add nothing to the others. `margins` computes those of an adjusted fit, from
    which the next one starts.
    """

    status: Status
    log_likelihood: float = math.nan
    rss: float = math.nan
    note: str = ""
    likelihood_error: float = 0.0
    rss_error: float = 0.0
    n_idle: int = 0
    margins: Callable[[], Floats] | None = None


class Job(NamedTuple):
    """A form to fit to a sample."""

    sample: Points
    form: Form

    def problem(self) -> Problem | None:
        """State it alone, unless its terms are not finite."""
        points = self.sample
        terms = np.array(self.form.evaluate(points.values))
        if not np.isfinite(terms).all():
            return None
        untangle(terms)
        return Problem.binary(terms, points.sign, points.weights)


NOT_FINITE = Trial(Status.NOT_APPLICABLE, note="its values overflow or are not finite")
PERFECT = Trial(Status.SEPARATED, 0.0, 0.0, "complete separation: every row is predicted exactly")
_IDLE = "within rounding, one of its terms adds nothing to the rest of the model"
_STALLED = "the fit did not reach the maximum likelihood"


def pooled(trials: Sequence[Trial]) -> Trial:
    """Add up one model's trials over the classes. The worst status stands."""
    if len(trials) == 1:
        return trials[0]
    statuses, value, rss, notes, value_error, rss_error, *_ = zip(*trials, strict=True)
    status = max(statuses, key=list(Status).index)
    note = notes[statuses.index(status)]
    if status is Status.SEPARATED:
        note = "separation: some class's rows are predicted exactly"
    return Trial(status, sum(value), sum(rss), note, sum(value_error), sum(rss_error))


def run_trials(jobs: Sequence[Job], backend: Backend | None = None) -> list[Trial]:
    """Give a trial per job, in order."""
    trials: dict[int, Trial] = {}
    with np.errstate(all="ignore"):
        if backend is not None:
            return [_run_alone(job, partial(solve_with, backend)) for job in jobs]
        for positions in _batches(jobs):
            trials.update(zip(positions, _run([jobs[i] for i in positions]), strict=True))
    return [trials[i] for i in range(len(jobs))]


def _batches(jobs: Sequence[Job]) -> Iterator[list[int]]:
    """Group jobs with as many terms and about as many points."""
    keys = [(len(job.form.terms), -len(job.sample.values)) for job in jobs]
    batch: list[int] = []
    for i in sorted(range(len(jobs)), key=keys.__getitem__):
        if batch:
            terms, width = keys[batch[0]][0], -keys[batch[0]][1]
            size = len(batch) * width
            wasteful = -keys[i][1] < 0.6 * width and size > BATCH_POINTS // 4 and width > 600
            if size > BATCH_POINTS or wasteful or keys[i][0] != terms:
                yield batch
                batch = []
        batch.append(i)
    if batch:
        yield batch


def whitened_batch(jobs: Sequence[Job]) -> tuple[Binary, Basis]:
    """Compute and whiten the terms of some jobs."""
    batch = _stack(jobs)
    return batch, whiten(batch.own, batch.weights)


def _stack(jobs: Sequence[Job]) -> Binary:
    runs = [(sample, list(run)) for sample, run in groupby(jobs, lambda job: job.sample)]
    width = max(len(sample.values) for sample, _ in runs)
    own = np.empty((len(jobs), len(jobs[0].form.terms), width))
    sign, weights = jobs[0].sample.sign[None], jobs[0].sample.weights[None]
    if len(runs) > 1:
        sign, weights = np.ones((len(jobs), width)), np.zeros((len(jobs), width))
    first = 0
    for sample, run in runs:
        members, length = slice(first, first + len(run)), len(sample.values)
        for member, job in enumerate(run, first):
            for term, values in enumerate(job.form.evaluate(sample.values)):
                own[member, term, :length] = values
        if len(runs) > 1:
            own[members, :, length:] = own[members, :, :1]
            sign[members, :length], weights[members, :length] = sample.sign, sample.weights
        first = members.stop
    return Binary(np.ones((1, width)), own, sign, weights)


def _run(jobs: Sequence[Job]) -> list[Trial]:
    batch, basis = whitened_batch(jobs)
    found, apart = solve_family(batch, lambda member: jobs[member].problem())
    trials = trials_at(found, _error_bounds(jobs, basis, found))
    for member, fit in apart.items():
        trials[member] = checked_trial(jobs[member], fit)
    return trials


def _run_alone(job: Job, solver: Callable[[Problem], Solution]) -> Trial:
    problem = job.problem()
    return checked_trial(job, solver(problem) if problem else None)


def trials_at(found: Maximum, errors: Floats | None = None) -> list[Trial]:
    """Give each member's trial, on the premise that its maximum is regular."""
    scores = np.transpose([found.value, found.rss, *(() if errors is None else errors)])
    return [Trial(Status.OK, value, rss, "", *rest) for value, rss, *rest in scores.tolist()]


def _error_bounds(jobs: Sequence[Job], basis: Basis, found: Maximum) -> Floats:
    """Bound how far each member's log-likelihood and RSS would move on its check points."""
    bounds = np.zeros((2, len(jobs)))
    checks = [Job(job.sample.check, job.form) for job in jobs if job.sample.check]
    if checks:
        members = np.array([job.sample.check is not None for job in jobs])
        raw = _stack(checks)
        batch = replace(raw, own=basis.subset(members).apply(raw.own))
        at, rss, rss_gradient = batch.evaluate(found.coef[members])
        step, decrement = at.newton_step()
        shifts = np.abs([at.value - found.value[members], rss - found.rss[members]])
        # Errors of opposite sign in different bins can cancel, hence the margin.
        bounds[:, members] = 2 * (shifts + np.abs([decrement / 2, np.vecdot(rss_gradient, step)]))
    return np.where(np.isnan(bounds), np.inf, bounds)


def trial_of(fit: Solution, size: int, idle: int = 0, separated: bool = False) -> Trial:
    """Judge a model that was solved alone, and whose last `size` terms are on trial.

    Some terms may have been left out as `idle`, and some rows as `separated`.
    """
    value, rss, aliased = float(fit.log_likelihood), float(fit.rss), fit.basis.aliased[0]
    if not fit.converged:
        return Trial(Status.NOT_CONVERGED, value, rss, _STALLED)
    if separated or fit.separation is not None:
        partly = "quasi-complete separation: some rows are predicted exactly"
        return Trial(Status.SEPARATED, value, rss, partly) if fit.rows.any() else PERFECT
    idle += int(aliased[len(aliased) - size :].sum())
    return Trial(Status.OK, value, rss, _IDLE if idle else "", n_idle=idle)


def checked_trial(job: Job, fit: Solution | None) -> Trial:
    """Judge a job that was solved alone, also on its check points."""
    if fit is None:
        return NOT_FINITE
    trial = trial_of(fit, len(job.form.terms))
    if job.sample.check is None:
        return trial

    def from_fit(problem: Problem) -> Solution:
        return solve_from(problem, problem.sign * fit.linear(problem.terms))

    other = _run_alone(Job(job.sample.check, job.form), from_fit)
    if other.status is not trial.status or not fit.converged:
        return trial._replace(likelihood_error=math.inf, rss_error=math.inf)
    errors = abs(other.log_likelihood - trial.log_likelihood), abs(other.rss - trial.rss)
    return trial._replace(likelihood_error=errors[0], rss_error=errors[1])
