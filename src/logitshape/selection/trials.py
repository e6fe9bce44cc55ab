"""Fitting forms to two-class samples, many at once, and judging each fit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.backends.binary import (
    Batch,
    Verdict,
    WorkingResponse,
    pair_products,
    working_response,
)
from logitshape.backends.conditioning import Basis, whiten
from logitshape.backends.estimate import estimate, whitened_design
from logitshape.backends.leverage import untangle
from logitshape.backends.protocol import Backend
from logitshape.backends.refit import refit
from logitshape.selection.results import Status
from logitshape.transforms.form import Form

BATCH_POINTS = 40_000  # enough to hide NumPy's call overhead, and still in the cache
_VAST = 1e30
_ADJUSTED_POINTS = 1 << 23  # these share the work on the adjusters, so only memory sets a limit

# Once glibc has freed a block this large, it keeps the work arrays' pages between steps
# instead of faulting them in afresh, which is a tenth of the time on mid-sized data.
np.empty(32 * BATCH_POINTS)


class Adjusters(NamedTuple):
    """The other predictors' terms, and the least-squares `step` from a nearby fit.

    The terms are `whitened` under that step's weights, in which a row that is far out and
    already certain has no say.
    """

    raw: Floats
    whitened: Floats
    pairs: Floats | None
    step: WorkingResponse

    @classmethod
    def of(cls, raw: Floats, linear: Floats, sign: Floats, weights: Floats) -> "Adjusters":
        """Prepare terms for fits that start from the log-odds `linear`."""
        step = working_response(linear, sign, weights)
        whitened = whitened_design(raw, step.bend)[0]
        return cls(raw, whitened, pair_products(whitened), step)


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted values of two classes. If they stand in for more rows, so does `check`."""

    values: Floats
    sign: Floats
    weights: Floats
    check: "Sample | None" = None
    adjusters: Adjusters | None = None


class Trial(NamedTuple):
    """One fit. The `doubt` fields bound what standing in for the rows may have cost.

    `linear` computes the log-odds of a plain adjusted fit, from which the next one starts.
    """

    status: Status
    log_likelihood: float = math.nan
    rss: float = math.nan
    note: str = ""
    likelihood_doubt: float = 0.0
    rss_doubt: float = 0.0
    linear: Callable[[], Floats] | None = None


class Job(NamedTuple):
    """A form to fit to a sample."""

    sample: Sample
    form: Form


NOT_FINITE = Trial(Status.SKIPPED, note="its values overflow or are not finite")
PERFECT = Trial(Status.SEPARATED, 0.0, 0.0, "complete separation: every row is predicted exactly")
_IDLE = "within rounding, one of its terms adds nothing to the rest of the model"
_STALLED = "the fit did not reach the maximum likelihood"


def pooled(trials: Sequence[Trial]) -> Trial:
    """Add up one model's trials over the classes. The worst status stands."""
    if len(trials) == 1:
        return trials[0]
    statuses, value, rss, notes, value_doubt, rss_doubt, _ = zip(*trials, strict=True)
    status = max(statuses, key=list(Status).index)
    note = notes[statuses.index(status)]
    if status is Status.SEPARATED:
        note = "separation: some class's rows are predicted exactly"
    return Trial(status, sum(value), sum(rss), note, sum(value_doubt), sum(rss_doubt))


def run_trials(jobs: Sequence[Job], backend: Backend | None = None) -> list[Trial]:
    """Give a trial per job, in order. Jobs with adjusters all have the same sample."""
    trials: dict[int, Trial] = {}
    with np.errstate(all="ignore"):
        for positions in _batches(jobs):
            trials.update(zip(positions, _run([jobs[i] for i in positions], backend), strict=True))
    return [trials[i] for i in range(len(jobs))]


def _batches(jobs: Sequence[Job]) -> Iterator[list[int]]:
    """Group jobs with as many terms and about as many points."""
    keys = [(len(job.form.terms), -len(job.sample.values)) for job in jobs]
    batch: list[int] = []
    for i in sorted(range(len(jobs)), key=keys.__getitem__):
        if batch:
            terms, width = keys[batch[0]][0], -keys[batch[0]][1]
            size = len(batch) * width
            full = size * terms > _ADJUSTED_POINTS or (
                size > BATCH_POINTS and jobs[i].sample.adjusters is None
            )
            wasteful = -keys[i][1] < 0.6 * width and size > BATCH_POINTS // 4 and width > 600
            if full or wasteful or keys[i][0] != terms:
                yield batch
                batch = []
        batch.append(i)
    if batch:
        yield batch


