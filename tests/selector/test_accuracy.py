"""Scores from column summaries against independent fits on every row."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitshape import TransformSelector
from logitshape.errors import FitWarning
from logitshape.transforms.classic import CLASSIC
from tests import all_rows
from tests.transforms.support import terms as learned_terms

MILLION = 1_000_000


def classic_terms(x):
    safe = np.where(x == 0, 1.0, x)
    terms = {"identity": x, "reciprocal": (x != 0) / safe}
    terms |= {"poly2": x + x * x, "poly3": x + x * x + x * x * x}
    return terms | ({"sqrt": np.sqrt(x), "ln": np.log(safe)} if x.min() >= 0 else {})


def all_row_aic(terms, y, k, weights=None, dtype=float):
    n = len(y) if weights is None else weights.sum()
    return n * np.log(all_rows.fit(terms, y, weights, dtype)[1] / n) + 2 * k


def assert_classic_scores(x, y, tolerance, weights=None):
    selector = TransformSelector(CLASSIC, weighting="frequency").fit(x[:, None], y, weights)
    expected = pd.Series({n: all_row_aic([t], y, 2, weights) for n, t in classic_terms(x).items()})
    found = selector.report_.set_index("transform")["aic_rss"]
    np.testing.assert_allclose(found[expected.index], expected, rtol=0, atol=tolerance)
    assert expected[selector.selected_["x0"]] <= expected.min() + 2e-6


def far_clusters(rng, n):
    x = rng.normal(size=n) + np.where(rng.random(n) < 0.5, 10, 1e4)
    return x, x / 5e3 - 1


def stray_zero(rng, n):
    x = np.append(0.0, rng.normal(2000, 10, n - 1))
    return x, (x - 2000) / 10


# Each gives a column and its true logit.
HARD = {
    "heavy tail": lambda rng, n: (x := rng.pareto(1.5, n) + 1, np.log(x) - 1),
    "offset with a stray zero": stray_zero,
    "two far clusters": far_clusters,
    "both sides of zero": lambda rng, n: (x := rng.normal(0, 3, n), x / 2),
    "0.1% events": lambda rng, n: (x := rng.lognormal(0, 1, n), np.log(x) - 7.4),
    "near step": lambda rng, n: (x := rng.random(n), 200 * (x - 0.5)),
    "sorted, mostly zero": lambda rng, n: (
        x := np.sort(rng.exponential(5, n) * (rng.random(n) < 0.3)),
        np.sqrt(x) - 2,
    ),
}


def hard_column(name, n, seed=0):
    rng = np.random.default_rng(seed)
    x, logit = HARD[name](rng, n)
    return x, rng.logistic(size=n) < logit


@pytest.mark.parametrize("name", HARD)
def test_hard_million_row_columns(name):
    assert_classic_scores(*hard_column(name, MILLION), 1e-3)


def test_full_separation_of_a_million_rows_is_scored_at_its_limit():
    x = np.random.default_rng(0).lognormal(size=MILLION)
    with pytest.warns(FitWarning, match="separates"):
        report = TransformSelector().fit(x[:, None], x > 1.3).report_
    assert (report["status"] == "separated").all()
    assert (report["aic_rss"] == -np.inf).all()


def test_one_swapped_pair_among_many_rows_is_not_separation():
    x = np.arange(1.0, 50_001)
    y = x > 30_000
    y[[29_998, 30_001]] = True, False
    row = TransformSelector(["identity"]).fit(x[:, None], y).report_.iloc[0]
    assert row["status"] == "ok"
    assert row["aic_rss"] == pytest.approx(all_row_aic([x], y, 2, dtype=np.longdouble), abs=1e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    rows=st.integers(2_001, 25_000),
    spread=st.floats(0.01, 2),
    unit=st.sampled_from([1e-6, 0.1, 1.0, 1e4]),
    offset=st.sampled_from([0.0, -1.0, 100.0]),
    slope=st.floats(-8, 8),
    base=st.floats(-3, 1),
    weighted=st.booleans(),
)
def test_any_smooth_column(seed, rows, spread, unit, offset, slope, base, weighted):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x, y = (np.exp(spread * z) + offset) * unit, rng.logistic(size=rows) < base + slope * z
    assert_classic_scores(x, y, 1e-4, rng.uniform(0.2, 2, rows) if weighted else None)


@pytest.mark.parametrize("name", ["heavy tail", "both sides of zero", "sorted, mostly zero"])
@pytest.mark.parametrize(
    ("candidates", "rows"),
    [(["extended", "spline5", "cubic", "spline3+is_zero"], 20_000), ("fp2", 3_000)],
)
def test_forms_with_knots_caps_spikes_and_shifts(name, candidates, rows):
    x, y = hard_column(name, rows)
    report = TransformSelector(candidates).fit(x[:, None], y).report_.dropna(subset="aic_rss")
    assert len(report) >= 8
    assert "not_converged" not in set(report["status"])
    for row in report.itertuples():
        terms = learned_terms(row.transform, x, x).T
        expected = all_row_aic(terms, y, row.k, dtype=np.longdouble if rows < 5000 else float)
        assert row.aic_rss == pytest.approx(expected, abs=1e-4), row.transform


def test_extra_memory_does_not_grow_with_the_columns():
    rng = np.random.default_rng(0)
    rows = 600_000
    X = pd.DataFrame({f"c{j}": rng.lognormal(size=rows) for j in range(15)})
    y = rng.logistic(size=rows) < np.log(X["c0"])
    tracemalloc.start()
    TransformSelector().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 8 * rows


@pytest.mark.parametrize("seed", [47, 52])
def test_steep_powers_of_a_shifted_column_reach_the_maximum(seed):
    # The shift leaves the smallest value so near zero that its terms dwarf all others.
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 3, 2000)
    y = rng.logistic(size=2000) < x / 6
    shifted = (x + (np.diff(np.sort(x)).min() - x.min())).astype(np.longdouble)
    report = TransformSelector(["fp(-2,-1)"]).fit(x[:, None], y).report_.set_index("transform")
    expected = all_rows.fit([shifted**-2, 1 / shifted], y)[0]
    assert report.loc["fp(-2,-1)", "log_likelihood"] == pytest.approx(expected, abs=1e-3)
