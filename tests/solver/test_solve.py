import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from logitshape.solver import solve as module
from logitshape.solver.problem import Problem
from logitshape.solver.solve import solve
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
    assert_at_the_maximum(solve(Problem(terms, codes, weights, n_classes)), terms, codes, weights)


def test_spam_where_probabilities_saturate():
    X, y = numeric("spam")
    terms, codes, weights = X.to_numpy(float).T, y.to_numpy(), np.ones(len(y))
    assert_at_the_maximum(solve(Problem(terms, codes, weights)), terms, codes, weights)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_far_row_does_not_hide_the_slope(n_classes):
    rng = np.random.default_rng(0)
    terms, weights = rng.normal(size=(2, 300)), np.ones(300)
    codes = (np.arange(n_classes)[:, None] * terms[0] + rng.gumbel(size=(n_classes, 300))).argmax(0)
    without = solve(Problem(terms[:, 1:], codes[1:], weights[1:], n_classes))
    terms[0, 0], codes[0] = 1e100, n_classes - 1
    fit = solve(Problem(terms, codes, weights, n_classes))
    assert fit.separation is None
    assert_allclose(fit.log_odds(terms[:, 1:]), without.log_odds(terms[:, 1:]), atol=1e-8)


def draw(n_classes, rows=300):
    rng = np.random.default_rng(1)
    terms, weights = rng.normal(3, [[1], [5], [0.2]], (3, rows)), rng.integers(1, 4, rows) * 1.0
    scores = rng.normal(size=(n_classes, 3)) @ (terms - 3) / 3
    return terms, (scores + rng.gumbel(size=scores.shape)).argmax(axis=0), weights, rng


def test_an_offset_agrees_with_statsmodels():
    terms, codes, weights, rng = draw(2)
    offset = rng.normal(size=len(codes))
    design, family = sm.add_constant(terms.T), sm.families.Binomial()
    peer = sm.GLM(codes, design, family, offset=offset, freq_weights=weights).fit(tol=1e-12)
    fit = solve(Problem(terms, codes, weights, offset=offset[None]))
    assert_allclose(fit.linear(terms), design @ peer.params, atol=1e-8)
    assert_allclose(fit.log_likelihood, peer.llf)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_a_ridge_shares_the_slope_of_copies_as_in_scikit_learn(rows):
    terms, codes, weights, _ = draw(2, rows)
    terms = np.vstack((terms, 2 * terms[0], codes))  # a copy, and a term that separates
    peer = LogisticRegression(C=1 / 9, solver="newton-cholesky", tol=1e-12)
    fit = solve(Problem(terms, codes, weights, penalty=3 * np.eye(5)[:, None]))
    expected = peer.fit(terms.T, codes, weights).decision_function(np.eye(5))
    assert fit.converged
    assert_allclose(fit.linear(np.eye(5)), expected, atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_any_penalty_with_an_offset_agrees_with_a_general_optimiser(n_classes):
    terms, codes, weights, rng = draw(n_classes)
    offset = rng.normal(size=(n_classes - 1, len(codes)))
    penalty = 4 * rng.normal(size=(2, n_classes - 1, 3))

    def parts(coef):
        coef = coef.reshape(-1, 4)
        log_odds = coef[:, :1] + coef[:, 1:] @ (terms - 3)
        logs = log_softmax(np.vstack((0 * weights, log_odds + offset)), axis=0)
        squares = (penalty * coef[:, 1:]).sum(axis=(1, 2)) ** 2
        return log_odds, logs[codes, np.arange(len(codes))] @ weights, squares.sum() / 2

    best = minimize(lambda c: np.diff(parts(c)[1:])[0], np.zeros(4 * n_classes - 4), jac="3-point")
    fit = solve(Problem(terms, codes, weights, n_classes, offset, penalty))
    assert_allclose(fit.log_odds(terms), parts(best.x)[0], atol=1e-5)
    assert_allclose(fit.log_likelihood, parts(best.x)[1], atol=1e-4)


def test_a_constant_is_redundant_however_its_mean_rounds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1_000_000)
    terms, sign = np.array([x, np.full(len(x), 0.1)]), np.sign(x + rng.logistic(size=len(x)))
    fit = solve(Problem.binary(terms, sign, np.ones(len(x))))
    assert fit.basis.aliased[0].tolist() == [False, True]
