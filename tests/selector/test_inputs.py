"""Data as people save and type it: the clean result, or a message that names the cause."""

import io
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from logitshape import TransformSelector
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError
from tests.selector.support import assert_same_scores, by_statsmodels, fit, rows, sample

X, y = sample()
WORDS = np.where(y, "yes", "no")


def changed(values, value, row=3):
    """A list of the values, with one of them replaced."""
    return [value if i == row else old for i, old in enumerate(np.asarray(values).tolist())]


@pytest.mark.parametrize(
    ("offset", "unit"), [(2005, 5), (1e9, 1e3), (1e-9, 1e-10), (1.7e9, 1e7), (1.7e18, 1e16)]
)
def test_offset_and_scale_do_not_disturb_the_fit(offset, unit):
    z = X["change"]
    x = offset + unit * z
    report = rows(fit(x, y, candidates=["classic", "cubic"]), "change")
    centred = {
        "identity": z,
        "ln": np.log1p(unit * z / offset) * offset / unit,
        "reciprocal": z * offset / x,
        "cubic": np.c_[z, z**2, z**3],
    }
    for name, terms in centred.items():
        assert report.loc[name, "rss"] == pytest.approx(by_statsmodels(terms, y)[0], abs=1e-5)
    assert report["k"].drop("cubic").tolist() == [2] * 7


@pytest.mark.parametrize(
    ("dtype", "top"),
    [
        *[("int8", 120), ("uint8", 250), ("int32", 2000), ("float32", 2000), (object, 2000)],
        *[("Int32", 2000), ("Float32", 2000), ("int16[pyarrow]", 2000), ("Sparse[int]", 2000)],
    ],
)
def test_every_numeric_dtype_counts_as_float64(dtype, top):
    plain = (X[["income", "debt"]].rank(pct=True) ** 3 * top).round()
    narrow = plain.astype(int).astype(dtype)
    ours, theirs = fit(narrow, y), fit(plain, y)
    assert_same_scores(ours, theirs, 0)
    pd.testing.assert_frame_equal(ours.transform(narrow), theirs.transform(plain))


GAPPY = X["income"].round(3).mask(X.index % 9 == 0)
DECIMALS = [None if np.isnan(value) else Decimal(str(value)) for value in GAPPY]


@pytest.mark.parametrize(
    "column",
    [
        GAPPY.astype("Float64"),
        GAPPY.astype("float64[pyarrow]"),
        GAPPY.astype(object).where(GAPPY.notna(), pd.NA),
        pd.Series(DECIMALS, name="income"),
        pl.Series("income", DECIMALS),
        pl.Series("income", GAPPY.to_numpy()),
        pl.Series("income", GAPPY.to_numpy(), nan_to_null=True),
    ],
    ids=["nullable", "arrow", "object", "decimal", "polars-decimal", "polars-nan", "polars-null"],
)
def test_every_kind_of_gap_leaves_the_observed_rows(column):
    assert_same_scores(fit(column, y), fit(GAPPY.dropna(), y[GAPPY.notna()]), 1e-4)


def test_read_only_input_is_enough():
    arrays = np.asfortranarray(X), y.copy(), np.ones(400)
    for array in arrays:
        array.flags.writeable = False
    result = fit(*arrays, missing="indicator").transform(arrays[0])
    np.testing.assert_allclose(result[:, 0], np.log(X["income"]))


def test_a_vast_value_stops_only_the_candidates_that_overflow():
    report = rows(fit(X.assign(income=changed(X["income"], 1e200)), y), "income")
    assert report.loc[["poly2", "poly3"], "note"].str.contains("overflow").all()
    assert (report.drop(["poly2", "poly3"])["status"] == "ok").all()


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_an_error(value, as_library):
    with pytest.raises(InputError, match=f"'debt' holds {value} at row position 3.*NaN"):
        fit(as_library(X.assign(debt=changed(X["debt"], value))), y)


def test_a_date_among_numbers_is_named():
    with pytest.raises(InputError, match=r"'debt' holds Timestamp.* row position 3"):
        fit(X.assign(debt=changed(X["debt"], pd.Timestamp("2020-05-01"))), y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (changed(np.ones(400), -1), "holds -1.0 at row position 3"),
        (changed(np.ones(400), np.nan), "holds nan at row position 3"),
        (changed(np.ones(400), np.inf), "holds inf at row position 3"),
        (y, "only one class, 1,"),
        (np.ones(399), "399 rows"),
    ],
)
def test_bad_weights_are_an_error(weights, message):
    with pytest.raises(InputError, match=message):
        fit(X, y, weights)


@pytest.mark.parametrize("outcome", [y, WORDS, y == 1])
def test_empty_rows_and_missing_outcomes_are_left_out(outcome):
    text = X.assign(y=outcome, w=2).to_csv(index=False) + ",,,,\n,,,,\n-1,0,0,,2\n"
    data = pd.read_csv(io.StringIO(text))
    with pytest.warns(DataWarning, match="Left out 3 rows") as caught:
        selector = fit(data[list(X)], data["y"], data["w"])
    assert len(caught) == 1
    assert_same_scores(selector, fit(X, y, np.full(400, 2)))
    np.testing.assert_array_equal(selector.classes_, np.unique(outcome), strict=True)


@pytest.mark.parametrize(
    "outcome",
    [
        *[y == 1, WORDS, WORDS.tolist(), WORDS.astype("S"), y + 1, 2 * y - 1, y * 1.0, y[:, None]],
        *[pd.Categorical(WORDS, ["yes", "unused", "no"]), pd.cut(y, 2), pd.Categorical(y + 0.5)],
        *[pd.Series(y, dtype="boolean"), pl.Series(WORDS), np.where(y, "+", "-")],
        np.where(y, "<b>'oui'", "${é}"),
    ],
)
def test_any_coding_of_the_outcome_gives_the_same_selection(outcome):
    assert_same_scores(fit(X, outcome), fit(X, y))


