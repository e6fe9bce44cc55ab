"""What every backend promises, and what the selector does with any backend's answer."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from logitshape.backends import Fit
from logitshape.backends.external import unpenalised_regression
from logitshape.errors import FitWarning, ParameterError
from tests.selector.support import assert_same_scores, draw, fit, rows, sample

X, y = sample()
HOURS = [0.5, 0.75, 1, 1.25, 1.5, 1.75, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.25, 3.5, 4, 4.25, 4.5, 4.75]
HOURS += [5, 5.5]
PASSED = [0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1]


class Custom:
    """A user's backend, from a function of one design."""

    supports_weights = True

    def __init__(self, answer):
        self.answer = answer

    def fit(self, designs):
        return [self.answer(design) for design in designs]


def by_scipy(design):
    weights = np.ones(len(design.y)) if design.weights is None else design.weights

    def loss(coef):
        linear = design.X @ coef
        value = weights @ (np.logaddexp(0, linear) - design.y * linear)
        return value, design.X.T @ (weights * (expit(linear) - design.y))

    return Fit(minimize(loss, np.zeros(design.X.shape[1]), jac=True, tol=1e-10).x)


BACKENDS = {
    "newton": "newton",
    "statsmodels": "statsmodels",
    "sklearn": "sklearn",
    "classifier": unpenalised_regression(tol=1e-12),
    "custom": Custom(by_scipy),
}


@pytest.fixture(params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_maximum_is_found_at_any_scale(backend, unit, offset):
    hours = offset + unit * np.array(HOURS)[:, None]
    report = fit(hours, PASSED, backend=backend, candidates=[]).report_
    # deviance(glm(passed ~ hours, binomial))
    assert -2 * report["log_likelihood"].item() == pytest.approx(16.05976, abs=1e-5)


def test_weights_are_frequencies(backend):
    weights = np.arange(400) % 4
    options = {"backend": backend, "candidates": ["ln", "quadratic"]}
    repeated = fit(X.loc[X.index.repeat(weights)], y.repeat(weights), **options)
    assert_same_scores(fit(X, y, weights, **options), repeated, 1e-4)


def test_separation_is_found_whatever_the_backend_says(backend):
    x = np.array([[1, 2, 3, 4, 4, 4, 5, 6]]).T
    with pytest.warns(FitWarning, match="separates"):
        report = fit(x, [0, 0, 0, 0, 1, 1, 1, 1], backend=backend, candidates=[]).report_
    # The three rows at 4 get the probability 2/3.
    assert (report["status"].item(), report["rss"].item()) == ("separated", pytest.approx(2 / 3))


@pytest.mark.parametrize("backend", ["statsmodels", "sklearn"])
@pytest.mark.parametrize("seed", range(4))
def test_independent_solvers_agree_on_heavy_tails(backend, seed):
    x = np.random.default_rng(seed).lognormal(0, 2, (500, 1))
    outcome, candidates = draw(np.log(x[:, 0]), seed + 10), ["classic", "cubic"]
    theirs = fit(x, outcome, candidates=candidates, backend=backend)
    assert_same_scores(theirs, fit(x, outcome, candidates=candidates), 1e-4)


def test_a_design_is_as_documented():
    seen = []
    backend = Custom(lambda design: seen.append(design) or by_scipy(design))
    fit(X["change"].round(1), y, backend=backend, candidates=["cubic"])
    assert sorted(design.X.shape for design in seen) == [(400, 2), (400, 4)]
    for design in seen:
        assert design.weights is None
        assert (design.X[:, 0] == 1).all()
        assert design.y.sum() == min(y.sum(), 400 - y.sum())
        np.testing.assert_allclose(design.X.T @ design.X / 400, np.eye(len(design.X.T)), atol=1e-9)


def test_any_classifier_is_cloned_and_scored_by_its_probabilities():
    stump = DecisionTreeClassifier(max_depth=1)
    report = fit(X["change"], y, backend=stump, candidates=[]).report_
    assert not hasattr(stump, "tree_")
    chance = stump.fit(X[["change"]], y).predict_proba(X[["change"]])[:, 1]
    assert report["rss"].item() == pytest.approx(((y - chance) ** 2).sum())


def test_a_backend_that_would_ignore_weights_refuses_them():
    with pytest.raises(ParameterError, match="does not take sample_weight"):
        fit(X, y, np.ones(400), backend=KNeighborsClassifier())


@pytest.mark.parametrize(
    "backend",
    [
        Custom(lambda design: Fit(by_scipy(design).coef, converged=False)),
        Custom(lambda design: Fit(0.9 * by_scipy(design).coef)),
        Custom(lambda design: Fit(np.full(2, np.nan))),
        LogisticRegression(max_iter=1),
    ],
    ids=["admitted", "short-of-the-maximum", "nan", "classifier"],
)
def test_a_fit_that_did_not_converge_cannot_win(backend):
    with pytest.warns(FitWarning, match="No candidate could be fitted for 'income'"):
        selector = fit(X["income"], y, backend=backend, candidates=["ln"])
    assert (rows(selector, "income")["status"] == "not_converged").all()
    assert selector.transform(X["income"]).equals(X[["income"]])


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (Custom(lambda design: Fit(np.zeros(5))), r"coef of shape \(2,\)"),
        (Custom(lambda design: np.zeros(2)), "one Fit per design"),
        (Custom(lambda design: Fit(probabilities=design.X[:, 1])), "between 0 and 1"),
        (LogisticRegression, "classifier instance"),
    ],
)
def test_a_wrong_backend_is_named(backend, message):
    with pytest.raises(ParameterError, match=message):
        fit(X, y, backend=backend)
