"""One column's search, repeated on resamples of its summary, all in one batch."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.bins import Bins
from logitshape.selection.column import Column
from logitshape.selection.marginal import (
    bins_within,
    error_bound,
    fit_models,
    pair_points,
    rebinned,
)
from logitshape.selection.settings import Settings
from logitshape.selection.trials import (
    BATCH_POINTS,
    NOT_FINITE,
    Job,
    Points,
    Trial,
    checked_trial,
    trials_at,
    whitened_batch,
)
from logitshape.solver.binary import Binary
from logitshape.solver.family import solve_family
from logitshape.transforms.form import Form

# Scores move by whole units from one resample to the next, so far coarser bins than a fit's do.
_ALLOWED_ERROR = 0.01


def draw(weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Resample a class with these frequencies `count` times, and give the new frequencies."""
    total = weights.sum()
    size = min(max(round(total), 1), 10**15)
    return np.asarray(rng.multinomial(size, weights / total, count) * (total / size))


def count_wins(
    column: Column, settings: Settings, n_resamples: int, rng: np.random.Generator
) -> Counter[str]:
    """Count each form's wins. Every resample keeps the size of each class."""
    points = [Bins(values, values, weights) for values, weights in map(Bins.gauss, _bins(column))]
    wins: Counter[str] = Counter()
    step = max(BATCH_POINTS // sum(len(part.low) for part in points), 1)
    for start in range(0, n_resamples, step):
        count = min(step, n_resamples - start)
        drawn = {
            code: draw(points[code].count, count, rng)
            for code in (column.reference, *column.events)
        }
        by_model: dict[str, list[list[Trial]]] = {model: [] for model in column.models}
        for event in column.events:
            sample = pair_points(points[column.reference], points[event])
            weights = np.hstack((drawn[column.reference], drawn[event]))
            for model, form in column.models.items():
                by_model[model].append(_reweighted_trials(sample, form, weights))
        for i in range(count):
            trials = {model: [pair[i] for pair in pairs] for model, pairs in by_model.items()}
            winner = column.ranking(trials, settings).winner
            wins[winner.transform if winner else "identity"] += 1
    return wins


def _bins(column: Column) -> Sequence[Bins]:
    """Give the coarsest summary that scores every model well enough."""
    if all(transform.smooth for transform in column.candidates):
        size = bins_within(sum(len(part.values) for part in column.rows), _ALLOWED_ERROR)
        for bins in (rebinned(column, column.models, size * finer) for finer in (1, 8, 64)):
            (trials,) = fit_models([(column, column.models, bins)])
            if all(error_bound(column, parts) <= _ALLOWED_ERROR for parts in trials.values()):
                return bins
    return column.exact_bins()


def _reweighted_trials(sample: Points, form: Form, weights: Floats) -> list[Trial]:
    """Fit a form under each row of `weights`, starting from its fit to the sample itself."""
    with np.errstate(all="ignore"):
        whole, basis = whitened_batch([Job(sample, form)])
        if not basis.finite[0]:
            return [NOT_FINITE] * len(weights)
        own = np.broadcast_to(whole.own, (len(weights), *whole.own.shape[1:]))
        start = whole.fit().coef.repeat(len(weights), axis=0)

        def job(i: int) -> Job:
            rows = weights[i] > 0
            return Job(Points(sample.values[rows], sample.sign[rows], weights[i, rows]), form)

        batch = Binary(whole.shared, own, whole.sign, weights)
        found, apart = solve_family(batch, lambda i: job(i).problem(), start)
    return [
        checked_trial(job(i), apart[i]) if i in apart else t for i, t in enumerate(trials_at(found))
    ]
