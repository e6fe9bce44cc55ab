"""The whole fit: each column's effect, then rounds of pairs."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from logitshape.smoothing.bases import Component
from logitshape.smoothing.mode import ShapeFit, find_mode
from logitshape.smoothing.pairs import FINE, revised
from logitshape.smoothing.planning import Plan
from logitshape.smoothing.sums import TrainingRows

_ROUNDS = 3
_THINNING = 7
_LEAST_SAMPLE, _MOST_SAMPLE = 5_000, 300_000


def search(rows: TrainingRows, plan: Plan, *, verbose: bool = False) -> ShapeFit:
    """Fit a plan. Many rows start from the fit of a sample, and then need only a few passes."""
    totals = rows.class_totals
    if totals.sum() > _THINNING * _LEAST_SAMPLE:
        steps = np.maximum(totals * len(totals) / min(totals.sum() / _THINNING, _MOST_SAMPLE), 1)
        fit = search(rows.thinned(steps), plan)
        # Thinning each class at a rate of its own has changed only the intercepts.
        fit = replace(fit, coef=np.vstack((fit.coef[:1] + ShapeFit.null(steps).coef, fit.coef[1:])))
    else:
        mains = [Component.main(j, axis) for j, axis in enumerate(plan.axes)]
        pairs = (Component.pair(columns, plan.axes, FINE) for columns in plan.pairs or ())
        fit = ShapeFit.null(totals).with_components(
            [*mains, *(pair for pair in pairs if pair.size)]
        )
    return _grow(rows, fit, plan, verbose=verbose)


def _grow(rows: TrainingRows, fit: ShapeFit, plan: Plan, *, verbose: bool) -> ShapeFit:
    rounds = range(1 + _ROUNDS * (plan.pairs is None))
    for later in tqdm(rounds, "Fitting shapes", unit="round", disable=not verbose):
        if later:
            if (components := revised(rows, fit, plan.axes)) == fit.components:
                break
            fit = fit.with_components(components)
        fit = find_mode(rows, fit, plan.orders)
    return fit
