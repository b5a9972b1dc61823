"""From a table to the rows that a study uses. No unit has a say in another's rows."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.estimands.columns import Categories, Code, in_words
from curator.privacy.sums import Columns, Table, chunk_slices, clipped, complete_rows, rows_where
from curator.studies.data import Between, DataTable
from randset.types import Bools, FilePath, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "FilePath | pd.DataFrame | Mapping[str, ArrayLike]"
_OTHER_CODE = -1
_LOTS = 1 << 30


class Chunk(NamedTuple):
    """A few thousand consecutive rows, as they were read."""

    place: slice
    numbers: Table
    eligible: Bools


@dataclass(frozen=True, repr=False)
class Rows:
    """A table's columns as they were read, and which rows count. All of it is confidential.

    A release goes through the table a chunk at a time, and never copies it whole.
    """

    table: rs.Microdata
    columns: Columns
    indices: Mapping[str, Ints]
    """For each coded column, the index of each row's code."""
    selected: Bools
    """The rows that meet the filter, and are in a listed group or cell."""
    units: Ints | None
    max_rows: int
    labels: dict[str, dict[float, str]]
    """The labelled codes, from the file's metadata, that were read as numbers."""

    @cached_property
    def numbers(self) -> Table:
        return {name: self._column(name, slice(None)) for name in self.columns}

    @cached_property
    def eligible(self) -> Bools:
        """The `selected` rows that are complete."""
        return np.concatenate([self.selected[:0], *(chunk.eligible for chunk in self.as_read())])

    @cached_property
    def kept(self) -> Bools:
        """The `eligible` rows that are within their unit's allowance."""
        if self.units is None:
            return self.eligible
        return _capped(self.units, self.eligible, self.max_rows)

    def as_read(self) -> Iterator[Chunk]:
        for place in chunk_slices(len(self.selected)):
            numbers = {name: self._column(name, place) for name in self.columns}
            eligible = complete_rows(numbers) & self.selected[place]
            if self.units is not None:
                eligible &= self.units[place] >= 0
            yield Chunk(place, numbers, eligible)

    def chunks(self, read: Iterable[Chunk] | None = None) -> Iterator[Table]:
        """The kept rows, clipped to their bounds. They may be views, so they must not be changed.

        `read` is `as_read()`, if the caller wants to see that in the same pass.
        """
        for place, numbers, eligible in read or self.as_read():
            kept = eligible if self.units is None else self.kept[place]
            yield clipped(rows_where(numbers, kept), self.columns)

    def whole(self) -> Table:
        """The same rows at once."""
        return clipped(rows_where(self.numbers, self.kept), self.columns)

    def _column(self, name: str, place: slice) -> Floats:
        if name not in self.indices:
            return self.table.numbers_at(name, place)
        index = self.indices[name][place]
        values = index.astype(float)
        values[np.flatnonzero(index < 0)] = np.nan
        return values


def read_rows(
    source: TableSource,
    columns: Columns,
    coded: Mapping[str, Categories],
    data: DataTable,
    unit: str | None = None,
) -> Rows:
    """Read `columns`, of which the `coded` ones become the index of each row's code."""
    ranges = [name for name, rule in data.where.items() if isinstance(rule, Between)]
    numeric = [name for name in columns if name not in coded]
    labels = [*coded, *data.where.keys() - ranges, *([] if unit is None else [unit])]
    table = rs.read_microdata(
        source,
        list(dict.fromkeys([*numeric, *ranges])),
        list(dict.fromkeys(labels)),
        encoding=data.encoding,
        decimal=data.decimal,
        missing=data.missing,
    )
    for name in numeric:
        _refuse_labelled_codes(name, table.value_labels(name), *columns[name])
    labelled = {name: table.value_labels(name) for name in [*numeric, *ranges]}
    for name, codes in data.where.items():
        if not isinstance(codes, Between):
            _refuse_unknown_labels(name, codes, table.value_labels(name))
    selected, indices = _selected(table, data), {}
    for name, categories in coded.items():
        indices[name] = table.match(name, categories.codes)
        if not categories.exhaustive:
            _refuse_unknown_labels(name, categories.codes, table.value_labels(name))
            selected &= indices[name] != _OTHER_CODE
    for name, categories in coded.items():
        if categories.exhaustive:
            _refuse_other_codes(name, indices[name], categories.codes, selected)
    units = None if unit is None else table.identities(unit)
    return Rows(table, columns, indices, selected, units, data.max_rows, labelled)


def _selected(table: rs.Microdata, data: DataTable) -> Bools:
    selected = np.ones(len(table), dtype=bool)
    for name, rule in data.where.items():
        if not isinstance(rule, Between):
            selected &= table.match(name, rule) >= 0
            continue
        for place in chunk_slices(len(table)):
            values = table.numbers_at(name, place)
            selected[place] &= values >= (-np.inf if rule.min is None else rule.min)
            selected[place] &= values <= (np.inf if rule.max is None else rule.max)
    return selected


def _refuse_labelled_codes(name: str, labels: Mapping[float, str], low: float, high: float) -> None:
    """Judged from the file's metadata alone, so the message may quote them."""
    if outside := {code: label for code, label in labels.items() if not low <= code <= high}:
        each = ", ".join(f"{in_words(code)} ({label})" for code, label in outside.items())
        raise ValueError(
            f"the file labels codes of {name!r} that lie outside its bounds: {each}. They would be "
            f"clipped and counted as values; list them under [data] missing, or widen the bounds"
        )


def _refuse_unknown_labels(name: str, codes: Sequence[Code], labels: Mapping[float, str]) -> None:
    """In a column of labelled numbers, a word that is no label could match no row."""
    known = rs.read_microdata({name: list(labels.values())}, labels=[name]) if labels else None
    for word in (code for code in codes if isinstance(code, str) and any(map(str.isalpha, code))):
        if known is not None and not (known.match(name, [word]) == 0).any():
            raise ValueError(
                f"the study asks for {word!r} in {name!r}, but the file's labels for that "
                f"column are {', '.join(map(repr, dict.fromkeys(labels.values())))}"
            )


def _refuse_other_codes(name: str, index: Ints, codes: Sequence[Code], selected: Bools) -> None:
    if (selected & (index == _OTHER_CODE)).any():
        raise ValueError(
            f"column {name!r} holds a code other than {' and '.join(map(repr, codes))}; give its "
            "codes as treated and control in [estimand], and any others under [data] missing"
        )


def _capped(units: Ints, eligible: Bools, most: int) -> Bools:
    """At most `most` eligible rows of each unit, drawn at random so that no value has a say."""
    places = np.flatnonzero(eligible)
    own = units.take(places)
    sizes = np.bincount(own, minlength=1)
    if sizes.max() <= most:
        return eligible
    crowded = np.flatnonzero((sizes > most).take(own))
    places, own = places.take(crowded), own.take(crowded)
    lots = np.random.default_rng(secrets.randbits(128)).integers(_LOTS, size=len(own), dtype="i4")
    order = own * _LOTS
    order += lots
    order.sort()
    # A row is kept if its lot is under that of its unit's first row too many, so a tie keeps fewer.
    limits, large = np.zeros(len(sizes), np.int32), np.flatnonzero(sizes > most)
    sizes = sizes.take(large)
    limits[large] = order.take(sizes.cumsum() - sizes + most) & _LOTS - 1
    kept = eligible.copy()
    kept[places] = lots < limits.take(own)
    return kept
