"""The maximum likelihood of one model, however awkward its rows are."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.data.parts import Parts, Whole
from logitshape.solver.binary import Binary, row_losses
from logitshape.solver.far_rows import solve_rewhitened
from logitshape.solver.likelihood import Likelihood
from logitshape.solver.multinomial import Multinomial, rival_margins
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.separation import find_separation
from logitshape.solver.threads import sweeping
from logitshape.solver.whitening import Basis, whitened_design

_SATURATED = 15.0  # log-odds past which a row may be set aside, if it then stays there
_MAX_RESCUES = 20
_THINNING = 12  # a large fit starts from that of one row in so many
_ROWS_PER_COEFFICIENT = 100  # with fewer, such a start saves no step


def solve(problem: Problem) -> Solution:
    """Maximize the likelihood. Under separation, give the limit that the fit tends to.

    A penalty is taken to rule separation out.
    """
    size = (len(problem.terms) + 1) * (problem.n_classes - 1)
    with np.errstate(all="ignore"), sweeping(len(problem.codes), size):
        fit = _fit_rows(problem, np.ones(len(problem.codes), dtype=bool))
        if fit.regular or problem.penalty is not None:
            return fit
        separation = find_separation(problem.terms, problem.codes, problem.n_classes)
        if separation is not None:
            beaten = separation.separated.reshape(problem.n_classes - 1, -1)
            problem = replace(problem, beaten=beaten)
            fit = _fit_rows(problem, np.asarray(~beaten.all(axis=0)))
        return replace(_without_far_rows(fit, problem), separation=separation)


def _fit_rows(problem: Problem, rows: Mask) -> Solution:
    problem = problem if rows.all() else problem.at(rows)
    if (problem.codes == problem.codes[:1]).all():
        return _nothing_to_fit(problem, rows & False)
    whitened, basis, precision = whiten_problem(problem)
    return maximum(
        likelihood_of(whitened, precision), _start(whitened, precision), basis, precision, rows
    )


def whiten_problem(problem: Problem) -> tuple[Problem, Basis, Floats | None]:
    """Restate a problem in whitened terms under a row of ones, and its penalty as a precision."""
    penalty, precision = problem.penalty, None
    flat = None if penalty is None else penalty.reshape(-1, penalty.shape[2])
    design, basis = whitened_design(problem.terms, problem.weights, flat)
    if penalty is not None:
        root = (penalty @ basis.to_centred(basis.mean)[1:]).reshape(len(penalty), -1)
        precision = root.T @ root
    return replace(problem, terms=design), basis, precision


def maximum(
    likelihood: Likelihood, start: Floats | None, basis: Basis, precision: Floats | None, rows: Mask
) -> Solution:
    """Maximize the likelihood of one model, which is less the penalty of `precision`."""
    found = likelihood.fit(start, exact_information=True)
    coef, value, rss, information, converged, regular = (entry[0] for entry in found)
    if precision is not None:
        value += coef @ precision @ coef / 2
    return Solution(rows, basis, coef, information, value, rss, converged, regular, precision)


def likelihood_of(whitened: Problem, precision: Floats | None = None) -> Binary | Multinomial:
    """Give the likelihood of a whitened problem."""
    terms, weights, offset = whitened.terms, whitened.weights, whitened.offset
    if whitened.n_classes == 2:
        own = np.empty((1, 0, len(weights)))
        return Binary(terms, own, whitened.sign[None], weights[None], offset, precision)
    classes = (whitened.codes, whitened.n_classes)
    likelihood = Multinomial(terms, *classes, weights, whitened.beaten, offset, precision)
    return likelihood if whitened.beaten is None else likelihood.anchored()


def _nothing_to_fit(problem: Problem, rows: Mask) -> Solution:
    size, events = len(problem.terms), problem.n_classes - 1
    none = np.zeros((1, size))
    basis = Basis(none, none, np.zeros((1, size, size)), none == 0, np.ones(1, dtype=bool))
    return Solution(rows, basis, np.zeros(events), np.eye(events), 0.0, 0.0, True, True)


def _start(whitened: Problem, precision: Floats | None) -> Floats | None:
    """Guess the coefficients, where there are many rows, by fitting a share of them."""
    count, size = len(whitened.codes) // _THINNING, len(whitened.terms) * (whitened.n_classes - 1)
    if whitened.offset is not None or whitened.beaten is not None:
        return np.zeros((1, size))
    if count < max(2000, _ROWS_PER_COEFFICIENT * size):
        return None
    # One random row from each run, so that no period in the rows can bias the sample.
    shifts = np.random.default_rng(0).integers(_THINNING, size=count)
    sample = whitened.at(np.arange(count) * _THINNING + shifts)
    if np.bincount(sample.codes, minlength=sample.n_classes).min() < 5 * len(sample.terms):
        return None
    precision = None if precision is None else precision / _THINNING
    found = likelihood_of(sample, precision).fit(_start(sample, precision))
    return found.coef if found.regular[0] else None


def _own_log_odds(problem: Problem, fit: Solution) -> Floats:
    """Give each row's log-odds of its own class against all rivals together."""
    offset = 0.0 if problem.offset is None else problem.offset
    margins = rival_margins(fit.log_odds(problem.terms) + offset, problem.codes)
    if problem.beaten is not None:
        margins[problem.beaten] = np.inf
    return np.asarray(-np.logaddexp.reduce(-margins, axis=0))


