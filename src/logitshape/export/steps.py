"""What can be exported: fitted selectors, then at most one model, that fit each other."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from logitshape.errors import ExportError, counted, listing
from logitshape.model import LogisticModel
from logitshape.selector import TransformSelector

Step: TypeAlias = TransformSelector | LogisticModel


def exportable_steps(obj: Any) -> list[Step]:
    """Give the estimators in the order in which rows meet them, or say why there is no export."""
    named = list(_flatten(obj, ""))
    if not named:
        raise ExportError("The Pipeline holds no TransformSelector or LogisticModel.")
    for (name, earlier), (next_name, later) in pairwise(named):
        if isinstance(earlier, LogisticModel):
            raise ExportError(f"Step {name!r} is a LogisticModel, so it must be the last step.")
        given, schema = earlier._state.output.flat_names, later._state.schema
        by_name = earlier._state.schema.named and schema.named
        if len(given) != len(schema.names) or (by_name and tuple(given) != schema.names):
            raise ExportError(
                f"Step {name!r} gives {counted(len(given), 'column')} ({listing(given)}), but step "
                f"{next_name!r} was fitted on {listing(schema.names)}. Fit the Pipeline as a whole."
            )
    return [step for _, step in named]


def _flatten(obj: Any, name: str) -> Iterator[tuple[str, Step]]:
    # Exact types: a subclass may compute something that the export would silently leave out.
    if type(obj) is Pipeline:
        for inner, step in obj.steps:
            if step not in (None, "passthrough"):
                yield from _flatten(step, f"{name}__{inner}" if name else inner)
    elif type(obj) in (TransformSelector, LogisticModel):
        check_is_fitted(obj)
        if isinstance(obj, TransformSelector):
            _require_formulas(obj)
        yield name, obj
    else:
        what = f"Step {name!r} ({type(obj).__name__})" if name else type(obj).__name__
        raise ExportError(
            f"{what} cannot be exported; only a TransformSelector, a LogisticModel or a Pipeline "
            "of them can. Of a search, pass best_estimator_; apply other steps to the data first."
        )


def _require_formulas(selector: TransformSelector) -> None:
    for selection in selector._state.selections:
        if selection.shape and not selection.shape.form.is_formula:
            raise ExportError(
                f"Transform {selection.shape.form.name!r}, chosen for {selection.feature!r}, is a "
                "Python function and cannot be exported. State it as a Formula, built from "
                "logitshape.transforms.x and call, and fit again."
            )
