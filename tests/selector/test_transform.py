"""What comes out: types, names, gaps, and values beyond the training range."""

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

from logitshape import Transform
from logitshape.errors import InputError, RangeWarning
from tests.selector.support import fit, forced, sample

X, y = sample()
POSITIVE = [0.25, 0.5, 1, 2, 4, 16]
MIXED = X[["income"]].assign(
    city=np.tile(["Oslo", "Rome"], 200),
    owner=np.tile([True, False], 200),
    opened=pd.date_range("2020-01-01", periods=400),
    flag=np.tile(np.int8([0, 1]), 200),
    grade=pd.Categorical(np.tile(["1", "2", "3", "4"], 100)),
)


def apply(selector, values):
    return selector.transform(pd.DataFrame({"x": values})).iloc[:, 0].tolist()


def test_a_frame_keeps_its_library_and_its_other_columns(as_library):
    frame = as_library(MIXED)
    result = fit(frame, y).transform(frame)
    assert type(result) is type(frame)
    before, after = nw.from_native(frame), nw.from_native(result)
    assert after.columns == ["income_ln", *MIXED.columns[1:]]
    np.testing.assert_allclose(after["income_ln"].to_numpy(), np.log(X["income"]))
    for name in MIXED.columns[1:]:
        assert after[name].dtype == before[name].dtype
        assert after[name].to_list() == before[name].to_list()


def test_an_array_gives_an_array():
    values = X[["income"]].assign(flag=y).to_numpy()
    selector = fit(values, y)
    assert selector.get_feature_names_out().tolist() == ["x0_ln", "x1"]
    assert selector.get_feature_names_out(["a", "b"]).tolist() == ["a_ln", "b"]
    np.testing.assert_array_equal(selector.transform(values), np.c_[np.log(values[:, 0]), y])


def test_an_object_array_keeps_its_text():
    values = MIXED[["income", "city"]].to_numpy()
    assert fit(values, y).transform(values)[1].tolist() == [np.log(values[1, 0]), "Rome"]


@pytest.mark.parametrize("series", [X["income"], pl.Series("income", X["income"])])
def test_a_series_is_one_column(series):
    assert list(fit(series, y).transform(series).columns) == ["income_ln"]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.random.default_rng(0).permutation(400), name="id"),
        pd.Index(np.arange(400) % 7),
        pd.MultiIndex.from_arrays([np.arange(400) % 3, np.tile(["a", "b"], 200)]),
    ],
    ids=["shuffled", "repeated", "levels"],
)
def test_the_index_is_kept(index):
    frame = MIXED.set_axis(index)
    result = fit(frame, pd.Series(y, index)).transform(frame)
    expected = frame.assign(income=np.log(frame["income"])).rename(columns={"income": "income_ln"})
    pd.testing.assert_frame_equal(result, expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([2020, 2021], ["2020_ln", "2021"]),
        ([0, 1], ["x0_ln", "x1"]),
        (["x", "x_ln"], ["x_ln_", "x_ln"]),
        (['<script>"$1{0}%s', "größe's"], ['<script>"$1{0}%s_ln', "größe's"]),
    ],
)
def test_names(labels, expected):
    frame = MIXED[["income", "flag"]].set_axis(labels, axis=1)
    selector = fit(frame, y)
    assert list(selector.transform(frame)) == expected
    assert selector.get_feature_names_out().tolist() == expected


def test_several_terms_are_numbered():
    result = fit(
        X["change"],
        X["change"].abs() + y > 1.2,
        candidates=["quadratic"],
        out_of_range="extrapolate",
    ).transform(pd.DataFrame({"change": [3.0]}))
    assert result.iloc[0].to_dict() == {"change_quadratic_1": 3, "change_quadratic_2": 9}


@pytest.mark.parametrize("labels", [["a", "b", "c"], [0, 1, 2], [2, 0, 1], [7, 8, 9], ["a", 1, 2]])
@pytest.mark.parametrize("positions", [[1, 0, 2], [1, 2, 0], [0, 1]])
def test_columns_must_be_those_of_the_fit(labels, positions):
    frame = X.set_axis(labels, axis=1)
    with pytest.raises(ValueError, match=r"should match|is expecting 3"):
        fit(frame, y).transform(frame.iloc[:, positions])


def test_the_result_shares_no_memory_with_the_input():
    values = np.asfortranarray(X.to_numpy())
    frame = pd.DataFrame(values, copy=False)
    result = fit(frame, y, candidates=[], columns=[0]).transform(frame)
    assert not any(np.shares_memory(result[name].to_numpy(), values) for name in result)


