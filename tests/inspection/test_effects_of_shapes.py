"""Every read-out on a ShapeModel, against its own predictions and tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit

import logitshape as ls
from logitshape.errors import ParameterError
from tests import datasets
from tests.display.support import axes, legend_of, xy
from tests.inspection.support import messy, women


@pytest.fixture(scope="module")
def shaped():
    X, y = messy()
    model = ls.ShapeModel(special={"pay": [-999]}, interactions=[("age", "job")])
    return model.fit(X, y), X, y


def test_odds_ratios_are_those_of_its_predictions(shaped):
    model, X, _ = shaped
    table = ls.odds_ratios(model, X, by="job")
    assert {"special code", "missing"} <= set(table.query("feature == 'pay'")["note"])
    for row in table.query("feature != 'job'").itertuples():
        pair = X[:2].assign(pay=20.0, job=row.by if row.held else "a", age=50.0)
        scores = model.decision_function(pair.assign(**{row.feature: [row.low, row.high]}))
        assert row.ci_low < row.odds_ratio == pytest.approx(np.exp(scores[1] - scores[0]))
    assert set(table.query("feature == 'age'")["by"]) == {"a", "b", "c"}
    assert "flat" in ls.odds_ratios(model, X, {"pay": (1e4, 1e5)})["note"][0]


def test_columns_are_picked_by_name(shaped):
    model, X, y = shaped
    wider = X.assign(other=1).iloc[:, ::-1]
    assert_frame_equal(ls.anova(model, wider, y), ls.anova(model, X, y))
    assert_frame_equal(ls.predict_interval(model, wider), ls.predict_interval(model, X))


def test_risks_are_those_of_its_predictions(shaped):
    model, X, _ = shaped
    table = ls.risks(model, X, {"pay": [10, 50]})
    assert_allclose(
        table["risk"], [model.predict_proba(X.assign(pay=v))[:, 1].mean() for v in (10, 50)]
    )
    truth = expit(np.log([[10], [50]]) - 3 + 0.05 * (X["age"].to_numpy() - 50)).mean(axis=1)
    assert table["difference_low"][1] < truth[1] - truth[0] < table["difference_high"][1]
    rows = ls.predict_interval(model, X)
    assert_allclose(rows["probability"], model.predict_proba(X)[:, 1])
    assert rows.eval("ci_low < probability < ci_high").all()


def test_tests_use_effective_degrees_of_freedom(shaped):
    table = ls.anova(*shaped).set_index(["feature", "test"])
    edf = shaped[0].report_.set_index("feature")["edf"]
    assert table.loc[("pay", "overall"), "df"] == pytest.approx(edf["pay"])
    assert table.loc[("age", "overall"), "df"] == pytest.approx(edf["age"] + edf["age:job"])
    assert (table.xs("overall", level="test")["p_value"] < 0.001).all()
    assert table.loc[("age", "interaction"), "p_value"] > 0.05


def test_a_bend_is_told_from_a_line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = rng.logistic(size=1500) < X[:, 0] + 0.5 * X[:, 1] ** 2
    table = ls.anova(ls.ShapeModel(interactions=None).fit(X, y), X, y)
    assert list(table["test"]) == ["overall", "nonlinear"] * 2
    assert list(table["p_value"] < 0.001) == [True, False, True, True]


def test_a_wobble_is_no_turn():
    X, y = datasets.numeric("credit")
    X, y = X[:3000], y[:3000]
    X = X.assign(turn=np.random.default_rng(0).normal(size=3000) * (1 + y))
    model = ls.ShapeModel(interactions=None).fit(X, y)
    table = ls.odds_ratios(model, X)
    assert set(table["feature"][table["note"] == "not monotone"]) == {"turn"}


def test_a_crude_curve_is_a_shape_model_of_its_own(shaped):
    model, X, y = shaped
    at = {"pay": [20, 40, None]}
    alone = ls.ShapeModel(special={"pay": [-999]}).fit(X[["pay"]], y)
    table = ls.odds_table(model, X, y, at).table
    assert_allclose(table["crude_ci_low"][1:3], ls.odds_ratios(alone, X, at)["ci_low"])


def test_plots_draw_its_predictions(shaped):
    model, X, _ = shaped
    ax = ls.plots.effect(model, X, "age", by="job", ax=axes())
    age, height = xy(ax, "effect", 2)
    rows = X[: len(age)].assign(age=age, job="c", pay=X["pay"][X["pay"] > 0].median())
    assert_allclose(height, model.predict_proba(rows)[:, 1])
    assert legend_of(ax) == ["job = a", "job = b", "job = c"]
    with pytest.raises(ParameterError, match="pass X too"):
        ls.plots.forest(model)


def test_the_printed_tables_give_its_predictions():
    X, y = messy()
    X = X.fillna({"job": "a"})
    model = ls.ShapeModel(special={"pay": [-999]}, interactions=[("age", "job")]).fit(X, y)
    _, total, *tables, _ = ls.equation(model).text.split("\n\n")
    pay, age, job, pair = ([line.split() for line in t.splitlines()[1:]] for t in tables)
    knots, ages, grid = (np.array(rows, dtype=float) for rows in (pay[:-2], age, pair))
    assert [pay[-2][:2], pay[-1][0]] == [["code", "-999"], "missing"]
    cases = [X["pay"] == -999, X["pay"].isna()], [float(pay[-2][-1]), float(pay[-1][-1])]
    score = float(total.split()[2]) + np.select(*cases, np.interp(X["pay"], *knots.T))
    score += np.interp(X["age"], *ages.T) + X["job"].map(dict(job)).astype(float)
    where = np.column_stack((X["age"].clip(*grid[[0, -1], 0]), X["job"].map("abc".index)))
    score += RegularGridInterpolator((grid[:, 0], range(3)), grid[:, 1:])(where)
    assert_allclose(expit(score), model.predict_proba(X)[:, 1], atol=5e-5, rtol=0)


def test_several_classes_under_sampling_weights():
    X, y = women()
    w = np.random.default_rng(0).lognormal(0, 0.3, len(X))
    model = ls.ShapeModel().fit(X, y, w)
    tests = ls.anova(model, X, y, sample_weight=w).query("test == 'overall'")
    assert list(tests["p_value"] < 1e-4) == [False, True]
    table = ls.risks(model, X, {"children": "absent"}, sample_weight=w).set_index("outcome")
    expected = np.average(model.predict_proba(X.assign(children="absent")), axis=0, weights=w)
    assert_allclose(table["risk"][model.classes_], expected)
    assert len(ls.odds_table(model, X, y, sample_weight=w).sections()) == 2
    assert "f2_2(children)" in ls.equation(model).text
