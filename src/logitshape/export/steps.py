"""What can be exported: a scorecard, or fitted selectors and then at most one model."""

from typing import Any

from logitshape.credit.card import Scorecard
from logitshape.errors import ExportError, ParameterError
from logitshape.fitted import fitted, leaves
from logitshape.inference.fitted_model import FittedModel
from logitshape.model import LogisticModel
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selector import TransformSelector
from logitshape.shape_model import ShapeModel

Exportable = FittedModel | FittedSelector | Scorecard


def exportable(obj: Any) -> Exportable:
    """Give the fit, whose design has a stage for every step, or say why there is no export."""
    if type(obj) is Scorecard:
        return obj
    steps = list(leaves(obj))
    if not steps:
        raise ExportError("The Pipeline holds no TransformSelector or LogisticModel.")
    for name, step in steps:
        # Exact types: a subclass may compute something that the export would silently leave out.
        if type(step) is TransformSelector:
            _require_formulas(fitted(step, FittedSelector))
        elif type(step) not in (LogisticModel, ShapeModel):
            what = f"Step {name!r} ({type(step).__name__})" if name else type(step).__name__
            raise ExportError(
                f"{what} cannot be exported; only a TransformSelector, a LogisticModel, a "
                "ShapeModel or a Pipeline of them can. Of a search, pass best_estimator_; apply "
                "other steps to the data first."
            )
        elif name != steps[-1][0]:
            raise ExportError(
                f"Step {name!r} is a {type(step).__name__}, so it must be the last step."
            )
    try:
        if isinstance(steps[-1][1], TransformSelector):
            return fitted(obj, FittedSelector)
        return fitted(obj, FittedModel)
    except ParameterError as error:
        raise ExportError(str(error)) from None


def _require_formulas(selector: FittedSelector) -> None:
    for selection in selector.selections:
        if selection.shape and not selection.shape.form.is_formula:
            raise ExportError(
                f"Transform {selection.shape.form.name!r}, chosen for {selection.feature!r}, is a "
                "Python function and cannot be exported. State it as a Formula, built from "
                "logitshape.transforms.x and call, and fit again."
            )
