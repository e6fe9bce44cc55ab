"""The table alone gives the score, and the score follows the model."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import LogisticModel, TransformSelector, scorecard
from logitshape.credit.banding import _best_cuts
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.credit.support import MODELS, awkward_rows, by_pencil, loans, made

X, Y = loans()
NUMBERS = X[["use", "age"]]


def lines(card, feature, kind="band"):
    return card.table.query("feature == @feature and kind == @kind")


@pytest.mark.parametrize("name", MODELS)
def test_a_pencil_gets_the_points_and_the_reasons(name):
    card = made(name)[1]
    new, table = awkward_rows(card), card.table
    points = by_pencil(table, new)
    expected = (table["points"][0] + points.sum(axis=1)).rename("points")
    pd.testing.assert_series_equal(card.points(new), expected)
    costs = by_pencil(table, X).mean() - points
    worst = [[*row[row > 0.5].nlargest(3).index, "", "", ""][:3] for _, row in costs.iterrows()]
    assert card.reasons(new, 3).fillna("").to_numpy().tolist() == worst
    assert card.reasons(new).index.equals(new.index)


@pytest.mark.parametrize("name", MODELS)
def test_the_points_follow_the_model_and_the_loss_is_as_reported(name):
    model, card = made(name)
    exact = 600 - 20 * np.log2(50 * np.exp(model.decision_function(X)))
    error, loss = card.points(X) - exact, card.banding_loss
    assert abs(error.mean()) < 1
    assert loss["points_rms"] == pytest.approx(np.sqrt((error**2).mean()))
    assert loss["points_max"] == pytest.approx(error.abs().max())
    assert loss["points_rms"] < 0.15 * exact.std()
    risk, both = model.predict_proba(X).T.ravel(), np.repeat([0, 1], len(X))
    auc = [roc_auc_score(both, -np.tile(s, 2), sample_weight=risk) for s in (exact, card.points(X))]
    assert loss["auc"] == pytest.approx(auc[0] - auc[1])
    divergence = risk @ np.log(risk / card.predict_proba(X).T.ravel()) / len(X)
    assert loss["log_loss"] == pytest.approx(divergence)


@pytest.mark.parametrize("name", MODELS)
def test_bands_are_few_and_round_and_codes_and_gaps_have_lines(name):
    card = made(name)[1]
    table = card.table
    assert table.query("kind == 'band'").groupby("feature").size().max() <= 10
    edges = table.query("kind == 'band' and low > -1e300")["low"]
    assert all(float(f"{edge:.2g}") == edge for edge in edges)
    np.testing.assert_allclose(table.groupby("feature")["share"].sum(), 1)
    codes = lines(card, "months", "code")
    assert codes["band"].tolist() == ["code -1", "code 999"]
    np.testing.assert_allclose(codes["share"], [(X["months"] == c).mean() for c in (-1, 999)])
    assert codes["points"].iloc[0] > codes["points"].iloc[1] + 30
    assert lines(card, "income", "gap")["share"].item() == pytest.approx(X["income"].isna().mean())
    assert lines(card, "home", "unseen")["points"].item() == 0
    assert (np.diff(lines(card, "use")["points"]) < 0).all()


def test_the_scale_and_the_event():
    rows = pd.DataFrame({"home": ["own"] * 9 + ["rent"] * 3})
    status = ["bad", *["good"] * 8, "bad", "good", "good"]
    card = scorecard(LogisticModel(reference="good").fit(rows, status), rows, 40, (500, 2))
    assert card.points(rows.iloc[[0, -1]]).tolist() == [580, 500]
    np.testing.assert_allclose(card.predict_proba(rows.iloc[[0]]), [[1 / 9, 8 / 9]])
    with pytest.warns(DataWarning, match="reference='good'"):
        scorecard(LogisticModel().fit(rows, status), rows)


def test_the_cuts_are_the_best_of_all():
    rng = np.random.default_rng(0)
    for most in (2, 3, 5, 9):
        mass, curve, prices = rng.random(8), rng.normal(size=8), rng.random(7) / 5

        def cost(cuts, mass=mass, curve=curve, prices=prices):
            runs = np.split(np.arange(8), np.array(cuts, dtype=int) + 1)
            errors = [
                mass[r] @ (curve[r] - np.average(curve[r], weights=mass[r])) ** 2 for r in runs
            ]
            return sum(errors) + prices[list(cuts)].sum()

        best = min((c for k in range(most) for c in combinations(range(7), k)), key=cost)
        assert _best_cuts(mass, mass * curve, prices=prices, max_bands=most) == list(best)


@pytest.mark.parametrize("factor", [1e-9, 1e9, 1e200])
def test_a_power_of_ten_moves_only_the_edges(factor):
    rows = X[["income"]].fillna(30_000.5) + 0.25
    one, other = (scorecard(LogisticModel().fit(r, Y), r) for r in (rows, rows * factor))
    np.testing.assert_allclose(other.table["low"], one.table["low"] * factor)
    assert other.points(rows * factor).equals(one.points(rows))


def test_float32_stays_on_its_side_of_an_edge():
    rows = pd.DataFrame({"use": np.arange(len(X)) % 10 / 10})
    y = np.random.default_rng(0).random(len(X)) < rows["use"] + 0.05
    model, short = LogisticModel().fit(rows, y), rows.astype("float32")
    card = scorecard(model, rows)
    assert 0.7 in card.table["low"].tolist()
    assert card.points(short).equals(card.points(rows))
    pd.testing.assert_frame_equal(scorecard(model, short).table, card.table)


def test_a_rare_flag_keeps_its_points_and_a_useless_column_has_none():
    rows = NUMBERS.assign(bankrupt=0, same=np.arange(len(X)) % 2)
    rows.iloc[[*np.flatnonzero(Y)[:2], np.flatnonzero(1 - Y)[0]], 2] = 1
    # Every row stands once with each value of "same", which therefore has no effect.
    rows, y = pd.concat([rows, rows.assign(same=1 - rows["same"])]), np.tile(Y, 2)
    card = scorecard(LogisticModel().fit(rows, y), rows, max_bands=3)
    assert lines(card, "bankrupt")["band"].tolist() == ["under 1", "1 or more"]
    assert len(lines(card, "use")) == 3
    assert card.points(rows.drop(columns="same")).equals(card.points(rows))
    assert "Too weak to earn points: 'same'" in repr(card)


def test_far_rows_do_not_take_the_bands_of_the_others():
    model, rows = LogisticModel().fit(NUMBERS, Y), NUMBERS.copy()
    rows.iloc[:3, 0] = [1e3, 1e4, 1e5]
    clean, card = (scorecard(model, r) for r in (NUMBERS, rows))
    assert (card.points(NUMBERS) - clean.points(NUMBERS)).abs().mean() < 2
    assert card.points(rows).iloc[:3].max() < clean.points(NUMBERS).min()


def test_weights_count_as_rows():
    weights, model = np.arange(len(X)) % 3, made("pipeline")[0]
    repeated = scorecard(model, X.iloc[np.repeat(np.arange(len(X)), weights)])
    pd.testing.assert_frame_equal(scorecard(model, X, sample_weight=weights).table, repeated.table)


@pytest.mark.parametrize("name", MODELS)
def test_columns_are_picked_by_name(name, as_library):
    model, card = made(name)
    wider = as_library(X.assign(id="a", outcome=Y).iloc[:, ::-1].reset_index(drop=True))
    assert card.points(wider).tolist() == card.points(X).tolist()
    pd.testing.assert_frame_equal(scorecard(model, wider).table, card.table)
    with pytest.raises(InputError, match="lacks 'age'"):
        card.points(X.drop(columns="age"))


def test_a_known_level_in_another_spelling_is_named():
    model, card = made("shapes")
    for score in (card.points, model.predict_proba):
        with pytest.warns(DataWarning, match=r"'home' holds 'Rent ', scored as new"):
            score(X[:2].assign(home=["Rent ", "tent"]))


def test_arrays_single_rows_and_pickles():
    card = scorecard(LogisticModel().fit(NUMBERS.to_numpy(), Y), NUMBERS.to_numpy())
    points = pickle.loads(pickle.dumps(card)).points(NUMBERS.to_numpy())
    assert card.features == ["x0", "x1"]
    assert card.points(NUMBERS.to_numpy()[7:8]).item() == points[7]
    assert card.reasons(NUMBERS.to_numpy()[:0]).shape == (0, 4)


def test_what_the_model_refuses_has_no_line():
    rows = X[["income", "home"]]
    card = scorecard(LogisticModel(missing="drop").fit(rows, Y), rows)
    assert set(card.table["kind"]) == {"baseline", "band", "level"}
    with pytest.raises(InputError, match=r"'income' has missing.*missing='indicator'"):
        card.points(rows)
    with pytest.raises(InputError, match=r"'tent'.*unknown='average'"):
        card.reasons(rows.dropna().assign(home="tent"))


@pytest.mark.parametrize(
    ("model", "y", "settings", "message"),
    [
        (LogisticModel(), Y + X["phone"], {}, "two classes.*y == 2"),
        (make_pipeline(StandardScaler(), LogisticModel()), Y, {}, "raw columns"),
        (
            make_pipeline(TransformSelector(interactions=[("use", "age")]), LogisticModel()),
            Y,
            {},
            "'use:age'.*interactions=None",
        ),
        (LogisticModel(), Y, {"pdo": Y}, "takes no outcome"),
        (LogisticModel(), Y, {"pdo": 0}, "pdo must be"),
        (LogisticModel(), Y, {"pdo": 9e8}, "smaller pdo"),
        (LogisticModel(), Y, {"base": 600}, "base must be"),
        (LogisticModel(), Y, {"base": (600, -1)}, "base must be"),
        (LogisticModel(), Y, {"max_bands": 1}, "max_bands must be"),
    ],
)
def test_errors_say_how_to_get_there(model, y, settings, message):
    with pytest.raises(ParameterError, match=message):
        scorecard(model.fit(NUMBERS, y), NUMBERS, **settings)


def test_names_and_levels_stay_text():
    rows = pd.DataFrame({"<b>": X["home"].map({"own": "<script>$x$", "rent": "(missing)"})})
    card = scorecard(LogisticModel(missing="indicator").fit(rows, Y), rows)
    assert card.table["band"].is_unique
    page = card._repr_html_()
    assert "&lt;script&gt;<span>$</span>" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_one_applicant_as_a_series_or_a_dict_is_told_what_to_pass():
    card = made("shapes")[1]
    with pytest.raises(InputError, match=r"for one row, use \.iloc"):
        card.points(X.iloc[0])
    with pytest.raises(InputError, match=r"DataFrame\(\[X\]\) if it is one row"):
        card.points(X.iloc[0].to_dict())
