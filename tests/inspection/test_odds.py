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
from tests.inspection.support import births_model, messy, messy_model

NUMBERS = ["low", "high", "odds_ratio", "ci_low", "ci_high"]
RATIOS = NUMBERS[2:]
FLAT = "flat here by construction"


@pytest.fixture
def births():
    data = datasets.frame("MASS", "birthwt")
    return data[["lwt", "race", "smoke", "ptl"]].astype({"race": "category"}), data["low"]


def test_splines_logarithms_and_polynomials_agree_with_rms():
    # f <- lrm(type ~ rcs(glu, 4) + rcs(age, 3) + log(ped) + pol(bmi, 2) + npreg, Pima.te)
    # summary(f)
    model, X, _ = pima_model()
    table = odds_ratios(model, X).drop_duplicates("feature")
    assert list(table) == ["feature", *NUMBERS, "outcome", "held", "note"]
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
    # A value between the codes, such as their lower quartile, would be unknown to an encoder.
    X = pd.DataFrame({"code": np.repeat([1, 2, 3], [10, 15, 15]), "id": map(str, range(40))})
    y = np.repeat([1, 0] * 3, [5, 5, 5, 10, 12, 3])
    encoder = OneHotEncoder(drop="first", sparse_output=False)
    model = make_pipeline(make_column_transformer((encoder, ["code"])), LogisticModel()).fit(X, y)
    table = odds_ratios(model, X)
    assert list(table["feature"]) == ["code", "code"]
    assert_allclose(table[NUMBERS[:3]], [[1, 2, 5 / 10], [1, 3, 12 / 3]])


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
        ({"lwt": [(100, 120, 140)]}, ParameterError, "must be a pair"),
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


def test_by_agrees_with_rms():
    # contrast(f, list(lwt=100, smoke="0"), list(lwt=120, smoke="0")), and so on
    model, X, _ = births_model()
    table = odds_ratios(model, X, {"lwt": [120, 100, 180]}, by="smoke")
    expected = [
        [120, 100, 3.111050106, 1.054963046, 9.174380844],
        [120, 180, 0.5711039334, 0.1092265842, 2.9860835157],
        [120, 100, 1.1089295803, 0.5088665088, 2.4165960874],
        [120, 180, 0.8287555854, 0.2186966984, 3.1405861420],
    ]
    assert_allclose(table[NUMBERS][:4].astype(float), expected, rtol=1e-6)
    assert list(table["by"][:4]) == [0, 0, 1, 1]
    assert list(table["held"][1:5]) == ["smoke = 0", "smoke = 1", "smoke = 1", "lwt = 121"]
    assert table["by"][4:].isna().all()


def test_by_a_number_takes_its_quartiles_or_the_values_given():
    # contrast(f, list(lwt=100, smoke="1"), list(lwt=100, smoke="0")), and at 150
    model, X, _ = births_model()
    table = odds_ratios(model, X, by={"lwt": [100, 150]}).query("feature == 'smoke'")
    expected = [[1.164818173, 0.338260447, 4.011114474], [2.964300464, 0.723895167, 12.13860465]]
    assert_allclose(table[RATIOS], expected, rtol=1e-6)
    assert list(odds_ratios(model, X, by="lwt")["by"].dropna()) == [110, 121, 140]


def test_a_product_made_by_another_step_is_found_and_a_sum_is_not(births):
    X, y = births
    steps = FunctionTransformer(
        lambda rows: rows.assign(both=rows["lwt"] * rows["smoke"], ptl=rows["ptl"] + rows["lwt"])
    )
    model = make_pipeline(steps, LogisticModel()).fit(X, y)
    assert list(odds_ratios(model, X)["held"]) == ["smoke = 0", "", "", "lwt = 121", ""]
    slopes = model[-1].coefficients_.set_index("term")["coef"][["lwt", "ptl", "both"]].cumsum()
    assert_allclose(odds_ratios(model, X, by="smoke")["odds_ratio"][:2], np.exp(30 * slopes[1:]))


def test_a_feature_that_acts_only_in_a_product_keeps_its_row(births):
    X, y = births
    product = FunctionTransformer(lambda rows: (rows["lwt"] * rows["smoke"]).to_frame("both"))
    row = odds_ratios(make_pipeline(product, LogisticModel()).fit(X, y), X).iloc[0]
    assert (row["feature"], row["held"], row["note"]) == ("lwt", "smoke = 0", FLAT)


