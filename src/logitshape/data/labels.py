"""Columns of labels: coding them, and spotting the ways they are mistyped."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Ints
from logitshape.data.kinds import MANY_LEVELS

# A number as spreadsheets show it: sign, currency, group marks, exponent, per cent, brackets.
_NUMBER = re.compile(
    r"['(<>≤≥~]?\s*[-+\u2212]?\s*(?:[$€£¥₹]|R\$|USD|EUR|GBP|CHF)?\s*[-+\u2212]?"
    r"[.,]?\d[\d\s.,'\u2019_]*(?:[eE][-+]?\d+)?\s*(?:[%$€£¥₹]|USD|EUR|GBP|CHF|kr)?\s*[)-]?"
)
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d(?:\d\d)?")
_UNIT = re.compile(r"[-+]?[\d.,]*\d(\s*[^\d\s.,]{1,8})")
# Spaces, invisible marks, and at the ends quotes, stray punctuation and the ".0" of a float.
_INVISIBLE = r"[\s\x00-\x1f\x7f\xad\u200b-\u200f\u2060\ufeff]"
_NOISE = re.compile(_INVISIBLE + r"""|^['"]+|(?:\.0+)?['".,;:!\s]*$""")

GAP_MARKS = frozenset(
    {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "nan", "<na>", "null"}
    | {"#n/a", "#null!", "#value!", "#div/0!"}
)
_GAP_WORDS = GAP_MARKS | {"none", "missing", "unknown"}
_GAP_CODE = re.compile(r"-9+|99+")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?")
_LONG_WORD = 5  # letters; in a shorter word, one other letter often makes another word


@dataclass(frozen=True)
class Labels:
    """A column as codes into its observed levels, in sorted or category order; -1 is a gap."""

    codes: Ints
    levels: tuple[Hashable, ...]

    def recode(self, levels: Sequence[Hashable], unseen: int = -1) -> Ints:
        """Give the codes against other levels; a level not among them becomes `unseen`."""
        position = {level: code for code, level in enumerate(levels)}
        lookup = [position.get(level, unseen) for level in self.levels]
        return np.array([*lookup, -1]).take(self.codes)

    def keep(self, levels: Sequence[Hashable]) -> "Labels":
        """Turn every other level into a gap."""
        if len(levels) == len(self.levels):
            return self
        return Labels(self.recode(levels), tuple(levels))

    def at(self, rows: Ints | slice) -> "Labels":
        """Take some rows, and forget the levels that only the others held."""
        codes = self.codes[rows]
        seen = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:]
        return Labels(codes, self.levels).keep([self.levels[i] for i in np.flatnonzero(seen)])

    def without_blanks(self) -> "Labels":
        """Treat empty and all-space text as the gap that it stands for."""
        return self.keep([v for v in self.levels if not isinstance(v, str) or v.strip()])


def read_labels(values: Any) -> Labels:
    """Code a NumPy array or a pandas Series."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf" and len(values):
        # Most outcomes hold two numbers, and comparing is several times quicker than hashing.
        values = np.asarray(values)
        low, high = values.min(), values.max()
        is_high = values == high
        if np.count_nonzero(is_high) + np.count_nonzero(values == low) == len(values):
            return Labels(is_high.view(np.int8), (low.item(), high.item()))
    codes, levels = pd.factorize(values, sort=True)
    plain = (v.item() if isinstance(v, np.generic) else v for v in levels.tolist())
    return Labels(codes, tuple(plain)).without_blanks()


def spelling_variants(levels: Sequence[Hashable]) -> list[Hashable]:
    """Find the labels that differ from another only in case, spaces, punctuation or type."""
    groups: dict[str, list[Hashable]] = {}
    for level in levels:
        groups.setdefault(_bare(level), []).append(level)
    return [level for group in groups.values() if len(group) > 1 for level in group]


def respellings(new: Sequence[Hashable], known: Sequence[Hashable]) -> list[Hashable]:
    """Find the `new` labels that are such a variant of a `known` one."""
    meant = set(map(_bare, known))
    return [level for level in new if _bare(level) in meant]


def _bare(level: Hashable) -> str:
    text = unicodedata.normalize("NFKC", str(level)).casefold()
    return _NOISE.sub("", text) or text


def slip(label: Hashable, first: Hashable, second: Hashable) -> str | None:
    """Say what mistake a rare `label` looks like beside two common ones, if any."""
    text, *common = (str(value).strip().casefold() for value in (label, first, second))
    # "None" is as often the lowest grade of an outcome as it is a gap.
    if text in _GAP_WORDS - {"none"} or _GAP_CODE.fullmatch(text.removesuffix(".0")):
        return "a missing outcome"
    if _TOTAL.fullmatch(text):
        return "a row of totals"
    # Where the common labels are near-copies too, as "grade A" and "grade B", they form a series.
    if isinstance(label, str) and not _mistypes(*common) and not _mistypes(*common[::-1]):
        for word, meant in zip(common, (first, second), strict=True):
            if _mistypes(text, word):
                return f"a typing error for {meant!r}"
    return None


def _mistypes(text: str, word: str) -> bool:
    """Say whether `text` is the initial of `word`, or one keystroke away from it."""
    typed, meant = text, word
    while typed and typed[0] == meant[:1]:
        typed, meant = typed[1:], meant[1:]
    while typed and typed[-1] == meant[-1:]:
        typed, meant = typed[:-1], meant[:-1]
    if len(word) < 2 or not (typed + meant).isalpha():
        return False
    swapped = len(typed) == 2 and typed == meant[::-1]
    replaced = len(typed) == len(meant) == 1 and len(word) >= _LONG_WORD
    return text == word[0] or len(typed + meant) == 1 or swapped or replaced


def numeric_text_example(levels: Sequence[Hashable]) -> str | None:
    """Show why a text column is not numeric, if at least half of its values are numbers."""
    sample = [str(level).strip() for level in islice(levels, 0, None, len(levels) // 500 + 1)]
    filled = [text for text in sample if text.casefold() not in _GAP_WORDS]
    # A few values with a unit, such as "36 months" and "60 months", are labels.
    if len(filled) > MANY_LEVELS:
        units = Counter(found[1] for found in map(_UNIT.fullmatch, filled) if found)
        for unit, _ in units.most_common(1):
            filled = [text.removesuffix(unit) for text in filled]
    numbers = [text for text in filled if _NUMBER.fullmatch(text)]
    numbers = [text for text in numbers if not _DOTTED_DATE.fullmatch(text)]
    if not numbers or 2 * len(numbers) < len(filled):
        return None
    unreadable = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").isna()
    return str(levels[unreadable.argmax()])


def numeric_text_message(examples: dict[str, str]) -> str:
    """Word the complaint about numbers held as text, given one example value per column."""
    found = "; ".join(
        f"column {name!r} looks numeric but is text (it holds {value!r})"
        for name, value in islice(examples.items(), 10)
    )
    more = f"; so do {len(examples) - 10} more" if len(examples) > 10 else ""
    return (
        f"{found[0].upper()}{found[1:]}{more}. Convert it to numbers (see decimal=, thousands= and "
        "na_values= of pandas.read_csv), or to the category dtype if labels are meant, with "
        ".astype('string').astype('category')."
    )
