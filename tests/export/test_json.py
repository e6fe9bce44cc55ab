"""Round trips through JSON, and what is refused."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import (
    LogisticModel,
    Transform,
    TransformSelector,
    from_json,
    likelihood_ratio_test,
    to_json,
    to_sql,
)
from logitshape.design.shape import Shape
from logitshape.errors import ExportError, InputError
from logitshape.transforms.catalog import PRESETS, TRANSFORMS
from logitshape.transforms.formula import OPERATIONS
from tests.export.fitted import AWKWARD, NAMES, fitted, loans, quietly
from tests.export.forms import COLUMNS, built_in_forms, selector_of

both_exports = pytest.mark.parametrize("export", [to_json, lambda obj: to_sql(obj, "t")])


def assert_identical(first, second):
    assert type(first) is type(second)
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    else:
        np.testing.assert_array_equal(first, second, strict=True)


def assert_twins(loaded, original, X):
    assert type(loaded) is type(original)
    assert repr(loaded.get_params()) == repr(original.get_params())
    for method in ("transform", "predict_proba", "decision_function"):
        if hasattr(original, method):
            assert_identical(*(quietly(getattr(obj, method), X) for obj in (loaded, original)))
    if isinstance(original, Pipeline):
        if original[:-1].steps[-1][1] is not None:
            assert_twins(loaded[0], original[0], X)
        loaded, original = loaded[-1], original[-1]
    assert_identical(loaded.classes_, original.classes_)
    assert list(map(type, loaded.classes_)) == list(map(type, original.classes_))
    assert hasattr(loaded, "feature_names_in_") == hasattr(original, "feature_names_in_")
    if isinstance(original, TransformSelector):
        assert_identical(loaded.report_, original.report_)
        assert loaded._fitted.design == original._fitted.design
    else:
        for name in ("coefficients_", "statistics_", "predictor_tests_", "coef_", "intercept_"):
            assert_identical(getattr(loaded, name), getattr(original, name))
        assert repr(loaded.summary()) == repr(original.summary())


@pytest.mark.parametrize("name", NAMES)
def test_round_trip(name):
    obj, X = fitted(name)
    text = to_json(obj)
    json.loads(text, parse_constant=pytest.fail)
    loaded = from_json(text)
    assert_twins(loaded, obj, X)
    assert to_json(pickle.loads(pickle.dumps(loaded))) == text
    assert to_sql(loaded, "t") == to_sql(obj, "t")


def test_separated_candidates_keep_their_infinite_scores():
    report = from_json(to_json(fitted("separated selector")[0])).report_
    assert (report.query("feature == 'leak' and status == 'separated'").aic_rss == -np.inf).any()


@pytest.mark.parametrize(
    ("name", "note", "scored"),
    [("extended", "it leads identity by", True), ("screened", "screened out", False)],
)
def test_candidates_set_aside_are_kept_and_a_new_fit_repeats_them(name, note, scored):
    selector, X = fitted(name)
    loaded = from_json(to_json(selector))
    aside = loaded.report_[loaded.report_["note"].str.startswith(note)]
    assert set(aside["status"]) == {"skipped"}
    assert set(aside["bic"].notna()) == {scored}
    assert_twins(loaded.fit(X, loans(len(X))[1]), selector, X)


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_built_in_form(kind):
    low, high = COLUMNS[kind].min(), COLUMNS[kind].max()
    selector = selector_of({form.name: Shape(form, low, high) for form in built_in_forms(kind)})
    assert from_json(to_json(selector))._fitted.design == selector._fitted.design


def test_built_in_transforms_are_stored_by_name():
    selector = clone(TransformSelector(list(TRANSFORMS.values()), columns="age"))
    assert from_json(to_json(selector.fit(*loans()[:2]))).candidates == list(TRANSFORMS)


@pytest.mark.parametrize(
    "labels", [(False, True), (0, 1), (0.0, 1.0), ("0", "1"), (-1, 2**60 + 1), AWKWARD[2:4]]
)
def test_labels_keep_their_type(labels):
    X, y, _ = loans(100)
    y = np.array(labels)[(y == "bad").astype(int)]
    X = pd.DataFrame({AWKWARD[1]: X["age"], AWKWARD[4]: pd.Categorical(np.roll(y, 1))})
    pipeline = make_pipeline(TransformSelector(reference=y[0]), LogisticModel(reference=y[0]))
    # As a tool would that has one type for all numbers.
    text = re.sub(r"(\d)\.0\b", r"\1", to_json(pipeline.fit(X, y)))
    loaded = from_json(text)
    assert_identical(loaded.predict(X), pipeline.predict(X))
    assert repr(loaded[-1].summary()) == repr(pipeline[-1].summary())
    assert type(loaded[0].reference) is type(loaded[1].reference) is type(labels[0])


def test_a_loaded_object_is_a_working_estimator():
    (pipeline, X), y = fitted("pipeline"), loans()[1]
    loaded = from_json(to_json(pipeline).encode("utf-8-sig"))
    assert_identical(
        loaded.predict_proba(pl.DataFrame(X.to_dict("list"))), pipeline.predict_proba(X)
    )
    assert to_json(clone(loaded).fit(X, y)) == to_json(pipeline)
    reduced = LogisticModel().fit(X[["home"]], y)
    assert likelihood_ratio_test(reduced, loaded) == likelihood_ratio_test(reduced, pipeline)


@pytest.mark.parametrize(
    ("given", "stored"), [({}, None), ({"transform_input": ["held_out"]}, ["held_out"])]
)
def test_a_default_of_scikit_learn_is_not_stored(given, stored):
    pipeline = make_pipeline(fitted("model")[0], **given)
    assert json.loads(to_json(pipeline))["transform_input"] == stored
    assert from_json(to_json(pipeline)).transform_input == pipeline.transform_input


def test_no_rows_are_stored():
    X, y, _ = loans(2000)
    selector = TransformSelector().fit(X, y)
    text = to_json(make_pipeline(selector, LogisticModel().fit(selector.transform(X), y)))
    stored = {value for value in X["income"] if repr(value) in text}
    assert stored == {X["income"].min(), X["income"].max()}
    assert len(text) < 20_000
    with pytest.raises(InputError, match="keeps no summary"):
        from_json(text)[0].partial_fit(X, y)


def test_a_selector_between_chunks():
    X, y, _ = loans()
    selector = TransformSelector().partial_fit(X[y == "bad"], y[y == "bad"])
    assert_twins(from_json(to_json(selector)), selector, X)


@both_exports
def test_foreign_steps_are_refused_by_name(export):
    X, y, _ = loans(100)
    X = X[["income", "age"]]

    class Tweaked(LogisticModel):
        pass

    with pytest.raises(ExportError, match=r"Step 'standardscaler' \(StandardScaler\)"):
        export(make_pipeline(StandardScaler(), LogisticModel()).fit(X, y))
    with pytest.raises(ExportError, match="Tweaked cannot be exported"):
        export(Tweaked().fit(X, y))
    with pytest.raises(
        ExportError, match=r"'transformselector' gives 5 columns .* 'logisticmodel'"
    ):
        export(make_pipeline(TransformSelector().fit(*loans()[:2]), LogisticModel().fit(X, y)))
    with pytest.raises(NotFittedError):
        export(make_pipeline(TransformSelector(), LogisticModel()))


@both_exports
def test_a_winning_function_is_refused_by_name(export):
    X, y, _ = loans()
    selector = TransformSelector([Transform("my_log", np.log)], columns="income").fit(X, y)
    with pytest.raises(ExportError, match="'my_log', chosen for 'income'"):
        export(selector)


@pytest.mark.parametrize(
    ("parameter", "value", "name"),
    [
        ("candidates", ["ln", Transform("wave", np.sin)], "wave"),
        ("candidates", PRESETS["extended"], "ln"),
        ("backend", LogisticRegression(), "LogisticRegression"),
        ("columns", make_column_selector("income"), "make_column_selector"),
    ],
)
def test_code_in_a_parameter_is_refused_with_a_remedy_that_works(parameter, value, name):
    X, y, _ = loans()
    selector = TransformSelector(**{parameter: value}).fit(X[["income"]], y)
    query = to_sql(selector, "t")
    default = TransformSelector().get_params()[parameter]
    with pytest.raises(ExportError, match=rf"'{name}'.*set_params\({parameter}={default!r}\)"):
        to_json(selector)
    assert to_sql(from_json(to_json(selector.set_params(**{parameter: default}))), "t") == query


def test_a_label_that_json_cannot_hold_is_refused():
    X, _, _ = loans()
    with pytest.raises(ExportError, match=r"classes\[0\], expected a label .* found Interval"):
        to_json(LogisticModel().fit(X[["income"]], pd.cut(X["age"], 2)))


def test_the_format_page_names_every_field_and_operation():
    page = (Path(__file__).parents[2] / "docs" / "json-format.md").read_text(encoding="utf-8")
    words = set(OPERATIONS)
    for name in NAMES:
        json.loads(to_json(fitted(name)[0]), object_hook=words.update)
    assert [word for word in words if f"`{word}`" not in page] == []
