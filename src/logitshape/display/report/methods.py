"""How a selector, a model or a scorecard was made, as a paper's methods section would state it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.credit.card import Scorecard
from logitshape.data.codes import code_text
from logitshape.design.groups import Group, Levels, Product, Shaped
from logitshape.design.knots import Knots, codes_of
from logitshape.design.spec import DesignSpec
from logitshape.display.equation.terms import spline_knots
from logitshape.display.plots import canvas
from logitshape.display.report.wording import form_words, join, searched
from logitshape.errors import counted
from logitshape.fitted import fitted_selector
from logitshape.inference.fitted_model import FittedModel, Method, Sample
from logitshape.inference.priors import WEAK_PRIOR
from logitshape.metrics.layout import count_text, level_text
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.results import DROPPED, Selection, Status
from logitshape.selector import TransformSelector
from logitshape.transforms.form import IS_ZERO

_RANGE_RULES = {
    "auto": "follow a form that goes straight on or flattens, and are otherwise held at its ends",
    "extrapolate": "follow the formula, or take the nearest training value where it has no meaning",
    "clip": "are held at its ends",
    "error": "are refused",
}
_MANY = 30  # features that a sentence names


def selector_methods(selector: TransformSelector, effective: Floats | None) -> str:
    """State how the forms came about. Under sampling weights, classes have `effective` sizes."""
    state = fitted_selector(selector)
    fixed = [
        f"{s.feature} as {'a straight line' if s.chosen == 'identity' else form_words(s.chosen)}"
        for s in state.selections
        if s.fixed and s.shape and s.chosen
    ]
    sentences = [f"These forms were fixed beforehand: {join(fixed, _MANY)}."] * bool(fixed)
    if found := searched(state):
        sentences += _search(selector, state, found)
        sentences.append(_rows_compared(found, len(state.classes), effective))
    else:
        sentences.append("No form was searched for.")
    if selector.drop:
        dropped = [s.feature for s in state.selections if s.dropped]
        test = "closed test" if selector.criterion == "closed_test" else state.criterion.label
        sentences.append(
            f"A predictor that was neither fixed nor in an interaction could be left out by the "
            f"{test}, which removed {join(dropped, _MANY) or 'none'}."
        )
    sentences += [*_knots(state.selections), *_codes(state.design)]
    if pairs := _pairs(state.design):
        sentences.append(f"The products of the terms of {pairs} were added as interactions.")
    if filled := _flagged(state.design, Shaped):
        sentences.append(
            f"Missing values of {filled} were filled with the median, with an indicator."
        )
    if any(selection.shape for selection in state.selections):
        sentences.append(f"Values beyond the training range {_RANGE_RULES[selector.out_of_range]}.")
    return " ".join(sentences)


def _search(
    selector: TransformSelector, state: FittedSelector, found: Sequence[Selection]
) -> Iterator[str]:
    tried = [score for selection in found for score in selection.scores if score.was_compared]
    names = sorted({s.transform for s in tried} - {DROPPED}, key=lambda n: (n != "identity", n))
    preset = f" (the {selector.candidates} set)" if isinstance(selector.candidates, str) else ""
    by_column = ", set by column," if isinstance(selector.candidates, Mapping) else ""
    each = "each " * (len(found) > 1)
    company = "with all other predictors in the model" if selector.adjust else "on its own"
    yield (
        f"A form was sought for {join([s.feature for s in found])}, {each}{company}, "
        f"by logistic regression ({_backend_words(selector.backend)})."
    )
    yield f"The candidates{by_column}{preset} were {join(names)}."
    yield f"The form was chosen by {state.criterion.definition}."
    if any(score.status is Status.SCREENED_OUT for score in tried):
        yield "Candidates that one Newton step left far behind were not fitted in full."
    if any(score.status is Status.SET_ASIDE for score in tried):
        yield "Flexible or unstable forms that led by too little were set aside."
    if floored := [s.feature for s in found if str(s.chosen).endswith("_floored")]:
        yield f"Zeros of {join(floored)} count as the smallest positive value, to stay in order."
    if selector.min_gain:
        yield f"A transform had to improve on identity by over {selector.min_gain:g}."
    if len(state.classes) > 2:
        base = "the most frequent one" if selector.reference is None else selector.reference
        yield f"Each class was fitted against {base}, and the scores were summed."
    if (outliers := selector.outliers) is not None:
        bounds = "Tukey's fences"
        if not isinstance(outliers, str):
            bounds = f"the {100 * outliers[0]:g}% and {100 * outliers[1]:g}% quantiles"
        yield f"Values beyond {bounds} were left out of that predictor's comparison only."


def _backend_words(backend: Any) -> str:
    if not isinstance(backend, str):
        return f"fitted by {type(backend).__name__}"
    solver = {"newton": "Newton's method", "sklearn": "scikit-learn"}.get(backend, backend)
    return f"unpenalised maximum likelihood, by {solver}"


def _rows_compared(found: Sequence[Selection], n_classes: int, effective: Floats | None) -> str:
    by_size: dict[str, list[str]] = {}
    largest = 0.0
    for selection in found:
        size = min(score.n for score in selection.scores if score.can_win)
        by_size.setdefault(f"{size:,.0f}", []).append(selection.feature)
        largest = max(largest, size)
    sizes = [*by_size] if len(by_size) == 1 else [f"{n} ({join(f, 4)})" for n, f in by_size.items()]
    kind = "observations"
    if effective is not None:
        # Weights that are given to a Pipeline's last step do not reach the selector.
        reached = largest < effective.sum() + (n_classes - 2) * effective.max() + 0.5
        kind = "effective observations" if reached else "observations with no sampling weights"
    repeated = ", counting the reference class once for each other class" * (n_classes > 2)
    return f"The forms were compared on {join(sizes, _MANY)} {kind}{repeated}."


def _knots(selections: Sequence[Selection]) -> Iterator[str]:
    """Give each spline's knots, and where a capped form is held."""
    for selection in selections:
        if selection.shape is None or not (form := selection.shape.form).is_formula:
            continue
        if knots := spline_knots([term for term in form.terms if term != IS_ZERO]):
            places = join([canvas.number(knot, 6) for knot in knots])
            yield f"The restricted cubic spline of {selection.feature} has knots at {places}."
        if form.name.startswith("capped"):
            ends = zip(("below", "above"), form.terms[0](np.array([-np.inf, np.inf])), strict=True)
            caps = [f"{side} {canvas.number(end, 6)}" for side, end in ends if np.isfinite(end)]
            if caps:
                yield f"The effect of {selection.feature} is flat {join(caps)}."


