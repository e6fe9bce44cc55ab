"""The classes of an outcome: their order, and the labels that are refused."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitshape.data.labels import GAP_MARKS, slip, spelling_variants
from logitshape.data.table import Kind
from logitshape.errors import (
    InputError,
    ParameterError,
    listing,
)

MAX_CLASSES = 30
_COMMON_CLASS = 10  # rows; beside two such classes, one with a single row may be a slip


def label_order(label: Hashable) -> tuple[bool, Any]:
    """Give a sort key that depends neither on the order of rows nor on that of categories."""
    return isinstance(label, str), label


def class_position(classes: Sequence[Hashable], label: Hashable, role: str) -> int:
    """Find the class that a setting names."""
    if label not in classes:
        raise ParameterError(f"{role}={label!r} is not a class of y: {listing(classes, 30)}.")
    return classes.index(label)


def check_classes(classes: Sequence[Any], kind: Kind | None = None) -> None:
    """Refuse labels that are measurements, too many, gaps, or one class spelled in two ways."""
    if kind is Kind.NUMBER and (fraction := next((c for c in classes if c % 1), None)):
        shares = (
            " If it is the share of events among trials, give each group a row with y = 1 and a "
            "row with y = 0, and pass the counts of events and of the rest as sample_weight."
        )
        raise InputError(
            f"Unknown label type: y looks continuous (it holds {fraction}). Cut it into classes, "
            "or use the category dtype if these numbers are labels."
            + shares
            * (min(classes) >= 0 and max(classes) <= 1)
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes)} classes, and the limit is {MAX_CLASSES}. If it is continuous, "
            "cut it into classes; otherwise merge the rare ones."
        )
    if variants := spelling_variants(classes):
        raise InputError(
            "y has labels that differ only in case, spaces, punctuation, encoding or type: "
            f"{listing(variants, 30)}. Spell each class in one way, for example with "
            "y.str.normalize('NFKC').str.strip(' .').str.lower()."
        )
    texts = classes if kind is Kind.TEXT and len(classes) > 2 else ()
    if marks := [label for label in texts if str(label).strip().casefold() in GAP_MARKS]:
        raise InputError(
            f"y holds {listing(marks)}, which looks like a missing outcome. Replace it with NaN "
            "to leave those rows out, or use the category dtype if it is a class."
        )


def refuse_stray_classes(classes: Sequence[Any], totals: Sequence[float]) -> None:
    """Refuse a single row that looks like a mistake, and would add a class to a binary outcome."""
    common = {label: total for label, total in zip(classes, totals, strict=True) if total != 1}
    if len(common) != 2 or min(common.values()) < _COMMON_CLASS:
        return
    numeric = all(isinstance(label, int | float) for label in common)
    column_sum = sum(label * total for label, total in common.items()) if numeric else None
    for label in (label for label in classes if label not in common):
        if mistake := "a row of totals" if label == column_sum else slip(label, *common):
            raise InputError(
                f"y has two classes, and beside them {label!r} on a single row, which looks like "
                f"{mistake}. Correct or drop that row, or use the category dtype if it is a class."
            )


def require_two_classes(classes: Sequence[Hashable]) -> None:
    """Refuse an outcome that does not vary."""
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}," if classes else "no class"
        raise InputError(
            f"y has {found} in the rows that have an outcome and a weight above zero. "
            "At least two classes are needed."
        )


def sorted_classes(classes: Iterable[Any]) -> list[Any]:
    """Put classes in scikit-learn's order, which ignores the order of categories."""
    return sorted(classes, key=label_order)


def class_array(classes: Sequence[Hashable]) -> NDArray[Any]:
    """Hold classes as numbers if they are, and otherwise as the objects that they are."""
    numeric = all(isinstance(label, int | float) for label in classes)
    return np.array(classes) if numeric else np.fromiter(classes, object)


def reference_first(classes: Sequence[Hashable], reference: Hashable) -> tuple[Hashable, ...]:
    """Move the reference, by default the first class, to the front."""
    first = 0 if reference is None else class_position(classes, reference, "reference")
    return (classes[first], *classes[:first], *classes[first + 1 :])


def check_classes_known(classes: Sequence[Hashable], known: Sequence[Hashable]) -> None:
    """Refuse an outcome that is coded otherwise than in the fit."""
    if stray := [label for label in classes if label not in known]:
        raise InputError(
            f"y holds {listing(stray)}, but the classes in the fit were {listing(known, 30)}. "
            "Pass the outcome in the same coding."
        )