@pytest.mark.parametrize("candidates", ["classic", "fp2", "spline4"])
def test_one_row_or_none_is_as_in_a_batch(candidates):
    gappy = X.mask(X > 20)
    selector = fit(gappy, y, candidates=candidates, missing="indicator")
    batch = selector.transform(gappy)
    for part in (slice(0, 0), *(slice(i, i + 1) for i in range(25))):
        pd.testing.assert_frame_equal(selector.transform(gappy[part]), batch[part])


def test_gaps_stay_gaps():
    selector = forced("ln", POSITIVE)
    np.testing.assert_array_equal(apply(selector, [np.nan, 1.0]), [np.nan, 0])
    assert np.isnan(apply(selector, [None])).all()
    assert selector.transform(pl.DataFrame({"x": [None, 1.0]}))["x_ln"].to_list() == [None, 0]


def test_indicator_fills_with_the_transformed_median():
    frame = X[["income"]].assign(gappy=X["income"].mask(X.index % 10 == 0))
    selector = fit(frame, y, missing="indicator")
    result = selector.transform(pd.DataFrame({"income": [np.nan, 1], "gappy": [np.nan, 1]}))
    assert list(result) == ["income_ln", "gappy_ln", "gappy_is_missing"]
    np.testing.assert_allclose(result, [[*np.log(frame.median()), 1], [0, 0, 0]])


def test_missing_is_fixed_at_fit_and_out_of_range_is_not():
    selector = forced("sqrt", POSITIVE).set_params(missing="indicator", out_of_range="clip")
    np.testing.assert_array_equal(apply(selector, [np.nan, 100]), [np.nan, 4])


@pytest.mark.parametrize(
    ("name", "training", "values", "expected"),
    [
        ("sqrt", POSITIVE, [0, 100], [0, 10]),
        ("ln", POSITIVE, [np.exp(-9), np.exp(9)], [-9, 9]),
        ("ln", [0, *POSITIVE], [0, np.exp(9)], [0, 9]),
        ("reciprocal", POSITIVE, [0.01, 100], [100, 0.01]),
        ("reciprocal", [-2, -0.5, 0.5, 2], [0, -100], [0, -0.01]),
        ("poly3", [-2, -1, 0, 1, 2], [-10, 10], [-910, 1110]),
    ],
)
def test_extrapolation_applies_the_formula(name, training, values, expected):
    selector = forced(name, training, out_of_range="extrapolate")
    assert apply(selector, values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "training", "values", "expected"),
    [
        ("sqrt", POSITIVE, [-1, -2], 0.5),
        ("ln", POSITIVE, [0, -3], np.log(0.25)),
        ("ln", [0, *POSITIVE], [-1, -3], 0),
        ("reciprocal", POSITIVE, [0, -3], 4),
        ("reciprocal", [0, *POSITIVE], [-1, -3], 0),
        ("reciprocal", [-8, -2, -1, -0.5], [0, 3], -2),
        ("poly3", [-2, -1, 0, 1, 2], [1e200, 1e308], 14),
    ],
)
def test_values_with_no_meaning_take_the_nearest_training_value(name, training, values, expected):
    selector = forced(name, training, out_of_range="extrapolate")
    with pytest.warns(RangeWarning, match="^2 values .* 2 in 'x'") as caught:
        assert apply(selector, values) == pytest.approx([expected] * 2)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_function_without_a_domain_still_gives_finite_values():
    selector = fit(X["income"].rename("x"), y, candidates=[Transform("log", np.log)])
    selector.set_params(out_of_range="extrapolate")
    with pytest.warns(RangeWarning, match="^2 values"):
        assert apply(selector, [0, -1]) == pytest.approx([np.log(X["income"].min())] * 2)


def test_clip_holds_values_to_the_range():
    assert apply(forced("sqrt", POSITIVE, out_of_range="clip"), [-1, 0, 9, 99]) == [0.5, 0.5, 3, 4]


def test_error_names_column_value_and_remedy():
    selector = forced("sqrt", POSITIVE, out_of_range="error")
    assert apply(selector, [0.25, 16, np.nan])[:2] == [0.5, 4]
    with pytest.raises(InputError, match=r"'x' holds 17, .* 0\.25 to 16 .*'clip'"):
        apply(selector, [1, 17])


@pytest.mark.parametrize(("value", "shown"), [(np.inf, "inf"), ("1,5", "'1,5'")])
def test_new_rows_are_checked_too(value, shown):
    with pytest.raises(InputError, match=f"'x' .*{shown}"):
        apply(forced("ln", POSITIVE), [value])
