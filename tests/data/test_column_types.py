"""Durations, sparse matrices, Arrow's own types and partly labelled numbers."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from logitshape import LogisticModel, TransformSelector, odds_ratios
from logitshape.data.table import read_table
from logitshape.errors import DataWarning, InputError

RNG = np.random.default_rng(0)
DAYS = RNG.integers(1, 400, 400) / 4
CODES = RNG.choice([2, 10, 33], 400)
Y = RNG.logistic(size=400) < 2 * np.log(DAYS / 40) + (CODES == 10)

arrow_holders = pytest.mark.parametrize(
    "hold",
    [lambda t: t, lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)],
    ids=["arrow", "pandas"],
)


def pipeline():
    return make_pipeline(TransformSelector("ln"), LogisticModel())


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_durations_are_days(as_library, unit):
    lengths = pd.to_timedelta(["36h", None, "-6h"]).as_unit(unit)
    table = read_table(as_library(pd.DataFrame({"stay": lengths})))
    np.testing.assert_array_equal(table.numbers(0), [1.5, np.nan, -0.25])


@pytest.mark.parametrize(
    "X", [[[timedelta(hours=36)], [None]], np.array([[36], ["NaT"]], dtype="timedelta64[h]")]
)
def test_durations_in_arrays_are_days(X):
    table = read_table(X)
    for read in (table, read_table(table.assemble({"kept": 0}))):
        np.testing.assert_array_equal(read.numbers(0), [1.5, np.nan])


def test_a_fit_on_durations_is_that_on_days(as_library):
    days = pd.DataFrame({"stay": DAYS, "wait": DAYS[::-1]})
    X = as_library(days * pd.Timedelta(days=1))
    model, expected = pipeline().fit(X, Y), pipeline().fit(days, Y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(days))
    pd.testing.assert_frame_equal(odds_ratios(model, X), odds_ratios(expected, days))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_is_read_as_the_dense_one(kind):
    dense = np.c_[DAYS, CODES == 10, CODES == 33]
    X = kind(dense)
    model, expected = pipeline().fit(X, Y), pipeline().fit(dense, Y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(dense))
    np.testing.assert_array_equal(model[0].transform(X).toarray(), expected[0].transform(dense))
    pd.testing.assert_frame_equal(odds_ratios(model, X), odds_ratios(expected, dense))
    framed = model[0].set_output(transform="pandas").transform(X)
    assert list(framed) == ["x0_ln", "x1", "x2"]


def test_an_entry_stored_twice_is_the_sum_and_stays_as_given():
    X = sparse.csc_array(([100, 100], [1, 1], [0, 2, 2]), shape=(3, 2), dtype=np.int8)
    assert [read_table(X).floats(j).tolist() for j in range(2)] == [[0, 200, 0], [0, 0, 0]]
    assert X.nnz == 2


def test_sparse_one_hot_columns_give_the_fit_of_the_category():
    X = pd.DataFrame({"region": pd.Categorical(CODES), "days": DAYS})
    coder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["region"]), remainder="passthrough", sparse_threshold=1
    )
    assert sparse.issparse(coder.fit_transform(X))
    model = make_pipeline(coder, LogisticModel()).fit(X, Y)
    np.testing.assert_allclose(model[-1].coef_, LogisticModel().fit(X, Y).coef_)


@arrow_holders
def test_arrow_views_are_text(hold):
    words = pa.array(np.tile(["b", "a", None], 1000), pa.string_view())
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 1, None] * 1000), words[:2])
    given = hold(pa.table({"words": words, "coded": coded}))
    table = read_table(given)
    assert [table.kind(0), table.kind(1), table.numeric_text(0)] == ["text", "category", None]
    for j in range(2):
        labels = read_table(table.take(np.array([2, 1, 0]))).labels(j)
        assert (labels.levels, labels.codes.tolist()) == (("a", "b"), [-1, 0, 1])
    assert "string_view" in str(given.schema if isinstance(given, pa.Table) else given.dtypes)


@arrow_holders
@pytest.mark.parametrize("dtype", [pa.int64(), pa.uint64()])
def test_arrow_integers_beyond_float64_are_rounded(hold, dtype):
    table = read_table(hold(pa.table({"n": pa.array([2**60 + 1, None, 2**60], dtype)})))
    np.testing.assert_array_equal(table.numbers(0), [2.0**60, np.nan, 2.0**60])
    assert table.labels(0).levels == (2**60, 2**60 + 1)


@arrow_holders
def test_integer_dictionaries_keep_their_numbers(hold):
    chunks = [pa.array(part).dictionary_encode() for part in (CODES[:150], CODES[150:])]
    X = hold(pa.table({"region": pa.chunked_array(chunks)}))
    plain = pd.DataFrame({"region": pd.Categorical(CODES)})
    model = LogisticModel().fit(X, Y)
    assert model.coefficients_["term"].tolist()[1:] == ["region[10]", "region[33]"]
    np.testing.assert_array_equal(model.predict_proba(plain), model.predict_proba(X))


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_set_output_keeps_categories_and_their_order(as_library, container):
    grade = pd.Categorical.from_codes(RNG.integers(3, size=400), ["low", "mid", "high"], True)
    frame = pd.DataFrame({"days": DAYS, "grade": grade, "town": np.resize(["Rome", "Oslo"], 400)})
    X = as_library(frame.astype({"town": "category"}))
    if not isinstance(X, pl.DataFrame):  # which has no integer categories
        X = as_library(frame.assign(region=pd.Categorical(CODES)))
    expected = pipeline().fit(X, Y)[-1].coefficients_
    model = pipeline().set_output(transform=container).fit(X, Y)
    pd.testing.assert_frame_equal(model[-1].coefficients_, expected)


def test_gaps_in_categories_reach_polars():
    X = pd.DataFrame({"days": DAYS, "region": pd.Categorical(CODES, [33, 2, 10]), "town": "Oslo"})
    X.loc[0, ["region", "town"]] = None
    result = TransformSelector().set_output(transform="polars").fit_transform(X, Y)
    assert result["region"].to_list() == [None, *map(str, CODES[1:])]
    assert result["town"].to_list()[:2] == [None, "Oslo"]


def test_many_numbers_and_a_few_words_are_no_category():
    hours = [*np.resize(np.arange(20.0, 40), 380), *["Refused", "Don't know"] * 10]
    X = pd.DataFrame({"hours": pd.Categorical(hours)})
    with pytest.raises(InputError, match=r"'hours' looks numeric .*Don't know"):
        LogisticModel().fit(X, Y)
    with pytest.warns(DataWarning, match="'hours' looks numeric"):
        TransformSelector().fit(X, Y)
    # The remedy of the message, a scale with its ends labelled, and codes with no words
    meant = [X["hours"].astype("string"), pd.Series(["never", 2, 3, 4, "always"]), X[:380]["hours"]]
    for values in meant:
        assert read_table(values.astype(object).astype("category")).kind(0) == "category"


@pytest.mark.parametrize("mark", ["\x01", "\x1a", "\xad", "\u2060"])
def test_an_invisible_character_makes_no_new_level(mark):
    homes = [f"rent{mark}", *np.resize(["own", "rent"], 399)]
    with pytest.raises(InputError, match="labels that differ only"):
        LogisticModel().fit(pd.DataFrame({"home": homes}), Y)
