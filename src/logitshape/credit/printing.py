"""A scorecard as text, and as a page with a bar for each line."""

from typing import TYPE_CHECKING, Any

from logitshape.errors import listing
from logitshape.metrics.layout import Section, escaped, fixed, fragment, percent

if TYPE_CHECKING:
    from logitshape.credit.card import Scorecard

_HEADER = ("Band", "Points", "Rows")
_BAR = 2.4  # em, of the longest bar to either side
_GAIN, _COST = "#3b7dd8", "#d9622b"
_CELL = "padding:.12em .3em;border:0;background:none;text-align"


def card_sections(card: "Scorecard") -> list[Section]:
    """Give the scale, a table for each feature, and what banding loses."""
    tables = (Section(name, _HEADER, list(map(_cells, lines))) for name, lines in _lines(card))
    return [_opening(card), *tables, _closing(card)]


def card_html(card: "Scorecard") -> str:
    """Give the same with the features side by side, and their bars on one scale."""
    features = _lines(card)
    longest = max((abs(line.points) for _, lines in features for line in lines), default=1)
    grid = "display:block;columns:27em;column-gap:2em;max-width:90em"
    tables = "\n".join(_table(name, lines, longest) for name, lines in features)
    middle = f'<div style="{grid}">\n{tables}\n</div>'
    return fragment(_opening(card).html(), middle, _closing(card).html())


def _lines(card: "Scorecard") -> list[tuple[str, list[Any]]]:
    features = card.table.iloc[1:].groupby("feature", sort=False)
    return [(name, list(lines.itertuples())) for name, lines in features]


def _cells(line: Any) -> tuple[str, str, str]:
    return line.band, f"{line.points:+,}" if line.points else "0", percent(line.share)


def _opening(card: "Scorecard") -> Section:
    pdo, points, odds = card.scale
    note = (
        f"Start at {card.baseline:,} points, and add one line of each feature. {points:,g} points "
        f"are odds of {odds:,g} to 1 against the event, {card.event!r}, and each {pdo:g} more "
        "double them."
    )
    return Section("Scorecard", notes=[note])


def _closing(card: "Scorecard") -> Section:
    loss, used = card.loss, set(card.features)
    notes = [
        f"A score is typically {fixed(loss.points_rms, 1)} points from the model's exact one, and "
        f"at most {fixed(loss.points_max, 0)}. If the model's risks are true, that costs "
        f"{fixed(loss.auc, 4)} of AUC and {fixed(loss.log_loss, 4)} of log-loss."
    ]
    if unused := [name for name in card.schema.names if name not in used]:
        notes.append(f"Too weak to earn points: {listing(unused, 30)}.")
    return Section("What banding loses", notes=notes)


def _table(name: str, lines: list[Any], longest: int) -> str:
    rows = []
    for line in lines:
        band, points, share = map(escaped, _cells(line))
        slant = "normal" if line.kind in ("band", "level") else "italic"
        rows.append(
            f'<tr style="background:none">'
            f'<td style="{_CELL}:left;font-style:{slant};overflow-wrap:anywhere">{band}</td>'
            f'<td style="{_CELL}:right">{points}</td>'
            f'<td style="{_CELL}:left;width:{2 * _BAR}em">{_bar(line.points / longest)}</td>'
            f'<td style="{_CELL}:right;width:3.4em;opacity:.7">{share}</td></tr>'
        )
    plain = f"{_CELL}:right;font-weight:normal"
    style = "width:100%;margin:0;border-collapse:collapse;table-layout:auto;font-size:inherit"
    return (
        '<div style="break-inside:avoid;padding-top:1em">'
        f'<table style="{style};font-variant-numeric:tabular-nums">'
        '<thead style="border-bottom:1px solid currentColor"><tr>'
        f'<th style="{_CELL}:left;overflow-wrap:anywhere">{escaped(name)}</th>'
        f'<th style="{plain};width:3em">{_HEADER[1]}</th><th style="{plain}"></th>'
        f'<th style="{plain}">{_HEADER[2]}</th></tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )


def _bar(size: float) -> str:
    start, colour = _BAR * (1 + min(size, 0)), _GAIN if size > 0 else _COST
    shape = f"height:.7em;margin-left:{start:.2f}em;width:{_BAR * abs(size):.2f}em"
    return f'<div style="{shape};background:{colour};print-color-adjust:exact"></div>'
