"""Which values of each feature to compare, and what a reader has to know about each pair."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.design.learning import MAX_LEVELS
from logitshape.errors import DataWarning, ParameterError, listing, warn
from logitshape.inference.fitted_model import Method
from logitshape.inference.shapes import shape_report
from logitshape.inspection.effects.features import Feature
from logitshape.inspection.effects.probe import Probe, spread

CENTRAL = 0.98  # of the rows; beyond them a curve rests on few
NOT_MONOTONE = "not monotone"
FLAT = "flat here by construction"
_CURVE_POINTS = 60
_REVERSAL = 0.02  # in log-odds; a smaller one changes no conclusion


@dataclass(frozen=True)
class Contrasts:
    """Values of one column, `low` and `high` in shape (pairs,), and the terms of each.

    The other columns are typical, or else `held`.
    """

    column: int
    held: Mapping[int, float]
    low: Floats
    high: Floats
    low_terms: Floats
    high_terms: Floats
    monotone: bool

    @property
    def pairs(self) -> list[tuple[float, float]]:
        """Each low value with its high one."""
        return list(zip(self.low.tolist(), self.high.tolist(), strict=True))

    @property
    def flat(self) -> Mask:
        """Say which pairs of different values the model cannot tell apart."""
        same = (self.low == self.high) | (np.isnan(self.low) & np.isnan(self.high))
        return np.asarray((self.low_terms == self.high_terms).all(axis=0) & ~same)


def contrasts(probe: Probe, at: Mapping[Any, Any] | None, by: Any) -> list[Contrasts]:
    """Give the comparisons of every column that the model uses, or that `at` names."""
    wanted = {j: _given_pairs(probe.features[j], e) for j, e in read_at(probe, at).items()}
    strata = read_by(probe, by)
    split = [k for j in strata[0] for k in probe.partners[j]]
    rest = [j for j in range(len(probe.features)) if j not in split]
    found = list(_compare(probe, rest, wanted, {}))
    for held in strata:
        found += _compare(probe, split, wanted, held)
    crowded = {
        c.column: feature.name
        for c in found
        if not (feature := probe.features[c.column]).ordered
        and len(feature.levels) > MAX_LEVELS
        and c.column not in wanted
    }
    if crowded:
        warn(
            f"Left out {listing(crowded.values())}, with more than {MAX_LEVELS} levels. Name the "
            "levels to compare in at.",
            DataWarning,
        )
    return sorted((c for c in found if c.column not in crowded), key=lambda c: c.column)


def _compare(
    probe: Probe, columns: list[int], wanted: Mapping[int, Floats], held: Mapping[int, float]
) -> Iterator[Contrasts]:
    columns = [j for j in columns if len(probe.features[j].sample.values)]
    grids = [(j, _grid(probe.features[j])) for j in columns]
    chosen, monotone, steady = {}, {}, _steady_shapes(probe)
    for j, terms in zip(columns, probe.terms(grids, held), strict=True):
        feature = probe.features[j]
        curve = probe.state.equation.log_odds(terms[:, 3:])
        monotone[j] = not feature.ordered or j in steady or _is_monotone(curve)
        moves = (terms != terms[:, :1]).any() or probe.partners[j]
        pairs = [*(_default_pairs(feature, monotone[j]) if moves else ()), *_apart_pairs(feature)]
        if j in wanted or pairs:
            chosen[j] = wanted.get(j, np.array(pairs))
    values = [(j, ends.T.ravel()) for j, ends in chosen.items()]
    for (j, ends), terms in zip(chosen.items(), probe.terms(values, held), strict=True):
        (low, high), (below, above) = ends.T, np.split(terms, 2, axis=1)
        # A gap or a code that the model cannot score, or only fills in, has no effect of its own.
        idle = np.isnan(above).any(axis=0) | (below == above).all(axis=0)
        apart = np.array(list(map(probe.features[j].is_apart, high)))
        if (keep := ~(idle & apart) | (j in wanted)).any():
            yield Contrasts(
                j, held, low[keep], high[keep], below[:, keep], above[:, keep], monotone[j]
            )


def _grid(feature: Feature) -> Floats:
    """Give three values that show if the model uses a column at all, and then its curve's."""
    values = feature.sample.values
    curve = spread(
        feature.central(CENTRAL).values, _CURVE_POINTS if feature.ordered else MAX_LEVELS
    )
    return np.concatenate(([values[0], feature.typical, values[-1]], curve))


