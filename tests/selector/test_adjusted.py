"""adjust=True, against mfp2's stored results and against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logitshape import LogisticModel, TransformSelector
from logitshape.errors import FitWarning, InputError
from logitshape.selection import adjusted
from tests import datasets

FRACTIONAL = datasets.reference("fractional")
FORMS = {"identity": np.positive, "sqrt": np.sqrt, "ln": np.log, "reciprocal": np.reciprocal}


def closed_test():
    return TransformSelector("fp2", criterion="closed_test", adjust=True)


def adjusting(**settings):
    return TransformSelector(list(FORMS), criterion="bic", adjust=True, **settings)


def simulate(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    dose = rng.lognormal(0, 1, rows)
    X = pd.DataFrame(
        {
            "dose": dose,
            "age": rng.uniform(20, 80, rows),
            "site": rng.choice(["a", "b", "c"], rows),
            "smokes": rng.random(rows) < 0.3,
        }
    )
    logit = 1.5 * np.log(dose) + (X["age"] - 50) / 20 + (X["site"] == "b") - X["smokes"] * 0.7
    return X, (rng.logistic(size=rows) < logit).to_numpy()


def log_likelihood(y, *parts):
    design = sm.add_constant(pd.concat(parts, axis=1).astype(float).to_numpy())
    return sm.Logit(y, design).fit(disp=0, tol=1e-12).llf


def scores(selector, feature):
    report = selector.report_
    return report[report["feature"] == feature].set_index("transform")


@pytest.mark.parametrize(("name", "expected"), list(FRACTIONAL.groupby("dataset")))
def test_powers_and_deviance_are_those_of_mfp2(name, expected):
    X, y = datasets.numeric(name, complete=True)
    selector = closed_test().fit(X, y)
    names = ("identity" if p == "1" else f"fp({p.replace(' ', ',')})" for p in expected["powers"])
    assert selector.selected_ == dict(zip(expected["feature"], names, strict=True))
    deviance = LogisticModel().fit(selector.transform(X), y).statistics_["deviance"]
    assert deviance == pytest.approx(expected["deviance"].iloc[0], rel=1e-9)


@pytest.mark.parametrize("backend", ["newton", "sklearn", "statsmodels"])
def test_each_candidate_is_fitted_beside_the_others_in_their_chosen_forms(backend):
    X, y = simulate()
    selector = adjusting(backend=backend).fit(X, y)
    assert selector.selected_["dose"] == "ln"
    others = pd.get_dummies(X[["site", "smokes"]], drop_first=True), np.log(X["dose"])
    for name, form in FORMS.items():
        expected = log_likelihood(y, *others, form(X["age"]))
        assert scores(selector, "age").loc[name, "log_likelihood"] == pytest.approx(expected)


def test_a_bend_that_is_borrowed_from_another_predictor_goes_away():
    rng = np.random.default_rng(0)
    proxy = rng.lognormal(0, 1, 5000)
    X = pd.DataFrame({"cause": np.log(proxy) + rng.normal(0, 0.5, 5000), "proxy": proxy})
    y = rng.logistic(size=5000) < 2 * X["cause"]
    assert TransformSelector("extended", criterion="bic").fit(X, y).selected_["proxy"] == "ln"
    together = TransformSelector("extended", criterion="bic", adjust=True).fit(X, y)
    assert together.selected_ == {"cause": "identity", "proxy": "identity"}


def test_gaps_in_other_predictors_enter_as_indicators_and_cost_no_row():
    X, y = simulate()
    X.loc[:59, "age"], X.loc[40:99, "site"] = np.nan, None
    selector = adjusting(columns=["dose"]).fit(X, y)
    row = scores(selector, "dose").loc["ln"]
    sites = pd.get_dummies(X["site"])
    expected = log_likelihood(
        y, X["age"].fillna(0), X["age"].isna(), sites, X["smokes"], np.log(X["dose"])
    )
    assert (row["n"], row["log_likelihood"]) == (len(X), pytest.approx(expected))


def test_a_column_with_gaps_is_scored_on_its_observed_rows():
    X, y = simulate()
    X.loc[:59, "dose"] = np.nan
    row = scores(adjusting(columns=["dose"]).fit(X, y), "dose").loc["ln"]
    others = pd.get_dummies(X.drop(columns="dose")[60:], drop_first=True)
    expected = log_likelihood(y[60:], others, np.log(X["dose"][60:]))
    assert (row["n"], row["log_likelihood"]) == (len(X) - 60, pytest.approx(expected))


def test_weights_equal_repeated_rows():
    X, y = simulate(300)
    weights = np.random.default_rng(1).integers(0, 4, 300)
    rows = np.arange(300).repeat(weights)
    weighted, repeated = adjusting().fit(X, y, weights), adjusting().fit(X.iloc[rows], y[rows])
    pd.testing.assert_frame_equal(weighted.report_, repeated.report_, atol=1e-6)


def test_several_classes_add_up_their_adjusted_fits():
    X, y = simulate(900)
    labels = np.where(y, np.where(np.arange(900) % 2, "odd", "even"), "none")
    selector = adjusting(columns=["dose"], reference="none").fit(X, labels)
    terms = pd.get_dummies(X.assign(dose=np.sqrt(X["dose"])), drop_first=True)
    pairs = (labels != other for other in ("odd", "even"))
    expected = sum(log_likelihood(y[rows], terms[rows]) for rows in pairs)
    assert scores(selector, "dose").loc["sqrt", "log_likelihood"] == pytest.approx(expected)


def test_a_rare_category_of_one_class_does_not_make_every_candidate_separated():
    X, y = simulate()
    rare = np.flatnonzero(y)[:4]
    X.loc[rare, "site"] = "rare"
    row = scores(adjusting(columns=["dose"]).fit(X, y), "dose").loc["ln"]
    rest = X.drop(index=rare).assign(dose=np.log(X["dose"]))
    expected = log_likelihood(y[rest.index], pd.get_dummies(rest, drop_first=True))
    assert (row["status"], row["log_likelihood"]) == ("ok", pytest.approx(expected))


def test_a_copied_column_and_a_date_change_nothing():
    X, y = simulate()
    more = X.assign(months=12 * X["age"], seen=pd.date_range("2020", periods=len(X)))
    plain, padded = (scores(adjusting(columns=["dose"]).fit(d, y), "dose") for d in (X, more))
    pd.testing.assert_frame_equal(plain, padded, atol=1e-6)


def test_predictors_that_separate_together_leave_every_column_linear():
    X, _ = simulate()
    with pytest.warns(FitWarning, match="separates"):
        selector = adjusting().fit(X, X["age"] > 40 + 10 * X["smokes"])
    assert set(selector.selected_.values()) == {"identity"}


def test_an_id_column_is_refused_by_name():
    X, y = simulate()
    with pytest.raises(InputError, match="'id' has 600 levels"):
        adjusting().fit(X.assign(id=[f"row {chr(97 + i % 26)}{i}" for i in X.index]), y)


@pytest.mark.parametrize("name", ["credit", "spam", "wells"])
def test_screening_changes_neither_the_winners_nor_any_score_that_it_keeps(name, monkeypatch):
    X, y = datasets.numeric(name, complete=True)
    screened = closed_test().fit(X, y)
    monkeypatch.setattr(adjusted, "_FEW_ROWS", len(X))
    full = closed_test().fit(X, y)
    assert screened.selected_ == full.selected_
    both = screened.report_.merge(full.report_, on=["feature", "transform"])
    out = both["note_x"].str.startswith("screened out")
    assert out.any()
    assert both.loc[out, "delta_y"].min() > 2
    np.testing.assert_allclose(both.loc[~out, "bic_x"], both.loc[~out, "bic_y"], atol=1e-5, rtol=0)


@pytest.mark.parametrize("huge", [1e16, 1e60, 1e200])
def test_one_huge_value_on_the_side_of_its_class_is_as_good_as_absent(huge):
    X, y = simulate()
    X.loc[300:359, "age"] = np.nan
    X.loc[0, "age"], y = huge, np.append(True, y[1:])
    with_it, without = adjusting().fit(X, y), adjusting().fit(X[1:], y[1:])
    for feature, name in [("dose", "ln"), ("age", "identity")]:
        ours, theirs = (scores(s, feature).loc[name] for s in (with_it, without))
        assert ours["log_likelihood"] == pytest.approx(theirs["log_likelihood"], abs=1e-6)


@pytest.mark.parametrize("candidates", ["classic", "extended"])
def test_a_far_cluster_in_many_rows_hides_no_winner(candidates):
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, 101_000)
    y = rng.logistic(size=len(x)) < (x - 70) / 10
    x[:1000], y[:1000] = -12_345, True
    alone, together = (
        TransformSelector(candidates, criterion="bic", adjust=adjust).fit(x[:, None], y)
        for adjust in (False, True)
    )
    assert together.selected_ == alone.selected_


def test_rows_that_a_dropped_category_separated_count_again():
    X, y = simulate()
    X = X[["dose", "age"]].copy()
    X["ward"] = np.random.default_rng(1).choice(list("abcdefgh"), len(X))
    X.loc[np.flatnonzero(y)[:2], "ward"] = "rare"
    selector = adjusting(drop=True).fit(X, y)
    assert selector.dropped_ == ["ward"]
    ours = scores(selector, "dose").loc["ln", "log_likelihood"]
    assert ours == pytest.approx(log_likelihood(y, np.log(X["dose"]), X["age"]))


def test_only_the_column_that_separates_rows_is_reported_as_separated():
    X, y = simulate()
    X["alarms"] = 0
    X.loc[np.flatnonzero(y)[:6], "alarms"] = [1, 2, 3, 1, 2, 3]
    with pytest.warns(FitWarning, match="'alarms' separates"):
        selector = adjusting().fit(X, y)
    rest = X[X["alarms"] == 0].drop(columns="alarms")
    terms = pd.get_dummies(rest.assign(dose=np.log(rest["dose"])), drop_first=True)
    limit = pytest.approx(log_likelihood(y[rest.index], terms))
    for feature, name, status in [("alarms", "sqrt", "separated"), ("dose", "ln", "ok")]:
        row = scores(selector, feature).loc[name]
        assert (row["status"], row["log_likelihood"]) == (status, limit)


def test_a_term_that_the_others_span_adds_nothing_and_its_bends_still_count():
    X, y = simulate()
    X["total"] = X["age"] + 3 * X["smokes"]
    found = scores(adjusting(columns=["total"]).fit(X, y), "total")
    others = pd.get_dummies(X.drop(columns="total"), drop_first=True)
    assert "adds nothing" in found.loc["identity", "note"]
    assert found.loc["identity", "log_likelihood"] == pytest.approx(log_likelihood(y, others))
    expected = log_likelihood(y, others, np.log(X["total"]))
    assert found.loc["ln", "log_likelihood"] == pytest.approx(expected)


def test_a_candidate_brings_its_products_with_an_interacting_column():
    X, y = simulate()
    selector = adjusting(columns=["dose"], interactions=[("dose", "site")]).fit(X, y)
    others = pd.get_dummies(X.drop(columns="dose"), drop_first=True)
    for name, form in FORMS.items():
        products = others.filter(like="site").mul(form(X["dose"]), axis=0)
        expected = log_likelihood(y, others, form(X["dose"]), products)
        assert scores(selector, "dose").loc[name, "log_likelihood"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", [3, 10, 11])
def test_heavy_tails_and_rare_levels_give_the_scores_of_separate_fits(seed):
    # Some candidates leave a rare level's rows with no weight, and others need its term.
    rng = np.random.default_rng(seed)
    site = rng.choice(list("pqrs"), 150, p=[0.03, 0.47, 0.47, 0.03])
    X = pd.DataFrame({"dose": rng.lognormal(0, 3, 150), "site": site})
    y = rng.logistic(size=150) < 2 * np.log(X["dose"])
    ours, theirs = (
        scores(TransformSelector("fp1", backend=backend, adjust=True).fit(X, y), "dose")
        for backend in ("newton", "statsmodels")
    )
    theirs = theirs.loc[theirs["status"] == "ok", "log_likelihood"]
    assert len(theirs) > 4
    np.testing.assert_allclose(ours.loc[theirs.index, "log_likelihood"], theirs, atol=1e-5)
