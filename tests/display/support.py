"""Reading back what a plot has drawn, and a model with a counterpart in R."""

from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector
from tests import datasets


class Page(HTMLParser):
    """A page's tags, their attributes, its text and the cells of its tables."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self.pieces, self.in_cell = [], [], [], False
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.in_cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.pieces.append(data)
        if self.in_cell:
            self.rows[-1][-1] += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]


def axes(columns=1, rows=1):
    """Axes that pyplot does not know, and so need no closing."""
    return Figure().subplots(rows, columns)


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def xy(ax, gid, index=0):
    """A line's x and y."""
    return parts(ax, gid)[index].get_xydata().T


def limits(ax, gid, index=0):
    """The lower and the upper ends of vertical intervals."""
    return xy(ax, f"{gid} intervals", index)[1].reshape(-1, 3).T[:2]


def band_at(ax, x, index=0):
    """The lower and the upper edge of a band at one of its x."""
    vertices = np.vstack([path.vertices for path in parts(ax, "band")[index].get_paths()])
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def all_lines(figure):
    """Every coordinate of every line."""
    return np.vstack([line.get_xydata() for ax in figure.axes for line in ax.lines])


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@cache
def pima_model():
    """lrm(type ~ rcs(glu, 4) + rcs(age, 3) + log(ped) + pol(bmi, 2) + npreg, Pima.te)."""
    X, y = datasets.numeric("pima")
    X = X[["glu", "age", "ped", "bmi", "npreg"]]
    forms = {"glu": "spline4", "age": "spline3", "ped": "ln", "bmi": "quadratic", "npreg": []}
    # An outcome that bends sharply in each column makes the selector take these very forms.
    middle = (X.rank(pct=True) - 0.5).abs() < 0.3
    score = 3.0 * middle[["glu", "age", "bmi"]].sum(axis=1) + 3 * np.log(X["ped"])
    bent = np.random.default_rng(0).logistic(size=len(X)) < score - score.median()
    selector = TransformSelector(forms).fit(X, bent)
    assert list(selector.selected_.values()) == [*list(forms.values())[:4], "identity"]
    return make_pipeline(selector, LogisticModel().fit(selector.transform(X), y)), X, y


@cache
def restrained_selector():
    """A bend in "weak" that wins by BIC but not by the guard's margin, and a strong one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2500, 2)), columns=["weak", "strong"])
    y = rng.logistic(size=2500) < X["weak"] + 0.1 * X["weak"] ** 2 + X["strong"] ** 2 - 1
    # Only a long list of candidates is screened on so few rows.
    candidates = {"weak": "extended", "strong": "fp2"}
    return TransformSelector(candidates, criterion="bic", adjust=True).fit(X, y), X, y
