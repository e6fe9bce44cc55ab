"""The equation's lines, with as many digits as reproduce the predictions."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.display.equation import tables
from logitshape.display.equation.notation import Math, fill, joined, name, number, words
from logitshape.display.equation.terms import Algebra, Sum, Symbol, linear_combination
from logitshape.errors import ExportError
from logitshape.fitted import fitted
from logitshape.inference.equation import uncentring
from logitshape.inference.fitted_model import FittedModel, Method

_WIDTH = 72
_ROUNDING = 1e-4  # of the log-odds at the very worst, and a quarter of that in a probability
_FAR = 10  # standard deviations, within which a column of unknown range is taken to lie


@dataclass(frozen=True, repr=False)
class PrintedEquation:
    """A model as plain `text`, which printing gives, and as `latex` for a display in math mode."""

    text: str
    latex: str

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex}\n$$"


def equation(model: Any) -> PrintedEquation:
    """Write a model out in the original units, for a paper or for a reader to compute by hand.

    Nothing is centred, and each knot and cap stands once. The numbers have the digits that give
    ``predict_proba`` to four decimals. A `ShapeModel` is written as a sum of tables. Gaps and
    levels that training did not see are not covered.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline of a TransformSelector and a LogisticModel
        Fitted.

    Returns
    -------
    PrintedEquation
        With ``text`` and ``latex``. A notebook shows it typeset.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, equation
    >>> X = pd.DataFrame({"arm": ["a"] * 20 + ["b"] * 20})
    >>> y = pd.Series(["ill"] * 3 + ["well"] * 17 + ["ill"] * 12 + ["well"] * 8, name="state")
    >>> print(equation(LogisticModel(reference="well").fit(X, y)))
    P(state = ill) = 1 / (1 + exp(-L))
    <BLANKLINE>
    L = -1.7346 + 2.1401 * [arm = b]
    <BLANKLINE>
    [A] is 1 if A holds, and otherwise 0.
    """
    state = fitted(model, FittedModel)
    first = state.design.stages[0]
    if first.source is not None or (state.method is Method.SHAPES and state.design.source):
        raise ExportError(
            "equation writes a model alone, or a TransformSelector and a LogisticModel; it does "
            "not know other steps' formulas. equation(pipeline[-1]) starts from their output."
        )
    links, scores = _links(state)
    notes = [f"{column} is in days." for column in first.schema.durations]
    if state.method is Method.SHAPES:
        return _tabulated(state, links, scores, notes)
    shared = (f for f in state.design.features if len(f.columns) > 1 or len(scores) > 1)
    algebra = Algebra(_slopes(state), {first.schema.names[j] for f in shared for j in f.columns})
    sums = _sums(state, algebra.terms(state.design))
    blocks = [
        links,
        *([(score, *_lines(total))] for score, total in zip(scores, sums, strict=True)),
    ]
    blocks.append(list(algebra.definitions.items()))
    return _typeset(blocks, [*notes, *algebra.notes])


def _tabulated(
    state: FittedModel, links: list[tuple[Math, ...]], scores: list[Math], notes: list[str]
) -> PrintedEquation:
    """Write a model of shapes: a baseline, and a function of each feature and pair."""
    decimals = math.ceil(math.log10((len(state.design.groups) + 1) / (2 * _ROUNDING)))
    blocks, pieces = [links], []
    events = zip(scores, state.equation.coef[:, 0], tables.lookups(state, decimals), strict=True)
    for score, baseline, lookups in events:
        calls = [fill("+ {0}", None, lookup.call) for lookup in lookups]
        blocks.append([(score, *_wrapped([number(round(baseline, decimals)), *calls]))])
        pieces += [tables.typeset(piece) for lookup in lookups for piece in lookup.pieces]
    return _typeset(blocks, [*notes, tables.NOTE], pieces)


def _links(state: FittedModel) -> tuple[list[tuple[Math, ...]], list[Math]]:
    """Give the probabilities in terms of the events' log-odds, and the symbols of these."""
    chances = [
        fill("P({0} = {1})", r"\Pr({0} = {1})", name(state.sample.outcome), words(label))
        for label in state.classes
    ]
    taken = state.design.stages[0].schema.names
    letter = next(c for c in "LZHQ" if not any(n.rstrip("0123456789") == c for n in taken))
    if len(chances) == 2:
        link = Math(f"1 / (1 + exp(-{letter}))", rf"\frac{{1}}{{1 + \exp(-{letter})}}")
        return [(chances[1], link)], [Math(letter, letter)]
    scores = [Math(f"{letter}{i}", f"{letter}_{{{i}}}") for i in range(1, len(chances))]
    odds = [number(1), *(fill("exp({0})", r"\exp({0})", score) for score in scores)]
    total = joined(Math(" + ", " + "), odds)
    shares = (fill("{0} / ({1})", r"\frac{{{0}}}{{{1}}}", own, total) for own in odds)
    return list(zip(chances, shares, strict=True)), scores


