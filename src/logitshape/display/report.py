"""The whole analysis as one self-contained HTML page."""

import os
import shutil
import uuid
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from logitshape.display import contents, wording
from logitshape.display.marginal import Study
from logitshape.display.steps import selectors_in
from logitshape.errors import ParameterError, require_extra
from logitshape.evaluation.fitted import unnest
from logitshape.inspection.pipeline import split_model
from logitshape.model import LogisticModel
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
    last = unnest(model)[1]
    if not isinstance(last, TransformSelector | LogisticModel):
        raise ParameterError(
            "model must be a TransformSelector, a LogisticModel, or a Pipeline that ends in one; "
            f"got {type(last).__name__}. For another classifier, pass the steps before it."
        )
    target = None if path is None else _target(path)
    state = last._state if isinstance(last, LogisticModel) else None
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
        steps = split_model(model)[0]
        heading = f"Logistic regression of {state.sample.outcome}"
        parts["classes"] = wording.class_counts(state.classes, state.sample.totals)
        parts["model"] = contents.model_part(model, X, y, sample_weight, observations)
        parts["summary"] = last.summary().to_html()
        names = [type(step).__name__ for _, step in steps.steps] if steps else []
        parts["methods"].append(wording.model_methods(state, names, bool(studies)))
        parts["checks"] = []
        if checks:
            terms, curves = X if steps is None else steps.transform(X), _curves(steps, last)
            parts["checks"] = list(
                contents.checks_part(terms, y, sample_weight, curves, observations)
            )
    page = _render(title=heading if title is None else title, **parts)
    if target is not None:
        _replace(target, page)
    return page


def _curves(steps: Pipeline | None, model: LogisticModel) -> list[list[str]]:
    """Group the model's columns by the form that they come from, if a selector feeds it."""
    selector = unnest(steps)[1]
    if not isinstance(selector, TransformSelector):
        return []
    names, output = iter(model._state.schema.names), selector._state.output
    groups = [[next(names) for _ in group] for group in output.names]
    pairs = zip(groups, output.shapes, strict=True)
    return [group[: len(shape.form.terms)] for group, shape in pairs if shape]


def _render(**parts: Any) -> Page:
    import jinja2

    source = resources.files("logitshape.display").joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["listed"] = wording.join
    version = metadata.version("logitshape")
    return Page(environment.from_string(source).render(version=version, **parts))


def _target(path: str | os.PathLike[str]) -> Path:
    """Check the destination before any time is spent on drawing."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(target.parent)!r}; create it first.")
    if target.exists() and not target.is_file():
        raise ParameterError(f"path must name a file, such as report.html; got {str(path)!r}.")
    return target


def _replace(target: Path, text: str) -> None:
    """Write beside the target and then rename, so that it is either old or complete."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            # A page that was private stays so, from its first byte.
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
