"""The maximum likelihood of one model, however awkward its rows are."""

from dataclasses import dataclass, replace

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.backends.binary import Batch, row_losses
from logitshape.backends.conditioning import Basis, whiten
from logitshape.backends.leverage import climb
from logitshape.backends.multinomial import Multinomial, rival_margins
from logitshape.backends.newton import Derivatives
from logitshape.backends.separation import Separation, find_separation
from logitshape.backends.single import Remembering
from logitshape.backends.threads import sweeping

_SATURATED = 15.0  # log-odds past which a row may be set aside, if it then stays there
_MAX_RESCUES = 20
_THINNING = 12  # a large fit starts from that of one row in so many
_ROWS_PER_COEFFICIENT = 100  # with fewer, such a start saves no step


@dataclass(frozen=True)
class Estimate:
    """A fit on `rows`. The other rows are predicted with certainty, and add nothing to a score.

    `coef` and `information` are for the intercept and the terms of `basis` that are not aliased,
    class after class. `span` holds the directions that these rows determine, if not all.
    """

    rows: Mask
    basis: Basis
    coef: Floats
    information: Floats
    log_likelihood: float
    rss: float
    converged: bool
    sound: bool
    separation: Separation | None = None
    span: Floats | None = None

    def log_odds(self, terms: Floats) -> Floats:
        """Give each class's log-odds against the reference, without the separating direction."""
        turned = self.basis.apply(terms)[0, ~self.basis.aliased[0]]
        coef = self.coef.reshape(-1, len(turned) + 1)
        return np.asarray(coef[:, :1] + coef[:, 1:] @ turned)

    def linear(self, terms: Floats) -> Floats:
        """Give the log-odds of any rows in a two-class model."""
        return np.asarray(self.log_odds(terms)[0])

    def covariance_factor(self) -> Floats:
        """Give F, such that ``F @ F.T`` is the covariance of `coef`."""
        span, information = self.span, self.information
        values, vectors = np.linalg.eigh(
            information if span is None else span.T @ information @ span
        )
        vectors /= np.sqrt(np.maximum(values, 1e-16 * values.max(initial=1e-280)))
        return np.asarray(vectors if span is None else span @ vectors)


class _Binary(Remembering, Batch):
    def _compute(self, coef: Floats) -> tuple[Derivatives, Floats]:
        return Batch.evaluate(self, coef)


@dataclass(frozen=True)
class _Rows:
    """The data of a fit. `beaten` marks the rival classes that separation rules out."""

    terms: Floats
    codes: Ints
    n_classes: int
    weights: Floats
    beaten: Mask | None = None

    def at(self, rows: Mask | Ints) -> "_Rows":
        beaten = None if self.beaten is None else self.beaten[:, rows]
        # Indexing along the last axis would give column-major terms, which are slow to sweep.
        terms = self.terms.take(np.flatnonzero(rows) if rows.dtype == bool else rows, axis=1)
        return _Rows(terms, self.codes[rows], self.n_classes, self.weights[rows], beaten)

    def likelihood(self) -> Batch | Multinomial:
        if self.n_classes == 2:
            return _Binary.single(self.terms, 2.0 * self.codes - 1.0, self.weights)
        return Multinomial(self.terms, self.codes, self.n_classes, self.weights, self.beaten)

    def own_log_odds(self, fit: Estimate) -> Floats:
        """Give each row's log-odds of its own class against all rivals together."""
        margins = rival_margins(fit.log_odds(self.terms), self.codes)
        if self.beaten is not None:
            margins[self.beaten] = np.inf
        return np.asarray(-np.logaddexp.reduce(-margins, axis=0))


def whitened_design(terms: Floats, weights: Floats) -> tuple[Floats, Basis]:
    """Give a row of ones over the whitened terms that are not redundant, and their basis."""
    design = np.empty((len(terms) + 1, len(weights)))
    design[0], design[1:] = 1.0, terms
    basis = whiten(design[None, 1:], weights[None])
    if basis.aliased.any():
        design = design[np.append(True, ~basis.aliased[0])]
    return design, basis


def estimate(terms: Floats, sign: Floats, weights: Floats) -> Estimate:
    """Fit two classes, given as `sign` 1 for the event and -1 otherwise."""
    return estimate_classes(terms, (sign > 0).view(np.int8), 2, weights)


def estimate_classes(terms: Floats, codes: Ints, n_classes: int, weights: Floats) -> Estimate:
    """Fit an intercept and finite `terms` (k, rows), with positive weights; class 0 is the base.

    Under separation this is the limit that the fit tends to.
    """
    data = _Rows(terms, codes, n_classes, weights)
    with np.errstate(all="ignore"), sweeping(len(codes), (len(terms) + 1) * (n_classes - 1)):
        fit = _fit_rows(data, np.ones(len(codes), dtype=bool))
        if fit.sound:
            return fit
        separation = find_separation(terms, codes, n_classes)
        if separation is not None:
            beaten = separation.separated.reshape(n_classes - 1, -1)
            data = replace(data, beaten=beaten)
            fit = _fit_rows(data, np.asarray(~beaten.all(axis=0)))
        return replace(_rescue(fit, data), separation=separation)