def _named(design: DesignSpec) -> Iterable[tuple[str, Group]]:
    names = design.schema.names
    return ((" with ".join(names[j] for j in group.columns), group) for group in design.groups)


def _pairs(design: DesignSpec) -> str:
    return join([name for name, group in _named(design) if isinstance(group, Product)], _MANY)


def _flagged(design: DesignSpec, *kinds: type[Shaped | Levels | Knots]) -> str:
    """Name the raw columns whose gaps have an indicator, in groups of these kinds."""
    last_terms = {
        part.stop - 1
        for g, part in zip(design.groups, design.slices, strict=True)
        if isinstance(g, kinds) and (g.shape if isinstance(g, Shaped) else g).flagged
    }
    single = (feature for feature in design.features if not feature.columns[1:])
    return join([f.name for f in single if last_terms.intersection(f.terms)], _MANY)


def _codes(design: DesignSpec) -> list[str]:
    coded = [
        f"{name} ({', '.join(map(code_text, codes))})"
        for name, group in _named(design)
        if (codes := codes_of(group))
    ]
    sentence = f"The special codes of {join(coded, _MANY)} each had an effect of their own"
    return [f"{sentence}, and were not read as amounts."] * bool(coded)


def model_methods(state: FittedModel, estimator: Any, steps: list[str], selected: bool) -> str:
    """State how the model was fitted, after `steps` that may have `selected` its terms."""
    kind, sample = "binary" if len(state.classes) == 2 else "multinomial", state.sample
    sentences = [f"The data passed through {', then '.join(steps)}."] if steps else []
    sentences.append(
        f"A {kind} logistic regression of {sample.outcome}, with {state.classes[0]} as the "
        f"reference, was fitted to {_rows_fitted(sample)} by {state.method}."
    )
    for count, reason in ((sample.n_incomplete, "predictor"), (sample.n_unlabelled, "outcome")):
        sentences += [f"Rows left out for a missing {reason}: {count:,}."] * bool(count)
    sentences += (_shapes if state.method is Method.SHAPES else _terms)(state, estimator)
    sentences += [*_codes(state.design), *_intervals(state)]
    if selected:
        sentences.append("Intervals and the coefficients' p-values take the chosen forms as given.")
    if len(state.classes) == 2:
        threshold = state.classification.threshold
        sentences.append(f"The event was predicted at a probability of {threshold:g} or more.")
    return " ".join(sentences)


