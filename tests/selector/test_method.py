"""The rules of the search: scores, ties, weights, classes, outliers and separation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from logitshape import Transform
from logitshape.errors import FitWarning
from tests.selector.support import (
    SCORES,
    assert_same_scores,
    by_statsmodels,
    draw,
    fit,
    rows,
    sample,
)

X, y = sample()
BACKENDS = ["newton", "statsmodels", "sklearn"]
quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def test_report_has_its_columns_and_order():
    report = fit(X.assign(city="Oslo"), y).report_
    assert list(report)[:14] == [
        *["feature", "transform", "selected", "rank", "delta", *SCORES, "status", "note"]
    ]
    assert report["feature"].unique().tolist() == [*X, "city"]
    income = report[report["feature"] == "income"]
    assert income["rank"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert income["selected"].tolist() == [True] + [False] * 6
    assert income["aic_rss"].is_monotonic_increasing
    np.testing.assert_allclose(income["delta"], income["aic_rss"] - income["aic_rss"].min())


@pytest.mark.parametrize(("name", "function"), [("ln", np.log), ("reciprocal", np.reciprocal)])
def test_zeros_give_zero_and_the_criteria_follow_their_formulas(name, function):
    term = function(X["debt"].where(X["debt"] > 0)).fillna(0)
    rss, likelihood = by_statsmodels(term, y)
    aic, bic = -2 * likelihood + 4, -2 * likelihood + 2 * np.log(400)
    expected = [400 * np.log(rss / 400) + 4, rss, 400, 2, likelihood, aic, bic]
    assert rows(fit(X, y), "debt").loc[name, SCORES].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_signed_column_gets_the_smaller_set():
    report = rows(fit(X, y), "change")
    assert set(report.index[report["status"] == "ok"]) == {
        *["identity", "reciprocal", "poly2", "poly3"]
    }
    assert report.loc[["sqrt", "ln", "log10"], "note"].str.contains("negative").all()


@pytest.mark.parametrize("criterion", ["aic_rss", "aic_loglik", "bic"])
def test_the_criterion_decides(criterion):
    selector = fit(X, y, candidates=["classic", "quadratic", "cubic"], criterion=criterion)
    for feature, winner in selector.selected_.items():
        values = rows(selector, feature)[criterion]
        assert values.dropna().is_monotonic_increasing
        assert values[winner] == values.min()


@pytest.mark.parametrize("candidates", [["ln", "log10"], ["log10", "ln"]])
def test_ln_wins_its_tie_with_log10(candidates):
    report = rows(fit(X, y, candidates=candidates), "income")
    assert report.index.tolist() == ["ln", "log10", "identity"]
    assert report.loc["ln", "aic_rss"] == report.loc["log10", "aic_rss"]


def test_log10_stands_alone():
    assert fit(X, y, candidates=["log10"]).selected_["income"] == "log10"


def test_ties_go_to_identity_and_then_to_the_order_of_the_list():
    doubled = Transform("doubled", lambda v: 2 * v)
    log2, log = Transform("log2", np.log2), Transform("log", np.log)
    assert fit(X["change"], y, candidates=[doubled]).selected_ == {"change": "identity"}
    assert fit(X["income"], y, candidates=[log2, log]).selected_ == {"income": "log2"}
    assert fit(X["income"], y, candidates=[log, log2]).selected_ == {"income": "log"}


def test_ties_go_to_fewer_coefficients_first():
    x = pd.Series(np.linspace(-3, 3, 60), name="x")
    with pytest.warns(FitWarning, match="separates"):
        selector = fit(x, x.abs() > 2, candidates=["quadratic", Transform("abs", np.abs)])
    assert rows(selector, "x")["aic_rss"].tolist()[:2] == [-np.inf, -np.inf]
    assert selector.selected_ == {"x": "abs"}


def test_min_gain_keeps_identity_up_to_the_gain():
    scores = rows(fit(X, y), "income")["aic_rss"]
    gain = scores["identity"] - scores["ln"]
    assert fit(X, y, min_gain=gain - 0.01).selected_["income"] == "ln"
    report = rows(fit(X, y, min_gain=gain + 0.01), "income")
    assert report.index[report["selected"]].tolist() == ["identity"]


def test_candidates_by_column():
    selector = fit(X, y, candidates={"income": ["sqrt"], 1: []})
    assert [len(rows(selector, feature)) for feature in X] == [2, 1, 7]


def test_columns_that_a_dict_omits_suit_the_closed_test():
    selector = fit(X.assign(city="Oslo"), y, candidates={"debt": "fp1"}, criterion="closed_test")
    assert [len(rows(selector, feature)) for feature in X] == [44, 44, 8]


@pytest.mark.parametrize(
    "columns", ["debt", ["debt"], [2], [-1], [False, False, True], lambda frame: frame.columns[2:]]
)
def test_columns_narrows_the_search(columns):
    selector = fit(X, y, columns=columns)
    assert list(selector.selected_) == ["debt"]
    pd.testing.assert_series_equal(selector.transform(X)["income"], X["income"])


@pytest.mark.parametrize(("events", "status"), [(9, "skipped"), (10, "ok")])
def test_several_slopes_need_five_rows_each_in_the_rarest_class(events, status):
    report = rows(fit(X["change"], np.arange(400) < events, candidates=["quadratic"]), "change")
    assert report["status"].to_dict() == {"identity": "ok", "quadratic": status}


@pytest.mark.parametrize(
    "options",
    [
        *({"backend": backend} for backend in BACKENDS),
        {"outliers": "iqr"},
        {"outliers": (0.05, 0.9)},
        {"candidates": ["spline4", "fp(0,3)"], "criterion": "bic"},
        {"missing": "indicator"},
    ],
    ids=str,
)
def test_a_weight_is_that_many_rows(options):
    weights = np.random.default_rng(2).integers(0, 4, 400)
    gappy = X.mask(np.random.default_rng(3).random(X.shape) < 0.1)
    gappy.loc[weights == 0, "income"] = -5.0  # would rule out the logarithm, if it counted
    weighted = fit(gappy, y, weights, **options)
    repeated = fit(gappy.loc[gappy.index.repeat(weights)], y.repeat(weights), **options)
    assert_same_scores(weighted, repeated, 1e-4)
    kept = gappy[weights > 0]
    pd.testing.assert_frame_equal(weighted.transform(kept), repeated.transform(kept))


@quick
@given(st.integers(0, 10_000), st.integers(60, 900))
def test_row_order_and_the_choice_of_event_change_nothing(seed, size):
    data, outcome = sample(size, seed)
    order = np.random.default_rng(seed).permutation(size)
    assert_same_scores(fit(data.iloc[order], 1 - outcome[order]), fit(data, outcome), 1e-5)


@quick
@given(st.integers(-12, 12))
def test_only_some_forms_depend_on_the_unit(power):
    free = ["identity", "sqrt", "ln", "reciprocal"]
    plain, scaled = (rows(fit(X["income"] * unit, y), "income") for unit in (1, 10.0**power))
    np.testing.assert_allclose(scaled["aic_rss"][free], plain["aic_rss"][free], rtol=0, atol=1e-4)
    assert (scaled["k"] == 2).all()


@pytest.mark.parametrize(("reference", "base"), [(None, "b"), ("c", "c")])
def test_classes_are_each_fitted_against_the_reference(reference, base):
    labels = np.where(y, "b", np.where(draw(X["change"], 5), "a", "c"))
    assert pd.Series(labels).mode().item() == "b"
    pairs = [np.isin(labels, [base, event]) for event in {"a", "b", "c"} - {base}]
    parts = [by_statsmodels(np.log(X["income"][pair]), labels[pair] != base) for pair in pairs]
    (rss, likelihood), n = np.sum(parts, axis=0), np.sum(pairs)
    report = rows(fit(X, labels, reference=reference, candidates=["ln", "fp(0)"]), "income")
    expected = [n * np.log(rss / n) + 8, rss, n, 4, likelihood]
    assert report.loc["ln", SCORES[:5]].tolist() == pytest.approx(expected, abs=1e-4)
    assert report.loc["fp(0)", "k"] == 5


def test_equally_frequent_classes_give_one_reference_in_any_category_order():
    labels = np.tile(["a", "b", "c", "d"], 100)
    ordered = pd.Categorical(labels, ["d", "c", "b", "a"])
    assert_same_scores(fit(X, ordered), fit(X, labels, reference="a"))


@pytest.mark.parametrize("rule", ["iqr", (0.05, 0.9)])
def test_outliers_leave_the_scoring_only(rule):
    x = X["income"]
    low, high = x.quantile([0.25, 0.75] if rule == "iqr" else list(rule))
    reach = 1.5 * (high - low) * (rule == "iqr")
    inside = x.between(low - reach, high + reach)
    selector = fit(x, y, outliers=rule)
    assert_same_scores(selector, fit(x[inside], y[inside]), 1e-4)
    assert (selector.report_["n_outliers"] == (~inside).sum()).all()
    assert len(selector.set_params(out_of_range="error").transform(x)) == 400


def test_domains_are_judged_with_the_outliers():
    x = X["income"].mask(X.index == 0, -1000.0)
    assert rows(fit(x, y, outliers="iqr"), "income").loc["ln", "status"] == "skipped"


def test_fences_that_leave_one_value_are_not_applied():
    x = X["income"].where(X.index < 60, 0.0)
    selector = fit(x, y, outliers="iqr")
    assert_same_scores(selector, fit(x, y))
    assert selector.report_["note"].str.contains("outliers kept").all()


@pytest.mark.parametrize("backend", BACKENDS)
def test_partial_separation_is_scored_at_its_limit(backend):
    x = pd.Series([1, 2, 3, 4, 4, 5, 6, 7], name="x")
    with pytest.warns(FitWarning, match="'x' separates"):
        report = rows(fit(x, [0, 0, 0, 0, 1, 1, 1, 1], backend=backend), "x")
    assert (report["status"] == "separated").all()
    # Only the two rows at 4 stay uncertain, with a probability of one half.
    np.testing.assert_allclose(report["rss"], 0.5)
    np.testing.assert_allclose(report["log_likelihood"], 2 * np.log(0.5))
    assert report.index[0] == "identity"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_separating_column_leaves_the_others_alone(backend):
    leak = y + np.linspace(1, 1.5, 400)
    with pytest.warns(FitWarning, match="'leak', 'echo' separates") as caught:
        selector = fit(X.assign(leak=leak, echo=-leak), y, backend=backend)
    assert len(caught) == 1
    best = rows(selector, "leak").iloc[0]
    assert (best["status"], best["rss"], best["aic_rss"]) == ("separated", 0, -np.inf)
    alone = rows(fit(X, y, backend=backend), "income")
    np.testing.assert_allclose(rows(selector, "income")["aic_rss"], alone["aic_rss"])


def test_iris_is_separated_by_its_petals():
    iris = load_iris(as_frame=True)
    with pytest.warns(FitWarning, match="petal length.*petal width"):
        report = fit(iris.data, iris.target).report_
    assert report.loc[report["selected"], "status"].tolist() == ["ok"] * 2 + ["separated"] * 2


def test_a_separated_loser_gives_no_warning():
    x = pd.Series([1.0, 2.0, 3.0] * 40, name="x")
    outcome = draw(np.zeros(120)) * (x != 2)
    report = rows(fit(x, outcome, candidates=["quadratic"], min_gain=1000), "x")
    assert report.loc["quadratic", ["status", "selected"]].tolist() == ["separated", False]


@pytest.mark.parametrize("backend", ["newton", "sklearn"])
def test_threads_give_the_same_report(backend):
    rng = np.random.default_rng(4)
    wide = np.where(rng.random((400, 20)) < 0.1, np.nan, rng.lognormal(size=(400, 20)))
    options = {"backend": backend, "candidates": ["ln"], "sample_weight": rng.integers(0, 3, 400)}
    one, two = (fit(wide, y, n_jobs=n_jobs, **options).report_ for n_jobs in (None, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_only_verbose_prints(capsys):
    fit(X, y)
    assert capsys.readouterr() == ("", "")
    fit(X, y, verbose=True)
    assert "3/3" in capsys.readouterr().err
