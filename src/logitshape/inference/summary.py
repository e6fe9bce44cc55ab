"""The printed read-out of a fitted model."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from logitshape.errors import counted, listing
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.shapes import shape_report
from logitshape.metrics.distributions import chi_square_p
from logitshape.metrics.layout import (
    Printable,
    Section,
    chi_square_text,
    count_text,
    fixed,
    level_text,
    p_text,
    significant,
    step_text,
)


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """A model's tables. Print it for text; a notebook shows the HTML that `to_html` gives."""

    model: FittedModel

    def sections(self) -> list[Section]:
        """Lay the model out for print."""
        model = self.model
        return [
            _heading(model),
            _outcome(model),
            _fit(model),
            *(_terms(model) if model.importance is None else [_shapes(model)]),
            *model.calibration.sections(),
            *model.classification.sections(),
        ]


def _versus(model: FittedModel) -> str:
    return f"{', '.join(map(str, model.classes[1:]))} against {model.classes[0]}"


def _heading(model: FittedModel) -> Section:
    sample, binary = model.sample, len(model.classes) == 2
    used = f"{counted(sample.n_rows, 'row')} used"
    if sample.sampling:
        used += f", with sampling weights of effective size {sample.totals.sum():,.1f}"
    elif (total := sample.totals.sum()) != sample.n_rows:
        used += f", weighted to {count_text(total)} as frequencies"
    for count, reason in ((sample.n_incomplete, "predictor"), (sample.n_unlabelled, "outcome")):
        used += f"; {count:,} left out for a missing {reason}" if count else ""
    events = ", ".join(map(str, model.classes[1:]))
    roles = f"{'Event' if binary else 'Events'}: {events}. Reference: {model.classes[0]}."
    title = f"{'Binary' if binary else 'Multinomial'} logistic regression of {sample.outcome}"
    notes = [roles, f"{used}."]
    notes += [f"The ridge is {model.ridge:.4g}."] * bool(model.ridge)
    notes += [f"Standard errors are {model.covariance_words}."] * model.robust
    return Section(f"{title}, by {model.method}", notes=[*notes, *model.problems()])


def _outcome(model: FittedModel) -> Section:
    rows, totals = [], model.sample.totals
    for i, (label, total) in enumerate(zip(model.classes, totals, strict=True)):
        p = total / totals.sum()
        moments = map(significant, (p, 1 - p, p * (1 - p), math.sqrt(p * (1 - p))))
        rows.append([f"{label} ({'event' if i else 'reference'})", count_text(total), *moments])
    return Section("Outcome", [model.sample.outcome, "Rows", "P", "Q", "PQ", "sqrt(PQ)"], rows)


def _fit(model: FittedModel) -> Section:
    values = model.statistics()
    names = {
        "null_deviance": "-2 log-likelihood, null model",
        "deviance": "-2 log-likelihood, this model",
        "r2_hosmer_lemeshow": "R2, Hosmer-Lemeshow",
        "r2_cox_snell": "R2, Cox-Snell",
        "r2_nagelkerke": "R2, Nagelkerke",
        "aic": "AIC",
        "bic": "BIC",
    }
    kind, statistic, df = "Likelihood-ratio", values["lr_chi2"], values["lr_df"]
    if not model.tests_by_likelihood:
        kind, (statistic, df) = "Wald", model.equation.joint_wald(range(len(model.edf)))
    test = chi_square_text(statistic, df, float(chi_square_p(statistic, df)))
    rows = [[name, fixed(values[key])] for key, name in names.items()]
    # The degrees of freedom of shapes leave out the search for their pairs and variances.
    notes = [f"{kind} test: {test}."] * (model.importance is None)
    return Section(f"Model fit: {_versus(model)}", (), rows, notes)


def _shapes(model: FittedModel) -> Section:
    rows = [
        [feature, fixed(importance), fixed(edf, 1), direction, form]
        for feature, importance, edf, direction, form in shape_report(model).fillna("-").to_numpy()
    ]
    header = ["Feature", "Importance", "Effective df", "Direction", "Nearest form"]
    note = "Importance is the standard deviation of a feature's log-odds over the training rows."
    return Section(f"Shapes: {_versus(model)}", header, rows, [note])


def _terms(model: FittedModel) -> list[Section]:
    table, size, events = model.readable_coefficients(), len(model.terms), model.classes[1:]
    tables = [_coefficients(model, e, table[i * size :][:size]) for i, e in enumerate(events)]
    return tables + _predictor_tests(model)


def _coefficients(model: FittedModel, event: Hashable, table: Any) -> Section:
    level = f"{level_text(model.confidence)} CI"
    header = ["Term", "B", "SE", "Wald", "p", "Odds ratio", level]
    table = table[~table["term"].isin(shared := model.shared_gaps)]
    rows = [_coefficient_row(row) for row in table.itertuples()]
    notes = []
    if (table["per"] != 1).any():
        header.append("Per")
        rows = [[*row, step_text(per)] for row, per in zip(rows, table["per"], strict=True)]
        notes.append(
            "An odds ratio is for a rise of its term by the amount under Per; B is per unit. "
            "odds_ratios gives ratios in the original units of a transformed column."
        )
    if event == model.classes[-1]:
        if bases := [f"{name} = {level}" for name, level in model.baselines.items()]:
            notes.append(f"Baseline levels: {'; '.join(bases)}.")
        if shared:
            notes.append(f"Not needed, as earlier terms mark the same gaps: {listing(shared)}.")
        if model.profile is not None:
            notes.append("Intervals are from the penalised profile likelihood; tests are Wald's.")
        if not model.design.schema.named:
            notes.append(
                "Terms are numbered by position, as X had no column names. In a Pipeline, "
                "set_output(transform='pandas') passes on the names that its steps give."
            )
    return Section(f"Coefficients: {event} against {model.classes[0]}", header, rows, notes)


def _coefficient_row(row: Any) -> list[str]:
    if math.isnan(row.std_error):
        return [row.term, "aliased" if math.isnan(row.coef) else "separated", *["-"] * 5]
    # A ratio near 1, as per unit of income, needs the digits in which its limits differ.
    decimals = min(max(3, 1 - math.floor(math.log10(row.std_error * row.per))), 8)
    ratio, low, high = (
        _ratio_text(value, decimals) for value in (row.odds_ratio, row.ci_low, row.ci_high)
    )
    estimate = [significant(row.coef), significant(row.std_error), fixed(row.wald, 2)]
    return [row.term, *estimate, p_text(row.p_value), ratio, f"{low} to {high}"]


def _ratio_text(ratio: float, decimals: int) -> str:
    # The intercept's odds are those at zero, which can lie far from the data, as for years.
    if ratio < 1e-300 or ratio > 1e300:
        return "<1e-300" if ratio < 1 else ">1e+300"
    return fixed(ratio, decimals) if 0.1 <= ratio < 1e5 else significant(ratio)


def _predictor_tests(model: FittedModel) -> list[Section]:
    # Apart from its interactions, a predictor's test holds only where the others are zero.
    features = model.design.features
    paired = {(j,) for feature in features if feature.columns[1:] for j in feature.columns}
    rows = [
        [row.feature, fixed(row.wald, 2), str(row.df), p_text(row.p_value)]
        for row, feature in zip(model.predictor_tests().itertuples(), features, strict=True)
        if row.df > 1 and feature.columns not in paired
    ]
    header = ["Predictor", "Wald", "df", "p"]
    return [Section(f"Joint tests: {_versus(model)}", header, rows)] if rows else []
