"""Every frame library is read alike."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from logitshape.data.table import read_table
from logitshape.data.training import read_training
from logitshape.errors import InputError

FRAME = pd.DataFrame(
    {
        "number": pd.array([3, None, 1], dtype="Int8"),
        "bool": pd.array([True, None, False]),
        "text": ["b", None, "a"],
        "category": pd.Categorical(["b", None, "a"]),
        "date": pd.to_datetime(["2020-01-02", None, "2020-01-01"]),
    }
)


def test_kinds_gaps_and_codes(as_library):
    table = read_table(as_library(FRAME))
    assert [table.kind(j) for j in range(5)] == list(FRAME)
    np.testing.assert_array_equal(table.floats(0), [3, np.nan, 1])
    assert [table.labels(j).codes.tolist() for j in range(5)] == [[1, -1, 0]] * 5


def test_a_stray_word_is_found_in_a_long_column(as_library):
    text = np.arange(9000).astype(str)
    text[4001] = "oops"
    assert read_table(as_library(pd.DataFrame({"a": text}))).numeric_text(0) == "oops"


def test_a_list_of_rows_keeps_its_numbers():
    table = read_table([[1.5, "a"], [None, "b"]])
    assert (table.kind(0), table.kind(1)) == ("number", "text")
    np.testing.assert_array_equal(table.floats(0), [1.5, np.nan])


def test_masked_values_are_gaps():
    table = read_table(np.ma.masked_equal([[1], [-999]], -999))
    np.testing.assert_array_equal(table.floats(0), [1, np.nan])


def test_a_label_comes_before_a_position():
    table = read_table(pd.DataFrame([[0, 0, 0]], columns=[2, 7, 0]))
    assert [table.position(column) for column in (0, 2, "7", 1, -1)] == [2, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(3), ValueError, "Reshape"),
        (pl.LazyFrame({"a": [1]}), InputError, "collect"),
    ],
)
def test_other_shapes_are_refused(X, error, message):
    with pytest.raises(error, match=message):
        read_table(X)


def test_ordered_categories_keep_their_order():
    grades = pd.Categorical(["high", "low"], ["low", "unused", "high"], ordered=True)
    frame = pd.DataFrame({"grade": grades})
    enum = pl.from_pandas(frame).cast(pl.String).cast(pl.Enum(grades.categories.tolist()))
    for given in (frame, pa.table(frame), enum):
        assert read_table(given).labels(0).levels == ("low", "high")


def test_a_polars_series_with_no_name_takes_that_of_its_role():
    outcome = read_training([[1], [2], [3]], pl.Series([0, 1, 1]), pl.Series([2, 1, 4]))[1]
    assert (outcome.name, outcome.totals.tolist()) == ("y", [2, 5])
