"""The selector's parameters, checked and resolved against the columns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from logitshape.backends.external import resolve_backend
from logitshape.backends.protocol import Backend
from logitshape.data.codes import read_special
from logitshape.data.table import Table
from logitshape.design.learning import read_pairs
from logitshape.design.shape import RANGE_RULES
from logitshape.errors import ParameterError, as_list, check_choice, check_fraction
from logitshape.selection.criteria import Criterion, criterion_named
from logitshape.transforms.catalog import PRESETS, resolve_candidates
from logitshape.transforms.transform import Transform


@dataclass(frozen=True)
class Settings:
    """`candidates` has an entry per column, None for one that ``columns`` leaves out.

    `external` is another library's backend. Without one, our solver's fits are the scores.
    """

    candidates: tuple[tuple[Transform, ...] | None, ...]
    requested: frozenset[int]
    criterion: Criterion
    external: Backend | None
    adjust: bool
    min_gain: float
    outliers: str | tuple[float, float] | None
    fill_gaps: bool
    reference: Hashable
    n_jobs: int | None
    verbose: bool
    weighting: str
    codes: Mapping[int, tuple[float, ...]]
    fixed: Mapping[int, str]
    interactions: tuple[tuple[int, int], ...]
    drop: bool

    @classmethod
    def of(cls, selector: Any, table: Table) -> "Settings":
        """Read a selector's parameters."""
        criterion = criterion_named(selector.criterion, check_fraction("alpha", selector.alpha))
        check_choice("missing", selector.missing, ("keep", "indicator"))
        check_choice("out_of_range", selector.out_of_range, RANGE_RULES)
        min_gain, n_jobs = selector.min_gain, selector.n_jobs
        if not (isinstance(min_gain, Real) and float(min_gain) >= 0):
            raise ParameterError(f"min_gain must be zero or a positive number; got {min_gain!r}.")
        if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)):
            raise ParameterError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
        for name in ("adjust", "drop"):
            if not isinstance(value := getattr(selector, name), bool | np.bool_):
                raise ParameterError(f"{name} must be True or False; got {value!r}.")
        requested = _positions(selector.columns, table)
        candidates = _candidates(selector.candidates, criterion.preset, requested, table)
        fixed = _fixed(selector.fixed, table)
        searched = (group for j, group in enumerate(candidates) if j not in fixed)
        criterion.check(t for group in dict.fromkeys(searched) for t in group or ())
        return cls(
            tuple(fixed.get(j, group) for j, group in enumerate(candidates)),
            requested or frozenset(),
            criterion,
            resolve_backend(selector.backend),
            bool(selector.adjust),
            float(min_gain),
            _outlier_rule(selector.outliers),
            selector.missing == "indicator",
            selector.reference,
            selector.n_jobs,
            bool(selector.verbose),
            selector.weighting,
            read_special(selector.special, table),
            {j: group[-1].name for j, group in fixed.items()},
            tuple(read_pairs(selector.interactions, table)),
            bool(selector.drop),
        )

    def partners(self, j: int) -> list[int]:
        """Give the columns with which column `j` interacts."""
        return [sum(pair) - j for pair in self.interactions if j in pair]

    def may_drop(self, j: int) -> bool:
        """Say whether column `j` competes with no term at all."""
        return self.drop and j not in self.fixed and not self.partners(j)

    def check_weights(self, weighted: bool) -> None:
        """Refuse weights that the backend would ignore."""
        if weighted and self.external is not None and not self.external.supports_weights:
            raise ParameterError(
                "This backend does not take sample_weight. Use one that does, such as 'newton', "
                "or repeat the rows."
            )


def _positions(columns: Any, table: Table) -> frozenset[int] | None:
    if columns is None:
        return None
    if callable(columns):
        columns = columns(table.native)
    wanted = as_list(columns)
    if wanted and all(isinstance(entry, bool | np.bool_) for entry in wanted):
        if len(wanted) != len(table.names):
            raise ParameterError(
                f"columns, as a mask, needs {len(table.names)} entries; got {len(wanted)}."
            )
        return frozenset(np.flatnonzero(wanted).tolist())
    return frozenset(map(table.position, wanted))


def _candidates(
    wanted: object, unnamed: str, requested: frozenset[int] | None, table: Table
) -> tuple[tuple[Transform, ...] | None, ...]:
    by_column: dict[int, tuple[Transform, ...]] = {}
    if isinstance(wanted, Mapping):
        by_column = {table.position(key): resolve_candidates(v) for key, v in wanted.items()}
        wanted = unnamed
    others = resolve_candidates(wanted)
    return tuple(
        by_column.get(j, others) if requested is None or j in requested else None
        for j in range(len(table.names))
    )


def _fixed(fixed: Any, table: Table) -> dict[int, tuple[Transform, ...]]:
    """Give each fixed form behind identity, which is scored beside it."""
    if not isinstance(fixed, Mapping | None):
        raise ParameterError(f"fixed must be a dict such as {{'age': 'spline4'}}; got {fixed!r}.")
    found = {}
    for key, form in (fixed or {}).items():
        if not isinstance(form, str | Transform) or form in PRESETS:
            raise ParameterError(f"fixed[{key!r}] must be one form, such as 'ln'; got {form!r}.")
        found[table.position(key)] = resolve_candidates(form)
    return found


def _outlier_rule(outliers: Any) -> str | tuple[float, float] | None:
    if outliers is None or (isinstance(outliers, str) and outliers == "iqr"):
        return outliers
    if isinstance(outliers, tuple | list | np.ndarray) and len(outliers) == 2:
        low, high = (check_fraction("Each quantile in outliers", q, closed=True) for q in outliers)
        if low < high:
            return low, high
    raise ParameterError(
        "outliers must be None, 'iqr', or a lower and an upper quantile such as (0.01, 0.99); "
        f"got {outliers!r}."
    )
