"""Checks that turn what users pass into the arrays that kernels take."""

import datetime
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset.errors import LimitError
from randset.tolerances import MAX_COORDINATE
from randset.types import Floats, Ints

MAX_AMBIENT_DIMENSION = 1000
_FEW_NUMBERS = 100
_FLOAT = np.dtype(np.float64)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Times become seconds. Missing values become NaN, which every check of coordinates refuses."""
    if type(values) is np.ndarray and values.dtype == _FLOAT and values.flags.carray:
        return values
    try:
        array = np.asarray(values)
        if array.dtype.kind in "mMO":
            array = _with_times_in_seconds(array)
        if array.dtype.kind != "c":
            array = array.astype(np.float64, order="C", copy=False)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers, in rows of equal length") from None
    if array.dtype.kind == "c" or _is_masked(values, array.ndim):
        raise ValueError(f"{name} must be real numbers, not a complex or masked array")
    return array if array.flags.writeable else array.copy()


def _with_times_in_seconds(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy would count each array in its own unit, so one date could be several numbers."""
    if array.dtype.kind != "O":
        durations = array - np.datetime64(0, "s") if array.dtype.kind == "M" else array
        return np.asarray(durations / np.timedelta64(1, "s"))
    if all(issubclass(kind, int | float) for kind in set(map(type, array.flat))):
        return array
    import pandas as pd

    def number(value: Any) -> Any:
        if pd.isna(value) is True:
            return np.nan
        if isinstance(value, datetime.date | np.datetime64):
            return pd.Timestamp(value).timestamp()
        if isinstance(value, datetime.timedelta | np.timedelta64):
            return pd.Timedelta(value) / pd.Timedelta(1, "s")
        return value

    return np.asarray(np.frompyfunc(number, 1, 1)(array))


def _is_masked(values: object, depth: int) -> bool:
    """NumPy drops the masks of arrays in a list. A masked number there becomes NaN."""
    if depth > 1 and isinstance(values, list | tuple):
        return any(_is_masked(part, depth - 1) for part in values)
    return hasattr(values, "recordmask")


def check_coordinates(points: Floats, offsets: Ints | None = None, name: str = "points") -> None:
    """Refuse NaN, infinite and huge coordinates, naming the set when there are several."""
    if points.size <= _FEW_NUMBERS and math.hypot(*points.ravel().tolist()) <= MAX_COORDINATE:
        return  # This test has the least overhead.
    usable = np.abs(points) <= MAX_COORDINATE
    if usable.all():
        return
    place = tuple(np.argwhere(~usable)[0])
    where = name
    if offsets is not None and len(offsets) > 2:
        where = f"set {np.searchsorted(offsets, place[0], 'right') - 1} of {name}"
    if np.isfinite(points[place]):
        raise LimitError(f"a coordinate in {where} is beyond the limit of ±{MAX_COORDINATE:g}")
    kind = "NaN" if np.isnan(points[place]) else "infinite"
    raise ValueError(f"non-finite coordinate in {where}: a value is {kind}")


def as_tolerance(tolerance: ArrayLike | None, p: int) -> Floats | None:
    """How far the data were rounded along each axis, of shape (p,)."""
    if tolerance is None:
        return None
    given = as_floats(tolerance, "tolerance")
    if given.shape not in ((), (p,)) or not (np.isfinite(given) & (given >= 0)).all():
        raise ValueError(
            f"tolerance must be a finite number, zero or more, or one for each of the {p} axes"
        )
    return np.full(p, given)


def as_count(value: int, name: str) -> int:
    if not hasattr(value, "__index__") or value < 0:
        raise ValueError(f"{name} must be a whole number, zero or more, not {value!r}")
    return operator.index(value)


def check_dimension(p: int, name: str) -> None:
    if not 1 <= p <= MAX_AMBIENT_DIMENSION:
        error = LimitError if p else ValueError
        raise error(
            f"{name} has dimension {p}, and the limit is 1 to {MAX_AMBIENT_DIMENSION:,} dimensions"
        )


def as_points(values: ArrayLike, p: int, name: str) -> tuple[Floats, bool]:
    """Finite points as rows, and whether there was just the one, of shape (p,)."""
    points = as_floats(values, name)
    single = points.ndim == 1
    rows = points[None] if single else points
    if rows.ndim != 2 or rows.shape[1] != p:
        raise ValueError(
            f"{name} has shape {points.shape}, but the sets have dimension {p}: "
            f"expected ({p},) or (n, {p})"
        )
    check_coordinates(rows, None, name)
    return rows, single


def paired_count(left: int, right: int, name: str) -> int:
    """The length of a result taken element by element, where a length of one broadcasts."""
    if left != right and 1 not in (left, right):
        raise ValueError(
            f"cannot pair {left} sets with the {right} in {name}: give as many, or just one"
        )
    return right if left == 1 else left