def _rows_fitted(sample: Sample) -> str:
    total, rows = sample.totals.sum(), counted(sample.n_rows, "row")
    if sample.sampling:
        return f"{rows} with sampling weights (an effective size of {total:,.0f})"
    counting = f" ({rows} with frequency weights)" * bool(total != sample.n_rows)
    return f"{count_text(total)} observations{counting}"


def _terms(state: FittedModel, estimator: Any) -> Iterator[str]:
    if state.method is Method.RIDGE:
        source = ", set by the marginal likelihood," * (estimator.ridge == "auto")
        yield (
            f"A penalty of {state.ridge:.4g}{source} on the standardised terms left "
            f"{state.edf.sum():.1f} effective degrees of freedom."
        )
    if separated := join(state.separated, _MANY):
        prior = (
            f"had a normal prior with a standard deviation of {WEAK_PRIOR:g} over a term's range"
        )
        fate = prior if state.method is Method.WEAK_PRIOR else "stand in for infinity"
        yield f"Coefficients with no finite estimate ({separated}) {fate}, and have no interval."
    if aliased := join(state.redundant, _MANY):
        yield f"Terms that others made redundant were left out: {aliased}."
    if state.baselines:
        yield "Categorical predictors were coded against their first level."
    if filled := _flagged(state.design, Shaped):
        yield f"Missing values of {filled} took the median, with an indicator."
    if own_level := _flagged(state.design, Levels):
        yield f"Missing values of {own_level} formed a level of their own."
    if any(isinstance(group, Levels) and group.unseen for group in state.design.groups):
        yield "A new level is scored as the average training row."


def _shapes(state: FittedModel, estimator: Any) -> Iterator[str]:
    design, columns = state.design, state.design.schema.names
    if counts := [len(group.knots) for group in design.groups if isinstance(group, Knots)]:
        yield (
            f"Each number entered as straight lines between up to {max(counts)} knots at its "
            "quantiles, flat beyond the outer ones."
        )
    yield (
        "Curves and the effects of levels had normal priors, whose variances were set by the "
        f"marginal likelihood; {state.edf.sum():.1f} effective degrees of freedom remained."
    )
    for sign, verb in ((1, "fall"), (-1, "rise")):
        if keys := [key for key, own in (estimator.monotone or {}).items() if own == sign]:
            names = [
                str(k) if str(k) in columns or isinstance(k, str) else columns[k] for k in keys
            ]
            yield f"The log-odds were not allowed to {verb} with {join(names, _MANY)}."
    if isinstance(estimator.interactions, str):
        yield f"A search for interacting pairs found {_pairs(design) or 'none'}."
    elif pairs := _pairs(design):
        yield f"The interactions were set beforehand: {pairs}."
    else:
        yield "No interactions were fitted."
    if gaps := _flagged(design, Knots, Levels):
        yield f"Missing values of {gaps} had an effect of their own."
    yield "A new level, or a first missing value, adds the average effect."


def _intervals(state: FittedModel) -> Iterator[str]:
    level = level_text(state.confidence)
    if state.n_clusters:
        yield f"Standard errors are robust to correlation within {state.n_clusters:,} clusters."
    elif state.robust:
        yield "Standard errors are robust (sandwich) ones."
    if state.profile is not None:
        yield (
            f"Intervals are at the {level} level, from the profile likelihood for a single "
            "coefficient and by Wald's method otherwise."
        )
    elif state.method in (Method.RIDGE, Method.SHAPES):
        source = (
            "around the shrunken estimates"
            if state.robust
            else "from the normal approximation to the posterior"
        )
        yield f"Intervals are at the {level} level, {source}, and take the shrinkage as given."
    else:
        yield f"Intervals are Wald intervals at the {level} level."


def card_methods(card: Scorecard) -> str:
    """State what a scorecard is."""
    pdo, points, odds = card.scale
    return (
        "The effects of a logistic model were cut into bands and rounded to whole points. A score "
        f"of {points:,g} stands for odds of {odds:,g} to 1 against {card.event}, and each {pdo:g} "
        "points more double those odds. Every figure on this page comes from the points, and not "
        "from the model behind them."
    )
