"""The table of crude and adjusted odds ratios."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import norm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import LogisticModel, ShapeModel, TransformSelector, odds_ratios, odds_table
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.inspection.support import Z, births, births_model, messy, messy_model, women

RATIO = ["odds_ratio", "ci_low", "ci_high", "p_value"]
CRUDE = [f"crude_{name}" for name in RATIO]


def woolf(a, b, c, d):
    value, error = np.log(a * d / (b * c)), np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    return [*np.exp(value + np.array([0, -Z, Z]) * error), 2 * norm.sf(abs(value) / error)]


def test_levels_have_their_counts_and_the_ratio_of_the_two_by_two_table():
    # table(birthwt$race, birthwt$low)
    table = odds_table(*births_model()).table.query("feature == 'race'")
    assert_allclose(table[["rows", "events"]], [[96, 23], [26, 11], [67, 25]])
    expected = [[1, np.nan, np.nan, np.nan], woolf(11, 15, 23, 73), woolf(25, 42, 23, 73)]
    assert_allclose(table[CRUDE], expected, rtol=1e-6)


def test_a_curve_is_crude_in_its_own_form_and_adjusted_as_in_rms():
    model, X, y = births_model()
    at = {"lwt": [120, 100, 180]}
    table = odds_table(model, X, y, at).table.query("feature == 'lwt'")
    assert table.iloc[0][["value", "rows", "events"]].tolist() == [None, 189, 59]
    # contrast(f, list(lwt=100, smoke="0"), list(lwt=120, smoke="0"))
    assert_allclose(table[RATIO[:3]].iloc[1], [3.111050106, 1.054963046, 9.174380844], rtol=1e-6)
    alone = make_pipeline(TransformSelector(fixed={"lwt": "spline4"}), LogisticModel())
    expected = odds_ratios(alone.fit(X[["lwt"]], y), X[["lwt"]], at)
    assert_allclose(table[CRUDE[:3]][1:], expected[RATIO[:3]], rtol=1e-6)


def test_gaps_and_codes_are_counted_apart():
    X, y = messy()
    table = odds_table(messy_model().fit(X, y), X, y).table
    assert table.groupby("feature")["rows"].sum().tolist() == [len(X)] * 3
    assert table.groupby("feature")["events"].sum().tolist() == [y.sum()] * 3
    counts = pd.crosstab(X["job"].fillna("gap"), y)
    assert_allclose(table[CRUDE].iloc[-1], woolf(*counts.loc["gap"][::-1], *counts.loc["a"][::-1]))


@pytest.mark.parametrize("kind", ["sample_weight", "groups"])
def test_crude_ratios_have_the_model_s_kind_of_error(kind):
    X, y = births()
    weighted, groups = kind == "sample_weight", np.arange(189) % 40
    given = {kind: np.random.default_rng(0).lognormal(size=189) if weighted else groups}
    result = odds_table(LogisticModel().fit(X, y, **given), X, y, **given)
    glm = sm.GLM(
        y,
        sm.add_constant(X["smoke"].astype(float)),
        sm.families.Binomial(),
        var_weights=given.get("sample_weight"),
    )
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
    crude = glm.fit(tol=1e-12, **({"cov_type": "HC0"} if weighted else clustered))
    error = crude.bse["smoke"] * (1 if weighted else np.sqrt(40 / 39))
    row = result.table.query("feature == 'smoke'").iloc[1]
    expected = np.exp(crude.params["smoke"] + np.array([0, -Z, Z]) * error)
    assert_allclose(
        row[["rows", "events", *CRUDE[:3]]].astype(float), [74, 30, *expected], rtol=1e-6
    )
    assert "Standard errors are robust" in " ".join(str(result).split())


def test_frequencies_are_rows_and_other_steps_change_nothing():
    X, y = births()
    X, counts = X[["lwt", "smoke"]].astype(float), np.arange(189) % 3
    long = X.loc[X.index.repeat(counts)], y.repeat(counts)
    scaled = make_pipeline(StandardScaler(), LogisticModel()).fit(*long)
    found = odds_table(LogisticModel().fit(X, y, counts), X, y, sample_weight=counts)
    assert_frame_equal(found.table, odds_table(scaled, *long).table)


def test_each_event_has_its_own_part():
    X, y = women()
    result = odds_table(LogisticModel(reference="not.work").fit(X, y), X, y)
    counts = pd.crosstab(X["children"], y)
    for _, row in result.table.query("value == 'present'").iterrows():
        cells = counts.loc[["present", "absent"], [row["outcome"], "not.work"]].to_numpy().ravel()
        assert_allclose(
            row[["events", *CRUDE]].astype(float), [cells[0], *woolf(*cells)], rtol=1e-6
        )
    assert len(result.sections()) == 2


def test_the_printed_table_says_what_a_reader_needs():
    model, X, y = births_model()
    text = " ".join(str(odds_table(model, X, y)).split())
    assert (
        "race 1 96 23 (24.0) 1 (reference) 1 (reference) 2 26 11 (42.3) 2.33 (0.94 to 5.77)" in text
    )
    assert "ratios of lwt hold at smoke = 0" in text
    assert "not monotone for lwt" in text
    assert "chose the form" not in text
    X = X.rename(columns={"lwt": "<script>"})
    html = odds_table(make_pipeline(TransformSelector(), LogisticModel()).fit(X, y), X, y).to_html()
    assert "chose the form of &lt;script&gt;" in html
    assert "<script>" not in html


def test_other_rows_are_refused():
    model, X, y = births_model()
    with pytest.raises(InputError, match="pass the X, y and sample_weight of the fit"):
        odds_table(model, X[:150], y[:150])


def test_groups_are_refused_where_the_intervals_would_not_be_clustered():
    X, y = births()
    with pytest.raises(ParameterError, match="not clustered"):
        odds_table(LogisticModel().fit(X, y), X, y, groups=np.arange(189) % 40)


def test_a_crude_curve_does_not_warn_again_about_a_code(recwarn):
    X, y = pd.DataFrame({"age": np.r_[[-999] * 10, 20:70]}), np.arange(60) % 3 == 0
    odds_table(ShapeModel().fit(X, y), X, y)
    assert [(w.category, str(w.message)[:12]) for w in recwarn] == [(DataWarning, "Column 'age'")]
