"""In R: f <- glm(type ~ npreg + glu + bmi + ped + age, binomial, MASS::Pima.tr); d <- MASS::Pima.te

y <- as.integer(d$type == "Yes"); p <- predict(f, d, type = "response")
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from statsmodels.tools.numdiff import approx_hess

from logitshape import LogisticModel, ShapeModel, evaluate, scorecard
from logitshape.backends.external import unpenalised_regression
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.datasets import frame
from tests.model.examples import simulated

COLUMNS = ["npreg", "glu", "bmi", "ped", "age"]
TRAIN, TEST = frame("MASS", "Pima.tr"), frame("MASS", "Pima.te")
MODEL = LogisticModel().fit(TRAIN[COLUMNS], TRAIN["type"])
X, Y = TEST[COLUMNS], TEST["type"]
P, EVENTS = MODEL.predict_proba(X)[:, 1], (Y == "Yes").astype(int)
LINE = ["calibration_intercept", "calibration_slope"]


class Given:
    """A classifier whose one column is the probability."""

    classes_ = (0, 1)

    def predict_proba(self, X):
        return np.hstack((1 - X, X))


def given(y, p, **options):
    return evaluate(Given(), np.reshape(p, (-1, 1)), y, **options)


def test_against_val_prob_and_proc():
    table = evaluate(MODEL, X, Y)
    expected = {
        "auc": 0.865162,  # rms::val.prob(p, y): C, Dxy, Brier, Intercept, Slope
        "gini": 0.730325,
        "ks": 0.579874,  # ks.test(p[y == 1], p[y == 0])
        "log_loss": metrics.log_loss(EVENTS, P),
        "brier": 0.139571,
        "calibration_intercept": -0.086693,
        "calibration_slope": 0.955454,
        "observed_over_expected": 0.973550,  # sum(y) / sum(p)
    }
    assert (list(table.index), list(table)) == (list(expected), ["value", "ci_low", "ci_high"])
    assert table["value"].to_dict() == pytest.approx(expected, abs=5e-5)
    # pROC::ci.auc(y, p), and with round(p, 1)
    assert_allclose(table.loc["auc"], [0.86518287, 0.82550139, 0.90486435], atol=1e-7)
    tied = given(EVENTS, P.round(1).clip(0.01, 0.99))
    assert_allclose(tied.loc["auc"], [0.85641996, 0.81452855, 0.89831138], atol=1e-7)
    # confint.default(glm(y ~ qlogis(p), binomial))
    limits = [[-0.39279081, 0.21940572], [0.73926672, 1.17164120]]
    assert_allclose(table.loc[LINE, ["ci_low", "ci_high"]], limits, atol=5e-5)


def test_sampling_weights_against_survey_at_any_scale():
    w = 1 + TEST["bp"] / 50
    table = evaluate(MODEL, X, Y, sample_weight=w)
    # s <- svydesign(~1, weights = 1 + d$bp / 50, data = data.frame(y, p))
    # svyglm(y ~ qlogis(p), s, family = quasibinomial); svyratio(~y, ~p, s)
    rows = table.loc[[*LINE, "observed_over_expected"]]
    assert_allclose(rows["value"], [-0.096941968, 0.955008545, 0.96918828], atol=1e-6)
    errors = np.array([0.16914975, 0.12950522, 0.05997271])
    quantiles = (rows["ci_high"] - rows["ci_low"]) / 2 / errors
    assert quantiles.between(1.96, 2.2).all()  # of a t distribution
    assert table.loc["auc", "value"] == pytest.approx(metrics.roc_auc_score(Y, P, sample_weight=w))
    assert_frame_equal(evaluate(MODEL, X, Y, sample_weight=w * 1e-9), table)


def test_frequencies_are_repeated_rows():
    w = np.arange(len(Y)) % 4
    rows = X.index.repeat(w)
    assert_frame_equal(
        evaluate(MODEL, X, Y, sample_weight=w), evaluate(MODEL, X.loc[rows], Y[rows])
    )


def test_copies_within_a_cluster_add_nothing():
    rows = X.index.repeat(3)
    copied = evaluate(MODEL, X.loc[rows], Y[rows], groups=rows)
    assert_frame_equal(copied, evaluate(MODEL, X, Y, groups=X.index))


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_cover(weighted):
    """A small version of benchmarks/intervals.py."""
    rng = np.random.default_rng(0)

    def sample(n):
        x = rng.normal(size=n)
        return rng.logistic(size=n) < x - 1, expit(1.2 * x - 0.8)

    truth, covered = given(*sample(300_000))["value"], []
    for _ in range(150):
        table = given(*sample(600), sample_weight=rng.lognormal(0, 0.7, 600) if weighted else None)
        covered.append(truth.between(table["ci_low"], table["ci_high"]))
    assert np.mean(covered, axis=0).min() > 0.9
    assert 0.93 < np.mean(covered) < 0.97


def test_another_library_a_frame_library_and_the_other_event(as_library):
    peer = unpenalised_regression(tol=1e-12).fit(TRAIN[COLUMNS], TRAIN["type"])
    table = evaluate(MODEL, as_library(X), Y.tolist())
    assert_frame_equal(evaluate(peer, X, Y), table)
    assert_frame_equal(evaluate(MODEL, X, Y, event="No"), given(1 - EVENTS, 1 - P))


def test_a_scorecard_is_scored_for_its_own_event():
    y = Y.map({"Yes": "bad", "No": "good"})
    card = scorecard(ShapeModel(interactions=None, reference="good").fit(X, y), X)
    assert_frame_equal(evaluate(card, X, y), given(EVENTS, card.predict_proba(X)[:, 0]))


def test_three_classes():
    data, y = simulated(600)
    y = (y + (data["b"] + np.resize([-1, 0, 1], 600) > 1)).map({0: "a", 1: "b", 2: "c"})
    model = LogisticModel().fit(data[:300], y[:300])
    data, y = data[300:], y[300:]
    table, proba, seen = evaluate(model, data, y), model.predict_proba(data), pd.get_dummies(y)
    assert table.loc["auc", "value"] == pytest.approx(
        metrics.roc_auc_score(y, proba, multi_class="ovr")
    )
    assert_allclose(table["value"].filter(like="observed"), seen.sum() / proba.sum(axis=0))

    def loss(coef):
        scores = np.append(0, coef[:2]) + coef[2] * np.log(proba / proba[:, :1])
        return -np.log(softmax(scores, axis=1)[seen.to_numpy()]).sum()

    best, line = minimize(loss, [0, 0, 1]).x, table.filter(like="calibration", axis=0)
    assert list(line.index[:2]) == ["calibration_intercept[b]", "calibration_intercept[c]"]
    assert_allclose(line["value"], best, atol=1e-5)
    errors = np.sqrt(np.linalg.inv(approx_hess(best, loss)).diagonal())
    assert_allclose(line["ci_high"] - line["value"], 1.959964 * errors, rtol=1e-3)
    assert_frame_equal(evaluate(model, data, y, event="b"), given(1 * (y == "b"), proba[:, 1]))


def test_constant_and_certain_predictions():
    flat = given([0, 1, 0, 1, 0], [0.4] * 5)["value"]
    assert flat[["auc", "ks", "observed_over_expected"]].tolist() == pytest.approx([0.5, 0, 1])
    assert flat[LINE].isna().all()
    assert given([0, 0, 1, 1], [0.0, 0, 1, 1]).loc["auc"].tolist() == [1, 1, 1]
    with pytest.warns(
        DataWarning, match="In 1 row, the observed class had a probability of exactly 0"
    ):
        wrong = given([*EVENTS, 1], [*P, 0])
    assert_frame_equal(wrong.loc[LINE], given(EVENTS, P).loc[LINE])


def test_rows_with_no_probability_are_counted():
    model = LogisticModel(missing="drop").fit(TRAIN[COLUMNS], TRAIN["type"])
    gaps, groups = X.assign(bmi=X["bmi"].mask(X.index < 3)), X.index // 3
    with pytest.warns(DataWarning, match="3 rows with no probability"):
        table = evaluate(model, gaps, Y, groups=groups)
    assert_frame_equal(table, evaluate(model, X[3:], Y[3:], groups=groups[3:]))


def test_the_level_follows_the_model():
    model = LogisticModel(confidence=0.9).fit(TRAIN[COLUMNS], TRAIN["type"])
    auc = evaluate(model, X, Y).loc["auc"]
    assert auc["ci_high"] - auc["value"] == pytest.approx(0.03968148 * 1.644854 / 1.959964)


def test_bad_input():
    with pytest.raises(InputError, match="same coding"):
        evaluate(MODEL, X, EVENTS)
    with pytest.raises(InputError, match="fewer than two classes"):
        evaluate(MODEL, X[Y == "No"], Y[Y == "No"])
    with pytest.raises(ParameterError, match="not a class"):
        evaluate(MODEL, X, Y, event="yes")
    for model in (LogisticModel(), unpenalised_regression()):
        with pytest.raises(NotFittedError):
            evaluate(model, X, Y)
