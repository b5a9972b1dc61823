"""A spreadsheet's last row of totals, which would pass for an observation."""

import math
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from randset.types import Ints

_FEW_ROWS, _FEW_COLUMNS = 4, 2
"""Among this few, the last row could be the sum of the others by chance."""
_GLANCE = 1000  # rows


def refuse_totals(doubles: Collection[pa.ChunkedArray], rows: Ints | range) -> None:
    """Small numbers of both signs often add up to the last, so one such column is no evidence."""
    if len(rows) > _FEW_ROWS and (
        any(_peaks(each[-_GLANCE:]) and _peaks(each) and _ends_in_sum(each) for each in doubles)
        or (len(doubles) > _FEW_COLUMNS and all(map(_ends_in_sum, doubles)))
    ):
        raise ValueError(f"row {rows[-1]} is the total of the rows above it; delete it")


def _peaks(column: pa.ChunkedArray) -> bool:
    """Whether the last number is further from 0 than all the others."""
    sizes = np.abs(column)
    return bool(sizes[-1] > np.fmax.reduce(sizes[:-1]))


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    last, above = column[-1].as_py() or math.nan, pc.sum(column[:-1], min_count=0).as_py()
    if math.isnan(above):
        above = pc.sum(column[:-1].filter(pc.is_finite(column[:-1])), min_count=0).as_py()
    return math.isfinite(last) and math.isclose(above, last, rel_tol=1e-3)  # totals get rounded
