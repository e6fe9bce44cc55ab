"""Letting no term at all compete with a column's chosen form."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace

from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.selection.criteria import TIE
from logitshape.selection.results import DROPPED, Score, Selection, Status
from logitshape.selection.search import reference_position
from logitshape.selection.settings import Settings
from logitshape.selection.trials import Trial, pooled
from logitshape.selection.whole_rows import ClassPair, class_pairs, column_terms


def with_drop_test(
    selection: Selection,
    trials_without: Sequence[Trial],
    trials_with: Sequence[Trial],
    added: int,
    pairs: Collection[ClassPair],
    settings: Settings,
) -> Selection:
    """Add the candidate of leaving out a column's `added` coefficients, indicators too.

    The trials are one for each pair of classes, on all rows.
    """
    n = float(sum(pair.weights.sum() for pair in pairs))

    def score(name: str, trials: Sequence[Trial], k: int, note: str = "") -> Score:
        total = pooled(trials)
        return Score(name, Status.OK, note, "", name, n, k, total.rss, total.log_likelihood)

    # Like every candidate's, these counts leave out the other predictors' coefficients.
    searched = selection.shape.form.searched if selection.shape else 0
    present = score("identity", trials_with, len(pairs) + added + searched)
    without = score(DROPPED, trials_without, len(pairs), "the column is left out")
    if selection.winner is None:
        values = tuple(settings.criterion.values([present]))
        selection = Selection(selection.feature, (present,), values, chosen="identity")
    ranked = selection.scores[: len(selection.values)]
    winner = next(i for i, score in enumerate(ranked) if score.transform == selection.chosen)
    margin = settings.criterion.drop_margin(without, present, ranked[winner], ranked)
    value = selection.values[winner] + margin
    at = bisect_left(selection.values, value - TIE)
    selection = replace(
        selection,
        scores=(*selection.scores[:at], without, *selection.scores[at:]),
        values=(*selection.values[:at], value, *selection.values[at:]),
    )
    return replace(selection, shape=None, chosen=DROPPED) if margin <= TIE else selection


def drop_marginally(
    table: Table, outcome: Outcome, settings: Settings, selections: Sequence[Selection]
) -> list[Selection]:
    """Test each column on its own against the intercept alone."""
    pairs = class_pairs(outcome, reference_position(outcome, settings)).values()
    without = [pair.solve(pair.stack([])).trial(0) for pair in pairs]

    def tested(j: int, selection: Selection) -> Selection:
        form = selection.shape.form if selection.shape else None
        own = column_terms(table, j, outcome, settings, form).all if settings.may_drop(j) else []
        if not own:
            return selection
        present = [pair.solve(pair.stack(own)).trial(len(own)) for pair in pairs]
        added = sum(len(own) - trial.n_idle for trial in present)
        return with_drop_test(selection, without, present, added, pairs, settings)

    return [tested(j, selection) for j, selection in enumerate(selections)]
