"""The fit of given components: Newton steps, with the variances set on the sums between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.smoothing.bases import BlockKind, Component
from logitshape.smoothing.evidence import TYPICAL, Evidence, Posterior, fitting_variances
from logitshape.smoothing.monotone import Constraints, Order
from logitshape.smoothing.sums import TrainingRows, class_contrasts, derivatives, slices
from logitshape.solver.newton import Derivatives, Objective, maximize

_MAX_STEPS = 40
_TOLERANCE = 2.0  # a squared step, in standard errors, that may be taken unchecked
_SLIGHT = 0.12  # so may one whose root mean square over the rows is this, in log-odds
_LONGEST = 4.0  # log-odds that the first step may move a cell; the second twice as far, and so on
_DAMPING = 0.7  # blocks that stand in for each other would swing if all took a whole step at once
_TALL = 20  # rows a coefficient, from which a pass costs far more than an update on its sums


class Normal(NamedTuple):
    """A likelihood taken as normal, by its information and its gradient at zero."""

    information: Floats
    score: Floats


@dataclass(frozen=True)
class ShapeFit:
    """Components with `coef` in shape (1 + terms, events), and a prior variance for each block.

    At the mode, `normal` stands for the likelihood around it.
    """

    components: tuple[Component, ...]
    coef: Floats
    variances: Floats
    normal: Normal | None = None
    converged: bool = False

    @classmethod
    def null(cls, class_totals: Floats) -> "ShapeFit":
        """Give the fit that knows only the classes' shares."""
        intercept = 2 * np.log(class_totals) @ class_contrasts(len(class_totals))
        return cls((), intercept[None], np.empty(0))

    def with_components(self, components: Sequence[Component]) -> "ShapeFit":
        """Keep what is known of these components, and start the new ones from no effect."""
        coef = dict(
            zip(self.components, (self.coef[s] for s in slices(self.components)), strict=True)
        )
        slopes = [coef.get(each, np.zeros((each.size, self.events))) for each in components]
        known = dict(zip(_block_keys(self.components), self.variances, strict=True))
        variances = [known.get(key, np.exp(TYPICAL[key[1]])) for key in _block_keys(components)]
        return ShapeFit(tuple(components), np.vstack((self.coef[:1], *slopes)), np.array(variances))

    @property
    def events(self) -> int:
        """The number of classes, less one."""
        return int(self.coef.shape[1])

    @cached_property
    def blocks(self) -> list[tuple[BlockKind, slice]]:
        """Each block's kind, and its place among the flattened coefficients."""
        blocks = [block for component in self.components for block in component.blocks]
        ends = (self.events * np.cumsum([1, *(size for _, size in blocks)])).tolist()
        return [(kind, slice(*ends[b : b + 2])) for b, (kind, _) in enumerate(blocks)]

    @property
    def precision(self) -> Floats:
        """The prior precision of each flattened coefficient. The intercepts have all but none."""
        sizes = [part.stop - part.start for _, part in self.blocks]
        return np.repeat([1e-10, *1 / self.variances], [self.events, *sizes])

    @cached_property
    def posterior(self) -> Posterior:
        """The distribution of the coefficients under these variances, with no constraint."""
        assert self.normal is not None
        return Posterior.of(*self.normal, self.precision)

    def evidence(self) -> tuple[list[BlockKind], list[Evidence]]:
        """Give each block's kind, and what the data say of its variance."""
        pairs = zip(self.blocks, self.variances, strict=True)
        evidence = [self.posterior.evidence(part, variance) for (_, part), variance in pairs]
        return [kind for kind, _ in self.blocks], evidence


def _block_keys(components: Sequence[Component]) -> list[tuple[Component, BlockKind, int]]:
    return [(each, kind, b) for each in components for b, (kind, _) in enumerate(each.blocks)]


@dataclass
class _Penalised(Objective):
    """The log posterior under a fit's variances. It keeps the sums of its `last` pass."""

    rows: TrainingRows
    fit: ShapeFit

    def derivatives(self, coef: Floats) -> Derivatives:
        at = coef.reshape(self.fit.coef.shape)
        sums = self.rows.total(partial(derivatives, components=self.fit.components, coef=at))
        self.last = at, *sums
        value, gradient, information = sums
        unpenalised = Derivatives(value, gradient[None], information[None])
        return unpenalised.penalised(coef, np.diag(self.fit.precision))


def find_mode(
    rows: TrainingRows, fit: ShapeFit, orders: Mapping[int, Order], *, learn: bool = True
) -> ShapeFit:
    """Find the posterior mode, and unless told not to `learn` them, the variances."""
    guess, safe = fit.coef.reshape(1, -1), None
    constraints = Constraints(fit.components, orders, fit.coef.shape)
    updates = learn * (3 if rows.class_totals.sum() > _TALL * fit.coef.size else 1)
    for count in range(1, _MAX_STEPS):
        # Any decrement is enough: the variances move after each step that the line search accepts.
        objective = _Penalised(rows, fit)
        maximize(objective, guess, np.full(1, np.inf), safe)
        at, value, gradient, information = objective.last
        coef = at.ravel()
        fit = replace(fit, normal=Normal(information, gradient + information @ coef))
        for _ in range(updates):
            change = fitting_variances(*fit.evidence()) / fit.variances
            fit = replace(fit, variances=fit.variances * change**_DAMPING)
        step = constraints.likeliest(fit.posterior) - coef
        steps = step.reshape(at.shape)
        parts = zip(fit.components, slices(fit.components), strict=True)
        longest = max(np.abs(each.table(steps[part])).max() for each, part in parts)
        decrement = step @ information @ step + step**2 @ fit.precision
        slight = longest < 1 and decrement < _SLIGHT**2 * information[0, 0]
        converged = bool(decrement < _TOLERANCE or slight)
        fit = replace(fit, coef=at + steps, converged=converged)
        if fit.converged:
            break
        guess = (coef + step * min(count * _LONGEST / longest, 1))[None]
        safe = coef[None], value - coef**2 @ fit.precision / 2
    return fit
