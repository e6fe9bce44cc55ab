"""Scoring columns one at a time, on their summaries, to a guaranteed accuracy."""

import math
from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np

from logitshape.backends.protocol import Backend
from logitshape.data.bins import Bins, Rule, all_exact, reduce, side_by_side
from logitshape.selection.column import Column
from logitshape.selection.criteria import TIE
from logitshape.selection.guards import margin_for
from logitshape.selection.settings import Settings
from logitshape.selection.trials import Job, Points, Trial, pooled, run_trials
from logitshape.transforms.form import Form

Trials = dict[str, Sequence[Trial]]
Request = tuple[Column, dict[str, Form], Sequence[Bins]]

_FEW_ROWS = 2000  # up to here, making and checking bins costs more than it saves
_FINER = 8  # times as many bins cut the error about 4,000-fold


def allowed_error(n_rows: int) -> float:
    """Give the promised accuracy of ``aic_rss`` for data in memory."""
    return 1e-4 if n_rows <= 25_000 else 1e-3


def bins_within(n_rows: int, error: float) -> int:
    """Give a number of bins that keeps most columns within an `error`.

    The error grows with the rows, and falls with the fourth power of the bins.
    """
    return 16 + int(2 * (n_rows / error) ** 0.25)


def bins_for(n_rows: int) -> int:
    """Give the number of bins for a first try."""
    if n_rows <= _FEW_ROWS:
        return _FEW_ROWS
    # On large data more bins cost little beside the sort, and save a second pass.
    return bins_within(n_rows, allowed_error(n_rows)) + min(n_rows // 2000, 4096)


def score_in_memory(columns: Sequence[Column], settings: Settings, n_rows: int) -> list[Trials]:
    """Fit every column's models: on its bins, on finer ones if in doubt, at last on all rows."""
    if settings.external is not None:
        every_row = [(c, c.models, [Bins.exact(part) for part in c.rows]) for c in columns]
        return [fit_models([request], settings.external)[0] for request in every_row]
    results = fit_models([(column, _first_models(column), column.bins) for column in columns])
    for column, trials in zip(columns, results, strict=True):
        _refine(column, trials, settings, n_rows)
    return results


def _refine(column: Column, trials: Trials, settings: Settings, n_rows: int) -> None:
    """Complete a column's trials, and replace those that could be too far off."""
    if all_exact(column.bins):
        return
    limit = allowed_error(n_rows)
    bounds = dict.fromkeys(column.models, math.inf) | _bounds(column, trials)
    doubted = {model: form for model, form in column.smooth_models.items() if bounds[model] > limit}
    if doubted:
        finer = rebinned(column, doubted, _FINER * bins_for(n_rows))
        trials.update(fit_models([(column, doubted, finer)])[0])
        bounds |= _bounds(column, trials)

    def refit(models: Collection[str]) -> None:
        if forms := {model: column.models[model] for model in models}:
            trials.update(fit_models([(column, forms, column.exact_bins())])[0])
            bounds.update(dict.fromkeys(models, 0.0))

    refit([model for model, bound in bounds.items() if bound > limit])
    refit(_too_close(column, trials, bounds, settings))


def fit_models(requests: Sequence[Request], backend: Backend | None = None) -> list[Trials]:
    """Fit the forms of each request to its bins, all together."""
    jobs = []
    for column, forms, bins in requests:
        for event in column.events:
            sample = pair_points(bins[column.reference], bins[event])
            jobs += [Job(sample, form) for form in forms.values()]
    finished = iter(run_trials(jobs, backend))
    results: list[Trials] = []
    for column, forms, _ in requests:
        block = list(islice(finished, len(forms) * len(column.events)))
        results.append({model: block[i :: len(forms)] for i, model in enumerate(forms)})
    return results


def pair_points(reference: Bins, event: Bins) -> Points:
    """Join two classes' points."""
    both = side_by_side([reference, event])
    signs = np.ones(len(both.low))
    signs[: len(reference.low)] = -1.0
    if both.moments is None:
        return Points(both.low, signs, both.count)

    def points(rule: Rule, check: Points | None = None) -> Points:
        used = rule.weights > 0
        return Points(rule.values[used], (signs * used)[used], rule.weights[used], check)

    return points(both.gauss_rule(), points(both.lobatto_rule()))


def error_bound(column: Column, trials: Sequence[Trial]) -> float:
    """Bound the error that bins put into any criterion of one model."""
    total = pooled(trials)
    if not total.rss_error:
        return 2 * total.likelihood_error
    in_rss = column.n * total.rss_error / total.rss if total.rss else math.inf
    return max(2 * total.likelihood_error, in_rss)


def _bounds(column: Column, trials: Trials) -> dict[str, float]:
    return {model: error_bound(column, parts) for model, parts in trials.items()}


def _first_models(column: Column) -> dict[str, Form]:
    """Find the models that the column's own bins can score."""
    if all_exact(column.bins):
        return column.models
    # No bin spans zero, so a corner at the value next to it lies on an edge.
    edges = (
        set(column.profile.around_zero) if len(column.learned) > len(column.candidates) else set()
    )
    return {model: form for model, form in column.smooth_models.items() if form.corners <= edges}


def rebinned(column: Column, forms: dict[str, Form], size: int) -> list[Bins]:
    """Summarise the rows afresh, with an eye to the poles and corners of some forms."""
    poles = {form.barrier.at for form in forms.values() if form.barrier} - {0.0}
    cuts = [corner for form in forms.values() for corner in form.corners]
    return [reduce(part, size, pole=min(poles, default=None), cuts=cuts) for part in column.rows]


def _too_close(
    column: Column, trials: Trials, bounds: dict[str, float], settings: Settings
) -> list[str]:
    """Find the models whose error, though allowed, could change the winner."""
    scores = [score for score in column.contenders(trials)[0] if score.can_win]
    if not scores:
        return []
    values = dict(zip((s.model for s in scores), settings.criterion.values(scores), strict=True))
    leader = min(values, key=values.__getitem__)
    close = set()
    for model in values.keys() - {leader}:
        lead, play = values[model] - values[leader], bounds[model] + bounds[leader]
        edges = [TIE]
        if model == "identity":
            best = next(score for score in scores if score.model == leader)
            edges += [settings.min_gain, margin_for(best, column.rarest)]
        if any(abs(lead - edge) < play for edge in edges):
            close |= {model, leader}
    return [model for model in column.models if model in close and bounds[model]]
