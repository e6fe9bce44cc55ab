"""Candidates that were compared, and yet have no rank in the report."""

import math

from logitshape.selection.results import SCREENED_OUT, Score, Selection, Status


def is_set_aside(score: Score) -> bool:
    """Say whether a candidate was fitted, but led identity by less than its guard asks."""
    return score.status is Status.SKIPPED and not math.isnan(score.log_likelihood)


def is_screened_out(score: Score) -> bool:
    """Say whether one step of its fit showed that a candidate cannot win."""
    return score.status is Status.SKIPPED and score.note.startswith(SCREENED_OUT)


def was_compared(score: Score) -> bool:
    """Say whether a candidate took part in the choice, ranked or not."""
    return score.can_win or is_set_aside(score) or is_screened_out(score)


def set_aside(selection: Selection) -> list[Score]:
    """Give a feature's candidates that a guard set aside."""
    return list(filter(is_set_aside, selection.scores))
