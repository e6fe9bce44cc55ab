"""Fitting copies of any classifier to some of the rows."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from logitshape._arrays import Ints
from logitshape.classifier import Classifier
from logitshape.data.table import read_table, read_vector
from logitshape.errors import FitWarning, ParameterError, RangeWarning, warn
from logitshape.fitted import last_step
from logitshape.inspection.performance.splits import Subset
from logitshape.selector import TransformSelector

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Trainer:
    """An unfitted model and its data. Weights reach the steps of a `routed` one by request."""

    model: Any
    X: Any
    y: Any
    routed: bool

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, weighting: str | None) -> "Trainer":
        """Prepare a copy that scores unseen levels, and takes weights of this kind, if any."""
        from sklearn.preprocessing import OneHotEncoder

        if not hasattr(model, "fit"):
            raise ParameterError(
                f"A {type(model).__name__} cannot be refitted. Validate the model that it was made "
                "from, or pass it to evaluate with other rows."
            )
        model = clone(model)
        steps = [model, *_inner(model)]
        for step in steps:
            if isinstance(step, Classifier | TransformSelector):
                wanted = {"unknown": "average", "verbose": False}
                wanted |= {} if weighting in (None, "auto") else {"weighting": weighting}
                step.set_params(**{k: v for k, v in wanted.items() if k in step.get_params()})
            elif isinstance(step, OneHotEncoder) and step.handle_unknown == "error":
                step.set_params(handle_unknown="ignore")
        if weighting is not None:
            last = last_step(model)
            if not (has_fit_parameter(last, "sample_weight") or _inner(last)):
                raise ParameterError(
                    f"{type(last).__name__} does not take sample_weight. Leave the weights out, or "
                    "repeat the rows."
                )
        if routed := weighting is not None and len(steps) > 1:
            _request_weights(steps)
        return cls(model, read_table(X).native, read_vector(y, "y").native, routed)

    def rows(self, rows: Ints) -> Any:
        """Give some rows of X, in its own type."""
        return read_table(self.X).take(rows)

    def fit(self, part: Subset) -> Any:
        """Fit a copy to some rows."""
        y = read_table(self.y).take(part.rows)
        y = y if isinstance(y, np.ndarray) else nw.from_native(y, eager_only=True)
        y = nw.to_native(y[:, 0], pass_through=True)
        # One gap makes objects of booleans, which scikit-learn refuses even where none is left.
        y = y.infer_objects() if isinstance(y, pd.Series) else y
        weights = {} if part.weights is None else {"sample_weight": part.weights}
        routing = self.routed or get_config()["enable_metadata_routing"]
        with config_context(enable_metadata_routing=routing):
            return clone(self.model).fit(self.rows(part.rows), y, **weights)


def _inner(model: Any) -> list[Any]:
    return [part for part in model.get_params().values() if isinstance(part, BaseEstimator)]


def _request_weights(steps: Sequence[Any]) -> None:
    """Ask for the weights in every step that takes them, unless its user has declined them."""
    from sklearn.metrics import get_scorer, get_scorer_names

    with config_context(enable_metadata_routing=True):
        for step in steps:
            if (
                isinstance(name := getattr(step, "scoring", None), str)
                and name in get_scorer_names()
            ):
                step.set_params(scoring=get_scorer(name).set_score_request(sample_weight=True))
            for method in ("fit", "score"):
                request = getattr(step.get_metadata_routing(), method, None)
                asked = getattr(request, "requests", {}).get("sample_weight")
                setter = getattr(step, f"set_{method}_request", None)
                if (
                    setter
                    and "sample_weight" in signature(setter).parameters
                    and asked is not False
                ):
                    setter(sample_weight=True)


@contextmanager
def recorded_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Collect warnings instead of showing them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Held-out rows are bound to lie beyond some fold's range, and to hold new levels.
        warnings.simplefilter("ignore", RangeWarning)
        warnings.filterwarnings("ignore", "Found unknown categories")
        yield caught


def run_refits(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    unit: str,
    known: set[str],
    n_jobs: int | None,
    verbose: bool,
) -> list[Result]:
    """Do the tasks on `n_jobs` processes. Warnings that are not `known` are summed up in one."""
    from sklearn.utils.parallel import Parallel, delayed
    from tqdm import tqdm

    # Also around all tasks, as those of a threading backend restore each other's filters.
    with recorded_warnings():
        jobs = Parallel(n_jobs, return_as="generator")(delayed(_quietly)(work, t) for t in tasks)
        done = list(tqdm(jobs, "Refitting", len(tasks), unit=unit) if verbose else jobs)
    if warned := [new for _, said in done if (new := [m for m in said if m not in known])]:
        warn(f"{len(warned)} of {len(tasks)} {unit}s warned. The first: {warned[0][0]}", FitWarning)
    return [result for result, _ in done]


def _quietly(work: Callable[[Task], Result], task: Task) -> tuple[Result, list[str]]:
    with recorded_warnings() as caught:
        return work(task), [str(warning.message) for warning in caught]
