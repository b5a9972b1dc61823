"""The bandwidth of Imbens and Kalyanaraman (2012)."""

import math

from numpy.typing import ArrayLike

from curator.rdd.inputs import SIDES, NanPolicy, clean_columns, finite
from curator.rdd.kernels import Kernel, find_kernel
from curator.rdd.passes import leading_coefficient, mean_and_variance, window
from randset.types import Floats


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

    Parameters
    ----------
    x, y : (N,) array_like
        The running variable and the outcome.
    cutoff : float
        Rows with ``x >= cutoff`` are on the treated side.
    kernel : {"triangular", "uniform", "epanechnikov", "gaussian"}
    nan_policy : {"raise", "omit"}
        Whether a row with a missing or infinite value is an error or is left out.
    """
    running, outcome = clean_columns({"x": x, "y": y}, nan_policy)
    return choose_bandwidth(running, outcome, finite("cutoff", cutoff), find_kernel(kernel))


def choose_bandwidth(x: Floats, y: Floats, cutoff: float, kernel: Kernel) -> float:
    n = len(x)
    above_count = int((x >= cutoff).sum())
    counts = {False: n - above_count, True: above_count}
    for above, side in SIDES.items():
        if counts[above] < 3:
            raise _no_bandwidth(f"fewer than 3 rows lie {side} the cutoff {cutoff:g}")

    pilot = 1.84 * math.sqrt(mean_and_variance(x)[1]) * n**-0.2
    density, variances = 0.0, {}
    for above, side in SIDES.items():
        rows, _ = window(x, cutoff, pilot, above)
        if len(rows) < 2:
            raise _no_bandwidth(f"fewer than 2 rows lie just {side} the cutoff")
        density += len(rows) / (2 * n * pilot)
        variances[above] = mean_and_variance(y[rows])[1]
        if variances[above] == 0:
            raise _no_bandwidth(f"y does not vary just {side} the cutoff")

    third_derivative = 6 * leading_coefficient(x, y, 3, cutoff)
    if math.isnan(third_derivative):
        raise _no_bandwidth("x has too few distinct values to fit a cubic")
    if third_derivative == 0:
        raise _no_bandwidth("a cubic fit of y on x has no cubic term")

    curvatures, regularization = {}, 0.0
    for above, side in SIDES.items():
        ratio = 7200 * variances[above] / (density * counts[above])
        reach = ratio ** (1 / 7) / abs(third_derivative) ** (2 / 7)
        rows, distances = window(x, cutoff, reach, above)
        curvatures[above] = (
            2 * leading_coefficient(distances, y[rows], 2, 0.0) if len(rows) > 2 else math.nan
        )
        if math.isnan(curvatures[above]):
            raise _no_bandwidth(f"x has fewer than 3 distinct values just {side} the cutoff")
        regularization += 2160 * variances[above] / (len(rows) * reach**4)

    roughness = (curvatures[True] - curvatures[False]) ** 2 + regularization
    return kernel.ik_constant * math.pow(sum(variances.values()) / (n * density * roughness), 0.2)


def _no_bandwidth(reason: str) -> ValueError:
    return ValueError(f"cannot choose a bandwidth from the data: {reason}")
