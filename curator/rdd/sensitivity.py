"""How far one replaced row can move a finished estimate (sections 8.1 and 8.2 of the paper)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from curator.rdd.inputs import finite, positive
from curator.rdd.kernels import find_kernel, kernel_weights
from randset.types import Floats

Bounds: TypeAlias = tuple[float, float]
Row: TypeAlias = tuple[float, float]
Sample: TypeAlias = tuple[Floats, Floats]
Pair: TypeAlias = tuple[Sample, Sample]


@dataclass(frozen=True)
class Sensitivity:
    """The supremum of an estimate's change when one row is replaced, and tables that show it.

    Examples
    --------
    >>> from curator import rdd
    >>> sensitivity = rdd.local_linear_sensitivity((0, 1))
    >>> first, second = (rdd.local_linear(*rows, bandwidth=1) for rows in sensitivity.pair(1000))
    >>> abs(first.estimate - second.estimate) > 1000
    True
    """

    value: float
    attained: bool
    """Whether some pair of tables changes the estimate by `value` exactly."""
    _build: Callable[[float], Pair] = field(repr=False, compare=False)

    def pair(self, change: float | None = None) -> Pair:
        """Return two tables that differ in their last row, with estimates at least `change` apart.

        Each table is ``(x, y)``, or ``(weights, values)`` for a weighted average. By default
        `change` is `value` where that is attained, within a millionth of it where it is only
        approached, and 1e6 where it is infinite.
        """
        if change is None:
            nearly = self.value * (1 - 1e-6) if math.isfinite(self.value) else 1e6
            change = self.value if self.attained else nearly
        if positive("change", change) > self.value or (change == self.value and not self.attained):
            raise ValueError(f"no pair differs by {change:g}: the supremum is {self.value:g}")
        return self._build(change)


def weighted_average_sensitivity(rows: int, weights: Bounds, values: Bounds) -> Sensitivity:
    """Return the sensitivity of Σ b a / Σ b over `rows` terms (Lemma 5, with rows = T + 1).

    Parameters
    ----------
    rows : int
    weights, values : (lower, upper)
        The bounds on each weight b and each value a. Those on the values may be infinite.

    Examples
    --------
    >>> from curator import rdd
    >>> rdd.weighted_average_sensitivity(10, weights=(1, 1), values=(0, 1)).value
    0.1
    """
    light, heavy = weights
    if not 0 <= light <= heavy < math.inf or heavy == 0:
        raise ValueError(f"weights must satisfy 0 <= lower <= upper < inf, not {weights}")
    others, width = _count("rows", rows) - 1, _width("values", values)

    def build(change: float) -> Pair:
        weight = light or heavy * 1e-9 / rows
        low, high = _ends(values, 2 * change * (others * weight + heavy) / heavy)
        if light == 0 and math.isfinite(width):
            weight = heavy * (1 - change / width) / (2 * rows)
        return _neighbors([(weight, low)] * others, (heavy, low), (heavy, high))

    attained = math.isfinite(width) and (light > 0 or others == 0)
    return Sensitivity(width * heavy / (others * light + heavy), attained, build)


def kernel_mean_sensitivity(
    bounds: Bounds,
    kernel: str = "triangular",
    *,
    bounds_above: Bounds | None = None,
    min_rows: int | tuple[int, int] = 2,
    cutoff: float = 0.0,
    bandwidth: float = 1.0,
) -> Sensitivity:
    """Return the sensitivity of `kernel_mean` (Propositions 1 and 2).

    Where the weight falls to 0 it is the sum of the two sides' ranges, whatever N is. With the
    uniform kernel it is of order 1 / `min_rows`; but no table can be promised to hold that many.

    Parameters
    ----------
    bounds : (lower, upper)
        The range of y, possibly infinite.
    kernel : str
    bounds_above : (lower, upper), optional
        The range of y at or above the cutoff, if it differs.
    min_rows : int or (int, int)
        The fewest rows that any table has in the window, below and above the cutoff.
    cutoff, bandwidth : float
        They only place the rows of the pair.

    Examples
    --------
    >>> from curator import rdd
    >>> rdd.kernel_mean_sensitivity((0, 1)).value
    2.0
    >>> rdd.kernel_mean_sensitivity((0, 1), "uniform", min_rows=9).value
    0.2
    """
    ranges = (bounds, bounds if bounds_above is None else bounds_above)
    widths = (_width("bounds", ranges[0]), _width("bounds_above", ranges[1]))
    fewest = [_count("min_rows", count) for count in np.broadcast_to(min_rows, 2).tolist()]
    place = _placer(cutoff, bandwidth)
    flat = kernel_weights(find_kernel(kernel).reach, kernel) > 0

    crossing = sum(w / (m + 1) for w, m in zip(widths, fewest, strict=True))
    staying = [w / m for w, m in zip(widths, fewest, strict=True)]
    value = max(crossing, *staying) if flat else sum(widths)

    def build(change: float) -> Pair:
        (low, high), (bottom, top) = (_ends(r, 4 * change * (max(fewest) + 1)) for r in ranges)
        near = far = 0.5
        if not flat and math.isfinite(value):
            near = (1 - change / value) / 4
            far = _distance_of_weight(near / max(fewest), kernel)
        rest = [(place(-far), low)] * fewest[0] + [(place(far), bottom)] * fewest[1]
        if not flat or value == crossing:
            return _neighbors(rest, (place(-near), high), (place(near), top))
        if staying[0] >= staying[1]:
            return _neighbors(rest[1:], rest[0], (place(-far), high))
        return _neighbors(rest[:-1], rest[-1], (place(far), top))

    return Sensitivity(value, bool(flat) and math.isfinite(value), build)


def local_linear_sensitivity(
    bounds: Bounds,
    kernel: str = "triangular",
    *,
    min_rows: int = 3,
    cutoff: float = 0.0,
    bandwidth: float = 1.0,
) -> Sensitivity:
    """Return the sensitivity of `local_linear`, which is infinite even for bounded y (section 8.2).

    When all of one side's rows nearly share one x, a single y tilts the line without limit.
    The pair holds for every kernel. The arguments are those of `kernel_mean_sensitivity`.

    Examples
    --------
    >>> from curator import rdd
    >>> rdd.local_linear_sensitivity((0, 1)).value
    inf
    """
    find_kernel(kernel)
    _width("bounds", bounds)
    count, place = max(_count("min_rows", min_rows), 3), _placer(cutoff, bandwidth)

    def build(change: float) -> Pair:
        low, high = _ends(bounds, change)
        step = 0.25 * min((high - low) / change, 1)
        rest = [(place(a), low) for a in np.linspace(-0.75, -0.25, count).tolist()]
        rest += [(place(0.5), low)] * (count - 1)
        return _neighbors(rest, (place(0.5 - step), low), (place(0.5 - step), high))

    return Sensitivity(math.inf, False, build)


def _neighbors(shared: list[Row], old: Row, new: Row) -> Pair:
    first, second = (np.array([*shared, last], dtype=float).T for last in (old, new))
    return (first[0], first[1]), (second[0], second[1])


def _placer(cutoff: float, bandwidth: float) -> Callable[[float], float]:
    center, scale = finite("cutoff", cutoff), positive("bandwidth", bandwidth)
    return lambda distance: center + scale * distance


def _distance_of_weight(weight: float, kernel: str) -> float:
    """Return a distance at which the kernel's weight is positive and at most `weight`."""
    if math.isinf(find_kernel(kernel).reach):
        return math.sqrt(-2 * math.log(weight))
    return 1 - weight / 2


def _ends(bounds: Bounds, span: float) -> Bounds:
    """Return the bounds, with an infinite one replaced by a value `span` from the other."""
    low, high = bounds
    if math.isinf(low):
        low = high - span if math.isfinite(high) else 0.0
    return low, high if math.isfinite(high) else low + span


def _width(name: str, bounds: Bounds) -> float:
    if not bounds[0] < bounds[1]:
        raise ValueError(f"{name} must be (lower, upper) with lower < upper, not {bounds}")
    return float(bounds[1] - bounds[0])


def _count(name: str, value: int) -> int:
    if value < 1 or value != int(value):
        raise ValueError(f"{name} must be a whole number of at least 1, not {value}")
    return int(value)