def _slopes(state: FittedModel) -> dict[str, float]:
    """Give the largest coefficient among each raw column's terms."""
    names, sizes = state.design.stages[0].schema.names, np.abs(state.equation.coef[:, 1:])
    slopes = dict.fromkeys(names, 1e-300)
    for feature in state.design.features:
        for j in feature.columns:
            slopes[names[j]] = max(slopes[names[j]], float(sizes[:, feature.terms].max()))
    return slopes


def _sums(state: FittedModel, terms: list[Sum]) -> Iterator[list[tuple[float, int, list[Math]]]]:
    """Give each event's addends: a coefficient, its digits, and its factors."""
    reach = dict(zip(map(tuple, terms), _reach(state).tolist(), strict=True))

    def size(symbol: Symbol) -> float:
        return reach.get(((symbol,),), _FAR) if symbol.column else symbol.size

    for coef in state.equation.coef @ uncentring(state.equation.centre):
        total = linear_combination(zip(coef.tolist(), [{(): 1.0}, *terms], strict=True))
        total = {product: value for product, value in total.items() if value or not product}
        allowed = 2 * _ROUNDING / len(total)
        yield [
            (
                value,
                _digits(value, allowed / math.prod(map(size, product))),
                [symbol.math for symbol in product],
            )
            for product, value in total.items()
        ]


def _reach(state: FittedModel) -> Floats:
    """Guess how large each term gets, from its mean and its information."""
    factor = state.equation.factor[0]
    scale = np.hypot.reduce(factor, axis=1, initial=1e-300)
    root = np.hypot.reduce(np.linalg.pinv(factor / scale[:, None]), axis=0) / scale
    return np.asarray(np.abs(state.sample.means) + _FAR * root[1:] / root[0] + 1e-300)


def _digits(value: float, step: float) -> int:
    """Count the significant digits of a value that is rounded to `step` or finer."""
    if not value:
        return 1
    return max(math.floor(math.log10(abs(value))) - math.floor(math.log10(step)) + 1, 3)


def _lines(addends: Sequence[tuple[float, int, list[Math]]]) -> list[Math]:
    """Write a sum whose first addend is the constant."""
    (constant, digits, _), *rest = addends
    written = [number(constant, digits)]
    for value, digits, factors in rest:
        product = joined(Math(" * ", r"\,"), [number(abs(value), digits), *factors])
        written.append(fill("- {0}" if value < 0 else "+ {0}", None, product))
    return _wrapped(written)


def _wrapped(addends: Sequence[Math]) -> list[Math]:
    """Put as many addends on each line as fit."""
    lines = [addends[0]]
    for addend in addends[1:]:
        if len(lines[-1].text) + len(addend.text) < _WIDTH:
            lines[-1] = fill("{0} {1}", None, lines[-1], addend)
        else:
            lines.append(addend)
    return lines


def _typeset(
    blocks: list[list[tuple[Math, ...]]], notes: list[str], arrays: Sequence[Math] = ()
) -> PrintedEquation:
    """Lay out blocks of statements, each a left side and the lines of its right side."""
    paragraphs, rows = [], []
    for block in filter(None, blocks):
        texts = []
        for left, first, *rest in block:
            texts += [f"{left.text} = {first.text}"]
            texts += [" " * (len(left.text) + 3) + line.text for line in rest]
            rows += [f"{left.latex} &= {first.latex}", *(rf"&\quad {line.latex}" for line in rest)]
        paragraphs.append("\n".join(texts))
    if any("[" in paragraph for paragraph in paragraphs):
        notes = ["[A] is 1 if A holds, and otherwise 0.", *notes]
    paragraphs += [array.text for array in arrays]
    rows += [f"&{line.latex}" for line in tables.in_rows(arrays, _WIDTH)]
    if any(")_+^3" in row for row in rows):
        rows.append(r"(u)_+ &= \max(u, 0)")
    remarks = [line for note in notes for line in textwrap.wrap(note, _WIDTH + 16)]
    rows += [f"&{words(line).latex}" for line in remarks]
    body = " \\\\\n".join(rows)
    text = "\n\n".join(filter(None, [*paragraphs, "\n".join(remarks)]))
    return PrintedEquation(text, f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}")
