"""The rows that a study would use from a public table, for a pilot or an evaluation."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from curator.estimands.base import Estimand
from curator.privacy.sums import Table, clipped
from curator.studies.data import DataTable
from curator.studies.rows import TableSource, read_rows
from randset.types import Ints


class PublicRows(NamedTuple):
    kept: Table
    """Those that a release would use, clipped to their bounds."""
    units: Ints | None
    """Each kept row's unit, counted from 0."""
    length: int
    """The number of rows in the whole table."""


def read_public_rows(
    source: TableSource, estimand: Estimand[Any, Any], data: DataTable, unit: str | None
) -> PublicRows:
    """A unit keeps `max_rows` of its rows as in a release, but always by the same draw."""
    rows = read_rows(source, estimand.column_bounds, estimand.coded_columns, data, unit)
    places, units = np.flatnonzero(rows.eligible), None
    if rows.units is not None:
        places = np.random.default_rng(0).permutation(places)
        places = places[rows.units[places].argsort(kind="stable")]
        _, starts, units = np.unique(rows.units[places], return_index=True, return_inverse=True)
        allowed = np.arange(len(places)) - starts[units] < data.max_rows
        places, units = places[allowed], units[allowed]
    kept = clipped({name: values[places] for name, values in rows.numbers.items()}, rows.columns)
    return PublicRows(kept, units, len(rows.eligible))
