"""Restraint: a guarded form has to beat identity by more than the search finds by chance."""

from collections.abc import Collection, Sequence

from logitshape.selection.criteria import TIE, Criterion
from logitshape.selection.results import Score, Status

# One new row on the wrong side of a separating form costs about this much deviance.
_SEPARATION_MARGIN = 40.0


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
