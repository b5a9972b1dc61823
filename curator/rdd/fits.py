"""The jump at a cutoff, without privacy: local linear fits and kernel means."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from curator.rdd.bandwidth import choose_bandwidth
from curator.rdd.inputs import SIDES, NanPolicy, as_floats, clean_columns, finite, positive
from curator.rdd.kernels import find_kernel, kernel_weights
from randset.types import Floats

ROUNDING = 1e-12
"""A spread or a jump this small, relative to the values it came from, counts as zero."""


@dataclass(frozen=True)
class Fit:
    """An estimated treatment effect at the cutoff. Pairs are (below, above).

    Examples
    --------
    >>> from curator import rdd
    >>> x, y = rdd.PAPER_DESIGN.sample(10_000, rng=0)  # the true effect is 0.3
    >>> fit = rdd.local_linear(x, y, bandwidth=0.1)
    >>> round(fit.estimate, 1), fit.p_value < 0.001
    (0.3, True)
    """

    estimate: float
    se: float
    """The HC1 standard error: HC0 with n/(n − coefficients) on each side."""
    se_hc0: float
    bandwidth: float
    kernel: str
    cutoff: float
    rows: tuple[int, int]
    """How many rows have positive weight."""
    intercepts: tuple[float, float]
    """The outcome's fitted value at the cutoff, before any adjustment for covariates."""
    slopes: tuple[float, float]
    first_stage: float | None
    """The jump in the share treated, in a fuzzy design."""

    @property
    def p_value(self) -> float:
        """The two-sided normal p-value of no effect."""
        if self.se == 0:
            return float(self.estimate == 0)
        return math.erfc(abs(self.estimate) / self.se / math.sqrt(2))

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the normal interval around the estimate. It does not correct for bias."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level}")
        margin = NormalDist().inv_cdf((1 + level) / 2) * self.se
        return self.estimate - margin, self.estimate + margin


