"""The compiled passes over the rows that the fits and the bandwidth are made of."""

import numpy as np

from randset import kernel
from randset.types import Floats, Ints


@kernel
def first_non_finite(values: Floats) -> int:
    """Return the index of the first NaN or infinity, or -1."""
    count = 0
    for i in range(len(values)):
        count += not np.isfinite(values[i])
    if count:
        for i in range(len(values)):
            if not np.isfinite(values[i]):
                return i
    return -1


@kernel
def window(x: Floats, cutoff: float, reach: float, above: bool) -> tuple[Ints, Floats]:
    """Return the rows on one side within `reach` of the cutoff, and their distances from it."""
    rows = np.empty(len(x) + 1, np.int64)
    distances = np.empty(len(x) + 1)
    count = np.uint64(0)
    for i in range(len(x)):
        # Always written and only sometimes kept: a branch here would be mispredicted.
        distance = abs(x[i] - cutoff)
        rows[count] = i
        distances[count] = distance
        count += np.uint64(((x[i] >= cutoff) == above) & (distance <= reach))
    return rows[:count], distances[:count]


@kernel
def fit_side(
    a: Floats, weights: Floats, columns: Floats, rows: Ints, sloped: bool
) -> tuple[int, float, Floats, Floats, Floats, Floats]:
    """Fit a weighted line in `a`, or a constant, to each of `columns[:, rows]`.

    Returns the number of rows with weight, the standard deviation of `a` over its mean, the
    intercepts and slopes (m,), the residuals (m, n), and the weight of each row in an intercept.
    """
    m, n = len(columns), len(rows)
    intercepts, slopes = np.zeros(m), np.zeros(m)
    residuals, influence = np.empty((m, n)), np.empty(n)
    count, total, center = 0, 0.0, 0.0
    for i in range(n):
        count += weights[i] > 0
        total += weights[i]
        center += weights[i] * a[i]
    if count == 0:
        return 0, 0.0, intercepts, slopes, residuals, influence
    center /= total
    variance = 0.0
    for i in range(n):
        variance += weights[i] * (a[i] - center) ** 2
    variance /= total
    precision = 1 / variance if sloped and variance > 0 else 0.0
    for i in range(n):
        influence[i] = weights[i] / total * (1 - center * precision * (a[i] - center))
    for j in range(m):
        mean, covariance = 0.0, 0.0
        for i in range(n):
            residuals[j, i] = columns[j, rows[i]]
            mean += weights[i] * residuals[j, i]
        mean /= total
        for i in range(n):
            residuals[j, i] -= mean
            covariance += weights[i] * (a[i] - center) * residuals[j, i]
        slope = covariance / total * precision
        for i in range(n):
            residuals[j, i] -= slope * (a[i] - center)
        intercepts[j], slopes[j] = mean - slope * center, slope
    spread = np.sqrt(variance) / center if center > 0 else 0.0
    return count, spread, intercepts, slopes, residuals, influence


@kernel
def mean_and_variance(values: Floats) -> tuple[float, float]:
    """Return the mean and the sample variance of two or more values."""
    shift = 0.0
    for i in range(len(values)):
        shift += values[i] - values[0]
    mean = values[0] + shift / len(values)
    squares = 0.0
    for i in range(len(values)):
        squares += (values[i] - mean) ** 2
    return mean, squares / (len(values) - 1)


@kernel
def leading_coefficient(x: Floats, y: Floats, degree: int, cutoff: float) -> float:
    """Return the top coefficient of a quadratic or cubic fit of y on x, or NaN if x cannot tell.

    The fit also has a jump at `cutoff`, where there are rows on both sides of it.
    """
    n = len(x)
    center, variance = mean_and_variance(x)
    if not variance > 0:
        return np.nan
    scale = 1 / np.sqrt(variance)
    u1 = u2 = u3 = u4 = u5 = u6 = y0 = y1 = y2 = y3 = d0 = d1 = d2 = d3 = dy = 0.0
    for i in range(n):
        u, v, d = (x[i] - center) * scale, y[i] - y[0], np.float64(x[i] >= cutoff)
        uu = u * u
        uuu = uu * u
        u1, u2, u3, u4, u5, u6 = u1 + u, u2 + uu, u3 + uuu, u4 + uu * uu, u5 + uu * uuu, u6 + uuu**2
        y0, y1, y2, y3 = y0 + v, y1 + v * u, y2 + v * uu, y3 + v * uuu
        d0, d1, d2, d3, dy = d0 + d, d1 + d * u, d2 + d * uu, d3 + d * uuu, dy + d * v
    normal = np.array(
        (
            (d0, d0, d1, d2, d3, dy),
            (d0, float(n), u1, u2, u3, y0),
            (d1, u1, u2, u3, u4, y1),
            (d2, u2, u3, u4, u5, y2),
            (d3, u3, u4, u5, u6, y3),
        )
    )
    last = degree + 1
    sizes = (d0, float(n), u2, u4, u6)
    for pivot in range(0 if 0 < d0 < n else 1, last + 1):
        if normal[pivot, pivot] <= 1e-11 * sizes[pivot]:  # nothing left of this term but rounding
            return np.nan
        for row in range(pivot + 1, last + 1):
            factor = normal[row, pivot] / normal[pivot, pivot]
            for column in range(pivot, 6):
                normal[row, column] -= factor * normal[pivot, column]
    return float(normal[last, 5] / normal[last, last] * scale**degree)
