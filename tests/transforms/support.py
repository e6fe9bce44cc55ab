"""Learning a transform from plain values."""

import numpy as np

from logitshape.data.bins import Bins
from logitshape.data.values import SortedValues
from logitshape.transforms import Profile
from logitshape.transforms.catalog import TRANSFORMS


def learn(transform, values):
    """The form that a transform, or the one of that name, learns from a column."""
    column = SortedValues.of(np.array(values, dtype=float))
    profile = Profile("x", [Bins.exact(column.distinct())], [column])
    return TRANSFORMS.get(transform, transform).learn(profile)


def terms(transform, training, values):
    """The learned terms at some values, a row per value."""
    with np.errstate(all="ignore"):
        return np.array(learn(transform, training).evaluate(np.array(values, dtype=float))).T
