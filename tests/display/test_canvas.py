"""What holds for all plots: legible, literal, lazy, and with no trace in matplotlib's state."""

import subprocess
import sys
from itertools import pairwise

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, Transform, TransformSelector, errors, html_report, plots
from tests import datasets
from tests.display.support import axes, legend_of, pima_model


@pytest.fixture
def screenless():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def boxes(texts):
    return [text.get_window_extent() for text in texts if text.get_text()]


def test_names_are_never_mathematics_or_hidden():
    # Read as mathematics, each of these fails to draw.
    data = datasets.frame("carData", "Womenlf")
    name, level, form = r"_in $\oops$ {é}", r"$\no$", r"_$\ln^$"
    X = pd.DataFrame({name: data["hincome"], r"$\kids$": level + data["children"]})
    y = (r"_$\x$" + data["partic"]).rename(r"$\y$")
    selector = TransformSelector([Transform(form, np.sqrt)])
    model = make_pipeline(selector, LogisticModel()).fit(X, y)
    panels = axes(10)
    plots.diagnostics(selector, X, y, ax=panels[:4])
    plots.effect(model, X, name, ax=panels[4])
    plots.effect(model, X, 1, scale="odds_ratio", ax=panels[5])
    plots.forest(model, X, ax=panels[6])
    plots.scores(selector, [name, name], ax=panels[7])
    figure = plots.calibration(model, X, y, ax=panels[8:])
    figure.draw_without_rendering()
    assert legend_of(panels[0])[:3] == [r"_$\x$fulltime", r"_$\x$parttime", f"{form} (chosen)"]
    assert {name, f"{level}absent", form} <= {text.get_text() for text in figure.findobj(Text)}


def test_thirty_long_names_stay_apart_and_on_the_page(screenless):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X.add_prefix("measured on the digitised image of a fine needle aspirate: ")
    ax = plots.scores(TransformSelector().fit(X, y))
    ax.figure.draw_without_rendering()
    labels = ax.get_yticklabels()
    assert len({label.get_text() for label in labels}) == 30
    assert not any(a.overlaps(b) for a, b in pairwise(boxes(labels)))
    assert min(box.x0 for box in boxes(labels)) >= 0


@pytest.mark.parametrize(
    "column",
    [
        lambda z: np.round(2005 + 5 * z),
        lambda z: 1e-9 * np.exp(1.5 * z),
        lambda z: 1.7e9 + 1e3 * z,
        lambda z: 100 * np.sinh(3 * z),
        lambda z: np.append(np.exp(z[1:]), 1e200),
    ],
    ids=["years", "rates", "timestamps", "signed", "one huge"],
)
def test_ticks_are_distinct_and_apart_at_any_scale(column, screenless):
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    X, y = column(z)[:, None], rng.logistic(size=400) < z
    figure = plots.diagnostics(TransformSelector().fit(X, y), X, y)
    figure.draw_without_rendering()
    for ax in figure.axes[:2]:
        low, high = ax.get_xlim()
        labels = [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
        assert len({label.get_text() for label in labels}) == len(labels) > 1
        assert not any(a.overlaps(b) for a, b in pairwise(boxes(labels)))


def test_without_ax_each_plot_opens_one_figure_and_changes_no_style(screenless):
    model, X, y = pima_model()
    style = dict(matplotlib.rcParams)
    panels = [plots.distribution(X, "glu"), plots.calibration(model, X, y)]
    single = [plots.probability(model[0], X, y, "glu"), plots.effect(model, X, "glu")]
    single.append(plots.forest(model))
    opened = [pyplot.figure(number) for number in pyplot.get_fignums()]
    assert opened == panels + [ax.figure for ax in single]
    assert dict(matplotlib.rcParams) == style


def test_imports_are_lazy_and_the_report_leaves_pyplot_alone():
    script = """
import sys
from logitshape import TransformSelector, html_report, plots
assert not {"matplotlib", "jinja2"} & set(sys.modules)
X, y = [[i] for i in range(30)], [0, 1, 1] * 10
html_report(TransformSelector().fit(X, y), X, y)
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    model, X, y = pima_model()
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    for call in (lambda: plots.forest(model), lambda: html_report(model, X, y)):
        with pytest.raises(ImportError, match=r"logitshape\[plot\]"):
            call()
