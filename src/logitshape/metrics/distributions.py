"""Tail probabilities and critical values."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri


def chi_square_p(statistic: Any, df: Any) -> Any:
    """Give the upper tail probability, or NaN where there is no degree of freedom."""
    return np.where(np.greater(df, 0), chdtrc(np.maximum(df, 1e-9), statistic), np.nan)


def critical_z(confidence: float) -> float:
    """Give the half-width of a Wald interval, in standard errors."""
    return float(ndtri(0.5 + confidence / 2))
