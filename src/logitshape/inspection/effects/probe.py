"""Rows that differ from real or typical ones in a few features, as a model sees them.

They pass through the model's design, so nothing here has to know any form.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_optional_outcome
from logitshape.design.groups import Levels
from logitshape.design.knots import codes_of
from logitshape.design.learning import MAX_LEVELS
from logitshape.design.spec import describe_gaps, incomplete_rows
from logitshape.errors import InputError
from logitshape.fitted import fitted, selectors_in
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.effects.features import Feature, with_cells
from logitshape.selection.fitted_selector import FittedSelector

Setting = Mapping[int, Floats | float]  # values for some columns, by position

_CELLS = 1 << 21  # of the rows that are coded at a time
_ROUNDING = 1e-12
_MIXED_ROWS = 256
_REPEATS = 4  # of a gap or a code, so that it meets several values of the other columns


class Probe:
    """A fitted model, and the data that say which values are typical."""

    def __init__(self, model: Any, X: Any, sample_weight: Any = None, y: Any = None) -> None:
        self.model, self.state, self.table = model, fitted(model, FittedModel), read_table(X)
        if self.transparent and self.state.design.stages[0].by_name:
            self.table = self.state.design.stages[0].checked(self.table)
        self._given = read_optional_outcome(
            self.table, y, sample_weight, self.state.sample.weighting
        )
        width = len(self.state.design.terms) * (len(self.state.classes) - 1)
        self._block = max(_CELLS // (width + len(self.table.names)), 256)

    @property
    def transparent(self) -> bool:
        """Whether the design shows every step, and so which terms belong to which column."""
        return self.state.design.stages[0].source is None

    @cached_property
    def outcome(self) -> Outcome:
        """The classes and weights of the rows that count: those that a fit would use."""
        design, outcome = self.state.design, self._given
        if design.complete_only:
            every = outcome.positions
            gaps = [incomplete_rows(self._read(every[part])) for part in self.blocks(len(every))]
            outcome = outcome.restrict(every[~np.concatenate(gaps)])
        if not outcome.classes:
            raise InputError("No row of X is complete, and has an outcome and a weight above 0.")
        return outcome

    @cached_property
    def rows(self) -> Ints:
        """The positions of the rows that count."""
        return self.outcome.positions

    @cached_property
    def selectors(self) -> list[FittedSelector]:
        """The fits of the model's selectors, however deeply they are nested."""
        found = selectors_in(self.model, self.table.take(np.arange(1)))
        return [fitted(selector, FittedSelector) for selector, _ in found]

    @cached_property
    def features(self) -> list[Feature]:
        """What each column holds, with the codes and the levels that the model knows it by."""
        stages = self.state.design.stages
        names = stages[0].schema.names if self.transparent else self.table.names
        if self.transparent:
            stages[0].schema.check(self.table)
        else:
            stages = [s for s in (*stages, *(s.design for s in self.selectors)) if s.schema.named]
        codes: dict[str, tuple[float, ...]] = {}
        known: dict[str, set[Hashable]] = {}
        for stage in stages:
            for group in (group for group in stage.groups if len(group.columns) == 1):
                name = stage.schema.names[group.columns[0]]
                codes[name] = (*codes.get(name, ()), *codes_of(group))
                # Another step may have merged or renamed the levels.
                if isinstance(group, Levels) and self.transparent:
                    known[name] = set(group.levels)
        return [
            Feature.read(self.table, j, self.outcome, codes.get(name, ()), known.get(name, ()))
            for j, name in enumerate(names)
        ]

    def blocks(self, count: int) -> list[slice]:
        """Cut rows into runs whose terms take little memory."""
        return [slice(start, start + self._block) for start in range(0, count, self._block)]

    def _read(self, rows: Ints, setting: Setting | None = None) -> Table:
        cells = {
            j: self.features[j].cells(np.full(len(rows), values, dtype=float))
            for j, values in (setting or {}).items()
        }
        X = with_cells(self.table, rows, cells) if cells else self.table.take(rows)
        return self.state.design.read(X)

    def observed(self, rows: Ints, setting: Setting | None = None) -> Floats:
        """Give the terms of some rows of X, with the values of `setting` in place of their own."""
        design, table = self.state.design, self._read(rows, setting)
        terms = design.matrix(table)
        if not design.complete_only and np.isnan(terms).any():
            raise InputError(
                f"{describe_gaps(self.table)} The model cannot score such rows. Leave them out, "
                "or refit with missing='indicator'."
            )
        return terms

    def typical(self, setting: Setting) -> Floats:
        """Give the terms, in shape (terms, rows), of rows that are typical but for `setting`."""
        count = max(map(np.size, setting.values()), default=1)
        every = {j: feature.typical for j, feature in enumerate(self.features)} | {**setting}
        return self.state.design.matrix(self._read(np.zeros(count, dtype=int), every))

    def terms(
        self, changes: Sequence[tuple[int, Floats]], held: Mapping[int, float] | None = None
    ) -> Iterator[Floats]:
        """Give the terms of each column position and its values, the others `held` or typical."""
        held = held or {}
        step = max(self._block // max((len(values) for _, values in changes), default=1), 1)
        for start in range(0, len(changes), step):
            batch = changes[start : start + step]
            stops = np.cumsum([len(values) for _, values in batch])
            columns = {
                j: np.full(stops[-1], held.get(j, self.features[j].typical)) for j, _ in batch
            }
            for (j, values), stop in zip(batch, stops, strict=True):
                columns[j][stop - len(values) : stop] = values
            yield from np.split(self.typical({**held, **columns}), stops[:-1], axis=1)

    @cached_property
    def mixed(self) -> dict[int, Floats]:
        """Rows in which every column runs through its values, in an order of its own."""
        counts = [min(len(f.levels), MAX_LEVELS) for f in self.features]
        *_, fewer, most = sorted([5, 5, *counts])
        # Enough of them that every cell of a pair comes up.
        size = max(_MIXED_ROWS, 2 * most, 16 * min(fewer * most, len(self.state.design.terms)))
        rng = np.random.default_rng(0)

        def shuffled(feature: Feature) -> Floats:
            apart = feature.apart * _REPEATS
            values = [*apart, *spread(feature.sample.values, max(size - len(apart), 2))]
            return rng.permutation(np.resize(values or [np.nan], size))

        return dict(enumerate(map(shuffled, self.features)))

    @cached_property
    def _mixed_terms(self) -> Floats:
        return self.typical(self.mixed)

    def effects(self, j: int) -> tuple[Floats, Floats]:
        """Give what column `j` does to the `mixed` rows' terms, and the part that others modify."""
        full, without = self._mixed_terms, self._mixed_without(j)
        if self.transparent and not self.partners[j]:
            return difference([full], [without]), np.zeros_like(full)
        alone, neither = self.terms([(j, self.mixed[j]), (j, np.array([self.features[j].typical]))])
        return difference([full], [without]), difference([full, neither], [without, alone])

    @cached_property
    def used(self) -> list[int]:
        """The columns on which some term depends."""
        if self.transparent:
            return sorted({j for feature in self.state.design.features for j in feature.columns})
        return [j for j in range(len(self.features)) if self.effects(j)[0].any()]

    @cached_property
    def partners(self) -> list[list[int]]:
        """For each column, those on which its odds ratios depend."""
        columns = range(len(self.features))
        if self.transparent:
            pairs = {p for f in self.state.design.features for p in combinations(f.columns, 2)}
        else:
            acting = [j for j in columns if self.effects(j)[1].any()]
            alone = {j: self._mixed_without(j) for j in acting}
            pairs = {
                (j, k)
                for j, k in combinations(acting, 2)
                if difference(
                    [self._mixed_terms, self._mixed_without(j, k)], [alone[j], alone[k]]
                ).any()
            }
        return [sorted({sum(pair) - j for pair in pairs if j in pair}) for j in columns]

    def _mixed_without(self, *columns: int) -> Floats:
        typical = {j: np.full_like(self.mixed[j], self.features[j].typical) for j in columns}
        return self.typical(self.mixed | typical)

    def held_text(self, columns: Sequence[int], held: Mapping[int, float]) -> str:
        """Say at which values some columns stay."""
        stays = ((self.features[j], held.get(j, self.features[j].typical)) for j in columns)
        return ", ".join(f"{feature.name} = {feature.text(value)}" for feature, value in stays)


def spread(values: Floats, count: int) -> Floats:
    """Pick up to `count` sorted values at even ranks, both ends among them."""
    return values.take(np.linspace(0, len(values) - 1, min(count, len(values))).astype(int))


def difference(plus: Sequence[Floats], minus: Sequence[Floats]) -> Floats:
    """Add up terms. What is only rounding, or cannot be computed, becomes zero."""
    with np.errstate(all="ignore"):
        total, size = sum(plus) - sum(minus), sum(map(np.abs, (*plus, *minus)))
        return np.where(np.abs(total) > _ROUNDING * size, total, 0.0)
