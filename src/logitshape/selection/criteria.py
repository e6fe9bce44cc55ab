"""Choosing among a feature's scored candidates."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import chdtri

from logitshape.selection.results import Score
from logitshape.selection.settings import Settings

TIE = 1e-6


class Ranking(NamedTuple):
    """Scores best first, the criterion's values for those that can win, and the winner."""

    scores: tuple[Score, ...]
    values: tuple[float, ...]
    winner: Score | None


def rank(scores: Sequence[Score], settings: Settings) -> Ranking:
    """Order scores, which come identity first and then in the order of the candidates."""
    able = [score for score in scores if score.can_win]
    if not able:
        return Ranking(tuple(scores), (), None)
    values = criterion_values(able, settings)
    order = _order(able, values)
    winner = able[order[0]]
    if able[0].transform == "identity" and not values[0] - values[order[0]] > settings.min_gain:
        winner = able[0]
    rest = (score for score in scores if not score.can_win)
    return Ranking((*(able[i] for i in order), *rest), tuple(values[i] for i in order), winner)


def criterion_values(scores: Sequence[Score], settings: Settings) -> list[float]:
    """Give each score's value under the criterion; lower is better."""
    if settings.criterion == "closed_test":
        return _closed_test(scores, settings.alpha)
    return [getattr(score, settings.criterion) for score in scores]


def _order(scores: Sequence[Score], values: Sequence[float]) -> list[int]:
    """Sort by value; among values that tie with the best one left, by k and then position."""
    keys, leader = [], None
    for position in sorted(range(len(values)), key=values.__getitem__):
        if leader is None or values[position] > leader + TIE:
            leader = values[position]
        keys.append((leader, scores[position].k, position))
    return [position for *_, position in sorted(keys)]


def _closed_test(scores: Sequence[Score], alpha: float) -> list[float]:
    """Add to each deviance the critical value that it has to overcome.

    The lowest sum is then the choice of the closed test (Royston and Sauerbrei, 2008): the
    richest forms against the line, and only if that is significant, against those in between.
    """
    deviances = [-2 * score.log_likelihood for score in scores]
    best: dict[int, float] = {}
    for score, deviance in zip(scores, deviances, strict=True):
        best[score.k] = min(deviance, best.get(score.k, deviance))
    plainest, richest = min(best), max(best)
    critical = {k: float(chdtri(richest - k, alpha)) if k < richest else 0.0 for k in best}
    full = critical[plainest]
    curved = best[plainest] - best[richest] > full
    hurdle = {k: full - critical[k] if curved or k == plainest else full for k in best}
    return [deviance + hurdle[score.k] for score, deviance in zip(scores, deviances, strict=True)]