def _steady_shapes(probe: Probe) -> set[int]:
    """Find the curves of a `ShapeModel` that only wobble, so as to agree with its own report."""
    state = probe.state
    if state.method is not Method.SHAPES or state.design.source is not None:
        return set()
    report = shape_report(state)
    steady = set(report["feature"][report["direction"] != "mixed"])
    names = enumerate(state.design.schema.names)
    return {j for j, name in names if name in steady and not probe.partners[j]}


def _is_monotone(log_odds: Floats) -> bool:
    steps = np.diff(log_odds)
    rise, fall = steps.clip(min=0).sum(axis=1), -steps.clip(max=0).sum(axis=1)
    return not (np.minimum(rise, fall) > _REVERSAL).any()


def _default_pairs(feature: Feature, monotone: bool) -> list[tuple[float, float]]:
    values, median = feature.sample.values, feature.typical
    if len(values) < 2 or not feature.ordered or (feature.categorical and not monotone):
        return [(values[0], value) for value in values[1:MAX_LEVELS]]
    low, high = feature.quantile([0.25, 0.75])
    pairs = [(low, high) if low < high else (values[0], values[-1])]
    if monotone:
        return pairs
    ends = feature.quantile([0.05, 0.95])
    if median in ends:
        # One value fills an end of the column, as zero often does: go by the other values.
        others = values[values != median]
        ends = others[(np.array([0.05, 0.5, 0.95]) * len(others)).astype(int)]
    return list(dict.fromkeys([*pairs, *((median, end) for end in ends)]))


def _apart_pairs(feature: Feature) -> list[tuple[float, float]]:
    return [(baseline(feature), value) for value in feature.apart]


def baseline(feature: Feature) -> float:
    """Give the value that others are compared with: the median, or the first of levels."""
    values = feature.sample.values
    return feature.typical if feature.ordered and len(values) > 2 else float(values[0])


def read_at(probe: Probe, at: Any) -> dict[int, Any]:
    """Give the entries of `at` by the position of their column."""
    if not isinstance(at, Mapping | None):
        raise ParameterError(f"at must be a dict such as {{'age': (40, 60)}}; got {at!r}.")
    return {probe.table.position(key): entry for key, entry in (at or {}).items()}


def _given_pairs(feature: Feature, entry: Any) -> Floats:
    entries = items(entry)
    nested = any(map(items, entries))
    pairs = list(map(items, entries)) if nested else [[entries[0], v] for v in entries[1:]]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ParameterError(
            f"at[{feature.name!r}] must be a pair (low, high), more values to compare with the "
            f"first, or a list of pairs; got {entry!r}."
        )
    return np.array([[feature.value_of(value, "at") for value in pair] for pair in pairs])


def items(entry: Any) -> list[Any]:
    """Give the members of a list or the like, and none for a single value."""
    return list(entry) if isinstance(entry, Iterable) and not isinstance(entry, str) else []


def read_by(probe: Probe, by: Any) -> list[dict[int, float]]:
    """Hold the column of `by`, if any, at each of its levels, quartiles or listed values."""
    if by is None:
        return [{}]
    named = dict(by) if isinstance(by, Mapping) else {} if items(by) else {by: None}
    if len(named) != 1:
        raise ParameterError(
            f"by must be one column, or one with values as in {{'age': [40, 60]}}; got {by!r}."
        )
    ((key, entry),) = named.items()
    feature = probe.features[j := probe.table.position(key)]
    if entry is not None:
        return [{j: feature.value_of(value, "by")} for value in items(entry) or [entry]]
    if not len(feature.sample.values) or (not feature.ordered and feature.levels[MAX_LEVELS:]):
        raise ParameterError(
            f"by needs 1 to {MAX_LEVELS} levels; {feature.name!r} has {len(feature.levels):,}."
        )
    values = feature.sample.values if feature.categorical else feature.quantile([0.25, 0.5, 0.75])
    return [{j: value} for value in np.unique(values).tolist()]
