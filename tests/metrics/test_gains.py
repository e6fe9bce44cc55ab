import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitshape import gains_table
from logitshape.errors import ParameterError

Y = np.array([1, 1, 0, 1, 0, 0, 1, 0, 0, 0])
P = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0])


def test_by_hand():
    expected = {
        "risk_low": [0.8, 0.6, 0.4, 0.2, 0],
        "risk_high": [0.9, 0.7, 0.5, 0.3, 0.1],
        "rows": [2, 2, 2, 2, 2],
        "events": [2, 1, 0, 1, 0],
        "rate": [1, 0.5, 0, 0.5, 0],
        "predicted": [0.85, 0.65, 0.45, 0.25, 0.05],
        "lift": [2.5, 1.25, 0, 1.25, 0],
        "cumulative_share": [0.2, 0.4, 0.6, 0.8, 1],
        "cumulative_capture": [0.5, 0.75, 0.75, 1, 1],
        "cumulative_lift": [2.5, 1.875, 1.25, 1.25, 1],
        "ks": [2 / 4, 3 / 4 - 1 / 6, 3 / 4 - 3 / 6, 1 - 4 / 6, 0],
    }
    table = gains_table(Y[::-1], P[::-1], groups=5)
    assert list(table) == list(expected)
    assert_allclose(table.T, list(expected.values()), atol=1e-12)


def test_ties_are_never_split():
    assert gains_table(Y, [0.9] + [0.5] * 6 + [0.1] * 3, groups=5)["rows"].tolist() == [1, 6, 3]
    assert gains_table(Y, [0.5] * 10)["lift"].tolist() == [1]


def test_weights_and_a_named_event():
    w = np.arange(10) % 3
    table = gains_table(np.where(Y, "bad", "good"), P, 3, sample_weight=w, event="bad")
    assert_frame_equal(table, gains_table(Y.repeat(w), P.repeat(w), 3))


def test_bad_input():
    with pytest.raises(ParameterError, match="y == label"):
        gains_table([0, 1, 2], np.eye(3))
    with pytest.raises(ParameterError, match="groups must be"):
        gains_table(Y, P, groups=0)
