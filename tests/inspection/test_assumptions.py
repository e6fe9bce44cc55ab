"""In R, f is glm(low ~ age + lwt + race + ftv, binomial, b)."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import chi2

from logitshape import TransformSelector, check_assumptions
from logitshape.errors import InputError
from logitshape.inspection.assumptions import neighbours
from tests.model.examples import births, simulated

X, Y = simulated(600)
NOISE = np.random.default_rng(1).normal(size=600)


def values(table, check):
    return table.loc[table["check"] == check, "value"].to_numpy()


def draw(log_odds):
    return np.random.default_rng(2).random(len(log_odds)) < expit(log_odds)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_values_against_r(scale):
    data, y = births()
    table = check_assumptions(data.assign(lwt=data["lwt"] * scale), y)
    assert list(table) == ["check", "feature", "value", "passed", "advice"]
    # car::vif(lm(low ~ age + lwt + race + ftv, b))[, 3]^2
    assert_allclose(values(table, "vif"), [1.1240019745, 1.1402427065, 1.0708922995, 1.0633208171])
    # drop1(f, test = "LRT")
    assert_allclose(values(table, "relevance"), [0.47691608, 0.021060946, 0.10941081, 0.76708172])
    # anova(f, update(f, . ~ . + ifelse(x > 0, x * log(x), 0)), test = "LRT"), for age, lwt, ftv
    assert_allclose(values(table, "linearity"), [0.26901813235, 0.51943357259, 0.27733375426])
    # max(cooks.distance(f))
    assert_allclose(values(table, "influence"), 0.050739586551, rtol=1e-6)
    assert_allclose(values(table, "rows_per_parameter"), 189 / 6)
    assert_allclose(values(table, "events_per_parameter"), 59 / 6)
    assert values(table, "repeated_rows") == data.assign(y=y).duplicated().sum()


def test_every_check_is_quiet_on_sound_data():
    table = check_assumptions(X, Y)
    assert table["check"].nunique() == 15
    assert table["passed"].all()
    assert table.loc[table["passed"].isna(), "check"].tolist() == ["independence"]
    assert "study design" in table.set_index("check").loc["independence", "advice"]


FAULTS = [
    ("outcome_coding", "", X, Y + (NOISE > 1)),
    ("missing_values", "", X.assign(a=X["a"].mask(X.index < 3)), Y),
    ("numeric_scale", "c", X.assign(c=[f"{v:.2f}%" for v in NOISE]), Y),
    ("numeric_scale", "c", X.assign(c=pd.Timestamp("2020-01-01")), Y),
    ("rows_per_parameter", "", X[:89], Y[:89]),
    ("events_per_parameter", "", X, draw(X["a"] - 4)),
    ("vif", "c", X.assign(c=X["a"] + X["b"]), Y),
    ("vif", "a", X.assign(c=X["a"] + 0.1 * NOISE), Y),
    ("correlation", "a, c", X.assign(c=0.5 * NOISE - X["a"]), Y),
    ("direction", "a", X.assign(c=X["a"] + NOISE), draw(X["a"] + 2 * NOISE)),
    ("repeated_rows", "", pd.concat([X, X[:20]]), pd.concat([Y, Y[:20]])),
    ("serial_correlation", "", X, draw(X["a"] + 2 * NOISE[:30].repeat(20))),
    ("linearity", "a", X, draw(X["a"] ** 2 - 1)),
    ("linearity", "a", X + 1e9, draw(X["a"] ** 2 - 1)),
    ("separation", "c[True]", X.assign(c=(Y == 1) & (X.index < 30)), Y),
    ("separation", "a, b", X, X["a"] > 0),
    ("influence", "", X.assign(a=X["a"].mask(X.index == Y.idxmin(), 25)), Y),
]


@pytest.mark.parametrize(("check", "feature", "data", "y"), FAULTS)
def test_each_check_fires(check, feature, data, y):
    table = check_assumptions(data, y).set_index(["check", "feature"])
    assert table["passed"].to_dict()[check, feature] is False
    assert table["advice"].to_dict()[check, feature]


def test_influential_rows_are_found_by_position_despite_gaps():
    row = Y.index[Y == 0][50]
    data = X.assign(a=X["a"].mask(X.index == row, 25), b=X["b"].mask(X.index < 10))
    advice = check_assumptions(data, Y).set_index("check").loc["influence", "advice"]
    assert f"positions {row}." in advice


def test_what_the_data_cannot_settle_is_left_open():
    codes = pd.DataFrame({"code": np.arange(600) % 3})
    table = check_assumptions(codes, np.sort(Y))
    unsettled = [
        "numeric_scale",
        "relevance",
        "repeated_rows",
        "serial_correlation",
        "independence",
    ]
    assert table.loc[table["passed"].isna(), "check"].tolist() == unsettled
    assert "no reason to drop a confounder" in table.set_index("check").loc["relevance", "advice"]


def test_three_classes_against_statsmodels():
    y = Y + (NOISE > 1)
    table, design = check_assumptions(X, y), sm.add_constant(X).to_numpy()
    full, without_b = (sm.MNLogit(y, d).fit(disp=False) for d in (design, design[:, :2]))
    # On two degrees of freedom, the p-value is the likelihood ratio itself.
    assert_allclose(values(table, "relevance")[1], np.exp(without_b.llf - full.llf))
    # Cook's distance is the length of one Newton step after a row is taken out.
    information, distances = -full.model.hessian(full.params.to_numpy().ravel("F")), []
    for row, code, p in zip(design, y, full.predict()[:, 1:], strict=True):
        own = np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
        step = np.linalg.solve(information - own, np.kron((code == np.array([1, 2])) - p, row))
        distances.append(step @ information @ step / 6)
    assert_allclose(values(table, "influence"), max(distances), rtol=1e-6)


def test_no_usable_column():
    with pytest.raises(InputError, match="'a' looks numeric but is text"):
        check_assumptions(X[["a"]].astype(str), Y)


def test_weights_count_as_rows():
    data, y = births()
    weights = np.arange(len(y)) % 4
    table = check_assumptions(data, y, sample_weight=weights)
    rows = np.arange(len(y)).repeat(weights)
    repeated = check_assumptions(data.iloc[rows], y.iloc[rows])
    alike = ~table["check"].isin(["repeated_rows", "serial_correlation"])
    pd.testing.assert_frame_equal(table[alike], repeated[alike], rtol=1e-6)
    assert table.set_index("check").loc["serial_correlation", "passed"] is pd.NA


@pytest.mark.parametrize("scale", [1, 1000])
def test_sampling_weights_count_as_their_effective_size(scale):
    weights = np.arange(600) % 5 + 1
    table = check_assumptions(X, Y, sample_weight=scale * weights, weighting="sampling")
    size, design = weights.sum() ** 2 / (weights @ weights), sm.add_constant(X).to_numpy()
    counts, family = weights * size / weights.sum(), sm.families.Binomial()
    full, without = (
        sm.GLM(Y, d, family, var_weights=counts).fit() for d in (design, design[:, :2])
    )
    assert_allclose(values(table, "relevance")[1], chi2.sf(without.deviance - full.deviance, 1))
    assert_allclose(values(table, "rows_per_parameter"), size / 3)
    p = full.fittedvalues.to_numpy()
    leverage = counts * p * (1 - p) * np.vecdot(design @ full.cov_params().to_numpy(), design)
    cook = counts * (Y - p) ** 2 / (p * (1 - p)) * leverage / (1 - leverage) ** 2 / 3
    assert_allclose(values(table, "influence"), cook.max(), rtol=1e-4)


def test_simpsons_paradox_is_named():
    # Charig and others (1986): open surgery does better on either size of stone, and worse in all.
    stones = pd.DataFrame({"open": [1, 1, 0, 0] * 2, "size": ["small", "large"] * 4})
    cured, reported = np.repeat([1, 0], 4), np.array([81, 192, 234, 55, 6, 71, 36, 25])
    barely_better = [76, 183, 234, 55, 11, 80, 36, 25]
    # As reported, the crude difference is within chance.
    for counts, passed in (reported, True), (barely_better, None), (2 * reported, False):
        table = check_assumptions(stones, cured, sample_weight=counts)
        found = table[table["check"] == "direction"]
        assert found["passed"].array.equals(pd.array([passed, True], "boolean"))
    crude = np.corrcoef(stones["open"].repeat(counts), cured.repeat(counts))[0, 1]
    assert_allclose(found["value"].iloc[0], crude)


@pytest.mark.parametrize(
    ("data", "y"),
    [
        (X.assign(c=np.exp(2 * NOISE), d=X["a"] - X["b"]), Y),
        (X.assign(c=(Y == 1) & (X.index < 30), d=NOISE), Y),
        (X.assign(c=np.where(X.index == 5, 1e9, NOISE)), Y + (NOISE > 1)),
    ],
)
def test_one_hessian_gives_what_full_refits_do(data, y, monkeypatch):
    quick = check_assumptions(data, y)
    monkeypatch.setattr(neighbours, "_from_one_hessian", lambda *args: [None] * len(args[-1]))
    pd.testing.assert_frame_equal(quick, check_assumptions(data, y), rtol=1e-6, atol=0)


def test_the_terms_of_one_form_are_judged_together():
    data = pd.DataFrame({"age": np.round(50 + 10 * X["a"]), "b": X["b"].round(1)})
    y = draw(X["a"] ** 2 + X["b"] - 1)
    selector = TransformSelector({"age": ["quadratic"], "b": []}).fit(data, y)
    assert not check_assumptions(selector.transform(data), y)["passed"].all()
    table = check_assumptions(data, y, selector=selector)
    assert table["passed"].all()
    assert table.loc[table["check"] == "vif", "feature"].tolist() == ["age", "b"]
    curve = np.vander(data["age"] - 50, 3)
    # Of two predictors, each has the same generalised factor, here shared by two terms.
    factor = 1 / (1 - sm.OLS(data["b"], curve).fit().rsquared)
    assert_allclose(values(table, "vif"), [np.sqrt(factor), factor])
    full, without = (
        sm.Logit(y, np.c_[design, data["b"]]).fit(disp=False) for design in (curve, curve[:, 2])
    )
    assert_allclose(values(table, "relevance")[0], np.exp(without.llf - full.llf), rtol=1e-6)


def test_an_interaction_is_not_taken_for_collinearity():
    data, y = X + 20, draw(X["a"] + X["b"] + X["a"] * X["b"])
    selector = TransformSelector(columns=[], interactions=[("a", "b")]).fit(data, y)
    table = check_assumptions(data, y, selector=selector)
    assert table["passed"].all()
    assert_allclose(values(table, "vif"), [1 / (1 - X["a"].corr(X["b"]) ** 2)] * 2)
    designs = (X.assign(product=X["a"] * X["b"]), X[["b"]])
    full, without_a = (sm.Logit(y, sm.add_constant(d)).fit(disp=False) for d in designs)
    assert_allclose(values(table, "relevance")[0], np.exp(without_a.llf - full.llf), rtol=1e-6)


def test_an_interaction_does_not_make_chance_repeats_look_like_copies():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(1, 40, size=(600, 2)), columns=["a", "b"])
    y = rng.integers(2, size=600)
    selector = TransformSelector(columns=[], interactions=[("a", "b")]).fit(data, y)
    row = check_assumptions(data, y, selector=selector).query("check == 'repeated_rows'").iloc[0]
    assert row["value"] == data.assign(y=y).duplicated().sum() > 30
    assert row["passed"]