def whitened_batch(jobs: Sequence[Job]) -> tuple[Batch, Basis]:
    """Compute and whiten the terms of some jobs."""
    batch, adjusters = _stack(jobs), jobs[0].sample.adjusters
    weights = adjusters.step.bend[None] if adjusters else batch.weights
    return batch, whiten(batch.own, weights, batch.shared)


def _stack(jobs: Sequence[Job]) -> Batch:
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
    if adjusters := jobs[0].sample.adjusters:
        return Batch(adjusters.whitened, own, sign, weights, adjusters.pairs)
    return Batch(np.ones((1, width)), own, sign, weights)


def _run(jobs: Sequence[Job], backend: Backend | None) -> list[Trial]:
    batch, basis = whitened_batch(jobs)
    adjusters = jobs[0].sample.adjusters
    coef, verdict = batch.fit(batch.working_fit(adjusters.step) if adjusters else None)
    doubts = _doubts(jobs, basis, coef, verdict.log_likelihood, verdict.rss)
    trials = trials_at(verdict, doubts)
    sound = verdict.sound & ~_out_of_scale(batch, adjusters) if adjusters else verdict.sound
    for member, job in enumerate(jobs):
        if not basis.finite[member]:
            trials[member] = NOT_FINITE
        elif backend is not None or not sound[member]:
            trials[member] = _careful_trial(job, backend)
        elif adjusters:
            linear = partial(batch.linear, member, coef[member])
            trials[member] = trials[member]._replace(linear=linear)
    return trials


def _out_of_scale(batch: Batch, adjusters: Adjusters) -> Mask:
    """Find the members with a row so far out that even its vanishing weight outweighs the rest."""
    certain = np.flatnonzero(adjusters.step.bend < _VAST**-2)
    own = (np.abs(batch.own[..., certain]) > _VAST).any(axis=(1, 2))
    return np.asarray(own | (np.abs(batch.shared[:, certain]) > _VAST).any())


def trials_at(verdict: Verdict, doubts: Floats | None = None) -> list[Trial]:
    """Give each member's trial, on the premise that its fit is sound."""
    scores = [verdict.log_likelihood, verdict.rss, *(() if doubts is None else doubts)]
    return [
        Trial(Status.OK, value, rss, "", *rest)
        for value, rss, *rest in np.transpose(scores).tolist()
    ]


def _doubts(jobs: Sequence[Job], basis: Basis, coef: Floats, value: Floats, rss: Floats) -> Floats:
    """Bound how far each member's log-likelihood and RSS would move on its check sample."""
    doubts = np.zeros((2, len(jobs)))
    checks = [Job(job.sample.check, job.form) for job in jobs if job.sample.check]
    if checks:
        members = np.array([job.sample.check is not None for job in jobs])
        raw = _stack(checks)
        batch = Batch(raw.shared, basis.subset(members).apply(raw.own), raw.sign, raw.weights)
        scores, moves = batch.forecast(coef[members])[2:]
        # Errors of opposite sign in different bins can cancel, hence the margin.
        doubts[:, members] = 2 * (np.abs(scores - [value[members], rss[members]]) + np.abs(moves))
    return np.where(np.isnan(doubts), np.inf, doubts)


def _careful_trial(job: Job, backend: Backend | None) -> Trial:
    """Fit one job with the checks for separation and leverage, and by the user's backend."""
    sample, form = job
    terms = np.array(form.evaluate(sample.values))
    if not np.isfinite(terms).all():
        return NOT_FINITE
    untangle(terms)
    if sample.adjusters:
        terms = np.vstack((sample.adjusters.raw, terms))
    fit = estimate(terms, sample.sign, sample.weights)
    value, rss, converged = float(fit.log_likelihood), float(fit.rss), fit.converged
    if backend is not None and converged:
        value, rss, converged = refit(backend, fit, terms, sample.sign, sample.weights)
    linear = partial(fit.linear, terms) if sample.adjusters else None
    idle = fit.basis.aliased[0, -len(form.terms) :].any()
    trial = Trial(Status.OK, value, rss, _IDLE if idle else "", linear=linear)
    if not converged:
        trial = Trial(Status.NOT_CONVERGED, value, rss, _STALLED)
    elif fit.separation is not None:
        partly = "quasi-complete separation: some rows are predicted exactly"
        trial = Trial(Status.SEPARATED, value, rss, partly) if fit.rows.any() else PERFECT
    if sample.check is None:
        return trial
    other = _careful_trial(Job(sample.check, form), None)
    if other.status is not trial.status or not converged:
        return trial._replace(likelihood_doubt=math.inf, rss_doubt=math.inf)
    doubts = abs(other.log_likelihood - value), abs(other.rss - rss)
    return trial._replace(likelihood_doubt=doubts[0], rss_doubt=doubts[1])
