"""The bandwidth of Imbens and Kalyanaraman (2012)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from curator.rdd.inputs import SIDES, NanPolicy, clean_columns, finite
from curator.rdd.kernels import Kernel, find_kernel
from randset.types import Floats

_SAME_VALUE = 1e-6
"""Distances from the cutoff closer than this share of their median differ only by rounding."""


def ik_bandwidth(
    x: ArrayLike,
    y: ArrayLike,
    cutoff: float = 0.0,
    kernel: str = "triangular",
    *,
    nan_policy: NanPolicy = "raise",
) -> float:
    """Return the Imbens–Kalyanaraman bandwidth for a local linear fit, in the units of `x`.

    It is read off the data, so it is **not private**: never use it in a release of the same data.

    Where `x` takes few values, such as ages in whole years, each window of the rule is widened
    until it holds enough of them for its fit. An outcome that is constant on one side is allowed:
    that side adds neither variance nor bias, so the other side decides.

    Parameters
    ----------
    x, y : (N,) array_like
        The running variable and the outcome.
    cutoff : float
        Rows with ``x >= cutoff`` are on the treated side.
    kernel : {"triangular", "uniform", "epanechnikov", "gaussian"}
    nan_policy : {"raise", "omit"}
        Whether a row with a missing or infinite value is an error or is left out.

    Examples
    --------
    >>> from curator import rdd
    >>> ages = [62, 62, 63, 63, 64, 64, 65, 65, 66, 66, 67, 67]
    >>> rdd.ik_bandwidth(ages, [age >= 65 for age in ages], cutoff=65)
    2.5
    """
    running, outcome = clean_columns({"x": x, "y": y}, nan_policy)
    return choose_bandwidth(running, outcome, finite("cutoff", cutoff), find_kernel(kernel))


def choose_bandwidth(x: Floats, y: Floats, cutoff: float, kernel: Kernel) -> float:
    """Apply the rule's three steps, whose constants are those of Imbens and Kalyanaraman."""
    n, above = len(x), x >= cutoff
    for rows, name in zip((~above, above), SIDES.values(), strict=True):
        if np.count_nonzero(rows) < 3:
            raise _no_bandwidth(f"fewer than 3 rows lie {name} the cutoff {cutoff:g}")
    sides = [_Side(abs(x[rows] - cutoff), y[rows]) for rows in (~above, above)]
    for side, name in zip(sides, SIDES.values(), strict=True):
        if len(side.levels) < 2:
            raise _no_bandwidth(f"x takes one value {name} the cutoff, so no line can be fitted")
    if np.ptp(y) == 0:
        raise _no_bandwidth("y does not vary")
    narrowest = max(side.width_holding(values=2, rows=3) for side in sides)

    # Step 1: the density of x and the variance of y at the cutoff, within a pilot window.
    pilot, density, variances = 1.84 * float(x.std(ddof=1)) * n**-0.2, 0.0, []
    for side in sides:
        width = max(pilot, side.width_holding(values=2, rows=2))
        density += int(np.count_nonzero(side.distances <= width)) / (2 * n * width)
        variances.append(side.variance(width))
    if not any(variances):  # y is a step, which every bandwidth fits exactly
        return max(pilot, narrowest)

    # Step 2: each side's second derivative, within a window set by the third derivative.
    third_derivative = 6 * _leading_coefficient(x, y, 3, above.astype(float))
    curvatures, regularization = [], 0.0
    for side, variance in zip(sides, variances, strict=True):
        width = float(side.distances.max())
        if third_derivative and variance:
            ratio = 7200 * variance / (density * len(side.y))
            width = ratio ** (1 / 7) / abs(third_derivative) ** (2 / 7)
        width = max(width, side.width_holding(values=3, rows=3))
        near = side.distances <= width
        curvatures.append(2 * _leading_coefficient(side.distances[near], side.y[near], 2))
        regularization += 2160 * variance / (int(np.count_nonzero(near)) * width**4)

    # Step 3: balance the variance against the squared bias.
    roughness = (curvatures[1] - curvatures[0]) ** 2 + regularization
    optimal = kernel.ik_constant * math.pow(sum(variances) / (n * density * roughness), 0.2)
    return max(optimal, narrowest)


class _Side:
    """The rows on one side of the cutoff, by their distance from it."""

    def __init__(self, distances: Floats, y: Floats) -> None:
        self.distances, self.y = distances, y
        self._sorted = rest = np.sort(distances)
        self.levels: list[float] = []
        """The three least distinct distances, or as many as there are."""
        resolution = _SAME_VALUE * rest[len(rest) // 2]
        while len(rest) and len(self.levels) < 3:
            self.levels.append(float(rest[0]))
            rest = rest[rest.searchsorted(rest[0] + resolution, side="right") :]

    def width_holding(self, *, values: int, rows: int) -> float:
        """A window that holds up to three rows and distinct values of x, if there are so many.

        It ends half a step past its last value, so that a kernel still gives that value weight.
        """
        needed = sum(level <= self._sorted[rows - 1] for level in self.levels)
        before, last = self.levels[: max(values, needed)][-2:]
        return last + (last - before) / 2

    def variance(self, width: float) -> float:
        """The variance of y within `width`, or within the least wider window in which y varies."""
        changes = self.y - self.y[self.distances.argmin()]
        if not changes.any():
            return 0.0
        width = max(width, self.distances[changes != 0].min())
        return float(changes[self.distances <= width].var(ddof=1))


def _leading_coefficient(x: Floats, y: Floats, degree: int, *controls: Floats) -> float:
    """The top coefficient of a polynomial fit of y on x, or 0 if x has too few values to tell."""
    scale = float(x.std())
    powers = np.polynomial.polynomial.polyvander((x - x.mean()) / scale, degree)
    design = np.vstack([*controls, powers.T]).T
    coefficients, _, rank, _ = np.linalg.lstsq(design, y - y[0], rcond=1e-9)
    return float(coefficients[-1] / scale**degree) if rank == design.shape[1] else 0.0


def _no_bandwidth(reason: str) -> ValueError:
    return ValueError(f"cannot choose a bandwidth from the data: {reason}")
