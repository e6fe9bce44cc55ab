"""Models and Pipelines in real databases against Python; names, dialects and size."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.pipeline import make_pipeline

import logitshape.export
from logitshape import LogisticModel, TransformSelector, to_sql
from logitshape.errors import ExportError, ParameterError
from tests.export.databases import DIALECTS, assert_same, connect, run
from tests.export.fitted import AWKWARD, NAMES, fitted, loans, quietly, with_gaps

everywhere = pytest.mark.parametrize("dialect", DIALECTS)


def in_python(obj, X):
    if not hasattr(obj, "predict_proba"):
        return pd.DataFrame(quietly(obj.transform, X))
    model = obj[-1] if hasattr(obj, "steps") else obj
    proba = quietly(obj.predict_proba, X)
    return proba[:, model.classes_ != model.reference_] if proba.shape[1] == 2 else proba


@everywhere
@pytest.mark.parametrize("name", NAMES)
def test_matches_python(name, dialect):
    obj, X = fitted(name)
    X = X[:60]
    table = X.rename(columns=str) if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("x")
    result, expected = run(obj, table, dialect), in_python(obj, X)
    if isinstance(obj, TransformSelector):
        assert list(result) == list(obj.get_feature_names_out())
        text = np.array(result.columns == "home")
        assert result.loc[:, text].values.tolist() == expected.loc[:, text].values.tolist()
        result, expected = result.loc[:, ~text], expected.loc[:, ~text]
    assert_same(result, expected)


@everywhere
@pytest.mark.parametrize("name", ["raw model", "planned", "gaps for the model"])
def test_new_levels_first_gaps_and_codes(name, dialect):
    obj, X = fitted(name)
    X = X[:8].astype({"home": object, "urban": "boolean", "age": float})
    X.loc[0:3, "home"] = ["boat", "", "  ", "Own"]
    X.loc[4, "urban"], X.loc[5, "age"], X.loc[6:, "debt"] = None, np.nan, [np.nan, -9]
    assert_same(run(obj, X, dialect), in_python(obj, X))


def test_result_columns():
    (binary, X), (several, _) = fitted("model"), fitted("multinomial")
    assert list(run(binary, X[:1], "sqlite")) == ["probability"]
    assert list(run(several, X[:1], "sqlite")) == [f"probability_{c}" for c in several.classes_]


@everywhere
@pytest.mark.parametrize("name", ["model", "multinomial", "pipeline", "nested pipeline"])
def test_extreme_log_odds(name, dialect):
    obj, X = fitted(name)
    sizes = np.array([0, 1e3, 3e3, 1e4, 3e4, 1e6, 1e18, 1e90, 1e290])
    X = X[:18].assign(income=[*sizes, *-sizes])
    assert_same(run(obj, X, dialect), in_python(obj, X), atol=1e-300)


@everywhere
@pytest.mark.parametrize("name", ["model", "multinomial", "nested pipeline"])
def test_null_where_python_raises(name, dialect):
    obj, X = fitted(name)
    X = X[:9].astype({"home": object, "urban": "boolean"})
    X.loc[0:2, "income"] = [np.nan, np.inf, -np.inf]
    X.loc[3:6, "home"] = [None, "", "Own", "boat"]
    X.loc[7, "urban"] = None
    for row in range(8):
        with pytest.raises(ValueError, match=r"income|home|urban"):
            obj.predict_proba(X[row : row + 1])
    result = run(obj, X, dialect)
    assert np.equal(result[:8].values, None).all()
    assert_same(result[8:], in_python(obj, X[8:]))


@everywhere
def test_a_later_selector_fills_gaps_but_not_refused_values(dialect):
    X, y, _ = loans()
    X = with_gaps(X)[["income"]]
    steps = TransformSelector("ln", out_of_range="error"), TransformSelector(missing="indicator")
    pipeline = make_pipeline(*steps, LogisticModel()).fit(X, y)
    new = pd.DataFrame({"income": [np.nan, 20.0, 1e9]})
    assert_same(run(pipeline, new, dialect), [*pipeline.predict_proba(new[:2])[:, 1], np.nan])


def test_text_in_a_numeric_sqlite_column_is_not_zero():
    selector, X = fitted("selector")
    X = X[:3].assign(income=np.array(["", "n/a", 20.0], dtype=object))
    result = run(selector, X, "sqlite", types={"income": "REAL"}).filter(like="income")
    assert np.equal(result.values, None).all(axis=1).tolist() == [True, True, False]


@everywhere
@pytest.mark.parametrize(
    "levels", [[3, -1, 2**40], [0.1, 2.0, 1e-7], ["a", "A", "a "], [1, "b", "true"], AWKWARD]
)
def test_levels_of_every_type(levels, dialect):
    X = pd.DataFrame({"group": pd.Categorical(levels * 30)})
    model = LogisticModel().fit(X, np.random.default_rng(0).random(len(X)) < 0.4)
    plain = pd.DataFrame({"group": levels * 30})
    assert_same(run(model, plain, dialect), in_python(model, X))


@everywhere
def test_names_and_labels_stay_text(dialect):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(300, len(AWKWARD))), columns=AWKWARD)
    long = "l" * 64 if dialect == "mysql" else "long " * 30
    X["true"], X[long], X["log_odds"] = rng.random((3, 300)) < 0.5
    pipeline = make_pipeline(TransformSelector("ln"), LogisticModel())
    pipeline.fit(X, rng.choice(AWKWARD, 300))
    result = run(pipeline, X[:5], dialect, table='x"; DROP TABLE y; --')
    assert list(result) == [f"probability_{label}" for label in sorted(AWKWARD)]
    assert_same(result, in_python(pipeline, X[:5]))


@everywhere
@pytest.mark.parametrize("table", ["numbers", "HELD", "source", "a.b"])
def test_helper_names_give_way(table, dialect):
    X, y, _ = loans()
    X = pd.DataFrame(
        {"a": X["income"], "A_LN": X["debt"], "a_HELD": X["age"], "a_value": X["home"]}
    )
    pipeline = make_pipeline(TransformSelector("ln", columns="a"), LogisticModel()).fit(X, y)
    assert pipeline[0].selected_ == {"a": "ln"}
    assert_same(run(pipeline, X[:5], dialect, table), in_python(pipeline, X[:5]))
    if dialect != "postgres":  # where case counts
        with pytest.raises(ExportError, match="results 'a_ln', 'A_LN' apart"):
            to_sql(pipeline[0], table, dialect)


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a", "A"], "'a', 'A' apart"), (["", "b"], "empty"), (["\0", "b"], "NUL")],
)
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "mysql"])
def test_names_that_a_database_cannot_hold(names, message, dialect):
    X, y, _ = loans()
    model = LogisticModel().fit(X[["income", "age"]].set_axis(names, axis=1), y)
    with pytest.raises(ExportError, match=message):
        to_sql(model, "t", dialect)


@everywhere
@pytest.mark.parametrize("name", ["selector", "model"])
@pytest.mark.parametrize("absent", ["home", "age"])
def test_an_absent_column_is_an_error(absent, name, dialect):
    obj, X = fitted(name)
    with pytest.raises(Exception, match=f"(?is)column.*{absent}"):
        run(obj, X[:2].drop(columns=absent), dialect)


def test_a_qualified_table_with_enum_and_decimal_columns():
    model, X = fitted("model")
    with connect("duckdb") as database:
        database.execute(
            """CREATE SCHEMA "my.risk"; CREATE TABLE "my.risk".loans AS SELECT 20.25 AS income,
            0.5::FLOAT AS debt, 33::UTINYINT AS age,
            'own'::ENUM('own', 'boat') AS home, 1 AS urban"""
        )
        result = database.execute(to_sql(model, ("my.risk", "loans"))).df()
    row = pd.DataFrame([[20.25, 0.5, 33, "own", True]], columns=X.columns)
    assert_same(result, in_python(model, row))


@everywhere
def test_more_terms_than_a_database_nests(dialect):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 70))).add_prefix("x")
    model = LogisticModel().fit(X, rng.random(400) < 0.5)
    assert_same(run(model, X[:3], dialect), in_python(model, X[:3]))
    statement = sqlglot.parse_one(to_sql(model, "t", dialect), dialect)
    assert max(node.depth for node in statement.walk()) < 65


def test_the_text_grows_no_faster_than_the_model():
    def size(n_classes):
        X = np.random.default_rng(0).normal(size=(900, 3))
        return len(to_sql(LogisticModel().fit(X, np.arange(900) % n_classes), "t", "sqlite"))

    assert size(20) < 2.2 * size(10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "t", "dialect": "duck"}, "dialect must be one of .*'duckdb'"),
        ({"table": pd.DataFrame()}, "table must be text"),
        ({"table": ()}, "up to three parts"),
        ({"table": "t", "keep": [0]}, "keep must be text"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ParameterError, match=message):
        to_sql(fitted("model")[0], **arguments)


def test_sqlglot_is_needed_only_for_sql(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    monkeypatch.setattr(logitshape, "export", logitshape.export)
    for name in [name for name in sys.modules if name.startswith("logitshape.export")]:
        monkeypatch.delitem(sys.modules, name)
    export, model = importlib.import_module("logitshape.export"), fitted("model")[0]
    export.from_json(export.to_json(model))
    with pytest.raises(ImportError, match=r"logitshape\[sql\]"):
        export.to_sql(model, "t")
