"""One row of the table of assumption checks."""

from typing import NamedTuple


class Finding(NamedTuple):
    """`passed` is None where the data cannot settle the question."""

    check: str
    feature: str
    value: float
    passed: bool | None
    advice: str


def judged(check: str, feature: str, value: float, passed: object, remedy: str) -> Finding:
    """Record a check that gives advice only when it fails."""
    return Finding(check, feature, float(value), bool(passed), "" if passed else remedy)
