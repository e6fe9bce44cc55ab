"""What probability, distribution, scores and diagnostics draw."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from logitshape import Transform, TransformSelector, plots
from logitshape.errors import FitWarning, InputError, ParameterError
from tests import datasets
from tests.display.support import all_lines, axes, legend_of, limits, parts, restrained_selector, xy

# boxplot.stats(Pima.te$ped)$out
PED_OUTLIERS = [1.318, 1.321, 1.353, 1.39, 1.391, 1.4, 1.476, 1.6, 1.699, 1.893, 2.137, 2.329, 2.42]


@pytest.fixture(scope="module")
def pima():
    X, y = datasets.numeric("pima")
    return TransformSelector({"ped": ["ln"]}).fit(X, y), X, y


def glm(y, *terms):
    """The coefficients by statsmodels."""
    design = sm.add_constant(np.column_stack(terms).astype(float))
    return sm.GLM(np.asarray(y, dtype=float), design, sm.families.Binomial()).fit(tol=1e-12).params


@pytest.mark.parametrize(("scale", "link"), [("probability", expit), ("logit", np.asarray)])
def test_both_curves_and_their_observations_are_those_of_r(scale, link, pima):
    ax = plots.probability(*pima, "ped", scale=scale, ax=axes())
    curves = {
        # glm(type ~ log(ped), binomial, Pima.te); glm(type ~ ped, binomial, Pima.te)
        "chosen": lambda x: -0.006827337119 + 0.906413976969 * np.log(x),
        "untransformed": lambda x: -1.527960760 + 1.482255645 * x,
    }
    for name, curve in curves.items():
        line, rows, outliers = (xy(ax, name + part) for part in ("", " rows", " outliers"))
        for x, height in (line, rows, outliers):
            assert_allclose(height, link(curve(x)), atol=1e-6)
        assert_array_equal(line[0, [0, -1]], [0.085, 2.42])
        assert_array_equal(outliers[0], PED_OUTLIERS)
        assert_array_equal([*rows[0], *outliers[0]], np.sort(pima[1]["ped"]))
    assert legend_of(ax)[:2] == ["ln (chosen)", "untransformed"]
    assert ax.get_xlabel() == "ped"


def test_observed_rates_have_wilson_intervals():
    X, y = (
        np.repeat([[1.0], [2.0], [5.0]], 20, axis=0),
        np.repeat([1, 0] * 3, [3, 17, 12, 8, 20, 0]),
    )
    selector = TransformSelector([]).fit(X, y)
    ax = plots.probability(selector, X, y, 0, ax=axes())
    assert_allclose(xy(ax, "rates"), [[1, 2, 5], [0.15, 0.6, 1]])
    # prop.test(3, 20, correct=FALSE); prop.test(12, 20, correct=FALSE)
    expected = [[0.0523687459, 0.3865815008], [0.3604188647, 0.7811934676]]
    assert_allclose(limits(ax, "rates")[:, :2], expected)
    ax = plots.probability(selector, X, y, "x0", scale="logit", ax=axes())
    assert_allclose(xy(ax, "rates")[1], np.log([3.5 / 17.5, 12.5 / 8.5, 20.5 / 0.5]))


def test_groups_are_even_and_never_tiny():
    X, y = np.arange(1.0, 101)[:, None], np.arange(100) % 5 < np.arange(100) // 20
    selector = TransformSelector([]).fit(X, y)
    for groups in (5, 50):
        ax = plots.probability(selector, X, y, 0, groups=groups, ax=axes())
        assert_allclose(xy(ax, "rates"), [[10, 30, 50, 70, 90], [0, 0.2, 0.4, 0.6, 0.8]])


def test_outliers_that_the_selector_leaves_out_do_not_move_the_curve(pima):
    _, X, y = pima
    selector = TransformSelector([], outliers="iqr").fit(X, y)
    ax = plots.probability(selector, X, y, "ped", scale="logit", ax=axes())
    kept = X["ped"] < PED_OUTLIERS[0]
    intercept, slope = glm(y[kept], X["ped"][kept])
    x, height = xy(ax, "chosen outliers")
    assert_array_equal(x, PED_OUTLIERS)
    assert_allclose(height, intercept + slope * x)
    assert "outliers, not fitted" in legend_of(ax)


def test_a_spike_at_zero_stands_apart():
    rng = np.random.default_rng(0)
    x = rng.lognormal(5, 1.5, 3000) * (rng.random(3000) < 0.2)
    y = rng.logistic(size=3000) < np.where(x > 0, np.log(x + (x == 0)) - 5, 1)
    X = pd.DataFrame({"debt": x})
    selector = TransformSelector(["ln+is_zero"]).fit(X, y)
    ax = plots.probability(selector, X, y, "debt", ax=axes())
    assert_allclose(xy(ax, "chosen at zero"), [[0], [y[x == 0].mean()]])
    assert_allclose(xy(ax, "rates")[:, 0], [0, y[x == 0].mean()])
    assert len(xy(ax, "rates")[0]) == 10
    assert np.nanmin(xy(ax, "chosen")[0]) == x[x > 0].min()
    assert xy(ax, "untransformed")[0, 0] == 0
    assert (ax.get_xscale(), ax.get_xlabel()) == ("asinh", "debt (log-like scale)")
    histogram = plots.distribution(X, "debt", ax=axes(2)).axes[0]
    tallest = (x < parts(histogram, "counts")[0].get_data().edges[1]).sum()
    assert histogram.get_ylim()[1] < 200
    assert histogram.texts[0].get_text() == f"cut off: {tallest:,} rows"
    low, high = np.quantile(x[x > 0], [0.25, 0.75])
    assert legend_of(histogram) == [f"outliers: {(x > high + 1.5 * (high - low)).sum()} of 3,000"]


def test_no_line_crosses_a_pole():
    rng = np.random.default_rng(0)
    X = rng.uniform(0.3, 3, (600, 1)) * rng.choice([-1, 1], (600, 1))
    y = rng.logistic(size=600) < 1 / X[:, 0]
    x = xy(plots.probability(TransformSelector().fit(X, y), X, y, 0, ax=axes()), "chosen")[0]
    assert not (x[:-1] * x[1:] <= 0).any()
    assert np.nanmin(x) < 0 < np.nanmax(x)


def test_each_class_is_fitted_against_the_reference():
    data = datasets.frame("carData", "Womenlf")
    X, y = data[["hincome"]], data["partic"]
    selector = TransformSelector([]).fit(X, y)
    ax = plots.probability(selector, X, y, "hincome", scale="logit", ax=axes())
    assert legend_of(ax)[:2] == ["fulltime", "parttime"]
    for i, event in enumerate(["fulltime", "parttime"]):
        pair = y.isin([event, "not.work"])
        intercept, slope = glm(y[pair] == event, X[pair])
        x, height = xy(ax, "chosen", i)
        assert_allclose(height, intercept + slope * x, atol=1e-8)
    alone = plots.probability(selector, X, y, "hincome", scale="logit", event=event, ax=axes())
    assert_array_equal(xy(alone, "chosen"), [x, height])
    assert "parttime against not.work" in " ".join(alone.get_ylabel().split())
    with pytest.raises(ParameterError, match="is the reference class"):
        plots.probability(selector, X, y, "hincome", event="not.work")


def test_the_event_is_the_second_class_however_frequent(pima):
    selector, X, y = pima
    usual, flipped, named = (
        xy(plots.probability(selector, X, outcome, "ped", event=event, ax=axes()), "chosen")[1]
        for outcome, event in ((y, None), (1 - y, None), (y, 0))
    )
    assert_allclose(flipped, 1 - usual)
    assert_allclose(named, 1 - usual)


def test_many_rows_give_the_same_curve_and_few_dots():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1.5, (60_000, 2))
    y = rng.logistic(size=60_000) < np.log(X[:, 0]) + 2 * (X[:, 1] > 1.2345)
    step = Transform("step", lambda values: values > 1.2345)
    selector = TransformSelector(["ln", step]).fit(X, y)
    for j, term in enumerate([np.log, step.form.terms[0]]):
        ax = plots.probability(selector, X, y, j, scale="logit", ax=axes())
        intercept, slope = glm(y, term(X[:, j]))
        x, height = xy(ax, "chosen")
        assert_allclose(height, intercept + slope * term(x), atol=1e-5)
    dots = np.concatenate([xy(ax, f"chosen {part}")[0] for part in ("rows", "outliers")])
    assert len(dots) <= 2000
    assert np.isin(dots, X[:, 1]).all()
    assert_array_equal(dots[-50:], np.sort(X[:, 1])[-50:])
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "x1 (log scale)")


def test_separation_is_drawn_as_its_limit():
    X, y = np.array([[1, 2, 3, 4, 4, 5, 6, 7]]).T, np.repeat([0, 1], 4)
    with pytest.warns(FitWarning):
        selector = TransformSelector().fit(X, y)
    ax = plots.probability(selector, X, y, 0, ax=axes())
    assert_allclose(xy(ax, "chosen rows")[1], [0, 0, 0, 0.5, 0.5, 1, 1, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["array", "polars", "weights", "gaps"])
def test_other_inputs_draw_the_same(kind):
    X, y = datasets.numeric("birthwt")
    X, counts = X[["lwt"]].astype(float), np.arange(len(X)) % 3
    rows = X.index.repeat(counts)
    long, outcome = X.loc[rows], y.loc[rows].to_numpy()
    other = {
        "array": (long.to_numpy(), outcome, None),
        "polars": (pl.DataFrame(long.to_dict("list")), pl.Series(outcome), None),
        "weights": (X, y, counts),
        "gaps": (pd.concat([long, X * np.nan]), [*outcome, *y], None),
    }[kind]
    expected, found = (
        plots.diagnostics(TransformSelector().fit(a, b, w), a, b, sample_weight=w, ax=axes(4))
        for a, b, w in ((long, outcome, None), other)
    )
    assert_allclose(all_lines(found), all_lines(expected), atol=1e-9)
    assert_allclose(*(parts(f.axes[1], "counts")[0].get_data().values for f in (found, expected)))


def test_the_histogram_counts_every_row_and_marks_outliers(pima):
    values = pima[1]["ped"]
    histogram, quantiles = plots.distribution(values, "ped", ax=axes(2)).axes
    total, edges, inner = parts(histogram, "outliers")[0].get_data()
    assert_array_equal(total, np.histogram(values, edges)[0])
    assert_array_equal(total - inner, np.histogram(PED_OUTLIERS, edges)[0])
    assert total.sum() == 332
    assert_array_equal(xy(quantiles, "outliers")[1], PED_OUTLIERS)


def test_whole_numbers_fill_their_bars_evenly():
    histogram = plots.distribution(np.tile(np.arange(70), 9)[:, None], 0, ax=axes(2)).axes[0]
    assert set(parts(histogram, "counts")[0].get_data().values[:-1]) == {27}


def test_normal_quantiles_are_those_of_r():
    ax = plots.distribution(np.array([[5, 3, 1, 2, 4]]).T, 0, ax=axes(2)).axes[1]
    # qqnorm(1:5)$x; qqnorm(1:20)$x[1:2]
    normal = [-1.1797611176, -0.4972005707, 0, 0.4972005707, 1.1797611176]
    assert_allclose(xy(ax, "rows"), [normal, [1, 2, 3, 4, 5]], atol=1e-9)
    x, height = xy(ax, "normal")
    assert_allclose(np.interp([-0.6744897502, 0.6744897502], x, height), [2, 4])
    ax = plots.distribution(np.arange(20)[:, None], 0, ax=axes(2)).axes[1]
    assert_allclose(xy(ax, "rows")[0, :2], [-1.959963985, -1.439531471])


def test_scores_are_the_distances_in_r():
    X, y = datasets.numeric("mroz")
    names = ["sqrt", "ln", "log10", "reciprocal", "poly2", "poly3"]
    scores = datasets.reference("classic").query("dataset == 'mroz'")
    scores = scores.pivot(index="feature", columns="transform", values="aic_rss")
    expected = scores.sub(scores.min(axis=1), axis=0)
    selector = TransformSelector(names).fit(X, y)
    ax = plots.scores(selector, ax=axes())
    rows, names = ([t.get_text() for t in a.get_ticklabels()] for a in (ax.yaxis, ax.xaxis))
    assert rows == list(X)
    cells = parts(ax, "distances")[0].get_array().filled(np.nan)
    assert_allclose(cells, expected.loc[rows, names], atol=2e-4)
    framed = [names[round(box.get_center()[0])] for box in parts(ax, "chosen")]
    assert framed == list(selector.selected_.values())
    ax = plots.scores(selector, "inc", ax=axes())
    ranked = expected.loc["inc"].dropna().sort_values()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(ranked.index)
    assert_allclose(parts(ax, "distances")[0].get_offsets()[:, 0], ranked, atol=2e-4)


def test_a_long_ranking_keeps_identity():
    X, y = datasets.numeric("credit")
    ax = plots.scores(TransformSelector("fp2", columns=["Income"]).fit(X, y), ax=axes())
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert (len(names), names[-1]) == (10, "identity")


def test_diagnostics_has_a_row_for_each_feature(pima):
    figure = plots.diagnostics(*pima, ["glu", "ped"], ax=axes(4, rows=2))
    assert [ax.get_xlabel() for ax in figure.axes[::4]] == ["glu", "ped"]
    alone = plots.probability(*pima, "ped", ax=axes())
    assert_array_equal(xy(figure.axes[4], "chosen"), xy(alone, "chosen"))
    assert_array_equal(xy(figure.axes[6], "outliers")[1], PED_OUTLIERS)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda s, X, y: {"feature": "weight"}, InputError, "no column 'weight'"),
        (lambda s, X, y: {"scale": "odds"}, ParameterError, "scale must be one of"),
        (lambda s, X, y: {"xscale": "sqrt"}, ParameterError, "xscale must be one of"),
        (lambda s, X, y: {"groups": 0}, ParameterError, "groups must be"),
        (lambda s, X, y: {"ax": axes(2)}, ParameterError, "ax must be a matplotlib Axes"),
        (lambda s, X, y: {"y": y + 1}, InputError, "y holds 2, but"),
        (lambda s, X, y: {"X": X.assign(ped=X["ped"].where(y == 0))}, InputError, "no values in"),
        (lambda s, X, y: {"X": X.assign(ped=np.inf)}, InputError, "holds inf"),
        (lambda s, X, y: {"selector": TransformSelector()}, NotFittedError, "not fitted"),
        (lambda s, X, y: {"selector": make_pipeline(s)}, ParameterError, r"pipeline\[0\]"),
        (
            lambda s, X, y: {"selector": TransformSelector(columns=["glu"]).fit(X, y)},
            InputError,
            "'ped' has no form to draw .* not in columns",
        ),
    ],
)
def test_bad_input_is_named(change, error, message, pima):
    arguments = dict(zip(("selector", "X", "y"), pima, strict=True), feature="ped")
    with pytest.raises(error, match=message):
        plots.probability(**arguments | change(*pima))


def test_scores_mark_candidates_that_were_set_aside_or_screened_out():
    selector = restrained_selector()[0]
    report, ax = selector.report_, plots.scores(selector, ax=axes())
    rows, names = ([t.get_text() for t in a.get_ticklabels()] for a in (ax.yaxis, ax.xaxis))
    for label, note in (("set aside", "it leads identity"), ("screened out", "screened out")):
        expected = report[report["note"].str.startswith(note)]
        marked = {(rows[int(i)], names[int(j)]) for j, i in xy(ax, label).T}
        assert marked == set(zip(expected["feature"], expected["transform"], strict=True))
        assert label in legend_of(ax)
    assert "set aside" in plots.scores(selector, "weak", ax=axes()).get_xlabel()
