"""What was chosen, why and how, in sentences for a reader who did not run the analysis."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from logitshape._arrays import Floats
from logitshape.fitted import fitted_selector
from logitshape.inference.fitted_model import FittedModel
from logitshape.metrics.layout import count_text
from logitshape.selection.criteria import Criterion
from logitshape.selection.results import Selection, Status
from logitshape.selector import TransformSelector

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
_RANGE_RULES = {
    "auto": "follow a form that goes straight on or flattens, and are otherwise held at its ends",
    "extrapolate": "follow the formula, or take the nearest training value where it has no meaning",
    "clip": "are held at its ends",
    "error": "are refused",
}
_MAX_NAMED = 12


def join(items: list[str], limit: int = _MAX_NAMED) -> str:
    """List items in a sentence, cutting a long list short."""
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1} others"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def class_counts(classes: Sequence[Hashable], totals: Floats) -> str:
    """Say how many observations there are, and in which classes."""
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
        return f"{form_words(stem)}, with zeros taken as the nearest other value"
    if name.startswith("fp("):
        return f"the fractional polynomial {name}"
    return _FORMS.get(name, f"the form {name}")


def evidence(rows: pd.DataFrame, selection: Selection) -> str:
    """Grade a feature's winner in a few words, from its rows of ``report_``."""
    winner = rows[rows["selected"]].iloc[0]
    if winner["status"] == "separated":
        return "separates the classes"
    if winner["transform"] == "identity":
        best = winner["rank"] == 1 and not selection.having(Status.SET_ASIDE)
        return "no candidate is better" if best else "no candidate gains enough"
    if math.isnan(winner["gain"]):
        return "a straight line could not be fitted"
    return "clearly better" if winner["beats_linear"] else "only slightly better"


def reasons(rows: pd.DataFrame, selection: Selection, criterion: Criterion, min_gain: float) -> str:
    """Explain a feature's winner, from its rows of ``report_``."""
    winner, best = rows[rows["selected"]].iloc[0], rows.iloc[0]
    label, gain = criterion.label, winner["gain"]
    restrained = _restrained(selection, criterion)
    if winner["transform"] != "identity":
        sentences = [
            f"The {'chosen' if restrained else 'best'} form is {form_words(winner['transform'])}."
        ]
        if math.isfinite(gain):
            size = "a clear gain" if winner["beats_linear"] else "a gain that chance could give"
            amount = f"{gain:,.1f}" if gain >= 0.05 else "less than 0.1"
            sentences.append(f"Its {label} is {amount} below that of a straight line, {size}.")
    elif winner["rank"] == 1 and restrained:
        sentences = ["It stays as it is: no candidate gains enough."]
    elif winner["rank"] == 1:
        sentences = [f"It stays as it is: no candidate has a lower {label}."]
    else:
        sentences = [
            f"It stays as it is: the best candidate, {best['transform']}, lowers the {label} "
            f"by {best['gain']:,.1f}, and more than {min_gain:g} was required."
        ]
    sentences += restrained
    if winner["status"] == "separated":
        sentences.append(
            "This form predicts some or all rows with certainty, so its coefficients are not "
            "finite. Check that the feature does not give the outcome away."
        )
    # Another name for the same model, as log10 is for ln, is no rival.
    same = (rows["log_likelihood"] == winner["log_likelihood"]) & (winner["status"] == "ok")
    if rivals := list(rows.loc[rows["near_tie"] & ~rows["selected"] & ~same, "transform"]):
        sentences.append(f"The data hardly tell it from {join(rivals, 6)}.")
    for count, kind in ((winner["n_missing"], "no value"), (winner["n_outliers"], "an outlier")):
        if count > 0:
            sentences.append(f"Rows with {kind}, left out of this comparison: {count_text(count)}.")
    return " ".join(sentences)


