"""What is gained by acting on the riskiest rows: the gains table, and net benefit."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.errors import ParameterError, check_count, listing
from logitshape.metrics.predictions import Predictions, read_predictions
from logitshape.metrics.roc import Roc


def gains_table(
    y: Any,
    proba: Any,
    groups: int = 10,
    *,
    sample_weight: Any = None,
    event: Hashable = None,
    weighting: str = "auto",
) -> pd.DataFrame:
    """Count the events in bands of risk, the riskiest first.

    Equal probabilities are never split, so the order of the rows does not matter, and ties can
    leave fewer or uneven bands.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The observed classes; two of them.
    proba : array-like of shape (rows,) or (rows, 2)
        The event's probability, or the result of ``predict_proba``.
    groups : int, default=10
        The number of bands to aim for.
    sample_weight : array-like of shape (rows,), optional
    event : label, optional
        Which class is the event; by default the second.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        As in `LogisticModel`. Sampling weights count as their effective size.

    Returns
    -------
    DataFrame
        One row per ``band``. ``risk_low`` and ``risk_high`` bound its probabilities, and
        ``predicted`` is their mean. ``rate`` is ``events`` over ``rows``, and ``lift`` is that over
        the rate of all rows. Down to this band, ``cumulative_share`` is the share of all rows,
        ``cumulative_capture`` that of all events, and ``cumulative_lift`` their ratio; ``ks`` is
        the share of events less that of the other rows.

    Examples
    --------
    >>> table = gains_table([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.3, 0.1], groups=3)
    >>> table[["rows", "events", "cumulative_capture", "lift"]].round(2)
          rows  events  cumulative_capture  lift
    band
    1        2       2                0.67   2.0
    2        2       1                1.00   1.0
    3        2       0                1.00   0.0
    """
    check_count("groups", groups)
    return gains(read_predictions(y, proba, sample_weight, weighting, event), int(groups))


def gains(predictions: Predictions, groups: int = 10) -> pd.DataFrame:
    """Give the table of `gains_table`."""
    if len(predictions.classes) > 2:
        raise ParameterError(
            f"Gains are those of one event, but y has the classes {listing(predictions.classes)}. "
            "For one against the rest, pass y == label and that class's probability."
        )
    roc = Roc.of(predictions)
    risk, sizes = roc.risk[::-1], (roc.events + roc.others)[::-1]
    # A block of ties goes to the band in which its middle falls.
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    starts = np.flatnonzero(np.diff(np.floor(middles * groups - 1e-9), prepend=-2))
    stops = np.append(starts[1:], len(risk))
    by_risk = (sizes, roc.events[::-1], sizes * risk)
    rows, events, expected = (np.add.reduceat(values, starts) for values in by_risk)
    false, true = (shares[::-1][stops] for shares in roc.shares)
    share, whole = np.cumsum(rows) / rows.sum(), (predictions.counts % 1 == 0).all()
    counts = int if whole and rows.sum() < 2**53 else float
    columns = {
        "risk_low": risk[stops - 1],
        "risk_high": risk[starts],
        "rows": rows.astype(counts),
        "events": events.astype(counts),
        "rate": events / rows,
        "predicted": expected / rows,
        "lift": events / rows * rows.sum() / (events.sum() or np.nan),
        "cumulative_share": share,
        "cumulative_capture": true,
        "cumulative_lift": true / share,
        "ks": true - false,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(starts) + 1, name="band"))


def net_benefit(predictions: Predictions, thresholds: Floats) -> tuple[Floats, Floats]:
    """Give the net benefit of treating from each threshold up, and that of treating all.

    It is the true positives per row, less the false ones weighed by the threshold's odds.
    """
    roc, (others, events) = (
        Roc.of(predictions),
        predictions.totals / predictions.totals.sum(),
    )
    false, true = (shares[roc.risk.searchsorted(thresholds)] for shares in roc.shares)
    cost = others * thresholds / (1 - thresholds)
    return events * true - cost * false, events - cost
