"""A column of categories or ids, held so that millions of them are compared quickly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from randset.files.cells import Cells
from randset.files.labels import Level, ValueLabels, identify, match, match_numbers, plain_numbers
from randset.types import Floats, Ints

_SAMPLE, _FEW = 1 << 16, 1 << 12


@dataclass(frozen=True)
class LabelColumn:
    """Each cell is among the `numbers` or the `texts`, and is read the same in either.

    Hashing millions of ids as text would take longer than reading them.
    """

    numbers: Floats | Ints | None
    """For every row, a double or a plain number."""
    texts: pa.DictionaryArray
    """The cells that `numbers` does not hold."""
    text_rows: Ints
    mark: str

    @classmethod
    def of(cls, cells: Cells, name: str) -> LabelColumn:
        column = cells.columns[name]
        numbers: Floats | Ints | None = None
        rows = np.empty(0, np.int64)
        if column.type == pa.float64():
            numbers, column = cells.numbers([name], either_mark=False)[name], column[:0]
        elif (plain := _plain_numbers(column)) is not None:
            if name in cells.missing:
                plain[np.isin(plain, cells.missing[name].unpadded)] = -1
            is_text = plain < 0
            numbers, rows, column = plain, np.flatnonzero(is_text), column.filter(is_text)
        cells = replace(cells, columns={name: column})
        return cls(numbers, cells.distinct(name), rows, cells.mark)

    def match(self, levels: Sequence[Level], labels: ValueLabels) -> Ints:
        of_texts = self._by_row(match(self.texts.dictionary, levels, labels, self.mark))
        if self.numbers is None:
            return of_texts
        found = match_numbers(self.numbers, levels, labels, self.mark)
        found[self.text_rows] = of_texts
        return found

    def identities(self) -> Ints:
        """Numbers under twice the column's length, so that arrays can be indexed by them."""
        if self.numbers is None:
            return self._by_row(_renumbered(identify(self.texts.dictionary, self.mark, -1)))
        if self.numbers.dtype == float:
            ids = self.numbers + 0.0  # -0.0 + 0.0 is 0.0
            is_missing = np.isnan(ids)
            with np.errstate(invalid="ignore"):
                whole = ids.astype(np.int64)
            if not (is_missing | ((whole == ids) & (whole >= 0))).all():
                return _in_order_met(pa.array(ids, mask=is_missing))
            whole[is_missing] = -1
            return _renumbered(whole)
        whole = self.numbers.astype(np.int64)
        if len(self.texts):
            of_texts = identify(self.texts.dictionary, self.mark, int(whole.max()))
            whole[self.text_rows] = self._by_row(of_texts)
        return _renumbered(whole)

    def _by_row(self, values: Ints) -> Ints:
        return np.asarray(values[np.asarray(self.texts.indices)])


def _plain_numbers(column: pa.ChunkedArray) -> Ints | None:
    """`plain_numbers`, unless hashing the cells looks quicker."""
    is_text = column.type in (pa.string(), pa.large_string(), pa.large_binary())
    if not (is_text or pa.types.is_integer(column.type)) or len(column[:_SAMPLE].unique()) < _FEW:
        return None
    if column.type == pa.large_binary():  # Digits are UTF-8, and `Cells` checks the other cells.
        column = column.cast(options=pc.CastOptions(pa.large_string(), allow_invalid_utf8=True))
    if plain_numbers(column[:_SAMPLE].combine_chunks()).max() < 0:
        return None
    numbers, start = np.empty(len(column), np.int64), 0
    for chunk in column.chunks:
        numbers[start : start + len(chunk)] = plain_numbers(chunk)
        start += len(chunk)
    return numbers


def _renumbered(ids: Ints) -> Ints:
    if (most := ids.max(initial=0)) < 2 * len(ids):
        return ids
    least = ids.min(initial=most, where=ids >= 0)
    if _FEW <= most - least < 2 * len(ids):  # serial numbers that start high
        return np.asarray(np.maximum(ids - least, -1))
    return _in_order_met(pa.array(ids, mask=ids < 0))


def _in_order_met(ids: pa.Array) -> Ints:
    return np.array(ids.dictionary_encode().indices.fill_null(-1), dtype=np.int64)
