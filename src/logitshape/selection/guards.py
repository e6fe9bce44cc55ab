"""The presets' restraint: a risky form has to lead by more than the search finds by chance."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from logitshape.selection.criteria import CLEAR_GAIN, TIE, Criterion, Ranking, rank
from logitshape.selection.results import Score, Status

# One new row on the wrong side of a separating form costs about this much deviance.
_SEPARATION_MARGIN = 40.0
_POLE_MARGIN = 10.0


def margin_for(score: Score, rarest: float) -> float:
    """Give the lead over identity that a guarded form needs.

    The constant part keeps a truly linear column linear. The rest protects small samples, where
    a wrong bend costs most. Both come from held-out log-loss: see ``benchmarks/quality.py``.
    """
    # Rows that are already predicted well say nothing of a shape, however many there are.
    informative = min(rarest, -score.log_likelihood)
    return 3 + 800 / max(informative, 40)


def restrain(
    scores: Sequence[Score], guarded: Collection[str], rarest: float, criterion: Criterion
) -> list[Score]:
    """Set aside the guarded scores that lead identity, the first score, by too little."""
    line = scores[0]
    if not line.can_win:
        return list(scores)

    def checked(score: Score) -> Score:
        if not score.can_win or score.transform not in guarded:
            return score
        straight, bent = criterion.values([line, score])
        separates = score.status is Status.SEPARATED and line.status is Status.OK
        needed = margin_for(score, rarest) + _SEPARATION_MARGIN * separates
        if not TIE < straight - bent <= needed:
            return score
        why = "a form that separates the classes" if separates else "a sample this informative"
        note = f"it leads identity by {straight - bent:.1f}, and {why} needs {needed:.1f}"
        return score._replace(status=Status.SET_ASIDE, note=note)

    return [checked(score) for score in scores]


def restrain_pole(ranking: Ranking, scores: Sequence[Score]) -> list[Score] | None:
    """Set aside a winner that has a pole among the values, unless it leads all others by far."""
    winner, lead = (
        ranking.winner,
        [b - a if a != b else 0.0 for a, b in pairwise(ranking.values[:2])],
    )
    if winner is None or not lead or lead[0] >= _POLE_MARGIN:
        return None
    note = (
        f"it leads by {lead[0]:.1f}, and a form with a pole inside the column's "
        f"range needs {_POLE_MARGIN:.0f}"
    )
    return [s._replace(status=Status.SET_ASIDE, note=note) if s is winner else s for s in scores]


def prefer_floored(
    scores: Sequence[Score], plain: Score, floored: Score, criterion: Criterion
) -> Ranking:
    """Keep zeros in order, unless the plain zero rule is clearly better."""
    ranking = rank([*scores, floored], criterion, 0.0)
    clear = (
        not floored.can_win or criterion.measure(floored) > criterion.measure(plain) + CLEAR_GAIN
    )
    return ranking._replace(winner=plain if clear else floored)
