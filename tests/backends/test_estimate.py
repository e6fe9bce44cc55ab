import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from threadpoolctl import threadpool_info, threadpool_limits

from logitshape.backends import estimate as module
from logitshape.backends.estimate import estimate, estimate_classes
from logitshape.backends.threads import sweeping
from tests.datasets import numeric


def assert_at_the_maximum(fit, terms, codes, weights):
    """There, the residuals are uncorrelated with every term."""
    proba = softmax(np.vstack((np.zeros(len(codes)), fit.log_odds(terms))), axis=0)
    residuals = (codes == np.arange(len(proba))[:, None]) - proba
    design = np.vstack((np.ones(len(codes)), terms / terms.std(axis=1, keepdims=True)))
    assert fit.converged
    assert_allclose((residuals * weights) @ design.T, 0, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_overlapping_rows_need_no_search_for_separation(n_classes, monkeypatch):
    monkeypatch.delattr(module, "find_separation")
    rng = np.random.default_rng(0)
    terms, weights = rng.lognormal(size=(4, 30_000)), rng.random(30_000) + 0.1
    scores = rng.normal(size=(n_classes, 4)) @ terms
    codes = np.sort((scores + rng.gumbel(size=scores.shape)).argmax(axis=0))
    terms[3] = np.arange(30_000) % 5000 == 0  # too rare for the sample that gives the start
    assert_at_the_maximum(estimate_classes(terms, codes, n_classes, weights), terms, codes, weights)


def test_overlapping_fits_give_the_threads_back():
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        first, second = sweeping(10**6, 20), sweeping(10**6, 20)
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() < 2
        assert threads() == 2


def test_spam_where_probabilities_saturate():
    X, y = numeric("spam")
    terms, codes, weights = X.to_numpy(float).T, y.to_numpy(), np.ones(len(y))
    assert_at_the_maximum(estimate(terms, 2.0 * codes - 1, weights), terms, codes, weights)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_far_row_does_not_hide_the_slope(n_classes):
    rng = np.random.default_rng(0)
    terms, weights = rng.normal(size=(2, 300)), np.ones(300)
    codes = (np.arange(n_classes)[:, None] * terms[0] + rng.gumbel(size=(n_classes, 300))).argmax(0)
    without = estimate_classes(terms[:, 1:], codes[1:], n_classes, weights[1:])
    terms[0, 0], codes[0] = 1e100, n_classes - 1
    fit = estimate_classes(terms, codes, n_classes, weights)
    assert fit.separation is None
    assert_allclose(fit.log_odds(terms[:, 1:]), without.log_odds(terms[:, 1:]), atol=1e-8)
