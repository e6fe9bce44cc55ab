"""Odds ratios in original units. In R, dd is datadist() of the data, and lrm has eps=1e-12."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
    TargetEncoder,
)

from logitshape import LogisticModel, TransformSelector, odds_ratios
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError
from tests import datasets
from tests.display.support import pima_model

NUMBERS = ["low", "high", "odds_ratio", "ci_low", "ci_high"]
RATIOS = NUMBERS[2:]


@pytest.fixture
def births():
    data = datasets.frame("MASS", "birthwt")
    return data[["lwt", "race", "smoke", "ptl"]].astype({"race": "category"}), data["low"]


def test_splines_logarithms_and_polynomials_agree_with_rms():
    # f <- lrm(type ~ rcs(glu, 4) + rcs(age, 3) + log(ped) + pol(bmi, 2) + npreg, Pima.te)
    # summary(f)
    model, X, _ = pima_model()
    table = odds_ratios(model, X)
    assert list(table) == ["feature", *NUMBERS, "outcome"]
    assert list(table["feature"]) == ["glu", "age", "ped", "bmi", "npreg"]
    expected = [
        [96, 136.25, 2.7837118060, 1.2559240771, 6.1699998914],
        [23, 37, 4.5833170156, 1.7753685738, 11.8323570524],
        [0.266, 0.67925, 1.8344759199, 1.1623009344, 2.8953791580],
        [28.175, 37.2, 2.1793244456, 1.3107861174, 3.6233638547],
        [1, 5, 1.4293508966, 0.8832210913, 2.3131739107],
    ]
    assert_allclose(table[NUMBERS], expected, rtol=1e-6)


def test_at_overrides_only_the_features_that_it_names():
    # summary(f, glu=c(100, 180), age=c(60, 25))
    model, X, _ = pima_model()
    table = odds_ratios(model, X, at={"glu": (100, 180), "age": [(60, 25), (30, 30)]})
    expected = [
        [100, 180, 22.2421065933, 7.5712369400, 65.340882822],
        [60, 25, 0.8058000644, 0.2121939249, 3.060001573],
        [30, 30, 1, 1, 1],
        [0.266, 0.67925, 1.8344759199, 1.1623009344, 2.8953791580],
    ]
    assert_allclose(table[NUMBERS][:4], expected, rtol=1e-6)


def test_levels_two_values_and_tied_quartiles_agree_with_rms(births):
    # summary(lrm(low ~ sqrt(lwt) + race + smoke + ptl, transform(birthwt, race=factor(race))))
    X, y = births
    root = FunctionTransformer(lambda rows: rows.assign(lwt=np.sqrt(rows["lwt"])))
    table = odds_ratios(make_pipeline(root, LogisticModel()).fit(X, y), X)
    assert list(table["feature"]) == ["lwt", "race", "race", "smoke", "ptl"]
    expected = [
        [110, 140, 0.6821514509, 0.4601189650, 1.01132671612],
        [1, 2, 3.6400619643, 1.3358163149, 9.91906668354],
        [1, 3, 2.5435514612, 1.1218128826, 5.76714186110],
        [0, 1, 2.5317333776, 1.1877050280, 5.39668835617],
        [0, 3, 6.1434282503, 0.8734357739, 43.21063069833],
    ]
    assert_allclose(table[NUMBERS].astype(float), expected, rtol=1e-6)


def test_an_interaction_is_taken_at_the_median_as_in_rms():
    # summary(lrm(low ~ lwt * age, birthwt))
    data = datasets.frame("MASS", "birthwt")
    X, product = data[["lwt", "age"]], PolynomialFeatures(interaction_only=True, include_bias=False)
    model = make_pipeline(product, StandardScaler(), LogisticModel()).fit(X, data["low"])
    expected = [
        [0.6817043710, 0.4730253245, 0.98244391028],
        [0.7575178566, 0.4802947251, 1.19475245716],
    ]
    assert_allclose(odds_ratios(model, X)[RATIOS], expected, rtol=1e-6)


def test_several_classes_agree_with_nnet():
    # m <- multinom(relevel(partic, "not.work") ~ hincome + children, Womenlf, reltol=1e-14)
    # exp(9 * coef(m)[, "hincome"]); exp(9 * confint(m)["hincome", , ])
    data = datasets.frame("carData", "Womenlf")
    X = data[["hincome", "children"]]
    table = odds_ratios(LogisticModel(reference="not.work").fit(X, data["partic"]), X)
    assert list(table["outcome"]) == ["fulltime"] * 2 + ["parttime"] * 2
    assert table.loc[1, ["low", "high"]].tolist() == ["absent", "present"]
    expected = [
        [np.exp(9 * -0.097230667396), 0.2539348133, 0.6842209908],
        [np.exp(9 * 0.006892148053), 0.7034869591, 1.6092441629],
    ]
    assert_allclose(table.loc[[0, 2], RATIOS], expected, rtol=1e-5)


def test_a_weight_is_that_many_rows(births):
    X, y = births
    model = LogisticModel().fit(X, y)
    weights = np.where(X["lwt"] > 130, 4, np.arange(len(X)) % 2)
    weighted = odds_ratios(model, X, sample_weight=weights)
    assert_frame_equal(weighted, odds_ratios(model, X.loc[X.index.repeat(weights)]))
    assert weighted.loc[0, "high"] > 140


@pytest.mark.parametrize("kind", ["polars", "array", "integer names", "nullable"])
def test_every_kind_of_table_gives_the_same(kind, births):
    X, y = births
    X = X.assign(race=X["race"].map({1: "a", 2: "b", 3: "c"}).astype(str), smoke=X["smoke"] > 0)
    other = {
        "polars": lambda: pl.DataFrame(X.to_dict("list")),
        "array": lambda: X.to_numpy(dtype=object),
        "integer names": lambda: X.set_axis([9, 7, 5, 3], axis=1),
        "nullable": X.convert_dtypes,
    }[kind]()
    expected, found = (
        odds_ratios(make_pipeline(TransformSelector(), LogisticModel()).fit(rows, y), rows)
        for rows in (X, other)
    )
    assert_frame_equal(found.drop(columns="feature"), expected.drop(columns="feature"))


def test_integer_codes_reach_an_encoder_as_codes_and_dropped_columns_have_no_row():
    # The lower quartile of the codes is 1.75, which an encoder would not know.
    X = pd.DataFrame({"code": np.repeat([1, 2, 3], [10, 15, 15]), "id": map(str, range(40))})
    y = np.repeat([1, 0] * 3, [5, 5, 5, 10, 12, 3])
    encoder = OneHotEncoder(drop="first", sparse_output=False)
    model = make_pipeline(make_column_transformer((encoder, ["code"])), LogisticModel()).fit(X, y)
    table = odds_ratios(model, X)
    assert list(table["feature"]) == ["code"]
    assert_allclose(table[NUMBERS[:3]], [[2, 3, (12 / 3) / (5 / 10)]])


def test_a_date_is_compared_at_its_quartiles():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=101)})
    y = np.random.default_rng(0).random(101) < np.linspace(0.2, 0.8, 101)
    days = FunctionTransformer(lambda rows: rows["day"].dt.day_of_year.to_frame())
    model = make_pipeline(days, LogisticModel()).fit(X, y)
    row = odds_ratios(model, X).iloc[0]
    assert (row["low"], row["high"]) == (X["day"][25], X["day"][75])
    assert row["odds_ratio"] == pytest.approx(np.exp(50 * model[-1].coef_[0, 0]))


def test_firth_keeps_its_profile_limits_in_either_direction(births):
    X, y = births
    model = LogisticModel(firth=True, confidence=0.9).fit(X, y)
    ratio, low, high = model.coefficients_.set_index("term").loc["ptl", RATIOS]
    table = odds_ratios(model, X, at={"ptl": [(0, 2), (1, 0)]})
    expected = [[ratio**2, low**2, high**2], [1 / ratio, 1 / high, 1 / low]]
    assert_allclose(table[RATIOS][-2:], expected)


def test_separated_and_aliased_predictors_have_no_ratio(births):
    X, y = births
    X = X.assign(twice=2 * X["lwt"], leak=(y == 1) & (X["lwt"] < 110), constant=1.0)
    with pytest.warns(FitWarning):
        model = LogisticModel().fit(X, y)
    table = odds_ratios(model, X).set_index("feature")
    assert table.loc[["twice", "leak"], RATIOS].isna().all(axis=None)
    assert table.loc[["lwt", "smoke"], RATIOS].notna().all(axis=None)
    assert "constant" not in table.index


def test_gaps_stay_out_of_the_quartiles():
    X, y = datasets.numeric("credit")
    model = make_pipeline(TransformSelector(missing="indicator"), LogisticModel()).fit(X, y)
    row = odds_ratios(model, X).set_index("feature").loc["Income"]
    assert [row["low"], row["high"]] == X["Income"].quantile([0.25, 0.75]).tolist()
    pair = X[:2].assign(**X.iloc[0]).assign(Income=[row["low"], row["high"]])
    assert row["odds_ratio"] == pytest.approx(np.exp(np.diff(model.decision_function(pair))[0]))


def test_hundreds_of_levels_are_compared_only_on_request():
    X = pd.DataFrame({"area": [f"a{i % 250}" for i in range(2500)]})
    y = np.random.default_rng(0).random(2500) < np.arange(2500) % 250 / 250
    model = make_pipeline(TargetEncoder(), LogisticModel()).fit(X, y)
    with pytest.warns(DataWarning, match="'area', with more than 200 levels"):
        assert odds_ratios(model, X).empty
    assert odds_ratios(model, X, at={"area": ("a0", "a249")}).loc[0, "odds_ratio"] > 10


@pytest.mark.parametrize(
    ("at", "error", "message"),
    [
        ({"weight": (1, 2)}, InputError, "no column 'weight'"),
        ({"lwt": 120}, ParameterError, "must be a pair"),
        ({"lwt": (100, 120, 140)}, ParameterError, "must be a pair"),
        ({"lwt": []}, ParameterError, "must be a pair"),
        ({"lwt": (100, np.nan)}, ParameterError, "finite numbers for 'lwt'"),
        ({"lwt": ("100", "120")}, ParameterError, "finite numbers for 'lwt'"),
        ({"race": (1, 4)}, ParameterError, "names 4, .* Use one of 1, 2, 3"),
        ([100, 120], ParameterError, "at must be a dict"),
    ],
)
def test_a_bad_at_is_named(at, error, message, births):
    with pytest.raises(error, match=message):
        odds_ratios(LogisticModel().fit(*births), births[0], at)


def test_bad_models_and_rows_are_refused(births):
    X, y = births
    model = LogisticModel().fit(X, y)
    with pytest.raises(NotFittedError):
        odds_ratios(LogisticModel(), X)
    with pytest.raises(ParameterError, match="must be a LogisticModel"):
        odds_ratios(TransformSelector().fit(X, y), X)
    with pytest.raises(ValueError, match="feature names should match"):
        odds_ratios(model, X.iloc[:, ::-1])
    with pytest.raises(InputError, match="no rows"):
        odds_ratios(model, X[:0])
    with pytest.raises(InputError, match="zero for every row"):
        odds_ratios(model, X, sample_weight=np.zeros(len(X)))
