"""Points and reasons are the same in Python, from JSON and in a database."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.pipeline import make_pipeline

from logitshape import (
    LogisticModel,
    ShapeModel,
    TransformSelector,
    contributions,
    from_json,
    scorecard,
    to_json,
    to_sql,
)
from logitshape.errors import ExportError, LogitshapeError, ParameterError
from logitshape.export.sql.traits import TRAITS
from tests.credit.support import CODES, MODELS, awkward_rows, loans, made
from tests.export.databases import DIALECTS, run
from tests.export.fitted import AWKWARD
from tests.export.test_bad_documents import mutants

X, Y = loans()


def answers(card, rows, n):
    table = pd.concat([card.points(rows), card.reasons(rows, n)], axis=1).astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()


def tied(names):
    """Every mix of some flags, of which only the count matters, so that their lines are equal."""
    flags = np.arange(2 ** len(names))[:, None] >> np.arange(len(names)) & 1
    rows = pd.DataFrame(flags.repeat(10, axis=0), columns=names)
    y = np.arange(len(rows)) % 10 <= rows.sum(axis=1)
    return scorecard(LogisticModel().fit(rows, y), rows), rows[::10]


@pytest.mark.parametrize("name", MODELS)
def test_json_gives_the_same_card(name):
    card = made(name)[1]
    loaded, rows = from_json(to_json(card)), awkward_rows(card)
    pd.testing.assert_frame_equal(loaded.table, card.table, check_exact=True)
    assert answers(loaded, rows, 4) == answers(card, rows, 4)
    assert repr(loaded) == repr(card)
    assert to_sql(loaded, "t", reasons=2) == to_sql(card, "t", reasons=2)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", ["shapes", "pipeline"])
def test_sql_gives_the_same_points_and_reasons(name, dialect):
    card = made(name)[1]
    rows = awkward_rows(card)
    rows.iloc[100:, 1] = rows["use"].iloc[100:].astype("float32")
    found = run(card, rows, dialect, reasons=7)
    assert list(found) == ["points", *(f"reason_{k}" for k in range(1, 8))]
    assert found.to_numpy().tolist() == answers(card, rows, 7)
    assert {type(points) for points in found["points"]} == {int}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_tie_goes_to_the_earlier_feature_and_names_stay_text(dialect):
    card, rows = tied(AWKWARD)
    expected = [[*rows.columns[row == 1], None, None, None][:3] for row in rows.to_numpy()]
    assert [row[1:] for row in answers(card, rows, 3)] == expected
    # The MySQL driver takes a per cent sign in a name for its own.
    card, rows = tied([name.replace("%", "") for name in AWKWARD])
    assert run(card, rows, dialect, reasons=3).to_numpy().tolist() == answers(card, rows, 3)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_what_python_refuses_is_null(dialect):
    rows = X[["use", "home"]].dropna()
    card = scorecard(LogisticModel().fit(rows, Y[rows.index]), rows)
    new = pd.DataFrame({"use": [0.9, np.nan, 0.9, 0.9], "home": ["rent", "rent", "tent", None]})
    found = run(card, new, dialect, reasons=2).to_numpy().tolist()
    assert found == answers(card, new[:1], 2) + [[None] * 3] * 3


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_models_reasons_are_its_largest_contributions(dialect):
    pairs = ShapeModel(interactions=[("age", "home")], special=CODES).fit(X, Y)
    for model in (pairs, made("pipeline")[0]):
        rows = loans(150, seed=4)[0]
        rows.iloc[:5, 4] = "tent"
        found, parts = run(model, rows, dialect, reasons=3), contributions(model, rows).iloc[:, 1:]
        worst = [
            [*r[r > 1e-9].nlargest(3).index, None, None, None][:3] for _, r in parts.iterrows()
        ]
        assert found.iloc[:, 1:].to_numpy().tolist() == worst
        risk = found["probability"].to_numpy(float)
        np.testing.assert_allclose(risk, model.predict_proba(rows)[:, 1], rtol=1e-9)


def test_more_features_than_a_function_takes_arguments():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 2, (800, 140))).add_prefix("flag")
    card = scorecard(LogisticModel().fit(rows, rng.integers(0, 2, 800)), rows, pdo=200)
    assert len(card.features) > 127
    assert run(card, rows[:20], "sqlite", reasons=1).to_numpy().tolist() == answers(
        card, rows[:20], 1
    )


@pytest.mark.parametrize("dialect", TRAITS)
def test_every_dialect_parses_and_holds_a_fragile_name_in_hexadecimal(dialect):
    query = to_sql(tied(["a\\b", "it's"])[0], "t", dialect, reasons=3)
    assert sqlglot.parse_one(query, dialect).named_selects[-1] == "reason_3"
    traits = TRAITS[dialect]
    assert ("a\\b".encode(traits.encoding).hex() in query) == bool(traits.hex_label)


def test_who_has_no_reasons():
    rows = X[["use", "age"]]
    for obj in (TransformSelector().fit(rows, Y), LogisticModel().fit(rows, Y + X["phone"])):
        with pytest.raises(ParameterError, match="a model of two classes"):
            to_sql(obj, "t", reasons=1)
    with pytest.raises(ParameterError, match="reasons must be a whole number"):
        to_sql(made("linear")[1], "t", reasons=-1)
    with pytest.raises(ExportError, match="Scorecard"):
        to_json(make_pipeline(made("linear")[1]))


def test_a_damaged_document_is_refused_or_works():
    refused = 0
    for text in mutants(to_json(made("linear")[1]), 150):
        try:
            card = from_json(text)
        except ExportError:
            refused += 1
            continue
        card.to_html()
        try:
            card.reasons(X[:5])
            card.predict_proba(X[:5])
        except LogitshapeError:
            pass
    assert 75 < refused < 150


def test_a_line_of_no_points_is_no_reason():
    rows = pd.DataFrame({"rare": np.arange(1000) < 10})
    y = rows.index % np.where(rows["rare"], 10, 5) == 0
    card = scorecard(LogisticModel().fit(rows, y), rows)
    usual, rare = card.table.query("kind == 'level'")["points"]
    assert usual == 0 < rare
    assert card.reasons(rows, 1).isna().all(axis=None)
    assert run(card, rows[5:15], "duckdb", reasons=1)["reason_1"].isna().all()