@pytest.mark.parametrize("spike", [False, True])
def test_a_curve_that_turns_is_never_one_ratio(spike):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"v": rng.uniform(0, 4, 3000) * (rng.random(3000) > 0.8 * spike)})
    y = rng.logistic(size=3000) < (X["v"] - 2) ** 2 - 2
    model = make_pipeline(TransformSelector(fixed={"v": "quadratic"}), LogisticModel()).fit(X, y)
    table = odds_ratios(model, X)
    assert set(table["note"]) == {"not monotone"}
    truth = (table["high"] - 2) ** 2 - (table["low"] - 2) ** 2
    assert_allclose(np.log(table["odds_ratio"]), truth, atol=0.5)
    assert truth.abs().max() > 3
    assert list(odds_ratios(model, X, {"v": (1, 3)})["note"]) == ["not monotone"]


@pytest.mark.parametrize("form", ["capped", "capped_spline3", "quadratic"])
def test_where_a_form_is_flat_there_is_a_note_and_no_interval(form, births):
    X, y = births
    model = make_pipeline(TransformSelector(columns=[], fixed={"lwt": form}), LogisticModel())
    row = odds_ratios(model.fit(X, y), X, {"lwt": (250, 300)}).iloc[0]
    assert_allclose(row[RATIOS].astype(float), [1, np.nan, np.nan])
    assert FLAT in row["note"]
    assert "beyond the data" in row["note"]


@pytest.mark.parametrize("route", ["model", "selector", "nested", "polars"])
def test_gaps_and_codes_have_rows_and_stay_out_of_the_quartiles(route):
    X, y = messy()
    model = messy_model()
    if route == "model":
        model = LogisticModel(missing="indicator", special={"pay": [-999]})
    if route == "nested":
        steps = make_column_transformer((model[0], ["pay"]), remainder="passthrough")
        model = make_pipeline(steps.set_output(transform="pandas"), model[1])
    rows = pl.from_pandas(X) if route == "polars" else X
    table = odds_ratios(model.fit(rows, y), rows)
    lower, median, upper = X["pay"][X["pay"] > 0].quantile([0.25, 0.5, 0.75])
    ends = [[lower, upper], [median, -999], [median, np.nan]]
    assert_allclose(table[["low", "high"]][:3].astype(float), ends)
    assert list(table["note"]) == ["", "special code", "missing", "", "", "", "missing"]
    for _, row in table.iterrows():
        pair = (
            X[:2]
            .assign(pay=20.0, age=50.0, job="b")
            .assign(**{row["feature"]: [row["low"], row["high"]]})
        )
        pair = pl.from_pandas(pair) if route == "polars" else pair
        assert row["odds_ratio"] == pytest.approx(np.exp(np.diff(model.decision_function(pair))[0]))
    named = odds_ratios(model, rows, {"pay": (median, None)})
    assert_allclose(named[RATIOS][:1], table[RATIOS][2:3])


def test_one_value_or_a_gap_has_its_ratio():
    X, y = pd.DataFrame({"flag": [1] * 20 + [np.nan] * 20}), np.repeat([1, 0] * 2, [3, 17, 12, 8])
    table = odds_ratios(LogisticModel(missing="indicator").fit(X, y), X)
    assert_allclose(table[NUMBERS[:3]], [[1, np.nan, 8.5]])


@pytest.mark.parametrize("reason", ["gap", "gap, other steps", "no outcome", "no weight"])
def test_a_level_that_only_left_out_rows_hold_has_no_row(reason, births):
    X, y = births
    X, out = X.astype({"race": str, "lwt": float}), X.index % 20 == 0
    X.loc[out, "race"] = "0"
    expected = odds_ratios(
        LogisticModel().fit(X[~out].astype({"race": "category"}), y[~out]), X[~out]
    )
    X, model, weights = X.astype({"race": "category"}), LogisticModel(missing="drop"), None
    if reason == "no outcome":
        with pytest.warns(DataWarning):
            model.fit(X, y.mask(out))
    elif reason == "no weight":
        model.fit(X, y, weights := 1 * ~out)
    else:
        X["lwt"] = X["lwt"].mask(out)
        model = make_pipeline(*[FunctionTransformer()] * ("steps" in reason), model).fit(X, y)
    table = odds_ratios(model, X, sample_weight=weights)
    assert_frame_equal(table.query("feature == 'race'"), expected.query("feature == 'race'"))
