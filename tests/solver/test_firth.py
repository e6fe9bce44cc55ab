"""Profile limits come from R: uniroot over optim of the penalised likelihood, from brglm2's fit.

penalised <- function(b) {
  p <- plogis(drop(X %*% b))
  sum(dbinom(y, 1, p, log = TRUE)) + determinant(crossprod(X * sqrt(p * (1 - p))))$modulus / 2
}
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitshape import LogisticModel
from logitshape.solver import firth, profile_limits
from tests.datasets import frame


def log_limits(X, y):
    return np.log(LogisticModel(firth=True).fit(X, y).coefficients_[["ci_low", "ci_high"]])


@pytest.mark.parametrize("exact_work", [0, np.inf])
def test_profile_limits_with_either_curvature(exact_work, monkeypatch):
    monkeypatch.setattr(firth, "_EXACT_WORK", exact_work)
    data = frame("MASS", "birthwt")
    expected = [
        [-0.928148851, 2.160019193],
        [-0.025160295, -0.001575159],
        [0.041779243, 1.30559495],
    ]
    assert_allclose(log_limits(data[["lwt", "smoke"]], data["low"]), expected, rtol=1e-6)


def test_one_correction_of_the_fixed_leverages_is_close(monkeypatch):
    data = frame("carData", "Wells")
    X, y = data[["arsenic", "distance", "association"]], data["switch"]
    with monkeypatch.context() as patch:
        patch.setattr(profile_limits, "_walk", lambda *_: None)
        bracketed = log_limits(X, y)
    monkeypatch.setattr(profile_limits, "_COSTLY", 0)
    monkeypatch.setattr(profile_limits, "_bracketed", lambda *_: pytest.fail("not settled"))
    assert_allclose(log_limits(X, y), bracketed, rtol=1e-5)


def test_separated_data():
    x, y = np.array([[1, 2, 3, 4, 4, 5, 6, 7]]).T, [0, 0, 0, 0, 1, 1, 1, 1]
    table = LogisticModel(firth=True).fit(x, y).coefficients_
    # glm(y ~ x, binomial, method = "brglmFit")
    assert_allclose(
        table[["coef", "std_error"]], [[-4.20029936, 3.068796], [1.05007484, 0.73115285]]
    )
    expected = [[-19.86436835, -0.01524975], [0.06874639, 4.91364306]]
    assert_allclose(log_limits(x, y), expected, rtol=1e-6)


def test_a_two_by_two_table_gains_half_a_row_in_each_cell():
    model = LogisticModel(firth=True).fit([[0], [0], [1]], [0, 1, 1], sample_weight=[7, 3, 5])
    assert_allclose(model.coefficients_["odds_ratio"], [3.5 / 7.5, 5.5 / 0.5 / (3.5 / 7.5)])