def local_linear(
    x: ArrayLike,
    y: ArrayLike,
    cutoff: float = 0.0,
    bandwidth: float | None = None,
    kernel: str = "triangular",
    treated: ArrayLike | None = None,
    *,
    covariates: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Fit:
    """Estimate the jump at the cutoff by a weighted line on each side, (8.10) and (8.11).

    The result is **not private**.

    Parameters
    ----------
    x, y : (N,) array_like
        The running variable and the outcome.
    cutoff : float
        Rows with ``x >= cutoff`` are on the treated side.
    bandwidth : float, optional
        The window's half-width, or the Gaussian kernel's standard deviation. By default,
        `ik_bandwidth`.
    kernel : {"triangular", "uniform", "epanechnikov", "gaussian"}
    treated : (N,) array_like, optional
        The treatment received. It makes the design fuzzy: the estimate is the jump in `y`
        over the jump in `treated`.
    covariates : (N,) or (N, q) array_like, optional
        Controls, which enter linearly with the same coefficients on both sides.
    nan_policy : {"raise", "omit"}
        Whether a row with a missing or infinite value is an error or is left out.

    Examples
    --------
    >>> from curator import rdd
    >>> x = [-3, -2, -1, 1, 2, 3]
    >>> round(rdd.local_linear(x, [-3, -2, -1, 3, 4, 5], bandwidth=4).estimate, 12)
    2.0
    """
    return _fit(x, y, cutoff, bandwidth, kernel, treated, covariates, nan_policy, sloped=True)


def kernel_mean(
    x: ArrayLike,
    y: ArrayLike,
    cutoff: float = 0.0,
    bandwidth: float | None = None,
    kernel: str = "triangular",
    treated: ArrayLike | None = None,
    *,
    covariates: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Fit:
    """Estimate the jump at the cutoff by a weighted mean on each side, (8.9).

    Takes the arguments of `local_linear`, and is **not private**. Its bias is linear in the
    bandwidth, which has no default: the Imbens–Kalyanaraman rule is made for lines and is
    far too wide for means.

    Examples
    --------
    >>> from curator import rdd
    >>> rdd.kernel_mean([-2, -1, 1, 2], [0, 2, 4, 6], bandwidth=3, kernel="uniform").estimate
    4.0
    """
    if bandwidth is None:
        raise ValueError("kernel_mean needs a bandwidth; only local_linear can choose its own")
    return _fit(x, y, cutoff, bandwidth, kernel, treated, covariates, nan_policy, sloped=False)


class _Side(NamedTuple):
    """The weighted least-squares fit of m columns to the n rows with weight on one side."""

    weights: Floats
    intercepts: Floats
    slopes: Floats
    """(m,) per unit of distance from the cutoff, in bandwidths."""
    residuals: Floats
    """(m, n)"""
    influence: Floats
    """(n,) the weight of each row's value in an intercept."""


def _fit(
    x: ArrayLike,
    y: ArrayLike,
    cutoff: float,
    bandwidth: float | None,
    kernel: str,
    treated: ArrayLike | None,
    covariates: ArrayLike | None,
    nan_policy: NanPolicy,
    *,
    sloped: bool,
) -> Fit:
    named = {"x": x, "y": y}
    if treated is not None:
        named["treated"] = treated
    responses = len(named) - 1
    if covariates is not None:
        named |= _name_covariates(covariates)
    running, *others = clean_columns(named, nan_policy)
    cutoff, chosen = finite("cutoff", cutoff), find_kernel(kernel)
    if bandwidth is None:
        bandwidth = choose_bandwidth(running, others[0], cutoff, chosen)
    bandwidth = positive("bandwidth", bandwidth)

    columns = np.stack(others)
    below, above = sides = [
        _fit_side(running, columns, cutoff, bandwidth, kernel, side, sloped) for side in SIDES
    ]
    # The estimate's error is that of one combination of the columns' jumps.
    adjusted = _adjust_for_covariates(sides, responses)
    jumps = adjusted @ (above.intercepts - below.intercepts)
    estimate, combination, first_stage = float(jumps[0]), adjusted[0], None
    if treated is not None:
        first_stage = float(jumps[1])
        if abs(first_stage) <= ROUNDING * np.abs(columns[1]).max():
            raise ValueError("treated does not jump at the cutoff, so the effect is not identified")
        estimate /= first_stage
        combination = (adjusted[0] - estimate * adjusted[1]) / first_stage

    hc0 = hc1 = 0.0
    for side in sides:
        scores = side.influence * combination.dot(side.residuals)
        variance = float(scores.dot(scores))
        hc0 += variance
        hc1 += variance * len(scores) / (len(scores) - 1 - sloped)
    return Fit(
        estimate=estimate,
        se=math.sqrt(hc1),
        se_hc0=math.sqrt(hc0),
        bandwidth=bandwidth,
        kernel=kernel,
        cutoff=cutoff,
        rows=(len(below.weights), len(above.weights)),
        intercepts=(float(below.intercepts[0]), float(above.intercepts[0])),
        slopes=(-float(below.slopes[0]) / bandwidth, float(above.slopes[0]) / bandwidth),
        first_stage=first_stage,
    )


def _name_covariates(covariates: ArrayLike) -> dict[str, Floats]:
    table = as_floats("covariates", covariates)
    if table.ndim not in (1, 2):
        raise ValueError(f"covariates must have shape (N,) or (N, q), not {table.shape}")
    return {f"covariate {j}": column for j, column in enumerate(np.atleast_2d(table.T))}


def _fit_side(
    x: Floats,
    columns: Floats,
    cutoff: float,
    bandwidth: float,
    kernel: str,
    above: bool,
    sloped: bool,
) -> _Side:
    distances = np.abs(x - cutoff) / bandwidth
    weights = kernel_weights(distances, kernel)
    rows = np.flatnonzero(((x >= cutoff) == above) & (weights > 0))
    distances, weights, values = distances[rows], weights[rows], columns[:, rows]
    where = f"{SIDES[above]} the cutoff {cutoff:g} within the bandwidth {bandwidth:g}"
    if len(rows) < 2 + sloped:
        raise ValueError(f"the fit needs {2 + sloped} rows {where}, and there are {len(rows)}")
    shares = weights / weights.sum()
    center = shares @ distances
    if sloped and math.sqrt(shares @ (distances - center) ** 2) <= ROUNDING * center:
        raise ValueError(f"x takes one value {where}, so no line can be fitted: widen it")

    # Centred distances keep the normal equations well conditioned, and shifted values leave a
    # constant column with residuals of exactly 0.
    design = np.array([np.ones(len(rows)), distances - center][: 1 + sloped])
    at_cutoff, shifted = np.array([1, -center][: 1 + sloped]), values - values[:, :1]
    solver = np.linalg.inv((design * shares) @ design.T) @ (design * shares)
    coefficients = shifted @ solver.T
    return _Side(
        weights=weights,
        intercepts=values[:, 0] + coefficients @ at_cutoff,
        slopes=coefficients[:, 1] if sloped else np.zeros(len(values)),
        residuals=shifted - coefficients @ design,
        influence=at_cutoff @ solver,
    )


def _adjust_for_covariates(sides: list[_Side], responses: int) -> Floats:
    """Return each response net of the covariates, as a combination of all the columns."""
    if len(sides[0].residuals) == responses:
        return np.eye(responses)
    roots = np.sqrt(np.concatenate([side.weights for side in sides]))
    residuals = np.concatenate([side.residuals for side in sides], axis=1) * roots
    levels = np.abs([(side.intercepts, side.slopes) for side in sides]).max(axis=(0, 1))
    norms = np.linalg.norm(residuals, axis=1)
    # A covariate that the lines already explain leaves only rounding, which must not be fitted.
    explained = norms <= ROUNDING * levels * np.linalg.norm(roots)
    scales = np.where(explained, np.inf, norms)[responses:, None]
    controls = residuals[responses:] / scales
    coefficients = np.linalg.lstsq(controls.T, residuals[:responses].T, rcond=1e-9)[0] / scales
    return np.hstack([np.eye(responses), -coefficients.T])
