"""Awkward input gives the clean result, and bad input a clear error."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError
from tests.model.examples import births, housing, simulated

X, Y = births()
CLEAN = LogisticModel().fit(X, Y)


def assert_same_fit(model, expected=CLEAN):
    columns = ["coef", "std_error"]
    assert_allclose(model.coefficients_[columns], expected.coefficients_[columns], rtol=1e-7)
    assert_allclose(model.statistics_, expected.statistics_, rtol=1e-7)


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1990), (1, 1e9), (1e-9, 0), (1e9, 1.7e18), (1e200, 0), (1e-200, 0)]
)
def test_scale_and_offset_change_nothing(scale, offset, firth):
    moved = X.assign(age=X["age"] * float(scale) + offset)
    model, plain = (LogisticModel(firth=firth).fit(data, Y) for data in (moved, X))
    assert_allclose(model.predict_proba(moved), plain.predict_proba(X), rtol=1e-6)
    assert_allclose(model.coefficients_["wald"][1:], plain.coefficients_["wald"][1:], rtol=1e-6)
    assert_allclose(model.predictor_tests_["wald"], plain.predictor_tests_["wald"], rtol=1e-6)
    assert_allclose(model.coef_[0, 0] * scale, plain.coef_[0, 0], rtol=1e-6)
    assert "race[black]" in str(model.summary())


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "Int64", "Float32", "decimal"])
def test_number_types(dtype):
    column = X["lwt"].map(Decimal) if dtype == "decimal" else X["lwt"].astype(dtype)
    assert_same_fit(LogisticModel().fit(X.assign(lwt=column), Y))


def test_arrow_backed_columns():
    pytest.importorskip("pyarrow")
    assert_same_fit(LogisticModel().fit(X.convert_dtypes(dtype_backend="pyarrow"), Y))


def test_polars_with_null_and_nan():
    frame = pl.DataFrame({name: X[name].tolist() for name in X})
    frame = frame.cast({"race": pl.Enum(["white", "black", "other"]), "age": pl.Float64})
    gaps = frame[:2].with_columns(age=pl.Series([None, float("nan")]))
    model = LogisticModel(missing="drop").fit(pl.concat([frame, gaps]), pl.Series([*Y, 0, 1]))
    assert_same_fit(model)
    assert_allclose(model.predict_proba(frame), CLEAN.predict_proba(X))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64, object])
def test_read_only_arrays(dtype):
    array = pd.get_dummies(X, drop_first=True).iloc[:, [0, 1, 3, 4, 2]].to_numpy(int).astype(dtype)
    array.flags.writeable = False
    assert_same_fit(LogisticModel().fit(array, Y.to_numpy()))


@pytest.mark.parametrize("rows", [189, 300_000])
def test_one_huge_value_on_the_side_of_its_class_is_as_good_as_absent(rows):
    data, y = simulated(rows)
    row = y.idxmax()
    model = LogisticModel().fit(data.assign(a=data["a"].mask(data.index == row, 1e200)), y)
    expected = LogisticModel().fit(data.drop(row), y.drop(row)).coefficients_
    assert_frame_equal(model.coefficients_, expected, rtol=1e-6)


def test_finite_input_gives_finite_predictions():
    data, y = simulated()
    model = LogisticModel().fit(data / 100, y)
    proba = model.predict_proba(pd.DataFrame({"a": [1e308, 1e308], "b": [0, 1e308]}))
    assert proba[0].tolist() == [0, 1]
    assert proba[1].sum() == 1


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.where(X.index == 3, np.inf, 1.0), "'new' holds inf at row position 3"),
        (X["lwt"].astype(str) + ",5", "'new' looks numeric but is text"),
        (X["lwt"].astype(str) + "%", "'new' looks numeric but is text"),
        ("1 " + X["lwt"].astype(str), "'new' looks numeric but is text"),
        (X["lwt"].astype(object).mask(X.index == 5, "n/a"), "it holds 'n/a'"),
        (pd.date_range("2020-01-01", periods=189), "'new' holds dates"),
        (np.resize(["Yes", "yes ", "no"], 189), "'new' has labels.*'Yes', 'yes '"),
        (X["age"].mask(X.index < 2), r"'new' \(2 rows\).*missing='drop'"),
        (X["race"].mask(X.index < 1), r"'new' \(1 row\)"),
    ],
)
def test_bad_columns_are_named(column, message):
    with pytest.raises(InputError, match=message):
        LogisticModel().fit(X.assign(new=column), Y)


def test_infinity_in_an_array():
    with pytest.raises(InputError, match="'x1' holds -inf at row position 2"):
        LogisticModel().fit(np.array([[1, 2], [2, 1], [3, -np.inf]]), [0, 1, 0])


def test_an_identifier_is_refused():
    data, y = simulated()
    with pytest.raises(InputError, match=r"'id' has 400 levels.*identifier"):
        LogisticModel().fit(data.assign(id=[f"case {i}" for i in data.index]), y)


@pytest.mark.parametrize("levels", [["1", "2", "3"], ["a", "A", "a "], pd.interval_range(0, 3)])
def test_a_category_dtype_is_taken_as_meant(levels):
    data = X.assign(race=X["race"].cat.rename_categories(levels))
    model = LogisticModel().fit(data, Y)
    assert_same_fit(model)
    assert_allclose(model.predict_proba(data[:1]), CLEAN.predict_proba(X[:1]))


def test_text_is_coded_against_its_first_level_in_sorted_order():
    table = LogisticModel().fit(X.astype({"race": str}), Y).coefficients_.set_index("term")
    assert table.loc["race[white]", "coef"] == pytest.approx(-CLEAN.coef_[0, 2])


def test_an_unseen_level_is_named():
    with pytest.raises(InputError, match="'race' holds 'martian'"):
        CLEAN.predict_proba(X[:1].assign(race="martian"))


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (Y, np.where(X.index == 7, -1, 1), "-1.0 at row position 7"),
        (Y, np.where(X.index == 7, np.nan, 1), "nan at row position 7"),
        (Y, Y, "only one class"),
        (Y * 0, None, "only one class"),
        (X["lwt"] / 7, None, "continuous"),
        (X["lwt"], None, "75 classes"),
        (np.resize(["Yes", "yes ", "no"], 189), None, "'Yes', 'yes '"),
        (Y[::-1], None, r"y\.loc\[X\.index\].*to_numpy"),
    ],
)
def test_bad_outcomes_and_weights(y, weights, message):
    with pytest.raises(InputError, match=message):
        LogisticModel().fit(X, y, weights)


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (1, 2), (-1, 1)])
def test_signs_follow_the_named_event(labels):
    y = Y.map(dict(enumerate(labels)))
    assert_same_fit(LogisticModel().fit(X, y))
    backwards = y.astype(pd.CategoricalDtype(labels[::-1]))
    for model in LogisticModel(reference=labels[1]).fit(X, y), LogisticModel().fit(X, backwards):
        assert model.classes_.tolist() == list(labels)
        assert set(model.coefficients_["outcome"]) == {labels[0]}
        assert_allclose(model.coef_, -CLEAN.coef_)
        assert_allclose(model.predict_proba(X), CLEAN.predict_proba(X))
        assert_allclose(model.decision_function(X), CLEAN.decision_function(X))
        assert_array_equal(model.predict(X), np.array(labels)[CLEAN.predict(X)])


def test_empty_rows_are_left_out_with_one_warning():
    with pytest.warns(DataWarning, match="2 rows with no outcome") as caught:
        model = LogisticModel().fit(X.reindex(range(191)), Y.reindex(range(191)))
    assert len(caught) == 1
    assert_same_fit(model)
    assert "2 left out for a missing outcome" in str(model.summary())


def test_dropped_rows_take_their_outcomes_weights_and_levels_along():
    weights = X["ftv"] + 1
    gaps = X.assign(age=X["age"].mask(X["race"] == "white"))
    model, kept = LogisticModel(missing="drop").fit(gaps, Y, weights), gaps["age"].notna()
    assert_same_fit(model, LogisticModel().fit(X[kept], Y[kept], weights[kept]))
    assert model.n_dropped_ == 96
    assert "96 left out for a missing predictor" in str(model.summary())
    new = X[kept][:2].assign(lwt=[np.nan, 120])
    assert np.isnan(model.predict_proba(new)).tolist() == [[True, True], [False, False]]
    with pytest.raises(InputError, match="'lwt'"):
        model.predict(new)
    with pytest.raises(InputError, match="'lwt'"):
        CLEAN.predict_proba(new)


@pytest.mark.parametrize("column", [np.nan, X["age"].where(Y == 1)])
def test_dropping_that_leaves_no_two_classes(column):
    with pytest.raises(InputError, match=r"'new'.*fewer than two classes"):
        LogisticModel(missing="drop").fit(X.assign(new=column), Y)


@pytest.mark.parametrize("firth", [False, True])
def test_a_weight_is_that_many_rows(firth):
    weights = np.arange(189) % 4
    rows = X.index.repeat(weights)
    weighted = LogisticModel(firth=firth).fit(X, Y, weights)
    repeated = LogisticModel(firth=firth).fit(X.loc[rows], Y.loc[rows])
    assert_frame_equal(weighted.coefficients_, repeated.coefficients_, rtol=1e-6)
    assert (
        str(weighted.summary()).split("Outcome")[1] == str(repeated.summary()).split("Outcome")[1]
    )


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize(
    ("column", "term"),
    [(X["age"] / 3 - 0.1 * X["lwt"] + 2020, "new"), (0.1, "new"), ("same", "new[same]")],
)
def test_a_redundant_column_is_aliased(column, term, firth):
    with pytest.warns(FitWarning, match="Aliased.*'new"):
        model = LogisticModel(firth=firth).fit(X.assign(new=column), Y)
    plain = LogisticModel(firth=firth).fit(X, Y)
    assert model.aliased_ == [term]
    assert model.coefficients_.iloc[-1, 2:].isna().all()
    assert_frame_equal(model.coefficients_[:-1], plain.coefficients_, rtol=1e-6)
    assert_allclose(model.statistics_, plain.statistics_)
    assert model.predictor_tests_["df"].tolist() == [1, 1, 2, 1, 0]
    assert "aliased" in str(model.summary())


def test_indexes_and_column_names():
    index = pd.MultiIndex.from_arrays([X["ftv"], X["age"]])
    model = LogisticModel().fit(X.set_axis(index).set_axis([7, 5, 3, 1], axis=1), Y.set_axis(index))
    assert_same_fit(model)
    assert model.coefficients_["term"].tolist()[1:4] == ["7", "5", "3[black]"]
    clashing = X.rename(columns={"age": "intercept", "lwt": "race[black]"})
    assert LogisticModel().fit(clashing, Y).coefficients_["term"].is_unique
    with pytest.raises(InputError, match="unique"):
        LogisticModel().fit(X.set_axis(list("abca"), axis=1), Y)
    for changed in X.iloc[:, ::-1], X.iloc[:, 1:]:
        with pytest.raises(ValueError, match="feature names"):
            CLEAN.predict(changed)


@pytest.mark.parametrize("classes", [2, 11])
def test_one_row_is_predicted_as_in_a_batch(classes):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(600, 12))
    model = LogisticModel().fit(data, rng.integers(classes, size=600))
    singly = np.vstack([model.predict_proba(row[None]) for row in data[:40]])
    assert_array_equal(singly, model.predict_proba(data)[:40])


@pytest.mark.parametrize(
    "settings",
    [
        {"reference": "none"},
        {"threshold": 1.5},
        {"threshold": 0.3},
        {"confidence": 95},
        {"missing": "keep"},
        {"firth": "yes"},
        {"firth": True},
    ],
)
def test_a_fit_that_raises_changes_nothing(settings):
    model = LogisticModel().fit(X, Y).set_params(**settings)
    before = dict(vars(model))
    with pytest.raises(ParameterError, match=next(iter(settings))):
        model.fit(*housing())
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_the_advice_on_gaps_works_for_every_kind_of_column():
    rows = np.arange(300)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "income": np.where(rows < 30, np.nan, rng.lognormal(size=300)),
            "married": np.where(rows % 50 == 1, np.nan, rows % 3 > 0),
            "job": pd.Categorical(rng.choice(["a", "b", "c", None], 300, p=[0.2, 0.2, 0.5, 0.1])),
            "home": rng.choice(["own", "rent", None], 300, p=[0.7, 0.2, 0.1]),
        }
    )
    outcome = rng.random(300) < 0.5
    pipeline = make_pipeline(TransformSelector(missing="indicator"), LogisticModel())
    with pytest.raises(InputError, match=r"'married' \(6 rows\).*missing='indicator' to the model"):
        pipeline.fit(data, outcome)
    pipeline[-1].set_params(missing="indicator")
    assert pipeline.fit(data, outcome)[-1].statistics_["n"] == 300
