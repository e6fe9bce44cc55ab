"""From a fit, in its own curves and contrasts, to an equation over knots and levels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cholesky

from logitshape._arrays import Floats
from logitshape.design.groups import Group, Product, Tabled
from logitshape.design.knots import Blend
from logitshape.inference.equation import Equation
from logitshape.smoothing.evidence import generous_variances
from logitshape.smoothing.newton import Fit
from logitshape.smoothing.planning import Plan
from logitshape.smoothing.sums import Block, Rows, against_reference, derivatives, slices


@dataclass(frozen=True)
class Statement:
    """The parts of a `FittedModel` that the fit decides; `importance` is by group."""

    groups: tuple[Group, ...]
    equation: Equation
    edf: Floats
    importance: Floats
    deviance: float
    converged: bool


def state(rows: Rows, plan: Plan, fit: Fit, *, sandwich: bool) -> Statement:
    """Sum up a fit, with one more pass over the rows, and another for a `sandwich`."""
    total, factor = rows.class_totals.sum(), fit.posterior.factor
    log_likelihood, sums, squares = rows.total(partial(_moments, fit=fit))
    means, freedom = sums / total, 1 - fit.precision * np.vecdot(factor, factor)
    generous = np.maximum(generous_variances(*fit.evidence()), fit.variances)
    fit = replace(fit, variances=generous)
    factor = fit.posterior.factor
    if sandwich:
        factor = factor @ (factor.T @ _score_root(rows, fit))
    # The coefficients and their factor change terms alike, so they go as one array.
    both = np.column_stack((fit.coef.ravel(), factor)).reshape(*fit.coef.shape, -1)
    both = (against_reference(fit.events + 1) @ both).swapaxes(0, 1)
    groups: list[Group] = []
    parts, centres, edf, importance = [means[None] @ both], [], [], []
    for component, part, square in zip(
        fit.components, slices(fit.components), squares, strict=True
    ):
        sources = [plan.groups[j] for j in component.columns]
        if len(sources) == 1:
            (source,), (basis,) = sources, component.bases
            groups.append(source)
            parts.append((basis - basis[:, :1]).T[-len(source.lookup) :] @ both[:, part])
            centres.append(source.lookup[:, source.cells] @ source.shares)
        else:
            groups.append(Product(*map(_blend, sources, component.bases)))
            parts.append(both[:, part])
            centres.append(means[part])
        size = len(centres[-1])
        edf.append(np.full(size, freedom.reshape(fit.coef.shape)[part].sum() / size))
        variance = square / total - ((means[part] @ fit.coef[part]) ** 2).sum()
        importance.append(np.sqrt(abs(variance) / fit.events))
    joined, centre = np.concatenate(parts, axis=1), np.concatenate(centres)
    coef, factor = joined[..., 0].copy(), joined[..., 1:].copy()
    equation = Equation(
        centre, coef, factor, np.zeros((*coef.shape, 0)), np.zeros(len(centre), bool)
    )
    deviance = -2 * float(log_likelihood[0])
    return Statement(
        tuple(groups), equation, np.concatenate(edf), np.array(importance), deviance, fit.converged
    )


def _blend(source: Tabled, basis: Floats) -> Blend:
    # The curves are centred, so zero is the average that an unseen value takes.
    curves = np.zeros((len(basis), source.lookup.shape[1]))
    curves[:, source.cells] = basis
    return Blend(source, tuple(map(tuple, curves.tolist())))


def _moments(block: Block, fit: Fit) -> tuple[Floats, Floats, Floats]:
    """Give the log-likelihood, the terms' sums, and each component's sum of squared log-odds."""
    value, sums, squares = np.zeros(1), np.zeros(len(fit.coef)), np.zeros(len(fit.components))
    pairs = [component for component in fit.components if len(component.columns) == 2]
    for run in block.runs(len(fit.components) + sum(pair.size for pair in pairs)):
        effects = np.array(list(run.effects(fit.components, fit.coef)))
        value += run.fit_at(fit.coef[:1].T + effects.sum(axis=0))[0]
        squares += (effects**2 @ run.weights).sum(axis=1)
        # The pairs come last, and the columns' own curves are centred already.
        products = run.terms(pairs)[1:] @ run.weights
        sums[len(sums) - len(products) :] += products
    sums[0] = block.weights.sum()
    return value, sums, squares


def _score_root(rows: Rows, fit: Fit) -> Floats:
    """Give a root of the scores' variance plus the prior's, which stands for the bias."""
    sums = partial(derivatives, components=fit.components, coef=fit.coef, empirical=1.0)
    return np.asarray(cholesky(rows.total(sums)[2] + np.diag(fit.precision), lower=True))
