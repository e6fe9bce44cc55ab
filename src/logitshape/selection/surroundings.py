"""The model as it stands in an adjusted search, and fits of new terms for one column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, product

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.selection.results import Status
from logitshape.selection.trials import NOT_FINITE, PERFECT, Trial
from logitshape.selection.whole_rows import ClassPair, Solver, Terms
from logitshape.solver.expansion import Expansion, Extensions, Fits
from logitshape.solver.far_rows import untangle
from logitshape.solver.newton import tolerance
from logitshape.solver.solve import solve


@dataclass(frozen=True)
class PresentTerms:
    """Each column's terms, and the pairs of columns that interact."""

    columns: dict[int, Terms]
    interactions: Sequence[tuple[int, int]] = ()

    @cached_property
    def blocks(self) -> dict[tuple[int, ...], list[Floats]]:
        """All terms, by the columns on which they depend."""
        blocks: dict[tuple[int, ...], list[Floats]] = {(j,): t.all for j, t in self.columns.items()}
        for pair in self.interactions:
            blocks[pair] = [a * b for a, b in product(*(self.columns[j].main for j in pair))]
        return blocks

    @cached_property
    def slices(self) -> dict[tuple[int, ...], slice]:
        """Each block's place, behind an intercept."""
        ends = pairwise(accumulate(map(len, self.blocks.values()), initial=1))
        return {key: slice(*part) for key, part in zip(self.blocks, ends, strict=True)}

    def terms(self, without: int | None = None) -> list[Floats]:
        """Give all terms, or those that do not depend on one column."""
        return [term for key, block in self.blocks.items() if without not in key for term in block]

    def places(self, without: int | None) -> Ints:
        """Give the places of the intercept and of these terms."""
        parts = (range(s.start, s.stop) for key, s in self.slices.items() if without not in key)
        return np.fromiter(chain([0], *parts), np.intp)

    def expansion(self, pair: ClassPair, margins: Floats) -> Expansion:
        """Expand the likelihood of all terms on some rows."""
        curves = (j for j, terms in self.columns.items() if terms.curve and len(terms.main) > 1)
        terms = pair.stack([np.ones(len(pair.rows)), *self.terms()])
        return Expansion(terms, pair.sign, pair.weights, margins, [self.slices[j,] for j in curves])


class PresentFit:
    """One pair of classes under the present design.

    `margins` are near those of its fit. Rows that are not `uncertain` are separated, by a
    direction in which the `separating` columns take part.
    """

    def __init__(self, pair: ClassPair, design: PresentTerms) -> None:
        self.pair = pair
        self._expansion: Expansion | None
        self._solve(design)

    def _solve(self, design: PresentTerms) -> None:
        self.design, self._expansion = design, None
        self.uncertain, self.margins, moves = _fit_afresh(self.pair, design.terms())
        moves = np.append(False, moves)
        self.separating = {j for key, s in design.slices.items() if moves[s].any() for j in key}

    def adopt(self, design: PresentTerms, place: "Surroundings", trial: Trial) -> None:
        """Go on to a design in which the column of a `place` has the terms of a trial."""
        if (
            trial.margins is None
            or trial.status is not Status.OK
            or place.column in self.separating
        ):
            self._solve(design)
        else:
            self.design, self._expansion = design, None
            self.margins[place.kept] = trial.margins()

    def around(self, j: int, scored: Mask | None = None) -> "Surroundings":
        """Prepare the other columns, on those of the `scored` rows that they leave uncertain."""
        design = self.design
        kept = self.uncertain | (j in self.separating)
        if scored is not None:
            kept &= scored[self.pair.rows]
        pair = self.pair.at(kept)
        if pair.has_one_class:
            return Surroundings(design, j, kept, pair, None)
        if j not in self.separating and (kept == self.uncertain).all():
            self._expansion = self._expansion or design.expansion(pair, self.margins[kept])
            return Surroundings(design, j, kept, pair, self._expansion)
        if j not in self.separating:
            # If the whole model has a maximum on these rows, so has the part without the column.
            expansion = design.expansion(pair, self.margins[kept])
            whole = Extensions.of(expansion, design.places(None), pair.stack([], 1), [[]])
            if whole.fit(_enough(pair)).regular[0]:
                return Surroundings(design, j, kept, pair, expansion)
        uncertain, margins, _ = _fit_afresh(pair, design.terms(j))
        kept[kept], pair = uncertain, pair.at(uncertain)
        found = design.expansion(pair, margins[uncertain]) if uncertain.any() else None
        return Surroundings(design, j, kept, pair, found)


