"""From a fit, in its own curves and contrasts, to an equation over knots and levels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cholesky

from logitshape._arrays import Floats
from logitshape.design.groups import Group, Product, Tabled
from logitshape.design.knots import Blend
from logitshape.inference.equation import Equation
from logitshape.smoothing.bases import Component
from logitshape.smoothing.evidence import generous_variances
from logitshape.smoothing.mode import ShapeFit
from logitshape.smoothing.planning import Plan
from logitshape.smoothing.sums import HeldRows, TrainingRows, against_reference, derivatives, slices


@dataclass(frozen=True)
class Statement:
    """The parts of a `FittedModel` that the fit decides; `importance` is by group."""

    groups: tuple[Group, ...]
    equation: Equation
    edf: Floats
    importance: Floats
    deviance: float
    converged: bool


def state_fit(rows: TrainingRows, plan: Plan, fit: ShapeFit, *, sandwich: bool) -> Statement:
    """Sum up a fit, with one more pass over the rows, and another for a `sandwich`."""
    total, parts = rows.class_totals.sum(), slices(fit.components)
    log_likelihood, sums, squares = rows.total(partial(_moments, fit=fit))
    means = sums / total
    variances = squares / total - [((means[part] @ fit.coef[part]) ** 2).sum() for part in parts]
    shrinkage = fit.precision * np.vecdot(fit.posterior.factor, fit.posterior.factor)
    freedom = 1 - shrinkage.reshape(fit.coef.shape)
    # The coefficients and their covariance factor change terms alike, so they go as one array.
    both = np.column_stack((fit.coef.ravel(), _band_factor(rows, fit, sandwich=sandwich)))
    both = (against_reference(fit.events + 1) @ both.reshape(*fit.coef.shape, -1)).swapaxes(0, 1)
    restated = (
        _restate(plan, component, means[part], both[:, part])
        for component, part in zip(fit.components, parts, strict=True)
    )
    groups, centres, slopes = zip(*restated, strict=True)
    both, centre = np.hstack((means[None] @ both, *slopes)), np.hstack(centres)
    coef, factor = both[..., 0].copy(), both[..., 1:].copy()
    none_free, none_aliased = np.zeros((*coef.shape, 0)), np.zeros(len(centre), bool)
    sizes = np.array([len(each) for each in centres])
    return Statement(
        groups=groups,
        equation=Equation(centre, coef, factor, none_free, none_aliased),
        edf=np.repeat([freedom[part].sum() for part in parts] / sizes, sizes),
        importance=np.sqrt(np.abs(variances) / fit.events),
        deviance=-2 * float(log_likelihood[0]),
        converged=fit.converged,
    )


def _restate(
    plan: Plan, component: Component, means: Floats, coef: Floats
) -> tuple[Group, Floats, Floats]:
    """Give a component's group, with the means and the coefficients of that group's terms."""
    sources = [plan.groups[j] for j in component.columns]
    if len(sources) == 2:
        return Product(*map(_blend, sources, component.bases)), means, coef
    (source,), (basis,) = sources, component.bases
    against_first = (basis - basis[:, :1]).T[-len(source.lookup) :]
    return source, source.lookup[:, source.cells] @ source.shares, against_first @ coef


def _blend(source: Tabled, basis: Floats) -> Blend:
    # The curves are centred, so zero is the average that an unseen value takes.
    curves = np.zeros((len(basis), source.lookup.shape[1]))
    curves[:, source.cells] = basis
    return Blend(source, tuple(map(tuple, curves.tolist())))


def _moments(held: HeldRows, fit: ShapeFit) -> tuple[Floats, Floats, Floats]:
    """Give the log-likelihood, the terms' sums, and each component's sum of squared log-odds."""
    value, sums, squares = np.zeros(1), np.zeros(len(fit.coef)), np.zeros(len(fit.components))
    pairs = [component for component in fit.components if len(component.columns) == 2]
    for run in held.runs(len(fit.components) + sum(pair.size for pair in pairs)):
        effects = np.array(list(run.effects(fit.components, fit.coef)))
        value += run.fit_at(fit.coef[:1].T + effects.sum(axis=0))[0]
        squares += (effects**2 @ run.weights).sum(axis=1)
        # The pairs come last, and the columns' own curves are centred already.
        products = run.terms(pairs)[1:] @ run.weights
        sums[len(sums) - len(products) :] += products
    sums[0] = held.weights.sum()
    return value, sums, squares


def _band_factor(rows: TrainingRows, fit: ShapeFit, *, sandwich: bool) -> Floats:
    """Give a factor of the covariance that allows for the doubt about the variances."""
    fit = replace(fit, variances=np.maximum(generous_variances(*fit.evidence()), fit.variances))
    factor = fit.posterior.factor
    if not sandwich:
        return factor
    sums = partial(derivatives, components=fit.components, coef=fit.coef, empirical=1.0)
    # The prior's precision stands for the bias of the shrinkage, as it does without a sandwich.
    middle = rows.total(sums)[2] + np.diag(fit.precision)
    return np.asarray(factor @ (factor.T @ cholesky(middle, lower=True)))
