"""The HTML report: what it says, what it leaves out, and how it is written."""

import base64
import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from logitshape import LogisticModel, Transform, TransformSelector, html_report
from logitshape.display.report import contents, pictures
from logitshape.errors import FitWarning, ParameterError
from logitshape.fitted import selectors_in
from tests import datasets
from tests.display.support import Page, pima_model, restrained_selector, xy


@pytest.fixture
def figures(monkeypatch):
    """Collect the report's figures instead of rendering them, which takes most of its time."""
    drawn = []
    monkeypatch.setattr(pictures, "compact_png", lambda figure, dpi: drawn.append(figure) or b"")
    return drawn


@pytest.fixture(scope="module")
def small():
    X, y = datasets.numeric("pima")
    return TransformSelector().fit(X[["ped"]], y), X[["ped"]], y


@pytest.fixture(scope="module")
def whole():
    return Page(html_report(*pima_model()))


def test_the_page_stands_alone(whole):
    assert not {tag for tag, _ in whole.tags} & {"script", "link", "iframe", "object", "form"}
    assert {link[1:] for link in whole.values("href")} <= set(whole.values("id"))
    assert "url(" not in whole.text
    sizes = []
    for source in whole.values("src"):
        data = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        assert len(Image.open(io.BytesIO(data)).getcolors()) > 20
        sizes.append(len(source))
    # Scores, forest, two rows of effects, calibration, five features. Twenty features take 30.
    assert len(sizes) == len(whole.values("alt")) == 10
    assert 30 * max(sizes) < 2_800_000


def test_the_page_has_the_ratios_of_rms_the_summary_and_the_checks(whole):
    # summary(lrm(type ~ rcs(glu, 4) + rcs(age, 3) + log(ped) + pol(bmi, 2) + npreg, Pima.te))
    assert ["age", "37", "23", "1 against 0", "4.58 (1.78 to 11.83)"] in [
        row[:5] for row in whole.rows
    ]
    assert "332 observations: 223 with outcome 0, 109 with outcome 1." in whole.text
    assert "Hosmer-Lemeshow test" in whole.text
    assert "take the chosen forms as given" in whole.text
    results = {(row[0], row[1]): row[3] for row in whole.rows if len(row) == 5}
    assert results["Variance inflation", "bmi"] == "passed"
    assert results["Variance inflation", "ped_ln"] == "passed"
    assert results["Events per parameter", ""] == "passed"
    assert results["Relevance (p-value)", "npreg"] == "to consider"


def test_candidates_are_ranked_with_the_scores_of_r(small, figures):
    page = Page(html_report(*small))
    scores = datasets.reference("classic").query("dataset == 'pima' and feature == 'ped'")
    scores = (
        scores.set_index("transform")["aic_rss"].round(6).sort_index().sort_values(kind="stable")
    )
    ranked = [row[:3] for row in page.rows if len(row) == 6][1:]
    assert ranked == [[n, str(i), f"{v:.1f}"] for i, (n, v) in enumerate(scores.items(), 1)]
    gain = scores["identity"] - scores.min()
    assert f"is {gain:.1f} below that of a straight line, a gain that chance could" in page.text
    assert "Assumption" not in page.text


def test_the_methods_state_the_settings(figures):
    X, y = datasets.numeric("credit")
    X = X[["Income"]]
    selector = TransformSelector(
        "fp1",
        criterion="closed_test",
        alpha=0.01,
        min_gain=500,
        outliers=(0.02, 0.98),
        missing="indicator",
        out_of_range="clip",
    )
    model = make_pipeline(selector, LogisticModel(firth=True, confidence=0.9, threshold=0.3))
    text = Page(html_report(model.fit(X, y), X, y, checks=False)).text
    for phrase in (
        "(the fp1 set)",
        "closed test of fractional polynomials at the 1% level",
        "improve on identity by over 500",
        "and more than 500 was required",
        "beyond the 2% and 98% quantiles",
        "filled with the median",
        "held at its ends",
        "to 4,454 observations by Firth's penalised likelihood",
        "at the 90% level",
        "a probability of 0.3 or more",
        "Rows with no value, left out of this comparison: 381.",
        "Not run for this report",
    ):
        assert phrase in text


