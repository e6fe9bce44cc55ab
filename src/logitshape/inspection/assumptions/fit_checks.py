"""The checks that take a fit: relevance, direction, linearity, residuals and influence."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats
from logitshape.design.spec import FeatureTerms
from logitshape.errors import listing
from logitshape.inference.cases import Cases
from logitshape.inference.fitting import fit_equation
from logitshape.inspection.assumptions.findings import Finding, judged
from logitshape.inspection.assumptions.neighbours import neighbour_p_values
from logitshape.metrics.distributions import chi_square_p
from logitshape.solver.whitening import row_blocks

_LEVEL = 0.05
_SERIAL_LEVEL = 0.01
_MAX_COOK = 0.5


class FitChecks:
    """The model with every predictor linear, and the checks that compare others with it."""

    def __init__(self, cases: Cases, parts: list[FeatureTerms]) -> None:
        self.cases, self.problem, self.parts = cases, cases.problem, parts
        self.n_events = len(cases.sample.classes) - 1
        self.fit, self.equation = fit_equation(cases.problem)
        self.n_terms = int(np.count_nonzero(~self.equation.aliased))
        bends = {}
        for name, columns, part in parts:
            continuous = [j for j in part if _is_continuous(self.problem.terms[j])]
            if len(continuous) == len(columns) == 1:
                bends[name] = _box_tidwell_term(self.problem.terms[continuous[0]])
        # A predictor leaves together with its interactions, or the test would hinge on its origin.
        dropped = [
            [j for p in parts if p is part or {*part.columns} < {*p.columns} for j in p.terms]
            for part in parts
        ]
        added = list(bends.values())
        p_values = neighbour_p_values(self.problem, self.fit, self.equation, dropped, added)
        self._p_without = p_values[: len(parts)]
        self._p_bent = dict(zip(bends, p_values[len(parts) :], strict=True))

    @cached_property
    def _proba(self) -> Floats:
        return self.equation.probabilities(self.problem.terms)[1:]

    @cached_property
    def _residuals(self) -> Floats:
        observed = self.problem.codes == np.arange(1, self.n_events + 1)[:, None]
        return np.asarray(observed - self._proba)

    def relevance(self) -> Iterator[Finding]:
        """Give the p-value for dropping each predictor."""
        advice = (
            "It adds little to the others here. That breaks no assumption, and is no reason to "
            "drop a confounder or a predictor that was planned."
        )
        for (name, _, _), p_value in zip(self.parts, self._p_without, strict=True):
            clear = p_value < _LEVEL
            yield Finding("relevance", name, p_value, clear or None, "" if clear else advice)

    def direction(self) -> Iterator[Finding]:
        """Give the correlation of each predictor's adjusted log-odds with the outcome.

        Its sign is that of the crude slope on those log-odds. Of several events, each against the
        reference, the lowest is given. A predictor that interacts has no one direction.
        """
        problem, classes, level = self.problem, self.cases.sample.classes, _LEVEL / self.n_events
        members = (problem.codes == np.arange(len(classes))[:, None]) * problem.weights
        totals = members.sum(axis=1)
        means = problem.terms @ (members.T / totals)
        paired = {j for part in self.parts if part.columns[1:] for j in part.columns}
        for name, _, part in (part for part in self.parts if paired.isdisjoint(part.columns)):
            change = np.zeros((1 + len(means), self.n_events))
            change[1:][part] = means[part, 1:] - means[part, :1]
            gaps, errors = (np.diagonal(each) for each in self.equation.combine(change))
            effects = self.equation.coef[:, 1:][:, part] @ (problem.terms[part] - means[part, :1])
            squares = effects**2 @ members.T
            rows = totals[0] + totals[1:]
            share = totals[1:] / rows
            variance = (squares[:, 0] + squares.diagonal(1)) / rows - (share * gaps) ** 2
            correlations = gaps * np.sqrt(share * (1 - share) / np.where(gaps, variance, np.inf))
            e = int(correlations.argmin())
            if gaps[e] >= 0 or chi_square_p(rows[e] * correlations[e] ** 2, 1) >= level:
                yield Finding("direction", name, correlations[e], True, "")
                continue
            clear = chi_square_p((gaps[e] / errors[e]) ** 2, 1) < level
            advice = (
                f"Alone, this predictor moves the odds of {classes[1 + e]!r} one way; beside the "
                f"others, the opposite way{'' if clear else ', though within chance'}. That may be "
                "confounding, or an overlap with another predictor. Explain it before relying on "
                "its sign, or fix the direction with ShapeModel's monotone."
            )
            yield Finding("direction", name, correlations[e], False if clear else None, advice)

    def linearity(self, searched: Collection[str]) -> Iterator[Finding]:
        """Give the p-value for adding x ln x, for each predictor with one continuous term."""
        for name, p_value in self._p_bent.items():
            remedy = "The logit bends in this predictor. " + (
                "The form that was chosen does not remove the bend: fix a spline for it, as in "
                "fixed={column: 'spline4'}."
                if name in searched
                else "Let TransformSelector choose a form for it."
            )
            if np.isnan(p_value) or not self.fit.rows.any():
                advice = "Not testable: the other terms leave nothing for a bend to explain."
                yield Finding("linearity", name, np.nan, None, advice)
            else:
                level = _LEVEL / len(self._p_bent)
                yield judged("linearity", name, p_value, p_value >= level, remedy)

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
            "the standard errors are wrong: pass that as groups= to LogisticModel.fit."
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
        worst = np.flatnonzero(distances > _MAX_COOK)
        worst = worst[np.argsort(-distances[worst])]
        positions = self.cases.outcome.positions[worst]
        remedy = (
            f"The estimates hinge on the rows at positions {listing(positions.tolist())}. "
            "Look for errors in them, and compare a fit without them."
        )
        return judged("influence", "", distances.max(), not len(worst), remedy)

    def cooks_distances(self) -> Floats:
        """Give Pregibon's one-step distances, in the matrix form that also fits several classes."""
        equation, identity = self.equation, np.eye(self.n_events)
        # One observation is taken out: one of those that a frequency counts, or a sampled row.
        shares = np.minimum(self.problem.weights, np.inf if self.cases.sample.sampling else 1.0)
        distances = np.zeros(len(shares))
        for rows in row_blocks(len(shares), equation.coef.size // 4):
            centred = equation.gradient(self.problem.terms[:, rows]) * self.fit.rows[rows]
            spread = equation.factor.mT @ centred
            covariance = np.einsum("ekr,fkr->ref", spread, spread)
            p, share = self._proba[:, rows].T[..., None], shares[rows, None, None]
            left = (1 + 1e-12) * identity - share * (p * identity - p * p.mT) @ covariance
            residuals = share * self._residuals[:, rows].T[..., None]
            # Solving takes far longer than dividing, even for one unknown.
            deleted = residuals / left if self.n_events == 1 else np.linalg.solve(left, residuals)
            distances[rows] = (deleted * covariance * deleted.mT).sum(axis=(1, 2))
        return distances / (self.n_events * (self.n_terms + 1))


def _is_continuous(values: Floats) -> bool:
    return bool(((values > values.min()) & (values < values.max())).any())


def _box_tidwell_term(values: Floats) -> Floats:
    """Give x ln x, up to terms that are linear in x. It is 0 at 0; negatives are shifted there."""
    values = values - min(values.min(), 0.0)
    positive = values[values > 0]
    middle = np.median(positive[:: len(positive) // 10_000 + 1])
    # About the median, so that a column such as 1e9 +- 10 keeps the digits of its bend.
    relative = (values - middle) / middle
    return np.asarray((1 + relative) * np.log1p(np.where(relative > -1, relative, 0.0)) - relative)
