"""The whole analysis as one self-contained HTML page."""

import os
from collections.abc import Hashable
from importlib import metadata, resources
from typing import Any

import numpy as np

from logitshape.classifier import Classifier
from logitshape.credit.card import Scorecard
from logitshape.display.plots.study import Study
from logitshape.display.report import contents, files, methods, wording
from logitshape.display.report.checks import checks_part
from logitshape.display.report.performance import Given, results_part
from logitshape.errors import ParameterError, require_extra
from logitshape.fitted import fitted, last_step, leaves, selectors_in
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.performance.evaluation import predictions_of
from logitshape.metrics.layout import count_text
from logitshape.selector import TransformSelector

_DEVELOPMENT = "Development rows"
_NOTHING = dict.fromkeys(["forms", "model", "card", "results"]) | {"cautions": ()}


class Page(str):
    """HTML text that does not flood a console or a notebook when it is echoed."""

    def __repr__(self) -> str:
        return f"<HTML page of {len(self):,} characters>"


def html_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    test: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    title: str | None = None,
    observations: bool = True,
    checks: bool = True,
) -> str:
    """Write up a selector, model or scorecard as one page, which needs no script or network.

    The page says which forms were chosen and why, and has the ranked candidates, the plots, odds
    ratios in original units, the model's summary, tests and equation, its performance, the
    assumption checks and a methods section. That of a scorecard has its points, performance and
    gains.

    Parameters
    ----------
    model : TransformSelector, LogisticModel, ShapeModel, a Pipeline that ends in one, or Scorecard
        Fitted. Selectors are also found inside a ``ColumnTransformer``.
    X, y : as for ``model.fit``
    path : str or Path, optional
        A file to write. It is replaced in one step, and so is never half-written.
    test : (X_new, y_new) or (X_new, y_new, sample_weight), optional
        Rows that the fit never saw. Their scores, calibration and decision curve stand apart from
        the development figures. A scorecard gets their gains and their stability.
    sample_weight, groups : array or Series, optional
        As in the fit.
    title : str, optional
        The heading of the page.
    observations : bool, default=True
        Draw single observations, histograms and Q-Q plots, and name influential rows by position.
        The page never holds a table of rows. With False it still shows each column's range, its
        quartiles and the names of its levels.
    checks : bool, default=True
        Run `check_assumptions` and `anova`, which take several refits.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import TransformSelector, html_report
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> selector = TransformSelector(columns=["area error"]).fit(X, y)
    >>> "<h2>Methods</h2>" in html_report(selector, X, y)
    True
    """
    require_extra("plot", "matplotlib", "jinja2")
    last = last_step(model)
    if not isinstance(last, TransformSelector | Classifier) and not isinstance(model, Scorecard):
        raise ParameterError(
            "model must be a TransformSelector, a LogisticModel, a ShapeModel, a Pipeline that "
            f"ends in one, or a scorecard; got {type(last).__name__}. For another classifier, pass "
            "the steps before it."
        )
    if test is not None and isinstance(last, TransformSelector):
        raise ParameterError("test needs a model, as a selector alone predicts nothing.")
    target = None if path is None else files.destination(path)
    own, held_out = Given(X, y, sample_weight), None if test is None else Given.of_test(test)
    if isinstance(model, Scorecard):
        parts = _card_parts(model, own, held_out)
    elif isinstance(last, TransformSelector):
        parts = _selector_parts(model, own, None, observations)
    else:
        parts = _model_parts(model, own, held_out, groups, observations, checks)
    parts |= {"observations": observations} | ({} if title is None else {"title": title})
    page = _render(**_NOTHING | parts)
    if target is not None:
        files.replace_text(target, page)
    return page


def _selector_parts(model: Any, own: Given, event: Hashable, observations: bool) -> dict[str, Any]:
    found = selectors_in(model, own.X)
    studies = [(s, Study(s, seen, own.y, own.sample_weight, event)) for s, seen in found]
    if not studies:
        return {"forms": [], "methods": []}
    outcome = studies[-1][1].outcome
    sampling = outcome.given is not None and outcome.weighting.sampling
    effective = outcome.totals if sampling else None
    n_rows = len(outcome.labels.codes[outcome.rows])
    return {
        "title": f"Forms of the predictors of {outcome.name}",
        "classes": wording.class_counts(outcome.classes, outcome.totals, n_rows, sampling),
        "forms": [contents.forms_part(s, study, observations) for s, study in studies],
        "methods": [methods.selector_methods(s, effective) for s, _ in studies],
    }


def _model_parts(
    model: Any, own: Given, test: Given | None, groups: Any, observations: bool, checks: bool
) -> dict[str, Any]:
    state = fitted(model, FittedModel)
    sample, apparent = state.sample, predictions_of(model, *own)
    same_rows = bool(np.allclose(apparent.totals, sample.totals))
    # Before the slow parts, as this is what finds faults in the test rows.
    results = results_part(model, own, apparent, test, _DEVELOPMENT if same_rows else "Rows given")
    # The selector's plots show the event that the model predicts.
    parts = _selector_parts(
        model, own, state.classes[1] if len(state.classes) == 2 else None, observations
    )
    steps = [type(step).__name__ for _, step in leaves(model)][:-1]
    steps = [] if steps == ["TransformSelector"] else steps  # it has a paragraph of its own
    selected = any(part.searched for part in parts["forms"])
    cautions = state.problems()
    if not same_rows:
        cautions.append(
            f"The model was fitted on {count_text(sample.totals.sum())} observations, and its "
            "summary describes those. The plots, quartiles, scores and checks use other rows or "
            f"weights, which make {count_text(apparent.totals.sum())}."
        )
    checked = checks_part(state, last_step(model), own, observations) if checks else None
    cautions += [checked.caution] if checked and checked.caution else []
    return parts | {
        "title": f"Logistic regression of {sample.outcome}",
        "classes": wording.class_counts(
            state.classes, sample.totals, sample.n_rows, sample.sampling
        ),
        "cautions": cautions,
        "selected": selected,
        "model": contents.model_part(model, own.X, own.sample_weight, observations),
        "tests": contents.tests_part(model, *own, groups) if checks and same_rows else None,
        "results": results,
        "checks": checked,
        "methods": [
            *parts["methods"],
            methods.model_methods(state, last_step(model), steps, selected),
            results.methods,
        ],
    }


def _card_parts(card: Scorecard, own: Given, test: Given | None) -> dict[str, Any]:
    apparent = predictions_of(card, *own)
    results = results_part(card, own, apparent, test, _DEVELOPMENT)
    return {
        "title": f"Scorecard for {apparent.event_name}",
        "classes": results.cohorts[0].counts,
        "card": card.to_html(),
        "results": results,
        "methods": [methods.card_methods(card), results.methods],
    }


def _render(**parts: Any) -> Page:
    import jinja2

    source = (
        resources.files("logitshape.display.report").joinpath("page.html.jinja").read_text("utf-8")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["listed"] = wording.join
    version = metadata.version("logitshape")
    return Page(
        environment.from_string(source).render(
            version=version, max_drawn=contents.MAX_DRAWN, **parts
        )
    )