@pytest.mark.parametrize(
    "label", ["Yes", "yes ", "yes.", "'yes'", "yes\xa0", "yes\u200b", "\uff59\uff45\uff53"]
)
def test_a_second_spelling_of_a_label_is_an_error(label):
    with pytest.raises(InputError, match="differ only") as caught:
        fit(X, changed(WORDS, label))
    assert repr(label) in str(caught.value)
    assert "'yes'" in str(caught.value)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (X["income"], "continuous"),
        (np.arange(400) % 31, "31 classes"),
        (np.ones(400, dtype=int), "only one class"),
        (None, "requires y"),
        (y[1:], "399 rows"),
        (np.c_[y, y], "1d array"),
        (changed(y, "1"), "differ only"),
        (changed(y.astype(str), "1.0"), "differ only"),
        (changed(changed(WORDS, "?"), "?", 4), r"'\?', which looks like a missing outcome"),
        (changed(WORDS, "Total"), "'Total' on a single row"),
        (changed(y, 99), "99 on a single row"),
    ],
)
def test_an_unusable_outcome_is_an_error(outcome, message):
    with pytest.raises(InputError, match=message):
        fit(X, outcome)


@pytest.mark.parametrize("label", ["?", "Total"])
def test_the_category_dtype_says_that_a_class_is_meant(label):
    outcome = pd.Categorical(changed(WORDS, label), ["yes", "no", label])
    assert fit(X["change"], outcome, candidates=[]).classes_.tolist() == ["yes", "no", label]


@pytest.mark.parametrize(
    "text",
    [
        [f"{value:.2f}".replace(".", ",") for value in X["income"]],
        [f"{1000 * value:,.0f}".replace(",", " ") for value in X["income"]],
        [f"{value:.0f}%" for value in X["income"]],
        [f"{value:.1f} kg" for value in X["income"]],
        changed(X["income"].astype(str), "n/a"),
    ],
    ids=["comma", "space", "per-cent", "unit", "stray"],
)
def test_numbers_held_as_text_are_never_passed_over_in_silence(text, as_library):
    frame = X.assign(income=text)
    with pytest.warns(DataWarning, match="'income' looks numeric but is text.*category"):
        assert "income" not in fit(as_library(frame), y).selected_
    with pytest.raises(InputError, match="'income' must be numeric"):
        fit(as_library(frame), y, columns=["income"])
    assert "income" not in fit(as_library(frame.astype({"income": "category"})), y).selected_


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_the_same_labels_in_another_order_are_an_error(name):
    given = {"y": pd.Series(y), "sample_weight": pd.Series(np.ones(400))}
    given[name] = given[name][::-1]
    with pytest.raises(InputError, match=rf"{name}\.loc\[X\.index\].*{name}\.to_numpy\(\)"):
        fit(X, **given)


def test_other_labels_are_matched_by_position():
    drawn = np.random.default_rng(0).integers(400, size=400)
    assert_same_scores(
        fit(X.iloc[drawn], pd.Series(y[drawn], range(400, 800))), fit(X.iloc[drawn], y[drawn])
    )


def test_repeated_column_names_are_an_error():
    with pytest.raises(InputError, match="unique; rename 'a'"):
        fit(X.set_axis(["a", "b", "a"], axis=1), y)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (np.full(400, 7), "constant"),
        (np.full(400, np.nan), "no observed values"),
        (np.tile([3.5, 8], 200), "two values"),
        (X["income"].where(y == 1), "only one class"),
        (WORDS, "text"),
        (y == 1, "bool"),
        (pd.Categorical(np.arange(400) % 5), "category"),
        (pd.date_range("2020-01-01", periods=400), "date"),
    ],
)
def test_a_column_with_no_form_passes_through_with_its_reason(column, reason):
    frame = X.assign(other=column)
    selector = fit(frame, y)
    (row,) = rows(selector, "other").itertuples()
    assert (row.status, row.selected, reason in row.note) == ("skipped", False, True)
    assert list(selector.selected_) == list(X)
    pd.testing.assert_series_equal(selector.transform(frame)["other"], frame["other"])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("bad", "error"),
    [(X.assign(debt=np.inf), InputError), (X.assign(debt=y + X.index / 1e3), FitWarning)],
    ids=["error", "warning-as-error"],
)
def test_a_fit_that_raises_changes_nothing(method, bad, error):
    fresh = TransformSelector()
    with pytest.raises(error):
        getattr(fresh, method)(bad, y)
    assert vars(fresh) == vars(TransformSelector())
    used = fit(X.assign(debt=np.nan), y)
    before = dict(vars(used))
    with pytest.raises(error):
        getattr(used, method)(bad, y)
    assert all(value is before[name] for name, value in vars(used).items())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("candidates", "log"), ("criterion", "aic"), ("criterion", "closed_test")],
        *[("backend", "glm"), ("adjust", "yes"), ("min_gain", -1), ("min_gain", np.nan)],
        *[("alpha", 5), ("outliers", (0.9, 0.1)), ("outliers", True), ("missing", "drop")],
        *[("out_of_range", "nan"), ("reference", "maybe"), ("n_jobs", 0)],
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ParameterError, match=re.escape(repr(value))):
        fit(X, y, **{name: value})


def test_an_unknown_column_is_named():
    with pytest.raises(InputError, match="no column 'Income'; the columns are 'income'"):
        fit(X, y, columns=["Income"])
