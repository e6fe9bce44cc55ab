"""Under separation only the affected terms are lost, and predictions are those of the limit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from logitshape import LogisticModel
from logitshape.errors import FitWarning
from tests.model.examples import births, simulated


def fit(X, y, **settings):
    with pytest.warns(FitWarning, match="Separation") as caught:
        model = LogisticModel(separation="limit", **settings).fit(X, y)
    assert len(caught) == 1
    assert all(repr(term) in str(caught[0].message) for term in model.separated_)
    return model


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_tie_on_the_boundary(offset):
    x = np.array([[1, 2, 3, 4, 4, 5, 6, 7.0]]).T + offset
    model = fit(x, [0, 0, 0, 0, 1, 1, 1, 1])
    assert model.separated_ == ["intercept", "x0"]
    assert_allclose(model.predict_proba(x)[:, 1], [0, 0, 0, 0.5, 0.5, 1, 1, 1], atol=1e-12)
    assert model.statistics_["deviance"] == pytest.approx(4 * np.log(2))
    assert model.coefficients_.loc[:, "std_error":].isna().all(axis=None)


def test_complete_separation_by_two_columns_together():
    X, _ = simulated()
    y = X["a"] + X["b"] > 0.3
    model = fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], y, atol=1e-12)
    assert model.statistics_[["deviance", "r2_nagelkerke"]].tolist() == pytest.approx([0, 1])
    assert "separated" in str(model.summary())


@pytest.mark.parametrize("rows", [400, 30_000])
@pytest.mark.parametrize(
    ("level", "lost"), [("z", ["site[z]"]), ("a", ["intercept", "site[m]", "site[n]"])]
)
def test_a_level_without_events_leaves_the_other_terms_alone(rows, level, lost):
    X, y = simulated(rows)
    X["site"] = np.resize(["m", "n"], rows)
    rare = X.index.isin(y.index[y == 0][:6])
    X.loc[rare, "site"] = level
    model, rest = fit(X, y), LogisticModel().fit(X[~rare], y[~rare])
    assert model.separated_ == lost
    numbers = ["coef", "std_error", "p_value"]
    assert_allclose(model.coefficients_[numbers][1:3], rest.coefficients_[numbers][1:3], rtol=1e-6)
    assert_allclose(model.predict_proba(X[~rare]), rest.predict_proba(X[~rare]), rtol=1e-7)
    assert model.predict_proba(X[rare])[:, 1].max() < 1e-12
    assert model.predictor_tests_["wald"].isna().tolist() == [False, False, True]
    # Rows of the other levels, and contrasts between them, keep their standard errors.
    errors, expected = (
        state.equation.at(state.design.matrix(state.design.read(rows))).std_error[0]
        for state, rows in ((model._fitted, X), (rest._fitted, X[~rare]))
    )
    assert np.isnan(errors[rare]).all()
    assert_allclose(errors[~rare], expected, 1e-6)


def test_aliasing_and_separation_are_told_apart():
    X, y = births()
    X.insert(1, "months", 12 * X["age"])
    model = fit(X.assign(flag=X.index < 5), y)
    assert (model.aliased_, model.separated_) == (["months"], ["flag[True]"])
    assert model.statistics_["lr_df"] == 6


def test_iris_keeps_the_contrast_that_exists():
    X, y = load_iris(return_X_y=True)
    model = fit(X, y, reference=1)
    table = model.coefficients_.set_index("outcome")
    assert table.loc[0, "std_error"].isna().all()
    # glm(Species == "virginica" ~ ., binomial, iris[51:150, ])
    coef = [-42.63780381, -2.465220195, -6.680887014, 9.429385154, 18.28613689]
    error = [25.70766083, 2.394301019, 4.479564567, 4.7372077, 9.742612139]
    assert_allclose(table.loc[2, ["coef", "std_error"]].T, [coef, error], rtol=1e-6)
    assert_allclose(model.predict_proba(X)[:, 0], y == 0, atol=1e-12)
    assert_allclose(fit(X, y).predict_proba(X), model.predict_proba(X), atol=1e-9)


def test_an_empty_cell_with_three_classes():
    counts = np.array([[4, 2, 2], [3, 6, 0]])
    X = pd.DataFrame({"group": np.repeat(["p", "q"], counts.sum(axis=1))})
    model = fit(X, np.repeat([0, 1, 2] * 2, counts.ravel()))
    assert_allclose(model.predict_proba(X.iloc[[0, -1]]), counts / [[8], [9]], atol=1e-9)
    # The variance of a log odds ratio is the sum of the reciprocal counts.
    variances = [1 / 4 + 1 / 2, 1 / 4 + 1 / 2 + 1 / 3 + 1 / 6, 1 / 4 + 1 / 2, np.nan]
    assert_allclose(model.coefficients_["std_error"] ** 2, variances, rtol=1e-7)
