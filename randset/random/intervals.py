"""Finite-sample confidence statements about proportions."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from randset.types import Floats

PROBABILITY_SLACK = 1e-12
"""A sum of probabilities this close below a level has reached it."""


class ConfidenceInterval(NamedTuple):
    """Lower and upper confidence limits, each shaped like the estimate.

    Examples
    --------
    >>> import randset as rs
    >>> sets = rs.box([[0, 0], [0, 0]], [[1, 1], [3, 3]])
    >>> low, high = rs.containment(sets, rs.box([0, 0], [2, 2])).confidence_interval(0.95)
    >>> low.round(3), high.round(3)
    (array([0.013]), array([0.987]))
    """

    low: Floats
    high: Floats


def error_rate(level: float, name: str = "level") -> float:
    """Return 1 - `level`, once it is known to be a confidence level."""
    if not 0 < level < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, such as 0.95, not {level}")
    return 1 - level


def checked_probability(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value}")
    return float(value)


def binomial_lower(successes: ArrayLike, trials: float | Floats, error: float) -> Floats:
    """Return Clopper and Pearson's lower limit, which is too high with probability ≤ `error`."""
    from scipy.special import betaincinv

    count = np.asarray(successes, dtype=float)
    some = count > 0
    return np.where(some, betaincinv(np.where(some, count, 1), trials - count + 1, error), 0.0)


def binomial_upper(successes: ArrayLike, trials: float | Floats, error: float) -> Floats:
    """Return Clopper and Pearson's upper limit, which is too low with probability ≤ `error`."""
    return 1 - binomial_lower(trials - np.asarray(successes), trials, error)


def band_half_width(trials: float, error: float) -> float:
    """Return the Dvoretzky–Kiefer–Wolfowitz bound on a distribution function's largest error."""
    return math.sqrt(math.log(2 / error) / (2 * trials))
