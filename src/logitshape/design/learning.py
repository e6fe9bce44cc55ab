"""Learning the group through which a column enters a model, and refusing those that cannot."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logitshape.data.codes import amounts
from logitshape.data.labels import numeric_text_message, spelling_variants
from logitshape.data.schema import Schema
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues
from logitshape.design.groups import Group, Levels, Plain, Shaped, plain_labels
from logitshape.design.shape import Shape
from logitshape.design.spec import DesignSpec, is_numeric_array
from logitshape.errors import InputError, ParameterError, listing
from logitshape.transforms.classic import IDENTITY
from logitshape.transforms.form import Form

MAX_LEVELS = 200
_NO_TERM = Form("identity", ())


@dataclass(frozen=True)
class CodingRules:
    """What becomes of gaps, of levels that training did not see, and of each column's codes."""

    missing: str = "error"
    unknown: str = "error"
    codes: Mapping[int, tuple[float, ...]] = field(default_factory=dict)


def learn_design(table: Table, outcome: Outcome, rules: CodingRules) -> DesignSpec:
    """Give every column a linear term, or dummies for the levels in the rows that count."""
    positions = range(len(table.names))
    plain = is_numeric_array(table) and rules.missing != "indicator" and not rules.codes
    groups = (Plain(j) if plain else learn_group(table, j, outcome, rules) for j in positions)
    return DesignSpec(Schema.of(table), tuple(groups), complete_only=rules.missing == "drop")


def unreadable(table: Table, j: int) -> str | None:
    """Say why column `j` is neither numbers nor labels, if it is neither."""
    name, kind = table.names[j], table.kind(j)
    if kind is Kind.DATE:
        return (
            f"Column {name!r} holds dates or times. Convert it to a number, such as the days "
            "since a start date, or leave it out."
        )
    if kind is Kind.OTHER:
        return (
            f"Column {name!r} holds neither numbers, text, booleans nor categories. "
            "Convert it to one of these, or leave it out."
        )
    example = None if kind is Kind.NUMBER else table.numeric_text(j)
    return None if example is None else numeric_text_message({name: example})


def learn_group(table: Table, j: int, outcome: Outcome, rules: CodingRules) -> Group:
    """Describe column `j` from the rows that count, or say why it cannot be a predictor."""
    name, kind = table.names[j], table.kind(j)
    if kind is Kind.NUMBER:
        return _learn_numbers(table, j, outcome, rules)
    if reason := unreadable(table, j):
        raise InputError(reason)
    labels = plain_labels(table, j, outcome.rows)
    levels: tuple[Any, ...] = labels.levels
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(levels):,} levels ({listing(levels, 3)}), and the limit is "
            f"{MAX_LEVELS}. If it is an identifier, leave it out; otherwise merge the rare levels."
        )
    if kind is Kind.TEXT and (variants := spelling_variants(levels)):
        raise InputError(
            f"Column {name!r} has labels that differ only in case, spaces or type: "
            f"{listing(variants)}. Spell each in one way, for example with "
            ".str.strip().str.lower(), or use the category dtype if they are distinct."
        )
    fills = rules.missing == "indicator"
    group = Levels(j, levels, fills and bool((labels.codes < 0).any()))
    if not (levels or group.flagged):
        return Plain(j)
    if not fills and rules.unknown == "error":
        return group
    counts = np.bincount(labels.codes + 1, outcome.row_weights(), len(levels) + 1)
    average = group.lookup[:, : len(levels)] @ counts[1:]
    average[len(group.dummies) :] = counts[0]
    terms = tuple((average / counts[int(not fills) :].sum()).tolist())
    unseen = terms if rules.unknown == "average" else None
    return replace(group, unseen=unseen, gap=terms if fills and not group.flagged else None)


def _learn_numbers(table: Table, j: int, outcome: Outcome, rules: CodingRules) -> Group:
    codes, fills = rules.codes.get(j, ()), rules.missing == "indicator"
    if not (fills or codes):
        return Plain(j)
    values = table.numbers(j)[outcome.rows]
    seen = amounts(values, outcome, codes)
    seen = seen if len(seen.values) else SortedValues(np.zeros(1))
    low, high, median = float(seen.values[0]), float(seen.values[-1]), float(seen.quantile(0.5))
    flagged = fills and bool(np.isnan(values).any())
    # Where a column is one value or else marked, the indicators say all that it does.
    form = _NO_TERM if low == high and (flagged or codes) else IDENTITY.form
    fill, code_fill = median if fills else None, median if codes else None
    return Shaped(j, Shape(form, low, high, fill, flagged, codes, code_fill))


def read_pairs(interactions: Any, table: Table, allowed: str = "None") -> list[tuple[int, int]]:
    """Give the distinct pairs of the setting ``interactions``, by their columns' positions."""
    # An iterator is refused, as it would be empty at the next fit.
    listed = isinstance(interactions, Collection) and not isinstance(interactions, str)
    entries = list(interactions) if listed else []
    if not (listed or interactions is None) or not all(
        isinstance(pair, tuple | list) and len(pair) == 2 for pair in entries
    ):
        raise ParameterError(
            f"interactions must be {allowed} or a list of pairs of two different columns, such as "
            f"[('bmi', 'sex')]; got {interactions!r}."
        )
    pairs: dict[frozenset[int], tuple[int, int]] = {}
    for pair in entries:
        first, second = map(table.position, pair)
        if first == second:
            raise ParameterError(
                f"interactions pairs {pair[0]!r} with itself; list pairs of two different columns."
            )
        pairs.setdefault(frozenset((first, second)), (first, second))
    return list(pairs.values())
