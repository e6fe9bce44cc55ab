"""The tables of a fitted model that count its training rows, in however many parts."""

from collections.abc import Hashable
from functools import partial

from logitshape._arrays import Floats
from logitshape.data.parts import Parts
from logitshape.data.ranks import pick
from logitshape.data.values import SortedValues
from logitshape.metrics.calibration import HosmerLemeshow, group_tops
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.predictions import Predictions


def count_tables(
    predictions: Parts[Predictions], classes: tuple[Hashable, ...], threshold: float
) -> tuple[ClassificationTable, HosmerLemeshow]:
    """Classify the rows, and count them in ten groups of risk."""
    tops = pick(predictions.map(_risks), partial(group_tops, groups=10))
    cells, observed, expected = predictions.total(partial(_counts, threshold, tops))
    return ClassificationTable(classes, cells, threshold), HosmerLemeshow(
        classes, observed, expected
    )


def _risks(predictions: Predictions) -> SortedValues:
    return SortedValues.of(predictions.proba[1:].sum(axis=0), predictions.weights)


def _counts(threshold: float, tops: Floats, predictions: Predictions) -> tuple[Floats, ...]:
    groups = HosmerLemeshow.of(predictions, tops=tops)
    return ClassificationTable.of(predictions, threshold).cells, groups.observed, groups.expected
