"""What the fit finds where the truth is known, and its agreement with other solvers."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from logitshape import ShapeModel
from logitshape.smoothing import mode, rounds, sums
from logitshape.smoothing.bases import Component, numeric_axis
from logitshape.smoothing.evidence import LOG_VARIANCES, Posterior
from logitshape.smoothing.monotone import Order
from tests.shapes.simulated import SPECIAL, draw, raw_table, three_classes


@cache
def known_truth():
    rng, n = np.random.default_rng(0), 6000
    X = pd.DataFrame(rng.uniform(-2, 2, (n, 6)), columns=["u", "step", "a", "b", "noise", "line"])
    X["spike"] = rng.lognormal(size=n) * (rng.random(n) < 0.6)
    X["log"], X["label"] = rng.lognormal(size=n), rng.choice(list("abcdefgh"), n)
    parts = 0.6 * X.u**2 + 1.5 * (X.step > 0.5) + 0.5 * X.a * X.b + 1.5 * (X.spike == 0)
    return ShapeModel().fit(X, draw(parts - X.line / 2 + np.log(X.log) - 2, rng))


def curve(feature, values):
    shape = known_truth().shapes_.query("feature == @feature")
    return np.interp(values, shape.value.astype(float), shape.log_odds)


def test_it_finds_a_u_a_step_and_a_spike():
    assert_allclose(
        curve("u", [-1.8, -1, 1, 1.8]) - curve("u", 0), [1.94, 0.6, 0.6, 1.94], atol=0.3
    )
    assert_allclose(curve("step", [0.1, 0.9, 1.8]) - curve("step", -1), [0, 1.5, 1.5], atol=0.3)
    assert_allclose(curve("spike", 0) - curve("spike", [0.4, 1, 4]), 1.5, atol=0.3)


def test_the_report_says_what_is_there():
    report = known_truth().report_.set_index("feature")
    assert [name for name in report.index if ":" in name] == ["a:b"]
    # The standard deviation of 0.5 a b, for a and b uniform on (-2, 2).
    assert report.importance["a:b"] == pytest.approx(2 / 3, abs=0.08)
    assert report.importance[["noise", "label"]].max() < 0.1
    directions = report.direction[["u", "step", "line", "noise", "label"]]
    assert directions.tolist() == ["mixed", "rising", "falling", "flat", "flat"]
    assert report.nearest_form[["line", "log"]].tolist() == ["identity", "ln"]


def test_bands_cover_and_false_pairs_are_rare():
    rng, covered, with_pairs = np.random.default_rng(0), [], 0
    truths = {"x0": np.sin, "x1": lambda x: x**2 / 4, "x2": lambda x: x / 2, "x3": np.zeros_like}
    for _ in range(40):
        X = rng.uniform(-2, 2, (600, 4))
        parts = [truth(x) for truth, x in zip(truths.values(), X.T, strict=True)]
        model = ShapeModel().fit(X, draw(sum(parts), rng))
        with_pairs += len(model.report_) > 4
        for (name, shape), part in zip(model.shapes_.groupby("feature"), parts, strict=True):
            truth = truths[name](shape.value.to_numpy()) - part.mean()
            covered += ((shape.ci_low < truth) & (truth < shape.ci_high)).tolist()
    assert with_pairs <= 4
    assert 0.93 < np.mean(covered) < 0.99


def test_sampling_weights_give_statsmodels_sandwich():
    """A strong flag among many rows is hardly shrunk, so its band is the unpenalised one."""
    rng = np.random.default_rng(0)
    x = (rng.random(20_000) < 0.5).astype(float)
    y = draw(2 * x - 1, rng)
    weights = rng.uniform(0.5, 1.5, len(y)) * np.where(y == x, 1, 6) * np.where(x, 1, 4)
    shape = ShapeModel().fit(x[:, None], y, weights).shapes_
    peer = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), var_weights=weights)
    error = (shape.ci_high - shape.log_odds).sum() / 1.959964
    assert error == pytest.approx(peer.fit(cov_type="HC0").bse[1], rel=0.02)


def fixed_problem(n_classes):
    """Two curves and their pair, with terms made here by NumPy's own interpolation."""
    rng = np.random.default_rng(0)
    positions = rng.uniform(0, 5, (2, 400))
    codes = np.digitize(
        np.sin(positions).prod(axis=0) + positions[0] / 9 + rng.logistic(size=400),
        [0, 1][: n_classes - 1],
    )
    axes = [numeric_axis(np.arange(6.0), np.full(6, 1 / 6))] * 2
    components = [*map(Component.main, (0, 1), axes), Component.pair((0, 1), axes, 3)]
    terms = []
    for component in components:
        first, *second = (
            [np.interp(positions[j], range(6), values) for values in basis]
            for j, basis in zip(component.columns, component.bases, strict=True)
        )
        terms += [a * b for a in first for b in second[0]] if second else first
    rows = sums.HeldRows(positions, codes, rng.integers(1, 4, 400).astype(float), n_classes)
    return (
        rows,
        mode.ShapeFit.null(rows.class_totals).with_components(components),
        np.array(terms),
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_fixed_variances_give_scikit_learns_ridge(n_classes, monkeypatch):
    monkeypatch.setattr(mode, "_TOLERANCE", 1e-12)
    monkeypatch.setattr(mode, "_SLIGHT", 0)
    rows, start, terms = fixed_problem(n_classes)
    fit = mode.find_mode(rows, start, {}, learn=False)
    # With several classes each has its own coefficients, and a difference has twice the variance.
    scaled = terms.T / np.sqrt(start.precision[start.events :: start.events])
    peer = LogisticRegression(C=1 if n_classes == 2 else 0.5, solver="newton-cg", tol=1e-12)
    peer.fit(scaled, rows.codes, rows.weights)
    odds = np.exp(sums.class_contrasts(n_classes) @ (fit.coef[:1].T + fit.coef[1:].T @ terms))
    assert_allclose((odds / odds.sum(axis=0)).T, peer.predict_proba(scaled), atol=1e-8)


def test_a_monotone_fit_is_the_constrained_optimum(monkeypatch):
    monkeypatch.setattr(mode, "_TOLERANCE", 1e-12)
    monkeypatch.setattr(mode, "_SLIGHT", 0)
    rows, start, terms = fixed_problem(2)
    fit = mode.find_mode(rows, start, {0: Order(1, 6)}, learn=False)
    terms, (main, _, pair) = np.vstack((np.ones(400), terms)), start.components

    def loss(coef):
        margins = (2 * rows.codes - 1) * (coef @ terms)
        return start.precision @ coef**2 / 2 - np.log(expit(margins)) @ rows.weights

    def steps(coef):
        grid = pair.bases[0].T @ coef[-9:].reshape(3, 3) @ pair.bases[1]
        return np.diff(grid.T + coef[1 : 1 + main.size] @ main.bases[0]).ravel()

    peer = minimize(loss, start.coef[:, 0], constraints={"type": "ineq", "fun": steps}, tol=1e-12)
    assert steps(peer.x).min() < 1e-9
    assert_allclose(fit.coef[:, 0], peer.x, atol=1e-3)


def test_the_evidence_is_a_ratio_of_normal_densities():
    rng = np.random.default_rng(0)
    design, y, variances = (
        rng.normal(size=(12, 5)),
        rng.normal(size=12),
        np.array([2, 2, 0.3, 0.3, 5]),
    )
    evidence = Posterior.of(design.T @ design, y @ design, 1 / variances).evidence(slice(2, 4), 0.3)

    def density(variance):
        variances[2:4] = variance
        return multivariate_normal(cov=np.eye(12) + design * variances @ design.T).logpdf(y)

    expected = [density(variance) - density(0) for variance in np.exp(LOG_VARIANCES)]
    assert_allclose(evidence.log_factor, expected, atol=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
def test_monotone_holds_in_every_row_with_pairs(classes):
    X, y = raw_table(500)
    y, signs = y if classes == 2 else three_classes(y, X), {"age": 1, "debt": -1, "owner": 1}
    pairs = [("age", "debt"), ("job", "age"), ("income", "owner")]
    model = ShapeModel(monotone=signs, interactions=pairs, special=SPECIAL).fit(X, y)
    grids = {
        "age": np.linspace(0, 100, 200),
        "debt": np.linspace(-6, 6, 200),
        "owner": [False, True],
    }
    others = X[:60].assign(job=X.job[:60].replace("clerk", "pilot"))
    for name, grid in grids.items():
        rows = others.loc[others.index.repeat(len(grid))].assign(**{name: np.tile(grid, 60)})
        log_odds = model.decision_function(rows).reshape(60, len(grid), -1)
        assert (signs[name] * np.diff(log_odds, axis=1)).min() >= 0


def test_many_rows_start_from_a_sample_and_end_at_the_same_fit(monkeypatch):
    X, y = raw_table(3000)
    model = ShapeModel(special=SPECIAL, interactions=None)
    direct = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(rounds, "_LEAST_SAMPLE", 400)
    monkeypatch.setattr(sums, "_HEAVY", 0)
    started, backwards = (model.fit(X[::step], y[::step]).predict_proba(X) for step in (1, -1))
    assert np.abs(started - direct).mean() < 0.005
    assert_allclose(backwards, started, atol=1e-4)
