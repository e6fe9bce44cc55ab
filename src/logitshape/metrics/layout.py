"""Tables of ready-made text, printed as aligned columns or as HTML."""

import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 88
_NONE = "-"
_RULE = "1px solid currentColor"


@dataclass(frozen=True)
class Section:
    """A titled table with notes below it. The first column holds labels, the others numbers."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        """Give aligned plain text."""
        lines = [self.title]
        if self.rows:
            table = [self.header, *self.rows] if self.header else self.rows
            first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
            body = [
                "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table
            ]
            rule = "-" * len(body[0])
            body = [body[0], rule, *body[1:]] if self.header else body
            lines += [rule, *map(str.rstrip, body), rule]
        return "\n".join(lines + [textwrap.fill(note, _WIDTH) for note in self.notes])

    def html(self) -> str:
        """Give an HTML fragment in which every piece of text is escaped."""
        parts = [f'<p style="margin:1.2em 0 .3em"><strong>{escaped(self.title)}</strong></p>']
        if self.rows:
            style = f"border-collapse:collapse;margin:0;border-top:{_RULE};border-bottom:{_RULE}"
            parts.append(f'<table style="{style};font-variant-numeric:tabular-nums">')
            if self.header:
                head = _html_row(self.header, "th")
                parts.append(f'<thead style="border-bottom:{_RULE}">{head}</thead>')
            parts += ["<tbody>", *(_html_row(row, "td") for row in self.rows), "</tbody></table>"]
        style = "margin:.3em 0;max-width:48em;font-size:90%"
        return "\n".join(parts + [f'<p style="{style}">{escaped(n)}</p>' for n in self.notes])


def escaped(text: str) -> str:
    """Write text so that a page or a notebook shows it as it is."""
    # A notebook would read the text between two dollar signs in one element as TeX.
    return escape(text).replace("$", "<span>$</span>")


def fragment(*parts: str) -> str:
    """Join pieces of HTML in an element that a notebook does not search for TeX."""
    return "\n".join(['<div class="logitshape tex2jax_ignore mathjax_ignore">', *parts, "</div>"])


def _html_row(cells: Sequence[str], tag: str) -> str:
    style = "padding:.15em .7em;white-space:nowrap;text-align"
    html = (
        f'<{tag} style="{style}:{"right" if i else "left"}">{escaped(cell)}</{tag}>'
        for i, cell in enumerate(cells)
    )
    return f"<tr>{''.join(html)}</tr>"


class Printable(ABC):
    """A result that shows as text in a terminal and as tables in a notebook."""

    @abstractmethod
    def sections(self) -> Sequence[Section]:
        """Lay the result out for print."""

    def to_html(self) -> str:
        """Give the tables as an HTML fragment."""
        return fragment(*(section.html() for section in self.sections()))

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self.sections())


def fixed(value: float, decimals: int = 3) -> str:
    """Write a statistic with a fixed number of decimals."""
    return _NONE if math.isnan(value) else f"{value:z,.{decimals}f}"


def significant(value: float) -> str:
    """Write an estimate with three decimals, or as many as three significant digits need."""
    if not math.isfinite(value) or value == 0:
        return fixed(value)
    if not 1e-4 <= abs(value) < 1e5:
        return f"{value:.2e}"
    return fixed(value, max(3, 2 - math.floor(math.log10(abs(value)))))


def ratio_text(ratio: float, low: float, high: float) -> str:
    """Write a ratio and its interval. Near 1 it takes more digits to show a difference."""
    if math.isnan(ratio):
        return "not estimable"
    width = high - low if 0 < high < 10 else 1.0
    decimals = min(max(1 - math.floor(math.log10(width)), 2), 8) if width > 0 else 2

    def text(value: float) -> str:
        if 0.1 <= value < 1e9:
            return fixed(value, decimals if value < 100 else 0)
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{2 + (value > 1)}g}").replace("inf", "∞")

    return f"{text(ratio)} ({'no interval' if math.isnan(low) else f'{text(low)} to {text(high)}'})"


def step_text(step: float) -> str:
    """Write a power of ten."""
    return f"{step:,g}"


def percent(share: float) -> str:
    """Write a share as a percentage."""
    return _NONE if math.isnan(share) else f"{share:.1%}"


def count_text(count: float) -> str:
    """Write a number of rows, which weights can make fractional."""
    return f"{count:,.{0 if count % 1 == 0 else 1}f}" if not 0 < count < 0.1 else f"{count:.2g}"


def p_text(p_value: float) -> str:
    """Write a p-value as journals do."""
    return "<0.001" if p_value < 0.001 else fixed(p_value)


def chi_square_text(statistic: float, df: float, p_value: float) -> str:
    """Write a test in a line."""
    p = "p < 0.001" if p_value < 0.001 else f"p = {fixed(p_value)}"
    return f"chi-square {fixed(statistic)} on {round(df, 1):g} df, {p}"


def level_text(confidence: float) -> str:
    """Write the level of an interval, such as 95% or 97.5%."""
    return f"{100 * confidence:g}%"
