"""The fit of given components: Newton steps, with the variances set on the sums between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.smoothing.bases import Component, Kind
from logitshape.smoothing.evidence import TYPICAL, Evidence, Posterior, next_variances
from logitshape.smoothing.monotone import Constraints, Order
from logitshape.smoothing.sums import Rows, contrasts, derivatives, slices
from logitshape.solver.newton import Derivatives, Objective, maximize

_MAX_STEPS = 40
_TOLERANCE = 2.0  # a squared step, in standard errors, that may be taken unchecked
_UPDATES = 1
_LONGEST = 4.0  # log-odds


@dataclass(frozen=True)
class Fit:
    """Components with `coef` in shape (1 + terms, events), and a prior variance for each block."""

    components: tuple[Component, ...]
    coef: Floats
    variances: Floats
    posterior: Posterior | None = None
    converged: bool = False

    @classmethod
    def null(cls, class_totals: Floats) -> "Fit":
        """Give the fit that knows only the classes' shares."""
        intercept = 2 * np.log(class_totals) @ contrasts(len(class_totals))
        return cls((), intercept[None], np.empty(0))

    def with_components(self, components: Sequence[Component]) -> "Fit":
        """Keep what is known of these components, and start the new ones from no effect."""
        ends = np.cumsum([len(component.blocks) for component in self.components], dtype=int)
        parts = (self.coef[part] for part in slices(self.components))
        known = dict(
            zip(
                self.components,
                zip(parts, np.split(self.variances, ends), strict=False),
                strict=True,
            )
        )
        coef, variances = [self.coef[:1]], [self.variances[:0]]
        for component in components:
            typical = np.exp([TYPICAL[kind] for kind, _ in component.blocks])
            own = known.get(component, (np.zeros((component.size, self.events)), typical))
            coef.append(own[0])
            variances.append(own[1])
        return Fit(tuple(components), np.vstack(coef), np.concatenate(variances))

    @property
    def events(self) -> int:
        """The number of classes, less one."""
        return int(self.coef.shape[1])

    @cached_property
    def blocks(self) -> list[tuple[Kind, slice]]:
        """Each block's kind, and its place among the flattened coefficients."""
        blocks = [block for component in self.components for block in component.blocks]
        ends = (self.events * np.cumsum([1, *(size for _, size in blocks)])).tolist()
        return [(kind, slice(*ends[b : b + 2])) for b, (kind, _) in enumerate(blocks)]

    @property
    def precision(self) -> Floats:
        """The prior precision of each flattened coefficient. The intercepts have all but none."""
        sizes = [part.stop - part.start for _, part in self.blocks]
        return np.repeat([1e-10, *1 / self.variances], [self.events, *sizes])

    def evidence(self, posterior: Posterior) -> list[Evidence]:
        """Say what the data hold for each block."""
        pairs = zip(self.blocks, self.variances, strict=True)
        return [posterior.evidence(part, variance) for (_, part), variance in pairs]


@dataclass
class _Penalised(Objective):
    """The log posterior under a fit's variances. It keeps the sums of its `last` pass."""

    rows: Rows
    fit: Fit

    def derivatives(self, coef: Floats) -> Derivatives:
        at = coef.reshape(self.fit.coef.shape)
        sums = self.rows.total(partial(derivatives, components=self.fit.components, coef=at))
        self.last = at, *sums
        value, gradient, information = sums
        unpenalised = Derivatives(value, gradient[None], information[None])
        return unpenalised.penalised(coef, np.diag(self.fit.precision))


def settle(rows: Rows, fit: Fit, orders: Mapping[int, Order], *, learn: bool = True) -> Fit:
    """Find the posterior mode, and unless told not to `learn` them, the variances."""
    guess, safe = fit.coef.reshape(1, -1), None
    constraints = Constraints(fit.components, orders, fit.coef.shape)
    for _ in range(_MAX_STEPS):
        # Any decrement is enough: the variances move after each step that the line search accepts.
        objective = _Penalised(rows, fit)
        maximize(objective, guess, np.full(1, np.inf), safe)
        at, value, gradient, information = objective.last
        coef = at.ravel()
        score = gradient + information @ coef
        posterior = Posterior.of(information, score, fit.precision)
        for _ in range(_UPDATES * learn):
            kinds = [kind for kind, _ in fit.blocks]
            variances = next_variances(kinds, fit.evidence(posterior), fit.variances)
            fit = replace(fit, variances=variances)
            posterior = Posterior.of(information, score, fit.precision)
        step = constraints.likeliest(posterior) - coef
        converged = step @ information @ step + step**2 @ fit.precision < _TOLERANCE
        fit = replace(
            fit, coef=(coef + step).reshape(at.shape), posterior=posterior, converged=converged
        )
        if converged:
            break
        guess = (coef + step * _safe_share(fit.components, step.reshape(at.shape)))[None]
        safe = coef[None], value - coef**2 @ fit.precision / 2
    return fit


def _safe_share(components: Sequence[Component], step: Floats) -> float:
    """Shorten a step that would move some cell far beyond where the likelihood is quadratic."""
    moves = (
        np.abs(component.bases[0].T @ step[part]).max()
        for component, part in zip(components, slices(components), strict=True)
        if len(component.columns) == 1
    )
    return _LONGEST / max(_LONGEST, *moves, 0)
