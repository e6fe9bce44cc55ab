"""The whole fit: each column's effect, then rounds of pairs."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from logitshape._arrays import Floats
from logitshape.smoothing.bases import Component
from logitshape.smoothing.newton import Fit, settle
from logitshape.smoothing.pairs import FINE, find_pairs
from logitshape.smoothing.planning import Plan
from logitshape.smoothing.sums import Rows

_ROUNDS = 3
_PAIR_COEFFICIENTS = 1000
_SAMPLE = 20_000


def search(rows: Rows, plan: Plan, *, verbose: bool = False) -> Fit:
    """Fit a plan. Many rows start from the fit of a sample, and then need only a few passes."""
    totals = rows.class_totals
    components = [Component.main(j, axis) for j, axis in enumerate(plan.axes)]
    pairs = (Component.pair(columns, plan.axes, FINE) for columns in plan.pairs or ())
    fit = Fit.null(totals).with_components([*components, *(pair for pair in pairs if pair.size)])
    if totals.sum() > 4 * _SAMPLE:
        # Thinning each class at a rate of its own changes only the intercepts.
        steps = np.maximum(totals * len(totals) / _SAMPLE, 1)
        fit = _grow(rows.thinned(steps), _shifted(fit, 1 / steps), plan, verbose=False)
        fit = _shifted(fit, steps)
    return _grow(rows, fit, plan, verbose=verbose)


def _shifted(fit: Fit, odds: Floats) -> Fit:
    return replace(fit, coef=np.vstack((fit.coef[:1] + Fit.null(odds).coef, fit.coef[1:])))


def _grow(rows: Rows, fit: Fit, plan: Plan, *, verbose: bool) -> Fit:
    rounds = range(1 + _ROUNDS * (plan.pairs is None))
    for later in tqdm(rounds, "Fitting shapes", unit="round", disable=not verbose):
        if later:
            used = sum(part.size for part in fit.components if len(part.columns) == 2)
            if not (
                found := find_pairs(rows, fit, plan.axes, _PAIR_COEFFICIENTS // fit.events - used)
            ):
                break
            fit = fit.with_components([*fit.components, *found])
        fit = settle(rows, fit, plan.orders)
    return fit