def _fit_rows(data: _Rows, rows: Mask) -> Estimate:
    data = data if rows.all() else data.at(rows)
    if not len(data.codes) or (data.codes == data.codes[0]).all():
        return _nothing_to_fit(data, rows & False)
    design, basis = whitened_design(data.terms, data.weights)
    data = _Rows(design, data.codes, data.n_classes, data.weights, data.beaten)
    likelihood = data.likelihood()
    coef, converged = likelihood.maximize(_start(data))
    value, rss, information, sound = (entry[0] for entry in likelihood.judge(coef))
    span = likelihood.span if isinstance(likelihood, Multinomial) else None
    return Estimate(
        rows, basis, coef[0], information, value, rss, converged[0] or sound, sound, span=span
    )


def _nothing_to_fit(data: _Rows, rows: Mask) -> Estimate:
    size, count = len(data.terms), data.n_classes - 1
    none = np.zeros((1, size))
    basis = Basis(none, none, np.zeros((1, size, size)), none == 0, np.ones(1, dtype=bool))
    coef, information = np.zeros(count), np.zeros((count, count))
    return Estimate(rows, basis, coef, information, 0.0, 0.0, True, True, span=information[:, :0])


def _start(data: _Rows) -> Floats:
    """Guess the coefficients of whitened rows; where there are many, by fitting a share of them."""
    count, size = len(data.codes) // _THINNING, len(data.terms) * (data.n_classes - 1)
    if count >= max(2000, _ROWS_PER_COEFFICIENT * size) and data.beaten is None:
        # One random row from each run, so that no period in the rows can bias the sample.
        offsets = np.random.default_rng(0).integers(_THINNING, size=count)
        sample = data.at(np.arange(count) * _THINNING + offsets)
        if np.bincount(sample.codes, minlength=data.n_classes).min() >= 5 * len(data.terms):
            likelihood = sample.likelihood()
            coef = likelihood.maximize(_start(sample))[0]
            if likelihood.judge(coef).sound[0]:
                return coef
    return _discriminant(data)


def _discriminant(data: _Rows) -> Floats:
    """Give the linear discriminant, which is the logistic model if the classes are normal."""
    members = data.codes == np.arange(data.n_classes)[:, None]
    sums = (members * data.weights) @ data.terms.T
    totals = sums[:, 0] + 1e-300
    means = sums[:, 1:] / totals[:, None]
    # Whitened terms have unit variance in all. The 0.05 bounds the slopes of distant classes.
    within = 1.05 * np.eye(means.shape[1]) - means.T @ sums[:, 1:] / totals.sum()
    sums[:, 1:] = np.linalg.solve(within, means.T).T
    sums[:, 0] = np.log(totals) - np.vecdot(sums[:, 1:], means) / 2
    return np.asarray((sums[1:] - sums[0]).reshape(1, -1))


def _rescue(fit: Estimate, data: _Rows) -> Estimate:
    """Refit without far-out rows that are already certain, as long as that is no worse for all.

    Whitening around such a row squeezes the others together, and their slope is lost.
    """
    best, latest, counted = fit, fit, fit.rows
    for _ in range(_MAX_RESCUES):
        if latest.sound:
            break
        rows = latest.rows & ~(data.own_log_odds(latest) > _SATURATED)
        if (rows == latest.rows).all():
            break
        latest = _fit_rows(data, rows)
        aside = data.at(counted & ~latest.rows)
        loss, _, wrong = row_losses(aside.own_log_odds(latest))
        value = latest.log_likelihood - float(loss @ aside.weights)
        if value >= best.log_likelihood:
            rss = latest.rss + float(wrong**2 @ aside.weights)
            sound = latest.sound and bool(loss.max() < 1e-12)
            best = replace(latest, log_likelihood=value, rss=rss, sound=sound)
    if best.sound or data.n_classes > 2:
        return best
    data = data.at(counted)
    summit = climb(data.terms, 2.0 * data.codes - 1.0, data.weights, data.own_log_odds(best))
    # Terms that differ only in digits that the far-out rows use up leave the top out of reach.
    lost = summit.basis.aliased.sum() > latest.basis.aliased.sum()
    if lost or not summit.log_likelihood >= best.log_likelihood - 1e-9:
        return replace(best, converged=best.converged and not lost)
    return Estimate(counted, *summit, sound=False)
