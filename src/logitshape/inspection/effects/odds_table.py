"""A paper's second table: counts, and crude and adjusted odds ratios side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from logitshape._arrays import Floats, Mask
from logitshape.data.table import read_table
from logitshape.errors import InputError, counted
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inspection.effects.anova import chosen_columns
from logitshape.inspection.effects.contrasts import NOT_MONOTONE, Contrasts, contrasts
from logitshape.inspection.effects.features import Feature
from logitshape.inspection.effects.odds import ratios_of
from logitshape.inspection.effects.probe import Probe
from logitshape.inspection.effects.refits import Refitter
from logitshape.metrics.layout import Printable, Section, count_text, level_text, p_text, ratio_text

_RATIO = ["odds_ratio", "ci_low", "ci_high", "p_value"]
_CRUDE = [f"crude_{name}" for name in _RATIO]
_REFERENCE = [1.0, np.nan, np.nan, np.nan]
_INDENT = "\u00a0" * 3  # HTML would drop plain spaces


@dataclass(frozen=True, repr=False, eq=False)
class OddsTable(Printable):
    """Print it for text; a notebook shows the HTML that `to_html` gives.

    Attributes
    ----------
    table : DataFrame
        ``feature``, ``value``, ``against`` (both None on the row that counts all of a feature's
        numbers), ``rows``, ``events``, ``crude_odds_ratio``, ``crude_ci_low``, ``crude_ci_high``,
        ``crude_p_value``, the same four adjusted and with no prefix, and ``outcome``.
    """

    table: pd.DataFrame
    _sections: list[Section] = field(repr=False)

    def sections(self) -> list[Section]:
        """Lay the table out for print."""
        return self._sections


@dataclass(frozen=True)
class _Line:
    """A row of the table. `ratios` has shape (events, 8), and `counts` one entry per class."""

    label: str
    value: Any
    against: Any
    counts: Floats | None
    ratios: Floats | None
    reference: bool = False
    flat: bool = False


def odds_table(
    model: Any,
    X: Any,
    y: Any,
    at: Mapping[Any, Any] | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
) -> OddsTable:
    """Give rows, events, and crude and adjusted odds ratios by level, ready to print.

    The comparisons are those of `odds_ratios`. A crude ratio comes from a fit of that feature
    alone, in the same form, on the same rows and with the same kind of standard error. Each
    p-value is Wald's for its own ratio; `anova` has the joint tests.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted.
    X, y, sample_weight, groups
        As they were passed to ``fit``. Sampling weights enter the ratios, and not the counts.
    at : dict, optional
        As for `odds_ratios`.

    Returns
    -------
    OddsTable
        It prints as text, has ``to_html()``, and holds its numbers in ``table``. With more than
        two classes, each event has a part of its own.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, odds_table
    >>> X = pd.DataFrame({"arm": ["a"] * 20 + ["b"] * 20})
    >>> y = [1] * 3 + [0] * 17 + [1] * 12 + [0] * 8
    >>> result = odds_table(LogisticModel().fit(X, y), X, y)
    >>> result.table[["value", "rows", "events", "crude_odds_ratio"]].round(2)
      value  rows  events  crude_odds_ratio
    0     a  20.0     3.0               1.0
    1     b  20.0    12.0               8.5
    """
    if y is None:
        raise InputError("odds_table needs the y on which the model was fitted; got None.")
    probe = Probe(model, X, sample_weight, y)
    refitter = Refitter(probe, groups, "a crude odds ratio")
    parts = contrasts(probe, at, None)
    blocks = {p.column: list(_lines(probe, p, _crude(probe, refitter, p))) for p in parts}
    events, nothing = probe.state.classes[1:], np.full(len(probe.state.classes), np.nan)
    rows = [
        (
            probe.features[j].name,
            line.value,
            line.against,
            (counts := nothing if line.counts is None else line.counts).sum(),
            counts[k + 1],
            *(np.full(8, np.nan) if line.ratios is None else line.ratios[k]),
            event,
        )
        for k, event in enumerate(events)
        for j, lines in blocks.items()
        for line in lines
    ]
    columns = ["feature", "value", "against", "rows", "events", *_CRUDE, *_RATIO, "outcome"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    table = table.astype(dict.fromkeys(columns[3:-1], float))
    sections = [_section(probe, blocks, k) for k in range(len(events))]
    sections[-1] = replace(sections[-1], notes=list(_notes(probe, parts)))
    return OddsTable(table, sections)


def _with_p_values(state: FittedModel, part: Contrasts) -> Floats:
    """Give ratios, limits and p-values, in shape (events, pairs, 4)."""
    value, error = state.equation.contrast(part.high_terms, part.low_terms)
    p_value = chdtrc(1, (value / np.where(error > 0, error, np.nan)) ** 2)
    return np.stack((*ratios_of(state, part), p_value), axis=-1)


def _crude(probe: Probe, refitter: Refitter, part: Contrasts) -> Floats:
    """Fit one column alone, and give its ratios."""
    j, feature = part.column, probe.features[part.column]
    column = feature.column(probe.table, j, probe.rows)
    if probe.state.method is Method.SHAPES and feature.rows is None and not feature.categorical:
        fit = refitter.shape(column, [code for code in feature.apart if not np.isnan(code)])
        low, high = (fit.design.matrix(read_table(v[:, None])) for v in (part.low, part.high))
        return _with_p_values(fit, replace(part, low_terms=low, high_terms=high))
    terms, *ends = probe.terms([(j, probe.mixed[j]), (j, part.low), (j, part.high)])
    own = np.flatnonzero(np.nanmax(terms, axis=1) > np.nanmin(terms, axis=1))
    if not len(own):
        return np.full((len(probe.state.classes) - 1, len(part.low), 4), np.nan)
    values, places = np.unique(column, return_inverse=True)
    coded = np.hstack([probe.typical({j: values[b]})[own] for b in probe.blocks(len(values))])
    fit = refitter.fit(coded.take(places, axis=1))
    return _with_p_values(fit, replace(part, low_terms=ends[0][own], high_terms=ends[1][own]))


def _lines(probe: Probe, part: Contrasts, crude: Floats) -> Iterator[_Line]:
    feature, outcome, classes = probe.features[part.column], probe.outcome, probe.state.classes
    column = feature.column(probe.table, part.column, probe.rows)
    codes = outcome.labels.recode(classes)[probe.rows]
    weights = None if outcome.weighting.sampling else outcome.row_weights()
    ratios = np.concatenate((crude, _with_p_values(probe.state, part)), axis=-1)

    def count(rows: Mask) -> Floats:
        chosen = None if weights is None else weights[rows]
        return np.bincount(codes[rows], chosen, len(classes)).astype(float)

    def holding(value: float) -> Floats:
        return count(np.isnan(column) if np.isnan(value) else column == value)

    by_level = len(np.unique(part.low)) == 1 and _has_levels(feature, part)
    if by_level:
        base, reference = part.low[0], np.tile(_REFERENCE, (len(ratios), 2))
        shown = feature.shown(base)
        yield _Line(feature.text(base), shown, shown, holding(base), reference, reference=True)
    else:
        yield _Line(
            "", None, None, count(~np.isnan(column) & ~np.isin(column, feature.apart)), None
        )
    for i, (low, high) in enumerate(part.pairs):
        label = feature.text(high) + f" vs {feature.text(low)}" * (not by_level)
        counts = holding(high) if by_level or feature.is_apart(high) else None
        ends = feature.shown(high), feature.shown(low)
        yield _Line(label, *ends, counts, ratios[:, i], flat=bool(part.flat[i]))


def _has_levels(feature: Feature, part: Contrasts) -> bool:
    """Say whether the comparisons are of groups of rows, and not of points on a curve."""
    values = feature.sample.values
    if not feature.ordered:
        return True
    return feature.categorical and np.isin(values, [*part.low, *part.high]).all().item()


def _section(probe: Probe, blocks: Mapping[int, list[_Line]], k: int) -> Section:
    state, rows = probe.state, []
    for j, lines in blocks.items():
        title = probe.features[j].name
        if lines[0].ratios is not None:
            rows.append([title, *[""] * 6])
        rows += [
            [_INDENT + line.label if line.label else title, *_cells(line, k)] for line in lines
        ]
    level = f"({level_text(state.confidence)} CI)"
    header = ["", "Rows", "Events (%)", f"Crude OR {level}", "p", f"Adjusted OR {level}", "p"]
    versus = f"{state.classes[k + 1]} against {state.classes[0]}"
    return Section(f"Odds ratios for {state.sample.outcome}: {versus}", header, rows)


def _cells(line: _Line, k: int) -> list[str]:
    cells = ["", ""]
    if line.counts is not None:
        total, events = line.counts.sum(), line.counts[k + 1]
        cells = [count_text(total), f"{count_text(events)} ({100 * events / (total or 1):.1f})"]
    if line.ratios is None:
        return [*cells, *[""] * 4]
    for *ratio, p_value in line.ratios[k].reshape(2, 4):
        text = "1 (reference)" if line.reference else ratio_text(*ratio)
        cells += [text, "" if np.isnan(p_value) else p_text(p_value)]
    return cells


def _notes(probe: Probe, parts: list[Contrasts]) -> Iterator[str]:
    state, features = probe.state, probe.features
    weighted = " Ratios are weighted, and counts are not." * state.sample.sampling
    errors = f" Standard errors are {state.covariance_words}." * state.robust
    yield (
        f"OR, odds ratio; CI, confidence interval. Fitted to {counted(state.sample.n_rows, 'row')} "
        f"by {state.method}.{weighted}{errors} Adjusted ratios hold all other predictors fixed."
    )
    for part in (part for part in parts if probe.partners[part.column]):
        held = probe.held_text(probe.partners[part.column], {})
        yield f"The adjusted ratios of {features[part.column].name} hold at {held}."
    chosen = chosen_columns(probe)
    kinds = {
        f"The curve is {NOT_MONOTONE} for {{}}.": [p for p in parts if not p.monotone],
        "A ratio of 1 with no interval lies where the form of {} is flat by construction.": [
            p for p in parts if p.flat.any()
        ],
        "The same rows chose the form of {}; intervals and p-values do not allow for that.": [
            p for p in parts if chosen.get(p.column)
        ],
    }
    for sentence, found in kinds.items():
        if found:
            yield sentence.format(", ".join(features[part.column].name for part in found))
