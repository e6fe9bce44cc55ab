"""What the report says of test rows, of each setting, and of shape models and scorecards."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, ShapeModel, TransformSelector, html_report, scorecard
from logitshape.display.report import pictures
from logitshape.errors import FitWarning, InputError, ParameterError
from tests.datasets import frame
from tests.display.support import Page

COLUMNS = ["npreg", "glu", "bmi", "ped", "age"]
TRAIN, TEST = frame("MASS", "Pima.tr"), frame("MASS", "Pima.te")
X, Y, NEW = TRAIN[COLUMNS], TRAIN["type"], (TEST[COLUMNS], TEST["type"])


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    monkeypatch.setattr(pictures, "_picture", lambda size, alt, draw: pictures.Picture("", 1, alt))


def methods(page):
    return page.text.rpartition(" Methods ")[2]


def test_development_and_test_figures_stay_apart():
    model = LogisticModel().fit(X, Y)
    page = Page(html_report(model, X, Y, test=NEW))
    own = f"{roc_auc_score(Y, model.predict_proba(X)[:, 1]):.3f}"
    # pROC::ci.auc and glm(y ~ qlogis(p), binomial), as in test_evaluation.py
    assert ["AUC (C statistic)", own, "0.865", "0.826 to 0.905"] in page.rows
    assert ["Calibration slope", "1.000", "0.955", "0.739 to 1.172"] in page.rows
    assert "Test rows 332 observations: 223 with outcome No, 109 with outcome Yes." in page.text
    assert " on 10 df" in page.text.partition("Test rows 332")[2]
    alone = Page(html_report(model, X, Y))
    assert "No test rows were given" in alone.text
    assert [row for row in alone.rows if row not in page.rows and len(row) != 2] == []


def test_the_tests_and_the_equation_are_on_the_page():
    model = make_pipeline(TransformSelector(columns=[], fixed={"age": "spline3"}), LogisticModel())
    page = Page(html_report(model.fit(X, Y), X, Y))
    # anova(lrm(type ~ npreg + glu + bmi + ped + rcs(age, 3), Pima.tr)), and rcs's knots
    assert ["age", "5.2 (2)", "0.073", "1.8 (1)", "0.180"] in page.rows
    assert "P(type = Yes) = 1 / (1 + exp(-L))" in page.text
    assert "age has knots at 21, 28 and 49.1." in methods(page)
    assert "No form was searched for." in methods(page)
    for wrong in ("chosen forms as given", "The best form", "gain from the search"):
        assert wrong not in page.text


def test_the_selector_settings_are_stated():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.lognormal(size=(2000, 3)), columns=["dose", "income", "noise"])
    data["sex"] = rng.choice(["f", "m"], 2000)
    y = rng.logistic(size=2000) < np.log(data["income"]) + np.log(data["dose"])
    data.loc[:49, "income"], data.loc[50:79, "income"] = -1, np.nan
    selector = TransformSelector(
        ["ln"],
        criterion="bic",
        fixed={"dose": "capped"},
        interactions=[("dose", "sex")],
        special={"income": [-1]},
        missing="indicator",
        drop=True,
    )
    page = Page(html_report(selector.fit(data, y), data, y))
    low, high = data["dose"].quantile([0.025, 0.975])
    for phrase in (
        "fixed beforehand: dose as a straight line with its tails capped",
        "compared on 1,920 (income) and 2,000 (noise) observations",
        "which removed noise",
        f"dose is flat below {low:.6g} and above {high:.6g}",
        "special codes of income (-1)",
        "the terms of dose with sex",
        "Missing values of income were filled",
    ):
        assert phrase in methods(page)
    assert "Left out, as no term at all did better: noise." in page.text
    assert [row[3] for row in page.rows if row[0] == "dose"] == ["fixed beforehand"]


def test_an_interaction_is_not_taken_for_collinearity():
    data = X.assign(parous=X["npreg"] > 0)
    selector = TransformSelector(columns=[], interactions=[("bmi", "parous")])
    page = Page(html_report(make_pipeline(selector, LogisticModel()).fit(data, Y), data, Y))
    assert {row[1] for row in page.rows if row[0] == "Variance inflation"} == {*COLUMNS} - {"bmi"}
    assert "carry much the same information" not in page.text


def test_a_floored_form_is_explained():
    rng = np.random.default_rng(0)
    share = rng.beta(0.8, 3, (3000, 1)).clip(0.001)
    y = rng.logistic(size=3000) < np.log(share[:, 0]) + 2
    share[:3], y[:3] = 0, False
    page = Page(html_report(TransformSelector().fit(share, y), share, y))
    assert "Zeros of x0 count as the smallest positive value" in methods(page)


def test_weights_clusters_and_a_ridge_are_stated():
    weights, groups = np.resize([0.5, 1.5], 200), np.arange(200) // 4
    model = LogisticModel(ridge="auto").fit(X, Y, weights, groups)
    test = (*NEW, np.resize([0.1, 0.3], 332))
    page = Page(html_report(model, X, Y, sample_weight=weights, groups=groups, test=test))
    for phrase in (
        "200 rows with sampling weights (an effective size of 160)",  # 200^2 / 250
        f"A penalty of {model.ridge_:.4g}, set by the marginal likelihood,",
        "within 50 clusters",
        "332 rows with sampling weights, of effective size 266",
    ):
        assert phrase in methods(page)
    for wrong in ("160 observations", "Wald intervals", "The model was fitted on"):
        assert wrong not in page.text


def test_a_search_that_the_weights_did_not_reach_says_so():
    weights, data = np.resize([0.5, 1.5], 200), X[["glu"]]
    model = make_pipeline(TransformSelector(["ln"]), LogisticModel())
    routes = {"logisticmodel__sample_weight": weights}
    for phrase in ("200 observations with no sampling weights", "160 effective observations"):
        model.fit(data, Y, **routes)
        assert phrase in html_report(model, data, Y, sample_weight=weights, checks=False)
        routes["transformselector__sample_weight"] = weights


def test_the_weak_prior_gaps_and_new_levels_are_stated():
    site = pd.Series(np.resize(["a", "b", None], 200)).mask(X.index == 0, "rare")
    data = X.assign(site=site, bmi=X["bmi"].mask(X.index % 9 == 1))
    with pytest.warns(FitWarning):
        model = LogisticModel(missing="indicator", unknown="average").fit(data, Y)
    page = Page(html_report(model, data, Y))
    for phrase in (
        "(site[rare]) had a normal prior with a standard deviation of 2.5",
        "Missing values of bmi took the median",
        "Missing values of site formed a level",
        "A new level is scored as the average",
    ):
        assert phrase in methods(page)
    assert not [row for row in page.rows if row[0] == "Missing values" and "failed" in row]


def test_a_level_of_dropped_rows_is_no_obstacle():
    data = X.assign(job=np.where(X.index < 5, "c", np.resize(["a", "b"], 200)))
    data.loc[:4, "glu"] = np.nan
    model = LogisticModel(missing="drop").fit(data, Y)
    page = Page(html_report(model, data, Y, test=(data[:100], Y[:100])))
    assert "Rows left out for a missing predictor: 5." in methods(page)
    assert "Left out: 5 rows" in methods(page)


def test_a_shape_model_is_not_told_as_a_linear_one():
    model = ShapeModel(monotone={1: 1}, interactions=[("age", "bmi")]).fit(X, Y)
    page = Page(html_report(model, X, Y, test=NEW))
    for phrase in ("not allowed to fall with glu", "set beforehand: age with bmi", "knots"):
        assert phrase in methods(page)
    for wrong in ("Linearity of the logit", "Wald intervals", "Rows per parameter"):
        assert wrong not in page.text
    auc = roc_auc_score(NEW[1], model.predict_proba(NEW[0])[:, 1])
    assert [row[2] for row in page.rows if row[0].startswith("AUC")] == [f"{auc:.3f}"]


@pytest.mark.parametrize("model", [LogisticModel(), ShapeModel(interactions=None)])
def test_an_effect_that_runs_against_the_crude_one_is_named(model):
    rng = np.random.default_rng(0)
    severity = rng.normal(size=2000)
    data = pd.DataFrame({"severity": severity, "dose": severity + rng.normal(size=2000)})
    y = rng.logistic(size=2000) < 2.5 * severity - 0.7 * data["dose"]
    assert "against the crude one for dose." in html_report(model.fit(data, y), data, y)
    data = data[["severity"]]
    assert "against the crude one" not in html_report(model.fit(data, y), data, y)


def test_a_scorecard_has_its_points_gains_and_stability():
    mark = "<script>$a$"
    data, new = (rows.rename(columns={"glu": mark}) for rows in (X, NEW[0]))
    card = scorecard(ShapeModel(interactions=None).fit(data, Y), data)
    page = Page(html_report(card, data, Y, test=(new.assign(bmi=new["bmi"] + 10), NEW[1])))
    assert "script" not in {tag for tag, _ in page.tags}
    assert set(card.table["band"][1:]) <= {row[0] for row in page.rows}
    bands = [row for row in page.rows if len(row) == 9 and row[3] != "Rows"]
    assert [sum(int(row[i]) for row in bands) for i in (3, 4)] == [200 + 332, 68 + 109]
    shifts = {row[0]: row[2:] for row in page.rows[-1 - len(card.features) :]}
    moved = card.points(new.assign(bmi=new["bmi"] + 10)).mean() - card.points(data).mean()
    assert (shifts["bmi"][0], shifts["score"][1]) == ("large", f"{moved:+.1f}")
    assert "Stability" not in html_report(card, data, Y)


def test_bad_test_rows_are_named():
    model = LogisticModel().fit(X, Y)
    with pytest.raises(ParameterError, match=r"test must be \(X_new, y_new\).*got DataFrame"):
        html_report(model, X, Y, test=NEW[0])
    with pytest.raises(InputError, match=r"test rows cannot be scored.*same coding"):
        html_report(model, X, Y, test=(NEW[0], NEW[1] == "Yes"))
    with pytest.raises(ParameterError, match="selector alone"):
        html_report(TransformSelector().fit(X, Y), X, Y, test=NEW)


def test_the_gaps_of_a_spline_are_not_taken_for_collinearity():
    data = X.assign(bmi=X["bmi"].mask(X.index % 7 == 0))
    forms = TransformSelector(fixed={"bmi": "spline4"}, columns=[])
    model = make_pipeline(forms, LogisticModel(missing="indicator")).fit(data, Y)
    text = Page(html_report(model, data, Y)).text
    assert "exact combination" not in text
    assert "Missing values of bmi took the median" in text
    assert "redundant" not in text


def test_a_predictor_is_not_tested_apart_from_its_interaction():
    forms = TransformSelector(fixed={"bmi": "spline3"}, columns=[], interactions=[("bmi", "age")])
    page = Page(html_report(make_pipeline(forms, LogisticModel()).fit(X, Y), X, Y, checks=False))
    joint = page.text.partition("Joint tests")[2].partition("Hosmer")[0]
    assert joint.count("bmi") == joint.count("bmi:age") == 1
    assert "passed through" not in methods(page)
