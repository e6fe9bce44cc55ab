"""LogisticModel as a scikit-learn estimator, and its printed summary."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from logitshape import LogisticModel, TransformSelector
from logitshape.errors import ParameterError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from tests.datasets import frame
from tests.model.examples import births, housing, simulated


@pytest.mark.filterwarnings("ignore::logitshape.errors.FitWarning")
@parametrize_with_checks([LogisticModel(), LogisticModel(firth=True)])
def test_estimator_checks(estimator, check):
    weighs = check.func.__name__.startswith("check_sample_weight_equivalence")
    if weighs and estimator.firth and sklearn.__version__.startswith("1.6."):
        pytest.skip("for a binary-only model, scikit-learn 1.6 gives the two fits other labels")
    check(estimator)


def test_column_name_check():
    check_dataframe_column_names_consistency("LogisticModel", LogisticModel())


def test_tables_need_a_fit():
    assert not hasattr(LogisticModel(), "coefficients_")
    with pytest.raises(NotFittedError):
        LogisticModel().summary()


@pytest.mark.parametrize("reference", [0, 1])
def test_a_probability_equal_to_the_threshold_predicts_the_event(reference):
    X, y = births()
    model = LogisticModel(reference=reference).fit(X, y)
    p = model.predict_proba(X[:1])[0, 1 - reference]
    assert model.set_params(threshold=p).predict(X[:1]) == [1 - reference]
    assert model.set_params(threshold=np.nextafter(p, 1)).predict(X[:1]) == [reference]


def test_multinomial_arrays_follow_the_sorted_classes():
    X, y, weights = housing()
    model, other = (LogisticModel(reference=r).fit(X, y, weights) for r in (None, "Medium"))
    assert model.classes_.tolist() == ["High", "Low", "Medium"]
    assert_allclose(other.coef_, model.coef_ - model.coef_[2], atol=1e-9)
    proba = model.predict_proba(X)
    assert_allclose(other.predict_proba(X), proba)
    assert_allclose(model.decision_function(X), np.log(proba / proba[:, [1]]), atol=1e-12)
    assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])


def test_the_state_is_complete_and_holds_no_rows():
    X, y = simulated(20_000)
    model = LogisticModel().fit(X, y)
    stored = pickle.dumps(model._fitted)
    assert len(stored) < 5000
    restored = LogisticModel()._install(pickle.loads(stored))
    assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
    assert str(restored.summary()) == str(model.summary())


def test_pipeline_on_a_raw_mixed_frame():
    X = frame("carData", "Wells")
    y = X.pop("switch")
    pipeline = make_pipeline(TransformSelector(), LogisticModel()).fit(X, y)
    terms = pipeline[-1].coefficients_["term"].tolist()
    arsenic = f"arsenic_{pipeline[0].selected_['arsenic']}"
    assert {arsenic, "association[yes]"} <= set(terms)
    assert arsenic in str(pipeline[-1].summary())
    assert pipeline[-1].statistics_["deviance"] < LogisticModel().fit(X, y).statistics_["deviance"]


def test_routed_weights_in_a_grid_search():
    X, y = simulated()
    weights = np.arange(400) % 3 + 1
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticModel().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"threshold": [0.05, 0.5]}).fit(X, y, sample_weight=weights)
    assert search.best_params_ == {"threshold": 0.5}
    assert search.best_estimator_.statistics_["n"] == weights.sum()


def test_any_nest_of_pipelines_gives_one_design_over_the_raw_columns():
    X, y = births()
    forms = TransformSelector({"lwt": "quadratic"}, columns=["lwt"], criterion="aic_loglik")
    X = X.assign(lwt=X["lwt"] * np.where(y, 1, np.resize([0.3, 1, 2], len(y))))
    nest = make_pipeline("passthrough", make_pipeline(forms), make_pipeline(LogisticModel()))
    state = fitted(nest.fit(X, y), FittedModel)
    sizes = [(feature.name, len(feature.terms)) for feature in state.design.features]
    assert sizes == [("age", 1), ("lwt", 2), ("race", 2), ("ftv", 1)]
    terms = state.design.matrix(state.design.read(X))
    assert_array_equal(state.equation.log_odds(terms)[0], nest.decision_function(X))
    with pytest.raises(ParameterError, match="ends in TransformSelector"):
        fitted(make_pipeline(forms), FittedModel)


def test_summary_holds_the_whole_read_out():
    X, y = births()
    summary = LogisticModel(reference="normal").fit(X, y.map({0: "normal", 1: "low"})).summary()
    text = " ".join(str(summary).split())
    for expected in (
        "Event: low. Reference: normal. 189 rows used.",
        "low (event) 59 0.312 0.688 0.215 0.463",
        "null model 234.672",
        "chi-square 12.099 on 5 df, p = 0.033",
        "Nagelkerke 0.087",
        "race[black] 1.004 0.498 4.07 0.044 2.729 1.029 to 7.240",
        "race = white",
        "race 4.41 2 0.110",
        "chi-square 7.975 on 8 df, p = 0.436",
        "normal 125 5 96.2% low 54 5 8.5%",
    ):
        assert expected in text
    assert all("low against normal" in section.title for section in summary.sections()[2:])


def test_names_stay_text_in_html():
    X, y = births()
    name = "<script>é \"$x$\" {0} & 'q'"
    X = X.rename(columns={"race": name})
    html = LogisticModel().fit(X, y.map({0: "<b>", 1: "<i>"}).rename(name)).summary()._repr_html_()
    root = ElementTree.fromstring(html)
    assert not {"script", "b", "i"} & {element.tag for element in root.iter()}
    assert f"{name}[black]" in ["".join(cell.itertext()) for cell in root.iter("td")]


@pytest.mark.parametrize(("unit", "per"), [(1e-6, "1e-06"), (1e4, "10,000"), (1e12, "1e+12")])
def test_summary_gives_odds_ratios_per_a_readable_step(unit, per):
    # The odds are 1 to 4 at the lower value and 2 to 3 at the higher: a ratio of 8/3. Woolf's
    # standard error is sqrt(1/10 + 1/40 + 1/20 + 1/30).
    X = pd.DataFrame({"dose": np.array([2000, 2000, 2001, 2001]) * unit})
    model = LogisticModel().fit(X, [1, 0, 1, 0], [10, 40, 20, 30])
    intercept, dose = model.summary().sections()[3].rows
    assert dose[5:] == ["2.667", "1.090 to 6.524", per]
    assert intercept[5] == "<1e-300"
    assert model.coefficients_.loc[1, "coef"] == pytest.approx(np.log(8 / 3) / unit)


def test_summary_of_an_array_says_how_to_get_names():
    rng = np.random.default_rng(0)
    X = rng.lognormal(3, 1.5, (2000, 1))
    y = rng.logistic(size=2000) < np.log(X[:, 0]) - 3
    pipeline = make_pipeline(TransformSelector(), LogisticModel())
    assert "set_output(transform='pandas')" in str(pipeline.fit(X, y)[-1].summary())
    text = str(pipeline.set_output(transform="pandas").fit(X, y)[-1].summary())
    assert "x0_ln" in text
    assert "set_output" not in text
