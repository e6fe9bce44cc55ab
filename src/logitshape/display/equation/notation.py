"""Mathematics as plain text and as LaTeX at once. Users' names stay text in both."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from logitshape.transforms.formula import OPERATIONS, Formula

_LATEX = {
    "multiply": r"{0} \cdot {1}",
    "divide": "{0} / {1}",
    "power": "{0}^{{{1}}}",
    "sqrt": r"\sqrt{{{0}}}",
    "log10": r"\log_{{10}}({0})",
    "asinh": r"\operatorname{{asinh}}({0})",
    "if_zero": r"{1} \text{{ if }} {0} = 0 \text{{, else }} {2}",
} | {op: "\\" + OPERATIONS[op].template for op in ("ln", "log1p", "max", "min")}
# Outside \text, where TeX, MathJax and KaTeX agree on how to write them.
_SPECIAL = {c: "\\" + c for c in "_%&#${}"} | {
    "\\": r"\backslash ",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
}
_RUNS = re.compile(f"([{re.escape(''.join(_SPECIAL))}])")
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")


class Math(NamedTuple):
    """One expression in both notations."""

    text: str
    latex: str


def fill(text: str, latex: str | None, *parts: Math) -> Math:
    """Fill a template for each notation; no `latex` means the same one."""
    return Math(
        text.format(*(part.text for part in parts)),
        (latex or text).format(*(part.latex for part in parts)),
    )


def joined(separator: Math, parts: Iterable[Math]) -> Math:
    """Put a separator between expressions."""
    texts, latexes = zip(*parts, strict=True)
    return Math(separator.text.join(texts), separator.latex.join(latexes))


def words(text: object) -> Math:
    """Write anything as text on one line."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    runs = filter(None, _RUNS.split(line))
    return Math(line, "".join(_SPECIAL.get(run, rf"\text{{{run}}}") for run in runs))


def name(text: str) -> Math:
    """Write a column's name, quoted in plain text if it could be read as arithmetic."""
    return words(text) if _PLAIN_NAME.fullmatch(text) else fill("`{0}`", "{0}", words(text))


def number(value: float, digits: int = 15) -> Math:
    """Write a number with so many significant digits, and with an exponent only if far from 1."""
    rounded = float(f"{value:.{min(digits, 17)}g}")
    text = repr(rounded + 0.0).removesuffix(".0")
    mantissa, _, exponent = text.partition("e")
    if not exponent:
        return Math(text, text)
    return Math(f"{mantissa}e{int(exponent)}", rf"{mantissa} \times 10^{{{int(exponent)}}}")


def formula(node: Formula | float, variable: Math, digits: int, least: int = 0) -> Math:
    """Write a formula, in brackets if it binds less tightly than `least`."""
    if not isinstance(node, Formula):
        written = number(node, digits)
        return fill("{0}", "({0})", written) if "e" in written.text and least > 2 else written
    if node.op == "x":
        return variable
    _, template, precedence = OPERATIONS[node.op]
    first = 1 if precedence == 4 else precedence + (node.op == "power")
    rest = 1 if precedence == 4 else precedence + 1
    args = (formula(arg, variable, digits, rest if i else first) for i, arg in enumerate(node.args))
    written = fill(template, _LATEX.get(node.op), *args)
    return fill("({0})", None, written) if precedence < least else written