def test_names_and_labels_stay_text(figures):
    data = datasets.frame("carData", "Womenlf")
    mark = "<script>'\"&amp; {{ 7 * 7 }} $a$ é"
    X = pd.DataFrame({f"{mark} x": data["hincome"], f'"><i {mark}': mark + data["children"]})
    y = (mark + data["partic"]).rename(f"</title>{mark}")
    model = make_pipeline(TransformSelector([Transform(mark, np.sqrt)]), LogisticModel()).fit(X, y)
    page = Page(html_report(model, X, y))
    assert not {tag for tag, _ in page.tags} & {"script", "i"}
    assert page.text.count("<script>") == page.text.count("&amp; {{ 7 * 7 }} $a$ é") > 40
    assert [X.columns[1], f"{mark}present", f"{mark}absent"] in [row[:3] for row in page.rows]
    assert f"Probability against {mark} x, its histogram and its Q-Q plot" in page.values("alt")


def test_a_selector_deep_in_a_pipeline_is_drawn_on_what_it_saw(figures):
    X, y = datasets.numeric("pima")
    inner = make_pipeline(FunctionTransformer(lambda rows: 1000 * rows), TransformSelector())
    columns = make_column_transformer((inner, ["ped"]), ("passthrough", ["glu"]))
    model = make_pipeline(columns, LogisticModel(reference=1)).fit(X, y)
    page = Page(html_report(model, X, y))
    assert "Transformed: 1 of 1 examined (ped)" in page.text
    assert xy(figures[1].axes[0], "chosen")[0, -1] == 2420
    assert figures[1].axes[0].get_ylabel() == "Probability of type = 0"
    assert [row[0] for row in page.rows if "0 against 1" in row] == ["glu", "ped"]


@pytest.mark.parametrize("convert", [np.asarray, lambda X: pl.DataFrame(X.to_dict("list"))])
def test_arrays_and_polars_give_the_same_tables(convert, small, figures):
    _, X, y = small
    X, y = X.set_axis(["x0"], axis=1), y.to_numpy()
    expected, found = (
        Page(html_report(LogisticModel().fit(rows, y), rows, y)).rows for rows in (X, convert(X))
    )
    assert found == expected


def test_weights_are_used_and_missed(small, figures):
    _, X, y = small
    weights = np.full(len(y), 3)
    model = LogisticModel().fit(X, y, weights)
    page = Page(html_report(model, X, y, sample_weight=weights))
    (size,) = (row[2] for row in page.rows if row[0] == "Rows per parameter")
    assert float(size) == pytest.approx(996 / (X.shape[1] + 1), abs=0.5)
    assert "The model was fitted on" not in page.text
    assert "fitted on 996 observations" in Page(html_report(model, X, y)).text


def test_separation_is_said_in_words(figures):
    X, y = np.arange(1.0, 21)[:, None], np.arange(20) > 9
    with pytest.warns(FitWarning):
        model = make_pipeline(TransformSelector(), LogisticModel()).fit(X, y)
    page = Page(html_report(model, X, y))
    for phrase in ("separates the classes", "Separation: some rows", "not estimable"):
        assert phrase in page.text
    assert not {"nan", "inf", "-inf"} & {cell for row in page.rows for cell in row}


def test_single_rows_can_be_kept_off_the_page(small, figures):
    _, X, y = small
    X = X.assign(ped=X["ped"].mask(X.index == y.idxmin(), 40)).rename(index="patient {}".format)
    y = y.to_numpy()
    model = make_pipeline(TransformSelector([]), LogisticModel()).fit(X, y)

    def shown(observations):
        figures.clear()
        html = html_report(model, X, y, observations=observations)
        assert "patient" not in html
        lines = [line for figure in figures for ax in figure.axes for line in ax.lines]
        dots = [line for line in lines if line.get_linestyle() == "None"]
        return "at positions" in html, {line.get_gid() for line in dots if len(line.get_xdata())}

    named, marks = shown(True)
    assert named
    assert {"chosen rows", "rows", "outliers", "rug"} <= marks
    assert shown(False) == (False, {"rates", "ratios"})


