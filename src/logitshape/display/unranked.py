"""Candidates that were compared, and yet have no rank in the report."""

from logitshape.selection.results import SCREENED_OUT, Score, Selection, Status


def is_screened_out(score: Score) -> bool:
    """Say whether one step of its fit showed that a candidate cannot win."""
    return score.status is Status.SKIPPED and score.note.startswith(SCREENED_OUT)


def was_compared(score: Score) -> bool:
    """Say whether a candidate took part in the choice, ranked or not."""
    return score.can_win or score.is_set_aside or is_screened_out(score)


def set_aside(selection: Selection) -> list[Score]:
    """Give a feature's candidates that a guard set aside."""
    return [score for score in selection.scores if score.is_set_aside]
