"""Telling mistyped labels and numbers from real ones."""

import numpy as np
import pandas as pd
import pytest

from logitshape.data.labels import numeric_text_example, read_labels, spelling_variants
from logitshape.data.training import read_training
from logitshape.errors import InputError


@pytest.mark.parametrize(
    "text",
    ["1,5", "1 200", "1\xa0200,5", "1'200", "12%", "$1,200.50", "(300)", "3,5 €", "<0.1", "1E-3"],
)
def test_numbers_as_spreadsheets_show_them(text):
    assert numeric_text_example([text, "n/a", "#DIV/0!"]) is not None


def test_the_example_is_the_value_that_stops_the_conversion():
    assert numeric_text_example(["1", "2.5", "about 3", "4"]) == "about 3"


@pytest.mark.parametrize(
    "levels",
    [
        ["Oslo", "Rome", "7"],
        ["18-24", "25-34", "65+"],
        ["36 months", "60 months"],
        ["2020-01-05", "2020-01-08"],
        ["05.01.2020", "8.1.20"],
        ["12:30", "13:45"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        ["n/a", "-"],
    ],
)
def test_real_text_is_not_taken_for_numbers(levels):
    assert numeric_text_example(levels) is None


@pytest.mark.parametrize(
    "levels", [["caf\xe9", "cafe\u0301"], ["not sure", "Not  sure "], [1, "1"], ["10", "10.0"]]
)
def test_spelling_variants(levels):
    assert spelling_variants([*levels, "other"]) == levels


@pytest.mark.parametrize(
    "levels", [["A", "A+", "A-"], [1, -1, 10, 1.5, 15, 0.1], ["<50K", ">50K"], [".", "!", "?"]]
)
def test_signs_and_digits_keep_labels_apart(levels):
    assert spelling_variants(levels) == []


@pytest.mark.parametrize(
    ("values", "codes", "levels"),
    [
        (np.array([7, 3, 7]), [1, 0, 1], (3, 7)),
        (np.array([7, 7]), [0, 0], (7,)),
        (np.array([7, np.nan, 3]), [1, -1, 0], (3, 7)),
        (pd.Series(["b", " ", None, "a", ""]), [1, -1, -1, 0, -1], ("a", "b")),
        (pd.Series(pd.Categorical(["a", "z"], ["z", "unused", "a"])), [1, 0], ("z", "a")),
    ],
)
def test_codes_and_levels(values, codes, levels):
    labels = read_labels(values)
    assert (labels.codes.tolist(), labels.levels) == (codes, levels)


def _outcome_with(first, second, rare):
    y = np.array([first] * 30 + [second] * 20 + [rare], dtype=object)
    return read_training(np.zeros((len(y), 1)), y)[1]


@pytest.mark.parametrize(
    ("labels", "mistake"),
    [
        (("no", "yes", "yse"), "typing error for 'yes'"),
        (("no", "yes", "noo"), "typing error for 'no'"),
        (("no", "yes", "Y"), "typing error for 'yes'"),
        (("benign", "malignant", "malignent"), "typing error for 'malignant'"),
        (("female", "male", "femal"), "typing error for 'female'"),
        (("no", "yes", "Unknown"), "missing outcome"),
        ((0, 1, -999), "missing outcome"),
        (("no", "yes", "Grand Total"), "row of totals"),
        ((0, 1, 20), "row of totals"),
    ],
)
def test_a_single_row_that_looks_like_a_slip_is_refused(labels, mistake):
    with pytest.raises(InputError, match=mistake):
        _outcome_with(*labels)


@pytest.mark.parametrize(
    "labels",
    [
        (0, 1, 2),
        (0, 1, -1),
        (3, 5, 9),
        ("a", "b", "c"),
        ("cat", "dog", "rat"),
        ("mild", "severe", "none"),
        ("setosa", "versicolor", "virginica"),
        ("grade A", "grade B", "grade C"),
        ("stage I", "stage II", "stage III"),
        ("control", "dose 1", "dose 2"),
    ],
)
def test_any_other_class_may_have_a_single_row(labels):
    assert set(_outcome_with(*labels).classes) == set(labels)