def test_wide_data_is_drawn_only_where_it_gains_most(figures, monkeypatch):
    monkeypatch.setattr(contents, "MAX_DRAWN", 1)
    X, y = datasets.numeric("credit")
    X = X[["Age", "Seniority", "Time"]]
    page = Page(html_report(TransformSelector().fit(X, y), X, y))
    assert [figure.axes[0].get_xlabel() for figure in figures] == ["Seniority"]
    assert [tag for tag, _ in page.tags].count("h3") == 3


def test_a_selector_with_nothing_to_examine_says_so():
    X, y = pd.DataFrame({"flag": [0, 1] * 5}), [0, 0, 1, 1, 0] * 2
    assert "it has only two values" in html_report(TransformSelector().fit(X, y), X, y)


def test_threads_give_the_same_page(small):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: html_report(*small), range(3)))) == 1


def test_the_file_is_the_page_and_keeps_its_permissions(small, figures, tmp_path):
    path = tmp_path / "report.html"
    path.touch(0o600)
    page = html_report(*small, path, title="Café")
    assert path.read_text(encoding="utf-8") == page
    assert "<h1>Café</h1>" in page
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError("the disk is full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(failure, small, figures, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        html_report(*small, path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_bad_input_is_named(small, tmp_path):
    selector, X, y = small
    with pytest.raises(FileNotFoundError, match="no folder"):
        html_report(*small, tmp_path / "absent" / "report.html")
    with pytest.raises(ParameterError, match="must name a file"):
        html_report(*small, tmp_path)
    with pytest.raises(ParameterError, match="got LogisticRegression"):
        html_report(make_pipeline(selector, LogisticRegression()), X, y)
    for unfitted in (TransformSelector(), make_pipeline(TransformSelector(), LogisticModel())):
        with pytest.raises(NotFittedError):
            html_report(unfitted, X, y)


def test_terms_from_an_array_have_the_names_that_the_selector_gave(figures):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = rng.logistic(size=1500) < X[:, 0] ** 2 + X[:, 1] - 1
    model = make_pipeline(TransformSelector(["quadratic"], criterion="bic"), LogisticModel())
    rows = Page(html_report(model.fit(X, y), X, y)).rows
    names = ["x0_quadratic_1", "x0_quadratic_2", "x1"]
    first = [row[0] for row in rows].index("intercept") + 1
    assert [row[0] for row in rows[first : first + 3]] == names
    assert [row[1] for row in rows if row[0] == "Variance inflation"] == ["x0", "x1"]


@pytest.mark.parametrize(
    "key", [["c", "b"], [2, 1], [-1], slice("b", "c"), slice(1, None), [False, True, True], "b"]
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_a_selector_gets_its_columns_as_a_column_transformer_gives_them(key, library):
    rng = np.random.default_rng(0)
    X = library(pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc")))
    steps = make_column_transformer((TransformSelector([]), key)).fit(X, np.arange(60) % 2)
    ((selector, columns),) = selectors_in(steps, X)
    assert np.array_equal(np.asarray(selector.transform(columns)), steps.transform(X))


def test_candidates_without_a_rank_are_told_truthfully(figures):
    selector, X, y = restrained_selector()
    report, page = selector.report_, Page(html_report(selector, X, y))
    weak = report[report["feature"] == "weak"].set_index("transform")
    assert selector.selected_["weak"] == "identity" != weak["bic"].idxmin()
    assert ["weak", "no transform", "", "no candidate gains enough"] in page.rows
    assert "no candidate has a lower" not in page.text
    assert f"{weak['bic'].idxmin()} scores lower, but was set aside: it leads" in page.text
    methods = page.text.rpartition("The candidates")[2]
    assert "not fitted in full" in methods
    # The list names eleven candidates, and counts the rest.
    compared = report["bic"].notna() | report["note"].str.startswith("screened out")
    assert f"and {report.loc[compared, 'transform'].nunique() - 11} others" in methods
