"""Risks of rows and of populations, against statsmodels and numerical derivatives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.tools.numdiff import approx_fprime

from logitshape import LogisticModel, TransformSelector, predict_interval, risks
from logitshape.errors import FitWarning, InputError, ParameterError
from logitshape.inspection.effects import probe
from tests.inspection.support import Z, births, messy, messy_model, women

MEASURES = [m + end for m in ("risk", "difference", "ratio") for end in ("", "_low", "_high")]


def terms(X):
    size, smokes = np.log(X["lwt"]), X["smoke"].astype(float)
    return np.column_stack((np.ones(len(X)), size, smokes, size * smokes, X["age"]))


def logged(**model):
    selector = TransformSelector(columns=[], fixed={"lwt": "ln"}, interactions=[("lwt", "smoke")])
    return make_pipeline(selector, LogisticModel(**model))


@pytest.fixture
def data():
    X, y = births()
    return X[["lwt", "smoke", "age"]], y


def limits(function, coef, covariance, back=np.positive):
    slopes = np.atleast_2d(approx_fprime(coef, function, centered=True))
    error = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
    return back(np.atleast_1d(function(coef))[:, None] + np.outer(error, [0, -Z, Z]))


def by_hand(mean_risk, first, other, coef, covariance):
    scales = [
        (lambda b: logit(mean_risk(b, other)), expit),
        (lambda b: mean_risk(b, other) - mean_risk(b, first), np.positive),
        (lambda b: np.log(mean_risk(b, other) / mean_risk(b, first)), np.exp),
    ]
    return np.hstack([limits(f, coef, covariance, back) for f, back in scales]).ravel()


@pytest.mark.parametrize("weighted", [False, True])
def test_risks_follow_the_delta_method(weighted, data):
    X, y = data
    w = np.random.default_rng(0).lognormal(size=len(X)) if weighted else None
    result = sm.GLM(y, terms(X), sm.families.Binomial(), var_weights=w).fit(
        cov_type="HC0" if weighted else "nonrobust", tol=1e-12
    )
    model = logged().fit(X, y, logisticmodel__sample_weight=w)
    table = risks(model, X, {"lwt": [120, 95, 180], "smoke": [0, 1]}, sample_weight=w)
    assert list(table) == ["feature", "value", *MEASURES]

    def mean_risk(coef, setting):
        return np.average(expit(terms(X.assign(**setting)) @ coef), weights=w)

    for row, first, other in ((2, {"lwt": 120}, {"lwt": 180}), (4, {"smoke": 0}, {"smoke": 1})):
        expected = by_hand(
            mean_risk, first, other, result.params.values, result.cov_params().values
        )
        assert_allclose(table.loc[row, MEASURES].astype(float), expected, rtol=1e-5)
    assert_allclose(
        table.loc[0, MEASURES[3:]].astype(float), [0, np.nan, np.nan, 1, np.nan, np.nan]
    )


def test_a_row_s_interval_is_that_of_statsmodels(data):
    X, y = data
    X = X.set_axis(np.arange(len(X))[::-1] * 3)
    result = sm.GLM(y.to_numpy(), terms(X), sm.families.Binomial()).fit(tol=1e-12)
    expected = result.get_prediction().summary_frame(alpha=0.1)
    table = predict_interval(logged(confidence=0.9).fit(X, y.to_numpy()), X)
    assert list(table) == ["probability", "ci_low", "ci_high"]
    assert table.index.equals(X.index)
    assert_allclose(table, expected[["mean", "mean_ci_lower", "mean_ci_upper"]], rtol=1e-6)


def test_the_probability_is_the_event_s_whatever_the_reference(data):
    X, y = data
    usual, turned = (predict_interval(logged(reference=r).fit(X, y), X) for r in (0, 1))
    assert_allclose(turned, 1 - usual[["probability", "ci_high", "ci_low"]])


def test_several_classes_follow_the_delta_method():
    X, y = women()
    model, classes = LogisticModel().fit(X, y), sorted(set(y))

    def matrix(rows):
        return np.column_stack((np.ones(len(rows)), rows["hincome"], rows["children"] == "present"))

    def chances(coef, rows):
        return softmax(matrix(rows) @ np.vstack((np.zeros(3), coef.reshape(2, 3))).T, axis=1)

    result = sm.MNLogit(y.map(classes.index).to_numpy(int), matrix(X)).fit(disp=0)
    estimate = result.params.T.ravel(), result.cov_params()
    table, rows = risks(model, X, {"hincome": [10, 30]}), predict_interval(model, X[:3])
    for k, label in enumerate(classes):
        mean = lambda b, v, k=k: chances(b, X.assign(hincome=v))[:, k].mean()  # noqa: E731
        found = table.loc[table["outcome"] == label, MEASURES].iloc[1]
        assert_allclose(found, by_hand(mean, 10, 30, *estimate), rtol=1e-5)
        expected = limits(lambda b, k=k: logit(chances(b, X[:3])[:, k]), *estimate, expit)
        assert_allclose(rows[label], expected, rtol=1e-5)


def test_by_standardises_within_each_level_and_the_gap():
    X, y = messy()
    model = messy_model().fit(X, y)
    table = risks(model, X, {"pay": [20, 40, None, -999]}, by="job")
    assert list(table["by"].fillna("gap")[::4]) == ["a", "b", "c", "gap"]
    for start, rows in ((4, X[X["job"] == "b"]), (12, X[X["job"].isna()])):
        means = [
            model.predict_proba(rows.assign(pay=v))[:, 1].mean() for v in (20, 40, np.nan, -999)
        ]
        assert_allclose(table["risk"][start : start + 4], means)


@pytest.mark.parametrize("route", ["polars", "array", "scaler", "blocks", "frequencies"])
def test_every_route_gives_the_same(route, data, monkeypatch):
    X, y = data
    X = pd.concat([X.astype({"smoke": int})] * 3, ignore_index=True)
    y, model, weights = np.tile(y, 3), LogisticModel(), None
    expected = risks(model.fit(X, y), X, {0: [120, 95.5]}, by=1), predict_interval(model, X)
    if route == "blocks":
        monkeypatch.setattr(probe, "_CELLS", 1)
    if route == "scaler":
        model = make_pipeline(StandardScaler(), model)
    rows = {"polars": pl.DataFrame(X.to_dict("list")), "array": X.to_numpy()}.get(route, X)
    assert_frame_equal(predict_interval(model.fit(rows, y), rows), expected[1])
    if route == "frequencies":
        rows, weights = X[:189], np.full(189, 3)
    found = risks(model, rows, {0: [120, 95.5]}, by=1, sample_weight=weights)
    assert_frame_equal(found.iloc[:, 1:], expected[0].iloc[:, 1:])


def test_the_intervals_cover_the_population_s_risks():
    # benchmarks/effects.py has the large version.
    rng, hits = np.random.default_rng(0), []
    everyone = rng.normal(size=200_000)
    risk = np.array([expit(dose + 0.5 * everyone - 1).mean() for dose in (0, 1)])
    truth = [risk[1], risk[1] - risk[0], risk[1] / risk[0]]
    for _ in range(120):
        X = rng.normal(size=(400, 2)) @ [[1, 0], [0.5, 1]]
        model = LogisticModel().fit(X, rng.logistic(size=400) < X @ [1, 0.5] - 1)
        _, low, high = risks(model, X, {0: [0, 1]})[MEASURES].to_numpy()[1].reshape(3, 3).T
        hits.append((low < truth) & (truth < high))
    assert 0.91 <= np.mean(hits) <= 0.985


def test_risks_that_are_equal_by_construction_have_no_interval(data):
    X, y = data
    model = make_pipeline(TransformSelector(columns=[], fixed={"lwt": "capped"}), LogisticModel())
    row = risks(model.fit(X, y), X, {"lwt": [240, 250]}).iloc[1]
    assert (row["difference"], row["ratio"]) == (0, 1)
    assert list(row[MEASURES].isna()) == [False] * 4 + [True, True, False, True, True]


def test_a_rare_separated_level_takes_only_its_own_intervals(data):
    X, y = data
    X = X.assign(site=np.where(np.arange(len(X)) < 3, "rare", "main"))
    with pytest.warns(FitWarning):
        model = LogisticModel().fit(X, y)
    table = risks(model, X, {"lwt": [120, 100], "site": ["main", "rare"]})
    assert list(table["risk_low"].isna()) == [False, False, False, True]
    assert list(table["ratio_low"].isna()) == [True, False, True, True]
    assert list(predict_interval(model, X)["ci_low"].isna()) == list(X["site"] == "rare")


def test_rows_with_gaps_are_left_out_or_refused(data):
    X, y = data
    holed = X.assign(age=X["age"].where(X.index % 9 > 0))
    model = LogisticModel(missing="drop").fit(holed, y)
    at = {"age": [20, 30]}
    assert_frame_equal(risks(model, holed, at), risks(model, holed.dropna(), at))
    assert list(predict_interval(model, holed).isna().all(axis=1)) == list(holed["age"].isna())
    with pytest.raises(InputError, match=r"'age' \(21 rows\)"):
        predict_interval(LogisticModel().fit(X, y), holed)


@pytest.mark.parametrize(
    ("at", "by", "message"),
    [
        ({}, None, "at must name a feature"),
        ({"lwt": []}, None, "finite numbers"),
        ({"smoke": [0, 2]}, None, "names 2"),
        ({"lwt": [100]}, "age", "pass only its rows"),
        ({"lwt": [100]}, ["age", "smoke"], "by must be one column"),
    ],
)
def test_bad_settings_are_named(at, by, message, data):
    with pytest.raises(ParameterError, match=message):
        risks(LogisticModel().fit(*data), data[0], at, by)
