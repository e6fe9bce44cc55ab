"""Learning the group through which a column enters a model, and refusing those that cannot."""

from itertools import islice
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.labels import numeric_text_message, spelling_variants
from logitshape.data.schema import Schema
from logitshape.data.table import Kind, Table
from logitshape.design.groups import Group, Levels, Plain, plain_labels
from logitshape.design.spec import DesignSpec, is_numeric_array
from logitshape.errors import InputError, listing

MAX_LEVELS = 200


def learn_design(table: Table, rows: Ints | slice) -> DesignSpec:
    """Give every column a linear term, or dummies for the levels in `rows`."""
    positions = range(len(table.names))
    if is_numeric_array(table):
        return DesignSpec(Schema.of(table), tuple(map(Plain, positions)))
    return DesignSpec(Schema.of(table), tuple(learn_group(table, j, rows) for j in positions))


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


def learn_group(table: Table, j: int, rows: Ints | slice, *, fill_gaps: bool = False) -> Group:
    """Describe column `j` from some rows, or say why it cannot be a predictor."""
    name, kind = table.names[j], table.kind(j)
    if kind is Kind.NUMBER:
        return Plain(j)
    if reason := unreadable(table, j):
        raise InputError(reason)
    labels = plain_labels(table, j, rows)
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
    flagged = fill_gaps and bool((labels.codes < 0).any())
    return Levels(j, levels, flagged) if levels or flagged else Plain(j)


def advise_filling(design: DesignSpec, terms: Floats) -> str:
    """Say how to fill the gaps in some terms. The selector fills only continuous columns."""
    continuous, empty, commonest = [], [], {}
    for name, group, part in zip(design.schema.names, design.groups, design.slices, strict=True):
        if not (gaps := np.isnan(terms[part.start])).any():
            continue
        seen = terms[part][:, ~gaps]
        values, counts = np.unique(seen[0], return_counts=True)
        if isinstance(group, Levels):
            counts = np.append(seen.shape[1] - seen.sum(), seen.sum(axis=1))
            commonest[name] = group.levels[counts[-len(group.levels) :].argmax()]
        elif len(values) > 2:
            continuous.append(name)
        elif len(values):
            commonest[name] = values[counts.argmax()].item()
        else:
            empty.append(name)
    advice = [f"Leave out {listing(empty)}, with no value at all."] if empty else []
    if continuous:
        advice.append(f"TransformSelector(missing='indicator') can fill {listing(continuous)}.")
    if commonest:
        advice.append(
            "TransformSelector leaves the gaps in two-valued and categorical columns: give "
            "those a level of their own, or the most frequent value, as with "
            f"X.fillna({dict(islice(commonest.items(), 10))})."
        )
    return " ".join(advice)
