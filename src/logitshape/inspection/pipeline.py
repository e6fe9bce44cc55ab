"""A model, alone or at the end of a Pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline

from logitshape.errors import ParameterError
from logitshape.evaluation.fitted import unnest
from logitshape.model import LogisticModel


def split_model(model: Any) -> tuple[Pipeline | None, LogisticModel]:
    """Give the steps before the ``LogisticModel`` (None if there are none), and the model.

    Both share their estimators with `model`, which need not be fitted.
    """
    steps, last = unnest(model)
    if not isinstance(last, LogisticModel):
        found = type(last).__name__ if last is model else f"a Pipeline that ends in {last!r}"
        raise ParameterError(
            f"model must be a LogisticModel or a Pipeline that ends in one; got {found}."
        )
    steps = [(name, step) for name, step in steps if step not in (None, "passthrough")]
    return Pipeline(steps) if steps else None, last
