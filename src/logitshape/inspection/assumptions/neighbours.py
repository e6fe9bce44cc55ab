"""Likelihood-ratio tests of a fit against the models that lack a predictor or gain a term."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.inference.equation import Equation
from logitshape.inference.fitting import fit_equation
from logitshape.metrics.distributions import chi_square_p
from logitshape.solver.nested import Ratio, likelihood_ratios
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.threads import sweeping


def neighbour_p_values(
    problem: Problem,
    fit: Solution,
    equation: Equation,
    dropped: Sequence[Sequence[int]],
    added: Sequence[Floats],
) -> list[float]:
    """Give the p-value for each set of `dropped` terms, then for each `added` term."""
    terms = [*problem.terms, *added]
    places = np.arange(len(terms))
    fitted = places < len(problem.terms)
    models = [fitted & ~np.isin(places, part) for part in dropped]
    models += [fitted | (places == place) for place in places[~fitted]]
    ratios = _from_one_hessian(problem, fit, equation, terms, models)
    for i, (model, ratio) in enumerate(zip(models, ratios, strict=True)):
        if ratio is None:
            chosen = np.reshape([terms[j] for j in places[model]], (-1, len(problem.codes)))
            other, stated = fit_equation(replace(problem, terms=chosen))
            gained = np.count_nonzero(~stated.aliased) - np.count_nonzero(~equation.aliased)
            statistic = 2 * abs(other.log_likelihood - fit.log_likelihood)
            ratios[i] = Ratio(statistic, (problem.n_classes - 1) * abs(int(gained)))
    return [float(chi_square_p(*ratio)) for ratio in ratios if ratio]


def _from_one_hessian(
    problem: Problem, fit: Solution, equation: Equation, terms: list[Floats], models: list[Mask]
) -> list[Ratio | None]:
    """Give the ratios that need no fit of their own."""
    ratios: list[Ratio | None] = [None] * len(models)
    separated = 0 if fit.separation is None else np.count_nonzero(fit.separation.separated)
    # Rows that are separated stay so, and add nothing, while the terms that separate them stay.
    plain = np.count_nonzero(~fit.rows) == separated and (problem.n_classes == 2 or not separated)
    if not (fit.regular and plain and fit.rows.any()):
        return ratios
    rows = np.flatnonzero(fit.rows) if separated else slice(None)
    design = np.ones((1 + len(terms), np.count_nonzero(fit.rows)))
    coef = np.pad(equation.coef, ((0, 0), (0, len(terms) - len(problem.terms))))
    for j, (scaled, term) in enumerate(zip(design[1:], terms, strict=True)):
        values = term[rows]
        low, high = values.min(), values.max()
        centre, size = (values.mean(), high - low) if low < high else (low, 1.0)
        np.divide(np.subtract(values, centre, out=scaled), size, out=scaled)
        if j < len(problem.terms):
            coef[:, 0] += coef[:, 1 + j] * (centre - equation.centre[j])
            coef[:, 1 + j] *= size
    needed = np.flatnonzero(equation.free[:, 1:].any(axis=(0, 2)))
    able = [i for i, model in enumerate(models) if model[needed].all()]
    wide = Problem(design, problem.codes[rows], problem.weights[rows], problem.n_classes)
    base = np.arange(len(terms)) < len(problem.terms)
    with np.errstate(all="ignore"), sweeping(len(wide.codes), coef.size):
        found = likelihood_ratios(wide, coef, base, len(fit.coef), [models[i] for i in able])
        for i, ratio in zip(able, found, strict=True):
            ratios[i] = ratio
    return ratios