def _restrained(selection: Selection, criterion: Criterion) -> list[str]:
    """Tell of the best candidate that a guard set aside, if it scores lower than the winner."""
    measure = criterion.measure
    best = min(selection.having(Status.SET_ASIDE), key=measure, default=None)
    if best is None or selection.winner is None or measure(best) >= measure(selection.winner):
        return []
    return [f"The candidate {best.transform} scores lower, but was set aside: {best.note}."]


def selector_methods(selector: TransformSelector) -> str:
    """State a selector's settings as a paper's methods section would."""
    state = fitted_selector(selector)
    tried = [s for each in state.selections for s in each.scores if s.was_compared]
    names = sorted(
        {score.transform for score in tried}, key=lambda name: (name != "identity", name)
    )
    preset = f" (the {selector.candidates} set)" if isinstance(selector.candidates, str) else ""
    by_column = ", set by column," if isinstance(selector.candidates, Mapping) else ""
    company = "with all other predictors in the model" if selector.adjust else "on its own"
    sentences = [
        f"Each continuous predictor was examined {company}, by logistic regression "
        f"({_backend_words(selector.backend)}).",
        f"The candidates{by_column}{preset} were {join(names) or 'not applicable to any column'}.",
        f"The form was chosen by {state.criterion.definition}.",
    ]
    if any(score.status is Status.SCREENED_OUT for score in tried):
        sentences.append("Candidates that one Newton step left far behind were not fitted in full.")
    if any(score.status is Status.SET_ASIDE for score in tried):
        sentences.append("Forms that led identity by too little for the sample were set aside.")
    if selector.min_gain:
        sentences.append(f"A transform had to improve on identity by over {selector.min_gain:g}.")
    if len(state.classes) > 2:
        base = "the most frequent one" if selector.reference is None else selector.reference
        sentences.append(f"Each class was fitted against {base}, and the scores were summed.")
    sentences.append(_outlier_words(selector.outliers))
    if selector.missing == "indicator":
        sentences.append("Missing values were then filled with the median, with an indicator.")
    else:
        sentences.append("Missing values were not filled in.")
    sentences.append(f"Values beyond the training range {_RANGE_RULES[selector.out_of_range]}.")
    return " ".join(sentences)


def _backend_words(backend: Any) -> str:
    if not isinstance(backend, str):
        return f"fitted by {type(backend).__name__}"
    solver = {"newton": "Newton's method", "sklearn": "scikit-learn"}.get(backend, backend)
    return f"unpenalised maximum likelihood, by {solver}"


def _outlier_words(outliers: Any) -> str:
    if outliers is None:
        return "No outliers were left out."
    bounds = "Tukey's fences"
    if not isinstance(outliers, str):
        bounds = f"the {100 * outliers[0]:g}% and {100 * outliers[1]:g}% quantiles"
    return f"Values beyond {bounds} were left out of that predictor's comparison only."


def model_methods(state: FittedModel, steps: list[str], selected: bool) -> str:
    """State how the model was fitted, after the named preprocessing `steps`."""
    kind = "binary" if len(state.classes) == 2 else "multinomial"
    sample, level = state.sample, f"{100 * state.confidence:g}%"
    sentences = [f"The data passed through {', then '.join(steps)}."] if steps else []
    sentences.append(
        f"A {kind} logistic regression of {sample.outcome}, with {state.classes[0]} as the "
        f"reference, was fitted by {state.method} to {count_text(sample.totals.sum())} "
        "observations."
    )
    if sample.n_incomplete:
        sentences.append(f"Rows left out for a missing predictor: {sample.n_incomplete:,}.")
    if state.baselines:
        sentences.append("Categorical predictors were coded against their first level.")
    sentences.append(
        f"Intervals are at the {level} level, from the profile likelihood for a single "
        "coefficient and by Wald's method otherwise."
        if state.profile is not None
        else f"Intervals are Wald intervals at the {level} level."
    )
    if selected:
        sentences.append("Intervals and p-values take the chosen forms as given.")
    if len(state.classes) == 2:
        threshold = state.classification.threshold
        sentences.append(f"The event was predicted at a probability of {threshold:g} or more.")
    return " ".join(sentences)
