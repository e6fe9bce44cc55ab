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

from logitshape._arrays import Floats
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
        from scipy.optimize import minimize
        from statsmodels.genmod.families import Binomial
        from statsmodels.genmod.generalized_linear_model import GLM

        model = GLM(design.y, design.X, family=Binomial(), freq_weights=design.weights)
        # GLM's own likelihood clips probabilities near 0 and 1, which hides the maximum of a
        # heavy-tailed column. Its IRLS never shortens a step, so a trust region leads instead.
        signed = design.X * (2 * design.y - 1)[:, None]

        def loss(coef: Floats) -> float:
            return float(model.freq_weights @ np.logaddexp(0, -signed @ coef))

        near = minimize(
            loss,
            np.zeros(signed.shape[1]),
            method="trust-exact",
            jac=lambda coef: design.X.T @ (model.freq_weights * (model.predict(coef) - design.y)),
            hess=lambda coef: -model.hessian(coef, observed=False),
            options={"max_trust_radius": 1e12},
        ).x
        top = model.fit(near, 10, tol=1e-11, tol_criterion="params", rtol=1e-10).params
        return Fit(top if loss(top) <= loss(near) + 1e-8 else near)


def unpenalised_regression(**parameters: Any) -> Any:
    """Give scikit-learn's ``LogisticRegression`` with Newton's method and no penalty."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="newton-cholesky", **parameters)
    # No one spelling serves all releases: scikit-learn 1.10 replaces C by alpha.
    return model.set_params(**{"alpha": 0.0} if "alpha" in model.get_params() else {"C": np.inf})


class SklearnBackend:
    """scikit-learn's logistic regression, without its penalty."""

    supports_weights = True

    def fit(self, designs: Sequence[Design]) -> list[Fit]:
        """Give one `Fit` per design, in order."""
        model = unpenalised_regression(tol=1e-14, max_iter=300, fit_intercept=False)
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
    """Turn the ``backend`` setting into an object, or None where no other library is wanted."""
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