def _fit_afresh(pair: ClassPair, terms: Sequence[Floats]) -> tuple[Mask, Floats, Mask]:
    """Give the rows that some terms leave uncertain, all margins, and the separating terms."""
    stacked = pair.stack(terms)
    fit = pair.solve(stacked)
    return fit.uncertain, pair.sign * fit.linear(stacked), fit.separating


def _enough(pair: ClassPair) -> float:
    return float(tolerance(pair.weights.sum(keepdims=True))[0])


@dataclass(frozen=True)
class Surroundings:
    """The terms other than those of `column`, on the `kept` rows of a pair of classes.

    With no `expansion`, they predict every row exactly.
    """

    design: PresentTerms
    column: int
    kept: Mask
    pair: ClassPair
    expansion: Expansion | None


class Rivals:
    """Models for one column in its surroundings. Each member has some of the `terms`.

    `terms` computes them for the pair's rows, with a row of zeros behind them.
    """

    def __init__(
        self, place: Surroundings, terms: Callable[[], Floats], members: Sequence[Sequence[int]]
    ) -> None:
        self.place, self._terms, self._members = place, terms, members

    @cached_property
    def _extensions(self) -> Extensions:
        place = self.place
        assert place.expansion is not None
        kept = place.design.places(place.column)
        return Extensions.of(place.expansion, kept, self._terms(), self._members)

    def predicted(self) -> tuple[Floats, float]:
        """Give each member's log-likelihood by one step or NaN, and that at the step's start."""
        if self.place.expansion is None:
            return np.full(len(self._members), np.nan), 0.0
        return self._extensions.predicted(), self.place.expansion.value

    def trials(
        self, members: Sequence[int], solver: Solver | None = None, enough: float = 0.0
    ) -> list[Trial]:
        """Fit some members: together, and alone where that is in doubt or by another `solver`."""
        if self.place.expansion is None:
            return [PERFECT] * len(members)
        if solver is not None:
            return [self._solved(member, solver) for member in members]
        some, enough = (
            self._extensions.subset(np.array(members)),
            enough or _enough(self.place.pair),
        )
        fits = some.fit(enough)
        return [
            _trial(some, fits, i) or self._again(member, some.margins(fits.coef[[i]])[0], enough)
            for i, member in enumerate(members)
        ]

    def _again(self, member: int, margins: Floats, enough: float) -> Trial:
        """Go on with the Hessian at the `margins` where a member stands, or else solve it alone."""
        place = self.place
        if np.isfinite(margins).all():
            own = self._own[[*self._members[member], -1]]
            expansion, kept = (
                place.design.expansion(place.pair, margins),
                place.design.places(place.column),
            )
            alone = Extensions.of(expansion, kept, own, [range(len(own) - 1)])
            if trial := _trial(alone, alone.fit(enough), 0):
                return trial
        return self._solved(member, solve)

    @cached_property
    def _own(self) -> Floats:
        return self._terms()

    def _solved(self, member: int, solver: Solver) -> Trial:
        pair, own = self.place.pair, self._own[list(self._members[member])]
        if not np.isfinite(own).all():
            return NOT_FINITE
        untangle(own)
        others = self.place.design.terms(self.place.column)

        def terms() -> Floats:
            return np.vstack((pair.stack(others), own))

        fit = pair.solve(terms(), solver)
        return fit.trial(len(own))._replace(margins=lambda: pair.sign * fit.linear(terms()))


def _trial(extensions: Extensions, fits: Fits, i: int) -> Trial | None:
    """Give a member's trial, if its maximum is plain."""
    if not fits.regular[i]:
        return None
    trial = Trial(Status.OK, float(fits.value[i]), float(fits.rss[i]))
    return trial._replace(margins=lambda: extensions.margins(fits.coef[[i]])[0])
