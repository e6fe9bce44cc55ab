"""The assumptions that take a fit to check: relevance, linearity, residuals, influence."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import xlog1py

from logitshape._arrays import Floats
from logitshape.design.spec import FeatureTerms
from logitshape.errors import listing
from logitshape.inference.cases import Cases
from logitshape.inference.fitting import fit_equation
from logitshape.inspection.findings import Finding, judged
from logitshape.metrics.calibration import chi_square_p
from logitshape.solver.whitening import row_blocks

_LEVEL = 0.05
_SERIAL_LEVEL = 0.01
_MAX_COOK = 0.5


class FitChecks:
    """The model with every predictor linear, and the checks that compare others with it."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self.problem = cases, cases.problem
        self.n_events = len(cases.sample.classes) - 1
        self.fit, self.equation = fit_equation(cases.problem)
        self.n_terms = int(np.count_nonzero(~self.equation.aliased))

    def _p_value(self, terms: Floats) -> float:
        """Test the model against one with more or fewer terms, by the likelihood ratio."""
        fit, equation = fit_equation(replace(self.problem, terms=terms))
        df = self.n_events * abs(np.count_nonzero(~equation.aliased) - self.n_terms)
        return float(chi_square_p(2 * abs(fit.log_likelihood - self.fit.log_likelihood), df))

    @cached_property
    def _proba(self) -> Floats:
        return self.equation.probabilities(self.problem.terms)[1:]

    @cached_property
    def _residuals(self) -> Floats:
        observed = self.problem.codes == np.arange(1, self.n_events + 1)[:, None]
        return np.asarray(observed - self._proba)

    def relevance(self, parts: list[FeatureTerms]) -> Iterator[Finding]:
        """Give the p-value for dropping each predictor."""
        advice = (
            "It adds little to the others here. That breaks no assumption, and is no reason to "
            "drop a confounder or a predictor that was planned."
        )
        for name, _, part in parts:
            p_value = self._p_value(np.delete(self.problem.terms, part, axis=0))
            clear = p_value < _LEVEL
            yield Finding("relevance", name, p_value, clear or None, "" if clear else advice)

    def linearity(self, parts: list[FeatureTerms], searched: Collection[str]) -> Iterator[Finding]:
        """Give the p-value for adding x ln x, for each predictor with one continuous term."""
        terms, columns = self.problem.terms, {}
        for name, _, part in parts:
            continuous = [term for term in terms[part] if len(pd.unique(term)) > 2]
            if len(continuous) == 1:
                columns[name] = continuous[0]
        for name, values in columns.items():
            remedy = "The logit bends in this predictor. " + (
                "The form that was chosen does not remove the bend: fix a spline for it, as in "
                "fixed={column: 'spline4'}."
                if name in searched
                else "Let TransformSelector choose a form for it."
            )
            p_value = self._p_value(np.vstack((terms, _box_tidwell_term(values))))
            if np.isnan(p_value) or not self.fit.rows.any():
                advice = "Not testable: the other terms leave nothing for a bend to explain."
                yield Finding("linearity", name, np.nan, None, advice)
            else:
                yield judged("linearity", name, p_value, p_value >= _LEVEL / len(columns), remedy)

    def serial_correlation(self) -> Finding:
        """Give the correlation of each row's residual with the next one's."""
        if np.ptp(self.problem.weights):
            advice = "The rows have weights, so they are not observations in their own order."
            return Finding("serial_correlation", "", np.nan, None, advice)
        if np.count_nonzero(np.diff(self.problem.codes)) == self.n_events:
            advice = "The rows are sorted by outcome, so their order says nothing."
            return Finding("serial_correlation", "", np.nan, None, advice)
        if not self.fit.rows.any():
            advice = "Every row is predicted exactly, so there are no residuals."
            return Finding("serial_correlation", "", np.nan, None, advice)
        products = (self._residuals[:, 1:] * self._residuals[:, :-1]).sum(axis=0)
        # The residuals' variance differs by row, so the products estimate their own.
        p_value = chi_square_p(products.sum() ** 2 / (products @ products + 1e-300), 1)
        remedy = (
            "Neighbouring rows have related residuals. If they share a person, place or time, "
            "the standard errors are wrong: use a model for clustered data, such as GEE."
        )
        value = products.sum() / (self._residuals**2).sum()
        return judged("serial_correlation", "", value, p_value >= _SERIAL_LEVEL, remedy)

    def separation(self) -> Finding:
        """Count the rows for which some class is ruled out."""
        if self.fit.separation is None:
            return judged("separation", "", 0, True, "")
        count = self.fit.separation.separated.reshape(self.n_events, -1).any(axis=0).sum()
        lost = np.flatnonzero(self.equation.free[:, 1:].any(axis=(0, 2)))
        names = ", ".join(self.cases.design.terms[j] for j in lost)
        remedy = (
            "These terms predict some rows with certainty, and have no finite estimate. Merge "
            "rare levels, or remove the predictor"
            + ", or use firth=True" * (self.n_events == 1)
            + "."
        )
        return judged("separation", names, count, False, remedy)

    def influence(self) -> Finding:
        """Give the largest Cook's distance."""
        distances = self.cooks_distances()
        worst = np.argsort(-distances)[: np.count_nonzero(distances > _MAX_COOK)]
        positions = np.flatnonzero(self.cases.outcome.labels.codes >= 0)[worst]
        remedy = (
            f"The estimates hinge on the rows at positions {listing(positions.tolist())}. "
            "Look for errors in them, and compare a fit without them."
        )
        return judged("influence", "", distances.max(), not len(worst), remedy)

    def cooks_distances(self) -> Floats:
        """Give Pregibon's one-step distances, in the matrix form that also fits several classes."""
        equation, identity = self.equation, np.eye(self.n_events)
        distances, counted = np.zeros(len(self.problem.codes)), np.flatnonzero(self.fit.rows)
        for block in row_blocks(len(counted), equation.coef.size):
            rows = counted[block]
            centred = self.problem.terms[:, rows].T - equation.centre
            spread = (equation.factor[:, :1] + centred @ equation.factor[:, 1:]).swapaxes(0, 1)
            covariance, p = spread @ spread.mT, self._proba[:, rows].T[..., None]
            # One observation is taken out, however many the row stands for.
            share = np.minimum(self.problem.weights[rows], 1.0)[:, None, None]
            leverage = share * (p * identity - p * p.mT) @ covariance
            residuals = share * self._residuals[:, rows].T[..., None]
            deleted = np.linalg.solve((1 + 1e-12) * identity - leverage, residuals)
            distances[rows] = (deleted.mT @ covariance @ deleted)[:, 0, 0]
        return distances / (self.n_events * (self.n_terms + 1))


def _box_tidwell_term(values: Floats) -> Floats:
    """Give x ln x, up to terms that are linear in x. It is 0 at 0; negatives are shifted there."""
    values = values - min(values.min(), 0.0)
    middle = np.median(values[values > 0])
    # About the median, so that a column such as 1e9 +- 10 keeps the digits of its bend.
    relative = (values - middle) / middle
    return np.asarray(xlog1py(1 + relative, relative) - relative)
