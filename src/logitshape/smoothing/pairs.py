"""Finding the pairs of columns that act together."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.smoothing.bases import Axis, BlockKind, Component
from logitshape.smoothing.evidence import Evidence, Posterior
from logitshape.smoothing.mode import ShapeFit
from logitshape.smoothing.sums import HeldRows, TrainingRows, derivatives, slices

COARSE, FINE = 3, 8  # curves on each side of a pair
_CANDIDATES = 24
_MOST_COEFFICIENTS = 1000
_SCREEN_VARIANCES = (0.003, 0.03, 0.3)
_SCREEN_BAR = -1.0  # low, as the rough evidence understates a pair of correlated columns
_LEAST_BAR = 2.0  # log Bayes factors; these two let a false pair into about one fit in twenty
_ALLOWANCE = 0.5
# Half of the curvature is taken from the squared residuals. Otherwise a single row that the
# model calls certain, and wrongly, would pass for overwhelming evidence.
_EMPIRICAL = 0.5


def revised(rows: TrainingRows, fit: ShapeFit, axes: list[Axis]) -> tuple[Component, ...]:
    """Give a fit's components, with pairs added or removed as the evidence favours."""
    pairs = [component for component in fit.components if len(component.columns) == 2]
    kinds, evidence = fit.evidence()
    of_pairs = (each for kind, each in zip(kinds, evidence, strict=True) if kind is BlockKind.PAIR)
    lapsed = [pair for pair, each in zip(pairs, of_pairs, strict=True) if each.for_pair() < 0]
    room = _MOST_COEFFICIENTS // fit.events - sum(pair.size for pair in pairs)
    kept = (component for component in fit.components if component not in lapsed)
    return (*kept, *_new_pairs(rows, fit, axes, len(pairs), room))


def _new_pairs(
    rows: TrainingRows, fit: ShapeFit, axes: list[Axis], taken: int, room: int
) -> list[Component]:
    """Accept candidates, the strongest first, while the evidence and the `room` for terms last."""
    candidates = [Component.pair(columns, axes, COARSE) for columns in _screen(rows, fit, axes)]
    if not candidates:
        return []
    information, score = _beyond(rows, fit, candidates)
    events, usable = fit.events, sum(bool(len(axis.sides)) for axis in axes)
    waiting = {
        candidate.columns: slice((part.start - 1) * events, (part.stop - 1) * events)
        for candidate, part in zip(candidates, slices(candidates), strict=True)
    }
    found: list[Component] = []
    while waiting:
        evidence = {
            c: _evidence(information[part, part], score[part]) for c, part in waiting.items()
        }
        strength = {columns: each.for_pair() for columns, each in evidence.items()}
        best = max(strength, key=lambda columns: round(strength[columns], 4))
        # The prior odds are against any one pair, but less so with each that has been found.
        bar = np.log(usable * (usable - 1) / 2 / (1 + taken + len(found))) - _ALLOWANCE
        # Only a strong pair has the rows to show fine detail.
        resolution = int(np.clip(COARSE + np.log2(max(strength[best], 1)), COARSE, FINE))
        pair = Component.pair(best, axes, resolution)
        if strength[best] < max(bar, _LEAST_BAR) or (room := room - pair.size) < 0:
            break
        found.append(pair)
        part, variance = waiting.pop(best), evidence[best].best_variance
        own = information[part, part] + np.eye(part.stop - part.start) / variance
        explained = np.linalg.solve(own, information[part]).T
        information = information - explained @ information[part]
        score = score - explained @ score[part]
        waiting = {columns: part for columns, part in waiting.items() if strength[columns] > 0}
    return found


def _evidence(information: Floats, score: Floats) -> Evidence:
    values, directions = np.linalg.eigh(information)
    return Evidence.of(values, score @ directions)


def _beyond(
    rows: TrainingRows, fit: ShapeFit, candidates: Sequence[Component]
) -> tuple[Floats, Floats]:
    """Give the candidates' information and score, less what the fitted terms can stand in for."""
    wider = fit.with_components([*fit.components, *candidates])
    _, gradient, information = rows.total(
        partial(derivatives, components=wider.components, coef=wider.coef, empirical=_EMPIRICAL)
    )
    old, new = slice(fit.coef.size), slice(fit.coef.size, None)
    rest = gradient[old] - fit.precision * fit.coef.ravel()
    posterior = Posterior.of(information[old, old], rest, fit.precision)
    shared = information[new, old] @ posterior.factor
    score = gradient[new] - information[new, old] @ posterior.mean
    return information[new, new] - shared @ shared.T, score


def _screen(rows: TrainingRows, fit: ShapeFit, axes: list[Axis]) -> list[tuple[int, ...]]:
    """Rank all pairs by a rough evidence, which takes each of their products on its own."""
    sides = {j: side for j, axis in enumerate(axes) if len(side := axis.side(COARSE))}
    if len(sides) < 2:
        return []
    score, information = rows.total(partial(_product_sums, fit=fit, sides=sides))
    starts = np.cumsum([0, *map(len, sides.values())])[:-1]
    rough = np.full((len(sides), len(sides)), -np.inf)
    for variance in _SCREEN_VARIANCES:
        growth = 1 + variance * information
        each = (variance * score**2 / growth - np.log(growth)).sum(axis=0) / 2
        rough = np.maximum(rough, np.add.reduceat(np.add.reduceat(each, starts), starts, axis=1))
    passed = np.triu(rough > _SCREEN_BAR, 1)
    # Rounding makes copies of a column tie, so that the first is taken.
    order = np.argsort(-rough[passed].round(4), kind="stable")
    ranked = map(tuple, np.array(list(sides))[np.argwhere(passed)[order]].tolist())
    known = {component.columns for component in fit.components}
    return [columns for columns in ranked if columns not in known][:_CANDIDATES]


def _product_sums(held: HeldRows, fit: ShapeFit, sides: dict[int, Floats]) -> tuple[Floats, Floats]:
    """Give the score and the information of every product of two sides' curves, by event."""
    size = sum(map(len, sides.values()))
    score, information = np.zeros((2, fit.events, size, size))
    for run in held.runs(2 * size):
        _, residuals, covariance = run.fit_at(run.log_odds(fit.components, fit.coef))
        curves = np.vstack([run.curves(j, side) for j, side in sides.items()])
        working = np.abs(run.curvature(residuals, covariance, _EMPIRICAL).diagonal().T)
        for e in range(fit.events):
            score[e] += (curves * (residuals[e] * run.weights)) @ curves.T
            squares = curves**2 * np.sqrt(working[e])
            information[e] += squares @ squares.T
    return score, information
