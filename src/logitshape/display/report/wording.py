"""What was chosen, why and how, in sentences for a reader who did not run the analysis."""

import math
from collections.abc import Hashable, Sequence

import pandas as pd

from logitshape._arrays import Floats
from logitshape.errors import counted
from logitshape.metrics.layout import count_text, percent
from logitshape.selection.criteria import Criterion
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.results import DROPPED, Selection, Status

_FORMS = {
    "identity": "no transform",
    "sqrt": "the square root",
    "ln": "the natural logarithm",
    "log10": "the base-10 logarithm",
    "log1p": "the logarithm of one plus the value",
    "asinh": "the inverse hyperbolic sine",
    "reciprocal": "the reciprocal",
    "poly2": "the value plus its square",
    "poly3": "the value plus its square and its cube",
    "quadratic": "a quadratic",
    "cubic": "a cubic",
    "soft_log": "a logarithm that turns into a line near zero",
    "saturating": "a curve that levels off",
    "capped": "a straight line with its tails capped",
    **{f"spline{knots}": f"a spline with {knots} knots" for knots in (3, 4, 5)},
    **{
        f"capped_spline{knots}": f"a spline with {knots} knots and flat tails"
        for knots in (3, 4, 5)
    },
}
_MAX_NAMED = 12


def join(items: list[str], limit: int = _MAX_NAMED) -> str:
    """List items in a sentence, cutting a long list short."""
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1} others"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def class_counts(classes: Sequence[Hashable], totals: Floats, n_rows: int, sampling: bool) -> str:
    """Say how many observations there are, and in which classes."""
    if sampling:
        shares = zip(classes, totals / totals.sum(), strict=True)
        parts = [f"{percent(share)} with outcome {label}" for label, share in shares]
        size = f"with sampling weights, of effective size {totals.sum():,.0f}"
        return f"{counted(n_rows, 'row')} {size}: {', '.join(parts)}."
    parts = [
        f"{count_text(n)} with outcome {label}" for label, n in zip(classes, totals, strict=True)
    ]
    return f"{count_text(totals.sum())} observations: {', '.join(parts)}."


def form_words(name: str) -> str:
    """Say what a form is. One that has no everyday name keeps its own."""
    if (stem := name.removesuffix("+is_zero")) != name:
        shaped = "a straight line" if stem == "identity" else form_words(stem)
        return f"{shaped}, with a separate term for zeros"
    if (stem := name.removesuffix("_floored")) != name:
        return f"{form_words(stem)}, with zeros taken as the smallest positive value"
    if name.startswith("fp("):
        return f"the fractional polynomial {name}"
    return _FORMS.get(name, f"the form {name}")


def searched(state: FittedSelector) -> list[Selection]:
    """Give the features whose form was left to a search."""
    return [s for s in state.selections if s.examined and not s.fixed and s.winner]


def evidence(rows: pd.DataFrame, selection: Selection) -> str:
    """Grade a feature's winner in a few words, from its rows of ``report_``."""
    winner = rows[rows["selected"]].iloc[0]
    if winner["status"] == "separated":
        return "separates the classes"
    if selection.fixed:
        return "fixed beforehand"
    if winner["transform"] == "identity":
        best = winner["rank"] == 1 and not selection.having(Status.SET_ASIDE)
        return "no candidate is better" if best else "no candidate gains enough"
    if math.isnan(winner["gain"]):
        return "a straight line could not be fitted"
    return "clearly better" if winner["beats_linear"] else "only slightly better"


def reasons(rows: pd.DataFrame, selection: Selection, criterion: Criterion, min_gain: float) -> str:
    """Explain a feature's winner, from its rows of ``report_``."""
    winner, restrained = rows[rows["selected"]].iloc[0], _restrained(selection, criterion)
    if selection.fixed:
        sentences = _why_fixed(winner, criterion.label)
    elif winner["transform"] == "identity":
        sentences = [_why_straight(winner, rows.iloc[0], criterion.label, restrained, min_gain)]
    else:
        sentences = _why_bent(winner, rows.iloc[0], criterion.label, restrained)
    sentences += restrained
    if winner["status"] == "separated":
        sentences.append(
            "This form predicts some or all rows with certainty, so its coefficients are not "
            "finite. Check that the feature does not give the outcome away."
        )
    # Another name for the same model, as log10 is for ln, is no rival.
    same = (rows["log_likelihood"] == winner["log_likelihood"]) & (winner["status"] == "ok")
    rivals = rows.loc[rows["near_tie"] & ~rows["selected"] & ~same, "transform"]
    if rivals := ["no term at all" if name == DROPPED else name for name in rivals]:
        sentences.append(f"The data hardly tell it from {join(rivals, 6)}.")
    for count, kind in ((winner["n_missing"], "no value"), (winner["n_outliers"], "an outlier")):
        if count > 0:
            sentences.append(f"Rows with {kind}, left out of this comparison: {count_text(count)}.")
    return " ".join(sentences)


def _why_fixed(winner: pd.Series, label: str) -> list[str]:
    sentences, gain = ["Its form was fixed beforehand, and no other was sought."], winner["gain"]
    if winner["transform"] != "identity" and math.isfinite(gain):
        side = "below" if gain >= 0 else "above"
        sentences.append(f"Its {label} is {abs(gain):,.1f} {side} that of a straight line.")
    return sentences


def _why_straight(
    winner: pd.Series, best: pd.Series, label: str, restrained: list[str], min_gain: float
) -> str:
    if winner["rank"] == 1:
        lack = "gains enough" if restrained else f"has a lower {label}"
        return f"It stays as it is: no candidate {lack}."
    return (
        f"It stays as it is: the best candidate, {best['transform']}, lowers the {label} "
        f"by {best['gain']:,.1f}, and more than {min_gain:g} was required."
    )


def _why_bent(winner: pd.Series, best: pd.Series, label: str, restrained: list[str]) -> list[str]:
    name, gain, first = winner["transform"], winner["gain"], winner["rank"] == 1
    sentences = [
        f"The {'best' if first and not restrained else 'chosen'} form is {form_words(name)}."
    ]
    if name.endswith("_floored") and not first:
        sentences.append(f"The form {best['transform']} scores lower, but puts zeros out of order.")
    if 0 <= gain < math.inf:
        size = "a clear gain" if winner["beats_linear"] else "a gain that chance could give"
        amount = f"{gain:,.1f}" if gain >= 0.05 else "less than 0.1"
        sentences.append(f"Its {label} is {amount} below that of a straight line, {size}.")
    return sentences


def _restrained(selection: Selection, criterion: Criterion) -> list[str]:
    """Tell of the best candidate that a guard set aside, if it scores lower than the winner."""
    measure = criterion.measure
    best = min(selection.having(Status.SET_ASIDE), key=measure, default=None)
    if best is None or selection.winner is None or measure(best) >= measure(selection.winner):
        return []
    return [f"The candidate {best.transform} scores lower, but was set aside: {best.note}."]
