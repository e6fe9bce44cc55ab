"""Backends that hand every row to statsmodels, scikit-learn or a classifier."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from logitshape.backends.protocol import Backend, Design, Fit
from logitshape.errors import ParameterError

# Warning filters belong to the process, so only one thread at a time may change them.
_FILTERS = threading.RLock()


@contextmanager
def _caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with _FILTERS, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


class StatsmodelsBackend:
    """statsmodels' binomial GLM."""

    supports_weights = True

    def fit(self, designs: Sequence[Design]) -> list[Fit]:
        """Give one `Fit` per design, in order."""
        with _caught_warnings():
            return [self._fit_one(design) for design in designs]

    def _fit_one(self, design: Design) -> Fit:
        from statsmodels.genmod.families import Binomial
        from statsmodels.genmod.generalized_linear_model import GLM

        model = GLM(design.y, design.X, family=Binomial(), freq_weights=design.weights)
        # IRLS never shortens a step, so it needs to start near the top.
        near = model.fit(
            np.zeros(design.X.shape[1]), 1000, "bfgs", max_start_irls=0, gtol=1e-10, disp=False
        )
        top = model.fit(near.params, 30, tol=1e-11, tol_criterion="params", rtol=1e-10)
        return Fit(top.params if top.llf >= near.llf - 1e-8 else near.params)


class SklearnBackend:
    """scikit-learn's logistic regression, without its penalty."""

    supports_weights = True

    def fit(self, designs: Sequence[Design]) -> list[Fit]:
        """Give one `Fit` per design, in order."""
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(
            C=np.inf, solver="newton-cholesky", tol=1e-14, max_iter=300, fit_intercept=False
        )
        with _caught_warnings():
            return [Fit(model.fit(d.X, d.y, d.weights).coef_[0]) for d in designs]


class ClassifierBackend:
    """Any scikit-learn classifier with ``predict_proba``."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier
        self.supports_weights = bool(has_fit_parameter(classifier, "sample_weight"))

    def fit(self, designs: Sequence[Design]) -> list[Fit]:
        """Give one `Fit` per design, in order."""
        return [self._fit_one(design) for design in designs]

    def _fit_one(self, design: Design) -> Fit:
        terms = design.X[:, 1:]
        weights = {} if design.weights is None else {"sample_weight": design.weights}
        with _caught_warnings() as caught:
            model = clone(self.classifier).fit(terms, design.y.astype(int), **weights)
            probabilities = model.predict_proba(terms)[:, 1]
        stalled = any(issubclass(entry.category, ConvergenceWarning) for entry in caught)
        return Fit(probabilities=probabilities, converged=not stalled)


_NAMED: dict[str, Backend | None] = {
    "newton": None,
    "statsmodels": StatsmodelsBackend(),
    "sklearn": SklearnBackend(),
}


def resolve_backend(backend: object) -> Backend | None:
    """Turn the ``backend`` setting into an object, or None for the built-in solver."""
    if isinstance(backend, str):
        if backend in _NAMED:
            return _NAMED[backend]
    elif not isinstance(backend, type):
        if isinstance(backend, Backend):
            return backend
        if hasattr(backend, "predict_proba") and hasattr(backend, "get_params"):
            return ClassifierBackend(backend)
    raise ParameterError(
        "backend must be 'newton', 'statsmodels', 'sklearn', a classifier instance with "
        f"predict_proba, or an object with fit(designs) and supports_weights; got {backend!r}."
    )
