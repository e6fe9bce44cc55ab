"""The estimator that chooses a form for each continuous predictor."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from logitshape.data.classes import sorted_classes
from logitshape.data.container import for_container
from logitshape.data.lazy import lazy_layout, map_tables
from logitshape.data.schema import Schema
from logitshape.data.table import is_lazy, read_table
from logitshape.data.training import read_outcome, read_training, warn_unlabelled
from logitshape.design.shape import RANGE_RULES
from logitshape.errors import InputError, check_choice
from logitshape.selection import chunks, distributed
from logitshape.selection.adjusted import search_adjusted
from logitshape.selection.dropping import drop_marginally
from logitshape.selection.fitted_selector import FittedSelector, applied_groups
from logitshape.selection.one_pass import if_one_pass, needs_all_rows, refuse_unchunkable
from logitshape.selection.report import report_table, warn_about_winners
from logitshape.selection.search import (
    numeric_text,
    search_marginal,
    warn_about_coded_columns,
    warn_numeric_text,
)
from logitshape.selection.settings import Settings


class TransformSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Find, for each continuous column, the form that is most nearly linear in the logit.

    Every candidate is fitted by unpenalised logistic regression, and the one with the lowest
    criterion replaces the column. Other columns pass through in place.

    Parameters
    ----------
    candidates : str, list or dict, default="classic"
        A preset (``"classic"``, ``"extended"``, ``"fp1"``, ``"fp2"``), a list of names and
        `Transform` objects, or a dict of these by column; columns that a dict does not name get
        ``"classic"``, or ``"fp2"`` under the closed test. Identity is always tried.
    criterion : {"aic_rss", "aic_loglik", "bic", "closed_test"}, default="aic_rss"
        ``"aic_rss"`` is ``n ln(RSS / n) + 2k``. ``"closed_test"`` is for fractional polynomials.
    backend : str, classifier or Backend, default="newton"
        What fits each model: ``"newton"``, ``"statsmodels"``, ``"sklearn"``, a classifier with
        ``predict_proba``, or your own `logitshape.backends.Backend`.
    columns : list, boolean mask or callable, optional
        The names or positions to examine. By default, every numeric column with more than two
        distinct values.
    adjust : bool, default=False
        Choose each form with all other predictors in the model.
    min_gain : float, default=0.0
        Identity stays unless the winner beats it by more than this.
    alpha : float, default=0.05
        The level of the closed test.
    outliers : None, "iqr" or (float, float), default=None
        Leave rows beyond Tukey's fences, or beyond two quantiles, out of that column's scoring.
    missing : {"keep", "indicator"}, default="keep"
        Keep gaps, or fill them with the transformed training median and add an indicator for
        each column that had gaps in training.
    out_of_range : {"auto", "extrapolate", "clip", "error"}, default="auto"
        What `transform` does beyond the training range. Under ``"auto"``, a form that goes
        straight on or flattens is followed, and one that steepens or can turn is held.
    special : dict, optional
        Numbers that are codes, by column: ``{"income": [-1, 999]}``. Each gets an indicator, and
        stays out of the form.
    fixed : dict, optional
        Forms to apply with no search, by column: ``{"bmi": "spline4"}``.
    interactions : list of pairs, optional
        Pairs of columns whose terms' products are appended: ``[("bmi", "sex")]``.
    drop : bool, default=False
        Let no term at all compete, for every column that is not fixed or interacting.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        What `sample_weight` means. "auto" takes whole numbers as frequencies, and anything else
        as sampling weights, whose scale does not matter.
    reference : label, optional
        The class that each other class is fitted against. By default the most frequent.
    n_jobs : int, optional
        The number of threads; -1 for one per core. Results do not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    report_ : DataFrame
        One row per feature and candidate, best candidate first.
    selected_ : dict
        The name of the winning transform, for each examined feature.
    dropped_ : list of str
        The features that `drop` left out.
    classes_ : ndarray
        The classes of the outcome.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray
        Only if all column names were text.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from logitshape import TransformSelector
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"income": rng.lognormal(3, 1.5, 5000)})
    >>> y = rng.logistic(size=5000) < np.log(X["income"]) - 3
    >>> selector = TransformSelector().fit(X, y)
    >>> selector.selected_
    {'income': 'ln'}
    >>> list(selector.transform(X))
    ['income_ln']
    """

    def __init__(
        self,
        candidates: Any = "classic",
        *,
        criterion: str = "aic_rss",
        backend: Any = "newton",
        columns: Any = None,
        adjust: bool = False,
        min_gain: float = 0.0,
        alpha: float = 0.05,
        outliers: str | tuple[float, float] | None = None,
        missing: str = "keep",
        out_of_range: str = "auto",
        special: Mapping[Any, Any] | None = None,
        fixed: Mapping[Any, Any] | None = None,
        interactions: Sequence[tuple[Any, Any]] | None = None,
        drop: bool = False,
        weighting: str = "auto",
        reference: Hashable = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.candidates = candidates
        self.criterion = criterion
        self.backend = backend
        self.columns = columns
        self.adjust = adjust
        self.min_gain = min_gain
        self.alpha = alpha
        self.outliers = outliers
        self.missing = missing
        self.out_of_range = out_of_range
        self.special = special
        self.fixed = fixed
        self.interactions = interactions
        self.drop = drop
        self.weighting = weighting
        self.reference = reference
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose a form for each column.

        Parameters
        ----------
        X : array, Series, or pandas, polars or Dask DataFrame
        y : array or Series
            Class labels. Rows with none are left out.
        sample_weight : array or Series, optional
            Read as `weighting` says.
        """
        if is_lazy(X):
            return self._fit_lazy(X, y, sample_weight)
        table, outcome = read_training(X, y, sample_weight, self.weighting)
        settings = Settings.of(self, table)
        settings.check_weights(outcome.weights is not None)
        summary, remarks = None, list[str]()
        if settings.adjust:
            selections, remarks = search_adjusted(table, outcome, settings)
        else:
            results = search_marginal(table, outcome, settings)
            selections = [result.selection for result in results]
            if settings.drop:
                selections = drop_marginally(table, outcome, settings, selections)
            if not needs_all_rows(self):
                summary = chunks.TableSummary.of_results(results, outcome)
        warn_numeric_text(numeric_text(table, settings))
        warn_about_coded_columns(table, outcome, selections)
        groups = applied_groups(lambda j: (table, j, outcome), settings, selections)
        state = FittedSelector.of(
            Schema.of(table), outcome.classes, settings.criterion, selections, groups
        )
        return self._install(state, summary, remarks)

    def _fit_lazy(self, X: Any, y: Any, sample_weight: Any) -> Self:
        layout = lazy_layout(X)
        settings = Settings.of(self, layout)
        refuse_unchunkable(self, "A fit on Dask data")
        summary, classes, selections, error_bounds = distributed.search_lazy(
            X, y, sample_weight, settings
        )
        warn_numeric_text(summary.numeric_text)
        chunks.warn_about_coded_bins(summary)
        groups = applied_groups(partial(chunks.stand_in, summary), settings, selections)
        state = FittedSelector.of(
            Schema.of(layout), classes, settings.criterion, selections, groups
        )
        return self._install(state, summary, chunks.accuracy_remarks(error_bounds))

    @if_one_pass
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of rows to those seen so far, and choose again.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. A chunk may be empty or hold one class.
        classes : array, optional
            Once given, a label outside it is an error. It is never required.
        """
        table = read_table(X)
        known = getattr(self, "_state", None)
        if known is not None:
            known.design.schema.check(table, self)
        settings = Settings.of(self, table)
        if known is not None and self._summary is None:
            raise InputError(
                "This selector keeps no summary of its rows, so more cannot be added. JSON holds "
                "none, nor does a pickle after fit. Call partial_fit on a clone, with all chunks."
            )
        outcome = read_outcome(y, sample_weight, self.weighting, beside=table)
        latest = chunks.summarise(table, outcome, settings, chunks.CHUNK_BINS)
        summary = chunks.extend(self._summary if known else None, latest, classes)
        if summary.listed is None and not outcome.declared:
            chunks.refuse_strays(summary)
        selections, remarks = chunks.search_so_far(summary, settings)
        warn_unlabelled(latest.n_unlabelled)
        warn_numeric_text(latest.numeric_text)
        chunks.warn_about_coded_bins(summary)
        schema = Schema.of(table) if known is None else known.design.schema
        classes = sorted_classes(summary.totals)
        groups = applied_groups(partial(chunks.stand_in, summary), settings, selections)
        state = FittedSelector.of(schema, classes, settings.criterion, selections, groups)
        self._install(state, summary, remarks)._fed_in_chunks = True
        return self

    def _install(
        self,
        state: FittedSelector,
        summary: chunks.TableSummary | None = None,
        remarks: Sequence[str] | None = None,
    ) -> Self:
        """Become the fitted selector that `state` describes. A new fit comes with `remarks`."""
        # Warnings come first: where they are errors, the estimator must stay as it was.
        if remarks is not None:
            warn_about_winners(state.selections, remarks)
        self._state, self._summary, self._fed_in_chunks = state, summary, False
        state.design.schema.publish(self)
        self.classes_ = np.array(state.classes)
        self.selected_ = {s.feature: s.shape.form.name for s in state.selections if s.shape}
        self.dropped_ = [s.feature for s in state.selections if s.dropped]
        return self

    def __getstate__(self) -> dict[str, Any]:
        # The summary of a small table is its values, which only a fit in progress has to keep.
        state = dict(super().__getstate__())
        return state if state.get("_fed_in_chunks", True) else state | {"_summary": None}

    @property
    def _fitted(self) -> FittedSelector:
        """The fit, under the rule for new extremes that is set now."""
        check_is_fitted(self)
        check_choice("out_of_range", self.out_of_range, RANGE_RULES)
        state = self._state
        if state.design.out_of_range == self.out_of_range:
            return state
        return replace(state, design=replace(state.design, out_of_range=self.out_of_range))

    @property
    def report_(self) -> pd.DataFrame:
        """One row per feature and candidate."""
        return report_table(self._fitted.selections, self._fitted.criterion)

    def transform(self, X: Any) -> Any:
        """Replace each examined column by its winning form.

        The result has the type and the rows of `X`. Dask data stays lazy, unless
        ``set_output`` asks for a pandas or polars frame.
        """
        design, lazy = self._fitted.design, is_lazy(X)
        table = lazy_layout(X) if lazy else read_table(X)
        design.schema.check(table, self)
        result = map_tables(X, design.apply) if lazy else design.apply(table)
        return for_container(self, result)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Give the names of the transformed columns."""
        design = self._fitted.design
        schema = replace(design.schema, names=tuple(design.schema.resolve(input_features)))
        return np.array(replace(design, schema=schema).terms, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags
