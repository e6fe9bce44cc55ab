"""A ShapeModel in JSON and in SQL."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from logitshape import ShapeModel, TransformSelector, from_json, to_json
from logitshape.errors import ExportError
from tests.export.databases import DIALECTS, assert_same, run
from tests.shapes.simulated import SPECIAL, new_rows, raw_model, raw_table


@pytest.mark.parametrize("classes", [2, 3])
def test_json_is_exact(classes):
    model, X = raw_model(classes)[0], new_rows().iloc[:, ::-1]
    loaded = from_json(to_json(model))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for table in ("report_", "shapes_", "pairs_"):
        pd.testing.assert_frame_equal(
            getattr(loaded, table), getattr(model, table), check_exact=True
        )
    assert str(loaded.summary()) == str(model.summary())


def small_model():
    settings = {"monotone": {"income": -1}, "interactions": [("owner", "job")], "special": SPECIAL}
    X, y = raw_table(100)
    return ShapeModel(**settings).fit(X[["income", "job", "owner"]], y)


def test_json_keeps_the_settings():
    model = small_model()
    assert from_json(to_json(model)).get_params() == model.get_params()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: d["groups"][0]["knots"].reverse(), "do not ascend"),
        (lambda d: d["groups"][0]["average"].pop(), "a value for each"),
        (lambda d: d["groups"][1].update(unseen=None), "not one of a shape model"),
        (lambda d: d["groups"][3]["first"]["curves"][0].pop(), "curves of 4 values"),
        (lambda d: d["importance"].pop(), "importance in shape"),
        (lambda d: d.update(method="ridge"), "another kind"),
    ],
)
def test_a_spoilt_document_is_refused(spoil, message):
    document = json.loads(to_json(small_model()))
    spoil(document)
    with pytest.raises(ExportError, match=message):
        from_json(json.dumps(document))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("classes", [2, 3])
def test_sql_matches(classes, dialect):
    model, X = raw_model(classes)[0], new_rows()
    assert_same(run(model, X, dialect), model.predict_proba(X)[:, classes == 2 :])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_matches_after_a_selector_and_on_odd_columns(dialect):
    X, y = raw_table(300)
    X = X[["age", "income"]].abs().assign(time=1.7e9 + X.debt, constant=1.0, empty=np.nan)
    model = make_pipeline(TransformSelector(columns=["age", "income"]), ShapeModel()).fit(X, y)
    X.loc[:3, ["constant", "empty"]] = [np.nan, 2.0]
    assert_same(run(model, X, dialect), model.predict_proba(X)[:, 1])