def uncertain_rows(fit: Solution, problem: Problem) -> Mask:
    """Say which rows a fit does not predict with all but certainty."""
    return ~(_own_log_odds(problem, fit) > _SATURATED)


def best_refit(
    fit: Solution, refit: Callable[[Solution], tuple[Solution, Parts[Problem]] | None]
) -> tuple[Solution, Solution]:
    """Refit without far-out rows that are already certain, as long as that is no worse for all.

    Whitening around such a row squeezes the others together, and their slope is lost. `refit`
    gives the next fit with all rows that it sets aside. Gives the best fit, and the latest.
    """
    best = latest = fit
    for _ in range(_MAX_RESCUES):
        if latest.regular or (found := refit(latest)) is None:
            break
        latest, aside = found
        loss, rss, n_in_doubt = aside.total(partial(_scores_aside, latest))
        if (value := latest.log_likelihood - loss) >= best.log_likelihood:
            regular = latest.regular and not n_in_doubt
            best = replace(latest, log_likelihood=value, rss=latest.rss + rss, regular=regular)
    return best, latest


def _scores_aside(fit: Solution, aside: Problem) -> tuple[float, float, int]:
    if not len(aside.codes):
        return 0.0, 0.0, 0
    loss, _, wrong = row_losses(_own_log_odds(aside, fit))
    in_doubt = int(np.count_nonzero(~(loss < 1e-12)))
    return float(loss @ aside.weights), float(wrong**2 @ aside.weights), in_doubt


def _without_far_rows(fit: Solution, problem: Problem) -> Solution:
    counted = fit.rows

    def refit(latest: Solution) -> tuple[Solution, Parts[Problem]] | None:
        rows = latest.rows & uncertain_rows(latest, problem)
        if (rows == latest.rows).all():
            return None
        latest = _fit_rows(problem, rows)
        return latest, Whole(problem.at(counted & ~latest.rows))

    best, latest = best_refit(fit, refit)
    if best.regular or problem.n_classes > 2 or problem.offset is not None:
        return best
    problem = problem.at(counted)
    last = solve_rewhitened(problem, _own_log_odds(problem, best))
    # Terms that differ only in digits that the far-out rows use up leave the maximum out of reach.
    lost = last.basis.aliased.sum() > latest.basis.aliased.sum()
    if lost or not last.log_likelihood >= best.log_likelihood - 1e-9:
        return replace(best, converged=best.converged and not lost)
    return replace(last, rows=counted)
