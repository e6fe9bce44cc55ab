import numpy as np
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from logitshape.solver.multinomial import Multinomial, rival_margins


def test_derivatives_against_differences():
    rng = np.random.default_rng(0)
    terms, codes, weights = rng.normal(size=(3, 50)), rng.integers(4, size=50), rng.random(50)
    likelihood, coef = Multinomial(terms, codes, 4, weights), rng.normal(size=(1, 9))
    at = likelihood.derivatives(coef)
    logs = log_softmax(np.vstack((np.zeros(50), coef.reshape(3, 3) @ terms)), axis=0)
    assert_allclose(at.value, logs[codes, np.arange(50)] @ weights)
    for j, step in enumerate(1e-5 * np.eye(9)):
        above, below = likelihood.derivatives(coef + step), likelihood.derivatives(coef - step)
        assert_allclose(at.gradient[:, j], (above.value - below.value) / 2e-5, atol=1e-7)
        assert_allclose(at.information[:, j], (below.gradient - above.gradient) / 2e-5, atol=1e-7)


def test_rivals_wrap_around():
    margins = rival_margins(np.array([[1.0] * 3, [10.0] * 3]), np.arange(3))
    assert margins.tolist() == [[-1, -9, 10], [-10, 1, 9]]
