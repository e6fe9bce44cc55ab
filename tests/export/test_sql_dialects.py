"""Labels, names and constants where a database reads them otherwise than Python."""

import re

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.pipeline import make_pipeline
from sqlglot import exp

from logitshape import LogisticModel, TransformSelector, from_json, to_json, to_sql
from logitshape.errors import ExportError, ParameterError
from logitshape.export.sql.traits import TRAITS
from tests.export.databases import DIALECTS, assert_same, run
from tests.export.fitted import AWKWARD, fitted

server = pytest.mark.server
ALIKE = [
    "Peña",
    "Pena",
    "pena",
    "pena ",
    "straße",
    "strasse",
    "😀",
    "😁",
    "a\\nb",
    "a\nb",
    "\\' --",
]
_BLIND = "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"


def on_levels(levels):
    """A model in which each level has its own share of events, which is then its probability."""
    shares = np.arange(1, len(levels) + 1) / 20
    X = pd.DataFrame({"name": pd.Categorical(np.repeat(levels, 20))})
    return LogisticModel().fit(X, (np.arange(20) / 20 < shares[:, None]).ravel()), shares


def on_columns(*names):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, len(names))), columns=list(names))
    return LogisticModel().fit(X, np.arange(60) % 2)


@pytest.mark.parametrize(
    ("dialect", "column", "setup"),
    [
        ("sqlite", "TEXT COLLATE NOCASE", []),
        ("sqlite", "TEXT COLLATE RTRIM", []),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT", []),
        *(
            pytest.param(*case, marks=server)
            for case in [
                ("postgres", "TEXT COLLATE blind", [f"CREATE COLLATION blind {_BLIND}"]),
                ("postgres", "TEXT", ["SET standard_conforming_strings = off"]),
                ("mysql", "VARCHAR(20) COLLATE utf8mb4_unicode_ci", []),
                ("mysql", "VARCHAR(20) CHARACTER SET utf16", []),
                ("mysql", "TEXT", ["SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"]),
            ]
        ),
    ],
)
def test_labels_match_exactly_whatever_the_collation(dialect, column, setup):
    model, shares = on_levels(ALIKE)
    new = pd.DataFrame({"name": [*ALIKE, "PENA", "Peña ", "péna"]})
    result = run(model, new, dialect, types={"name": column}, setup=setup)
    np.testing.assert_allclose(result["probability"].astype(float), [*shares, *[np.nan] * 3], 1e-6)


@server
@pytest.mark.parametrize(
    ("dialect", "column", "levels"),
    [
        ("postgres", "CHAR(5)", ["own", "rent"]),
        ("postgres", "CHAR(5)", ["own  ", "rent "]),
        ("mysql", "CHAR(5) CHARACTER SET latin1", ["Peña", "Pena"]),
        ("mysql", "ENUM('rent', 'own')", ["own", "rent"]),
    ],
)
def test_other_types_of_text(dialect, column, levels):
    model, shares = on_levels(levels)
    result = run(model, pd.DataFrame({"name": levels}), dialect, types={"name": column})
    np.testing.assert_allclose(result["probability"].astype(float), shares, 1e-6)


@server
def test_mysql_does_not_read_stray_text_as_a_number():
    selector, X = fitted("selector")
    text = X[:4].assign(income=["", "n/a", "1,5", " 2.5e1"])
    result = run(selector, text, "mysql").filter(like="income")
    expected = selector.transform(X[3:4].assign(income=25.0)).filter(like="income")
    assert_same(result, expected.reindex(range(4)))


@pytest.mark.parametrize("dialect", TRAITS)
def test_every_dialect_parses_as_one_select_and_keeps_its_labels(dialect):
    for obj in (fitted("pipeline")[0], on_levels(AWKWARD)[0]):
        (statement,) = sqlglot.parse(to_sql(obj, "it's", dialect), dialect)
        assert "it's" in {table.name for table in statement.find_all(exp.Table)}
    texts = {node.name for node in statement.find_all(exp.Literal, exp.National, exp.HexString)}
    for label in AWKWARD:
        assert {label, label.encode(TRAITS[dialect].encoding).hex()} & texts


@pytest.mark.parametrize(
    ("dialect", "names"),
    [
        *((dialect, ("Age", "age")) for dialect in ("mysql", "tsql", "spark", "bigquery", "trino")),
        ("mysql", ("año", "ano")),
        ("tsql", ("age", "age ")),
        ("postgres", ("é" * 32 + "a", "é" * 32 + "b")),
    ],
)
def test_names_that_would_be_read_as_one_are_refused(dialect, names):
    with pytest.raises(ExportError, match="cannot tell the columns"):
        to_sql(on_columns(*names), "t", dialect)


@pytest.mark.parametrize(
    ("dialect", "name"), [("spark", "${a}"), ("oracle", 'a"b'), ("mysql", "a "), ("mysql", "😀")]
)
def test_names_that_no_quoting_protects_are_refused(dialect, name):
    with pytest.raises(ExportError, match=f"{dialect} cannot hold"):
        to_sql(on_columns(name), "t", dialect)


@pytest.mark.parametrize("dialect", ["spark", "databricks"])
def test_spark_finds_no_variable_in_a_label(dialect):
    assert "${" not in to_sql(on_levels(["${a}", "b"])[0], "t", dialect)


def test_tsql_has_unicode_labels():
    assert "N'Łódź'" in to_sql(on_levels(["Łódź", "Lodz"])[0], "t", "tsql")


def test_oracle_constants_stay_within_its_number_type():
    model = fitted("far scales")[0]
    query = to_sql(model, "t", "oracle")
    literals = list(sqlglot.parse_one(query, "oracle").find_all(exp.Literal))
    sizes = [float(literal.name) for literal in literals if not literal.is_string]
    assert all(size == 0 or 1e-130 < size < 1e126 for size in sizes)
    far = [float(text) for text in re.findall(r"TO_BINARY_DOUBLE\('(\d+e-?\d+)'\)", query)]
    assert all(np.isclose(far, abs(slope), 1e-12, 0).any() for slope in model.coef_[0, :2])
    assert "DOUBLE PRECISION" not in query  # which is a NUMBER too


def test_a_dialect_whose_ways_are_not_known_is_refused():
    with pytest.raises(ParameterError, match="got 'hive'"):
        to_sql(on_columns("a"), "t", "hive")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_durations_are_days_or_refused(dialect):
    rng = np.random.default_rng(0)
    days = rng.integers(1, 400, (300, 2)) / 4
    X = pd.DataFrame({"stay": days[:, 0], "wait": days[:, 1]}) * pd.Timedelta(days=1)
    y = rng.logistic(size=300) < 2 * np.log(days[:, 0] / 40) + days[:, 1] / 100
    model = make_pipeline(TransformSelector("ln", columns="stay"), LogisticModel()).fit(X, y)
    model = from_json(to_json(model))
    if dialect in ("sqlite", "mysql"):
        with pytest.raises(ExportError, match="'stay' held durations"):
            to_sql(model, "t", dialect)
        return
    stored = X[:9].map(lambda length: f"{length.total_seconds():.0f} seconds")
    result = run(model, stored, dialect, types=dict.fromkeys(X, "INTERVAL"))
    assert_same(result, model.predict_proba(X[:9])[:, 1])
