"""The whole analysis as one self-contained HTML page."""

import os
from importlib import metadata, resources
from typing import Any

from logitshape.classifier import Classifier
from logitshape.display import contents, files, wording
from logitshape.display.marginal import Study
from logitshape.errors import ParameterError, require_extra
from logitshape.fitted import fitted, last_step, leaves
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.summary import Summary
from logitshape.inspection.assumptions import check_table
from logitshape.inspection.steps import selectors_in
from logitshape.selector import TransformSelector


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
    sample_weight: Any = None,
    title: str | None = None,
    observations: bool = True,
    checks: bool = True,
) -> str:
    """Write up a selector or a model as one page, with no script and no use of the network.

    The page says which forms were chosen and why, and has the ranked candidates, the plots, odds
    ratios in original units, the model's summary, the assumption checks and a methods paragraph.

    Parameters
    ----------
    model : TransformSelector, LogisticModel, or a Pipeline that ends in one
        Fitted. Selectors are also found inside a ``ColumnTransformer``.
    X, y : as for ``model.fit``
    path : str or Path, optional
        A file to write. It is replaced in one step, and so is never half-written.
    sample_weight : array or Series, optional
        Frequencies, as in the fit.
    title : str, optional
        The heading of the page.
    observations : bool, default=True
        Draw single observations, histograms and Q-Q plots, and name influential rows by position.
        The page never holds a table of rows. With False it still shows each column's range, its
        quartiles and the names of its levels.
    checks : bool, default=True
        Run `check_assumptions`, which refits the model twice for each predictor.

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
    if not isinstance(last, TransformSelector | Classifier):
        raise ParameterError(
            "model must be a TransformSelector, a LogisticModel, or a Pipeline that ends in one; "
            f"got {type(last).__name__}. For another classifier, pass the steps before it."
        )
    target = None if path is None else files.destination(path)
    state = fitted(model, FittedModel) if isinstance(last, Classifier) else None
    # The selector's plots show the event that the model predicts.
    event = state.classes[1] if state is not None and len(state.classes) == 2 else None
    studies = [(s, Study(s, seen, y, sample_weight, event)) for s, seen in selectors_in(model, X)]
    parts: dict[str, Any] = {
        "observations": observations,
        "max_drawn": contents.MAX_DRAWN,
        "forms": [
            contents.forms_part(selector, study, observations) for selector, study in studies
        ],
        "methods": [wording.selector_methods(selector) for selector, _ in studies],
        "model": None,
    }
    if state is None:
        outcome = studies[-1][1].outcome
        heading, totals = f"Forms of the predictors of {outcome.name}", outcome.totals
        parts["classes"] = wording.class_counts(outcome.classes, totals)
    else:
        heading = f"Logistic regression of {state.sample.outcome}"
        parts["classes"] = wording.class_counts(state.classes, state.sample.totals)
        parts["model"] = contents.model_part(model, X, y, sample_weight, observations)
        parts["summary"] = Summary(state).to_html()
        names = [type(step).__name__ for _, step in leaves(model)][:-1]
        parts["methods"].append(wording.model_methods(state, names, bool(studies)))
        parts["checks"] = []
        if checks:
            findings = check_table(
                state.design.read(X), y, sample_weight, state.sample.weighting, state.design.source
            )
            parts["checks"] = list(contents.checks_part(findings, observations))
    page = _render(title=heading if title is None else title, **parts)
    if target is not None:
        files.replace_text(target, page)
    return page


def _render(**parts: Any) -> Page:
    import jinja2

    source = resources.files("logitshape.display").joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["listed"] = wording.join
    version = metadata.version("logitshape")
    return Page(environment.from_string(source).render(version=version, **parts))
