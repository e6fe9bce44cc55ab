"""Robust and clustered errors, weights of either kind, and the ridge.

In R: b <- MASS::birthwt; i <- 0:188; b$g <- i %/% 3 %% 20; b$w <- 0.5 + (i %% 7) / 3, and
f <- glm(low ~ age + lwt + smoke, binomial, b).
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from logitshape import LogisticModel, likelihood_ratio_test
from logitshape.errors import InputError, ParameterError
from tests.datasets import frame

DATA = frame("MASS", "birthwt")
X, Y, ROW = DATA[["age", "lwt", "smoke"]], DATA["low"], np.arange(189)
GROUPS, WEIGHTS = ROW // 3 % 20, 0.5 + ROW % 7 / 3


def errors(model):
    return model.coefficients_["std_error"]


def test_robust_errors_are_those_of_sandwich():
    model = LogisticModel(covariance="robust").fit(X, Y)
    # sqrt(diag(vcovHC(f, "HC0")))
    assert_allclose(errors(model), [1.021520671, 0.029966991, 0.006194573, 0.328882066], rtol=1e-6)
    assert "robust (sandwich)" in str(model.summary())


def test_clustered_errors_are_those_of_sandwich_and_every_test_follows_them():
    model = LogisticModel().fit(X, Y, groups=pd.Series(GROUPS).map("site {}".format))
    # v <- vcovCL(f, b$g, type = "HC0"); sqrt(diag(v)); v[2, 3]
    assert_allclose(errors(model), [1.184836009, 0.033307832, 0.005617405, 0.238338144], rtol=1e-6)
    assert_allclose(model.covariance_.loc["age", "lwt"], 5.838700318e-05, rtol=1e-6)
    assert_allclose(model.predictor_tests_["wald"], model.coefficients_["wald"][1:])
    slopes, covariance = model.coef_[0], model.covariance_.to_numpy()[1:, 1:]
    wald = slopes @ np.linalg.solve(covariance, slopes)
    assert f"Wald test: chi-square {wald:.3f} on 3 df" in str(model.summary())
    assert np.isnan(model.statistics_["lr_p_value"])
    with pytest.raises(ParameterError, match="20 clusters"):
        likelihood_ratio_test(LogisticModel().fit(X[["age"]], Y), model)


def test_sampling_weights_are_those_of_svyglm():
    model = LogisticModel().fit(X, Y, WEIGHTS)
    # svyglm(low ~ age + lwt + smoke, svydesign(~1, weights = ~w, data = b), family = quasibinomial)
    coef = [1.42004801364, -0.04942863335, -0.01087535642, 0.90060033068]
    error = [1.198779365169, 0.034865382246, 0.007086786608, 0.360266431686]
    assert_allclose(model.coefficients_["coef"], coef, rtol=1e-6)
    assert_allclose(errors(model) * np.sqrt(189 / 188), error, rtol=1e-6)
    assert model.statistics_["n"] == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum())
    assert "sampling weights of effective size" in str(model.summary())
    # The same with svydesign(~g, ...)
    error = [1.450721138375, 0.037853952686, 0.007424176986, 0.221942294450]
    assert_allclose(errors(LogisticModel().fit(X, Y, WEIGHTS, GROUPS)), error, rtol=1e-6)


@pytest.mark.parametrize("factor", [1e-200, 1 / 189, 6, 1e200])
def test_nothing_depends_on_the_scale_of_sampling_weights(factor):
    settings = {"weighting": "sampling", "missing": "drop"}
    data = X.assign(age=X["age"].mask(ROW < 9))
    model, same = (LogisticModel(**settings).fit(data, Y, WEIGHTS * f) for f in (1, factor))
    assert_frame_equal(same.coefficients_, model.coefficients_)
    assert_series_equal(same.statistics_, model.statistics_)
    assert str(same.summary()) == str(model.summary())
    assert model.statistics_["n"] == pytest.approx(
        WEIGHTS[9:].sum() ** 2 / (WEIGHTS[9:] ** 2).sum()
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_under_the_sandwich_too_a_frequency_is_that_many_rows(grouped):
    counts, model = ROW % 3, LogisticModel(covariance="robust")
    rows = ROW.repeat(counts)
    weighted = errors(model.fit(X, Y, counts, GROUPS if grouped else None))
    repeated = errors(
        model.fit(X.iloc[rows], Y.iloc[rows], None, GROUPS[rows] if grouped else None)
    )
    assert_allclose(weighted, repeated)


def test_fractions_can_be_declared_frequencies():
    model = LogisticModel(weighting="frequency").fit(X, Y, np.full(189, 0.25))
    assert_allclose(errors(model), 2 * errors(LogisticModel().fit(X, Y)))


def test_three_classes_against_statsmodels():
    peer = sm.MNLogit(DATA["race"], sm.add_constant(X)).fit(disp=0, tol=1e-12, cov_type="HC0")
    model = LogisticModel(covariance="robust").fit(X, DATA["race"])
    assert_allclose(model.covariance_, peer.cov_params(), rtol=1e-6)
    assert model.covariance_.index[5] == (3, "age")


def test_clustered_intervals_cover_the_population_slope():
    rng, groups, covered = np.random.default_rng(0), np.arange(1000) // 5, []
    for _ in range(300):
        exposed = rng.integers(2, size=200)[groups]
        # The risk is 0.3 or 0.5 on average, and differs much between clusters.
        y = rng.random(1000) < 0.3 + 0.2 * exposed + rng.choice([-0.28, 0.28], 200)[groups]
        row = LogisticModel().fit(exposed[:, None], y, groups=groups).coefficients_.iloc[1]
        covered.append(row["ci_low"] < 0.7 / 0.3 < row["ci_high"])
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_joint_test_needs_more_clusters_than_coefficients():
    data = X.assign(race=DATA["race"].astype("category"))
    assert np.isnan(LogisticModel().fit(data, Y, groups=ROW % 2).predictor_tests_["wald"].iloc[-1])


@pytest.mark.parametrize(
    ("groups", "message"),
    [(np.ones(189), "one cluster"), (np.where(ROW, ROW, np.nan), "1 row"), ([1, 2], "has 2 rows")],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(InputError, match=message):
        LogisticModel().fit(X, Y, groups=groups)


@pytest.mark.parametrize("outcome", ["low", "race"])
def test_a_ridge_is_that_of_scikit_learn_on_standardised_terms(outcome):
    data, y = X.assign(copy=X["age"] * 1e3), DATA[outcome]
    peer = LogisticRegression(C=1 / 30, solver="newton-cg", tol=1e-12).fit(scale(data), y)
    model = LogisticModel(ridge=30).fit(data, y)
    assert_allclose(model.predict_proba(data), peer.predict_proba(scale(data)), atol=1e-8)


def test_a_ridge_has_the_degrees_of_freedom_and_the_evidence_of_a_hand_calculation():
    design = sm.add_constant(scale(X))

    def at(ridge):
        model = LogisticModel(ridge=ridge).fit(scale(X), Y)
        p, prior = expit(model.decision_function(scale(X))), ridge * np.diag([0, 1, 1, 1])
        information = design.T * (p * (1 - p)) @ design
        evidence = 3 * np.log(ridge) - np.linalg.slogdet(information + prior)[1]
        evidence -= model.statistics_["deviance"] + ridge * (model.coef_**2).sum()
        return model, np.trace(np.linalg.solve(information + prior, information)), evidence

    best = LogisticModel(ridge="auto").fit(X, Y).ridge_
    model, df, evidence = at(best)
    assert model.statistics_["lr_df"] == pytest.approx(df - 1)
    assert evidence > max(at(best * 1.2)[2], at(best / 1.2)[2])


@pytest.mark.parametrize(
    "settings",
    [{"ridge": -1}, {"ridge": "best"}, {"ridge": 1, "firth": True}, {"covariance": "HC3"}]
    + [{name: "other"} for name in ("weighting", "separation", "unknown", "special")],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ParameterError, match=next(iter(settings))):
        LogisticModel(**settings).fit(X, Y)
