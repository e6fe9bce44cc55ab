"""A `ShapeModel` as a sum of tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from logitshape.design.groups import Group, Tabled
from logitshape.design.knots import Knots
from logitshape.display.equation.notation import Math, fill, joined, name, number, words
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.shapes import cell_effects, sides

NOTE = (
    "Between two numbers of a table, interpolate linearly; beyond its ends, take the end's value. "
    "A special code counts only where it matches exactly."
)
_BETWEEN = Math("", " \\qquad\n")
_ACROSS = 6  # values of a pair's second column, side by side


class Lookup(NamedTuple):
    """A function as it is called in the sum, and its table in one or more pieces."""

    call: Math
    pieces: list[list[list[Math]]]


def lookups(state: FittedModel, decimals: int) -> Iterator[list[Lookup]]:
    """Give each event's functions: one for every feature and pair."""
    design, events = state.design, len(state.classes) - 1
    values = [cell_effects(state, index).value for index in range(len(design.groups))]
    for k in range(events):
        found = []
        for i, (group, value) in enumerate(zip(design.groups, values, strict=True), 1):
            columns = [name(design.schema.names[j]) for j in group.columns]
            index = Math(f"{i}_{k + 1}", f"{i},{k + 1}") if events > 1 else number(i)
            call = fill("f{0}({1})", "f_{{{0}}}({1})", index, joined(Math(", ", ", "), columns))
            cells = [[Math(*[f"{v:z.{decimals}f}"] * 2) for v in np.ravel(r)] for r in value[k]]
            found.append(Lookup(call, _pieces(group, columns, call, cells)))
        yield found


def _pieces(
    group: Group, columns: list[Math], call: Math, cells: list[list[Math]]
) -> list[list[list[Math]]]:
    if isinstance(group, Tabled):
        rows = zip(_labels(group), cells, strict=True)
        return [[[columns[0], call], *([label, *row] for label, row in rows)]]
    down, across = (_labels(side.source) for side in sides(group))
    parts = (slice(start, start + _ACROSS) for start in range(0, len(across), _ACROSS))
    return [
        [[call, *across[part]], *([a, *row[part]] for a, row in zip(down, cells, strict=True))]
        for part in parts
    ]


def _labels(group: Tabled) -> list[Math]:
    if not isinstance(group, Knots):
        return [*map(words, group.known), *[words("missing")] * group.flagged]
    knots = np.array(group.knots)
    step = np.diff(knots).min(initial=np.inf) * 1e-5
    digits = np.ceil(np.log10(np.maximum(np.abs(knots) / step, 1.0))).astype(int)
    labels = [number(knot, max(int(count), 6)) for knot, count in zip(knots, digits, strict=True)]
    codes = [fill("{0}{1}", None, words("code "), number(code)) for code in group.codes]
    return [*labels, *codes, *[words("missing")] * group.flagged]


def typeset(piece: list[list[Math]]) -> Math:
    """Lay a table out in aligned columns, and as an array."""
    widths = [max(len(cell.text) for cell in column) for column in zip(*piece, strict=True)]
    lines = ["  ".join(c.text.rjust(w) for c, w in zip(row, widths, strict=True)) for row in piece]
    head, *body = (" & ".join(cell.latex for cell in row) + r" \\" for row in piece)
    array = [rf"\begin{{array}}{{r|{'r' * (len(widths) - 1)}}}", head, r"\hline", *body]
    return Math("\n".join(lines), "\n".join([*array, r"\end{array}"]))


def in_rows(arrays: Sequence[Math], width: int) -> Iterator[Math]:
    """Group typeset tables into rows of about `width` characters."""
    row: list[Math] = []
    for array in arrays:
        if row and sum(table.text.index("\n") for table in (*row, array)) > width:
            yield joined(_BETWEEN, row)
            row = []
        row.append(array)
    if row:
        yield joined(_BETWEEN, row)
