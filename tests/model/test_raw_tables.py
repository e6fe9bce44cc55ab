"""Rare levels, gaps, codes and odd outcomes give sound predictions under default settings."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError
from tests.model.examples import simulated

X, Y = simulated()
ROW = np.arange(400)
SITES = pd.Series(np.resize(["m", "m", "n"], 400))
RARE = X.index.isin(Y.index[Y == 0][:4])


def shrunk(data, y, **settings):
    with pytest.warns(FitWarning, match="Separation.*weak prior"):
        return LogisticModel(**settings).fit(data, y)


def test_a_separated_term_alone_gets_a_prior_on_its_whole_range():
    data = X.assign(dose=40.0 * RARE)
    model, design = shrunk(data, Y), sm.add_constant(data / [1, 1, 40]).to_numpy()

    def loss(coef):
        return np.logaddexp(0, (1 - 2 * Y) * (design @ coef)).sum() + (coef[3] / 2.5) ** 2 / 2

    best = minimize(loss, np.zeros(4), jac="3-point").x
    assert_allclose(model.decision_function(data), design @ best, atol=1e-5)
    assert model.separated_ == ["dose"]
    assert model.coefficients_["p_value"].isna().tolist() == [False, False, False, True]
    assert "with a weak prior" in str(model.summary())


def test_a_rare_level_is_treated_alike_as_baseline_or_not():
    tables = [X.assign(site=SITES.mask(RARE, level)) for level in "az"]
    first, last = (shrunk(data, Y).predict_proba(data) for data in tables)
    assert_allclose(first, last, atol=1e-9)
    assert first[RARE, 1].min() > 0.01


def test_with_more_classes_the_reference_makes_no_difference():
    data, y = load_iris(return_X_y=True)
    proba = [shrunk(data, y, reference=label).predict_proba(data) for label in range(3)]
    assert_allclose(proba[1:], [proba[0]] * 2, atol=1e-7)
    assert (proba[0].argmax(axis=1) == y).mean() > 0.95
    assert proba[0][y == 0, 0].max() < 0.9999


def test_an_empty_cell_among_many_classes_takes_little_memory():
    rng = np.random.default_rng(0)
    level, y = rng.integers(8, size=3000), rng.integers(30, size=3000)
    y[(level == 3) & (y == 4)] = 5
    tracemalloc.start()
    model = shrunk(pd.DataFrame({"c": pd.Categorical(level)}), y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "c[3]" in model.separated_
    # One number for each row, rival class and coefficient would be 160 MB.
    assert peak < 30e6


def test_too_many_coefficients_are_refused():
    data = pd.DataFrame({"c": pd.Categorical(np.arange(6000) // 30)})
    with pytest.raises(InputError, match=r"5,800 coefficients.*limit is 5,000.*'c' has 199"):
        LogisticModel().fit(data, np.arange(6000) % 30)


def test_gaps_in_every_kind_of_column_equal_those_filled_by_hand(as_library):
    data = X.assign(
        a=X["a"].mask(ROW % 7 == 0),
        two=(X["b"] > 0).astype(float).mask(ROW % 11 == 0),
        site=SITES.mask(ROW % 5 == 0),
        flag=np.where(ROW % 4 == 0, 1, np.nan),
    )
    by_hand = data[["a", "b", "two"]].fillna(data[["a", "two"]].median())
    by_hand = np.c_[by_hand, data["site"] == "n", data.drop(columns="b").isna()].astype(float)
    model = LogisticModel(missing="indicator").fit(as_library(data), Y.to_numpy())
    expected = sm.Logit(Y, sm.add_constant(by_hand)).fit(disp=0).predict()
    assert_allclose(model.predict_proba(as_library(data))[:, 1], expected)
    assert model.predictor_tests_["df"].tolist() == [2, 1, 2, 2, 1]
    assert model.coefficients_["term"].tolist()[-3:] == [
        "site[n]",
        "site_is_missing",
        "flag_is_missing",
    ]


def test_a_new_level_or_a_first_gap_scores_as_the_average_row():
    data, weights = X.assign(site=SITES), 1 + ROW % 3
    model = LogisticModel(missing="indicator", unknown="average").fit(data, Y, weights)
    average = np.average(model.decision_function(data.assign(a=1.0, b=2.0)), weights=weights)
    new = pd.DataFrame({"a": 1.0, "b": 2.0, "site": ["new", None, " "]})
    assert_allclose(model.decision_function(new), average)
    median = data.assign(a=np.median(X["a"].repeat(weights)))
    assert_allclose(model.predict_proba(data.assign(a=np.nan)), model.predict_proba(median))
    with pytest.raises(InputError, match=r"'new'.*unknown='average'"):
        LogisticModel(missing="indicator").fit(data, Y).predict(new)
    with pytest.raises(InputError, match="missing values"):
        LogisticModel(unknown="average").fit(data, Y).predict(new)


def test_a_level_that_only_dropped_rows_hold_is_no_error():
    data = X.assign(a=X["a"].mask(ROW < 3), site=SITES.mask(ROW < 3, "gone"))
    proba = LogisticModel(missing="drop").fit(data, Y).predict_proba(data)
    assert np.isnan(proba[:, 1]).tolist() == (ROW < 3).tolist()


def test_a_code_is_named_and_then_kept_out_of_the_line():
    data = X.assign(a=X["a"].mask(ROW < 30, 999))
    with pytest.warns(DataWarning, match=r"special=\{'a': \[999\]\}"):
        LogisticModel().fit(data, Y)
    model = LogisticModel(special={"a": 999}).fit(data, Y)
    by_hand = sm.add_constant(np.c_[X["a"] * (ROW >= 30), ROW < 30, X["b"]])
    assert_allclose(model.predict_proba(data)[:, 1], sm.Logit(Y, by_hand).fit(disp=0).predict())
    assert model.coefficients_["term"].tolist() == ["intercept", "a", "a_is_999", "b"]


def test_labels_that_are_partly_shared_are_not_paired_by_position():
    with pytest.raises(InputError, match="index labels in another order"):
        LogisticModel().fit(X[10:], Y[:-10])


def test_shares_of_trials_get_a_remedy_that_works():
    dose, events = np.array([[1.0], [2], [4], [8]]), np.array([1, 3, 5, 9])
    with pytest.raises(InputError, match="counts of events and of the rest as sample_weight"):
        LogisticModel().fit(dose, events / 10)
    model = LogisticModel().fit(np.r_[dose, dose], [1] * 4 + [0] * 4, np.r_[events, 10 - events])
    peer = sm.GLM(np.c_[events, 10 - events], sm.add_constant(dose), sm.families.Binomial()).fit()
    assert_allclose(model.coefficients_[["coef", "std_error"]].T, [peer.params, peer.bse], 1e-5)


def test_a_named_reference_survives_scikit_learns_recoding():
    y = Y.map({1: "bad", 0: "good"})
    named = make_pipeline(TransformSelector(reference="good"), LogisticModel(reference="good"))
    plain = make_pipeline(TransformSelector(), LogisticModel())
    folds = [cross_val_predict(m, X, y, cv=2, method="predict_proba") for m in (named, plain)]
    assert_allclose(*folds)
    vote = VotingClassifier([("only", named)], voting="soft").fit(X, y)
    assert_allclose(vote.predict_proba(X), plain.fit(X, y).predict_proba(X))
    # A threshold would then apply to a class that nobody named.
    with pytest.raises(ParameterError, match="reference='good'"):
        VotingClassifier([("only", LogisticModel(reference="good", threshold=0.2))]).fit(X, y)


def test_the_terms_of_a_spline_share_one_gap_indicator():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    data["a"] = data["a"].mask(ROW % 9 == 0)
    kept, marked = (
        make_pipeline(
            TransformSelector(fixed={"a": "spline4"}, columns=[], missing=missing),
            LogisticModel(missing="indicator"),
        ).fit(data, Y)
        for missing in ("keep", "indicator")
    )
    assert_allclose(kept.predict_proba(data), marked.predict_proba(data), atol=1e-8)
    assert "aliased" not in str(kept[-1].summary()).lower()
    with pytest.warns(FitWarning, match="left out: 'copy'\\. "):
        LogisticModel(missing="indicator").fit(data.assign(copy=data["a"]), Y)
    with pytest.raises(ParameterError, match="reference=1"):
        VotingClassifier([("only", LogisticModel(reference=1, threshold=0.2))]).fit(X, Y + 1)
