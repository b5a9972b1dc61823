"""Confidential tables, in which how a row is read never depends on another row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from randset.files.cells import Cells
from randset.files.columns import TableSource, naming, read_cells
from randset.files.headers import ColumnRequest, named
from randset.files.label_columns import LabelColumn
from randset.files.labels import Level, MissingCodes
from randset.files.totals import refuse_totals
from randset.types import Floats, Ints


class Microdata:
    """The columns that `read_microdata` has read. ``len`` gives the number of rows.

    Examples
    --------
    >>> import randset as rs
    >>> table = rs.read_microdata({"home": ["a1", "b2", "A1 ", None]}, labels=["home"])
    >>> table.identities("home")
    array([ 0,  1,  0, -1])
    """

    def __init__(self, cells: Cells, numbers: Sequence[str], labels: Sequence[str]) -> None:
        doubles = cells.doubles(numbers, either_mark=False)
        refuse_totals(doubles.values(), cells.rows)
        # A column in one piece may be the caller's own array, which could change.
        own = {
            name: pa.chunked_array([pa.concat_arrays(column.chunks)])
            for name, column in doubles.items()
            if column.num_chunks == 1
        }
        self._labels = {name: LabelColumn.of(cells, name) for name in labels}
        self._cells = replace(cells, columns=doubles | own)

    def __len__(self) -> int:
        return len(self._cells.rows)

    def __repr__(self) -> str:
        # Even the number of rows is confidential, and notebooks keep what they display.
        return f"<Microdata: numbers {list(self._cells.columns)}, labels {list(self._labels)}>"

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """Each column's floats, with NaN where a cell is missing or is declared missing."""
        return self._cells.numbers(self._cells.columns, either_mark=False)

    def numbers_at(self, name: str, rows: slice) -> Floats:
        """``numbers[name][rows]``, perhaps read-only, without a copy of the whole table.

        Examples
        --------
        >>> import randset as rs
        >>> rs.read_microdata({"pay": [10, None, 30]}, ["pay"]).numbers_at("pay", slice(1, 3))
        array([nan, 30.])
        """
        return self._cells.floats(name, self._cells.columns[name][rows])

    def match(self, name: str, levels: Sequence[Level]) -> Ints:
        """The index in `levels` of each row's label: -1 for another value, -2 for a missing cell.

        Text matches whatever its letter case, stray spaces or Unicode form, and the number 2
        matches 2, 2.0, "2" and "02". In a file with value labels, a level is a code or a label.
        A word such as NA is a missing cell unless it is one of the levels.

        Raises
        ------
        ValueError
            If two levels would match the same cells.
        """
        try:
            return self._column(name).match(levels, self._cells.value_labels.get(name, {}))
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None

    def identities(self, name: str) -> Ints:
        """An integer for each row, equal where the ids are equal, and -1 for a missing cell.

        Letter case, stray spaces and Unicode form do not matter, and 7.0 is 7. But 007 is not 7,
        and a long id keeps all its digits.
        """
        return self._column(name).identities()

    def value_labels(self, name: str) -> dict[float, str]:
        """Each numeric code's label, from the file's metadata, without codes declared missing."""
        if name not in self._cells.columns and name not in self._labels:
            raise KeyError(f"column {name!r} was not read")
        labels, missing = self._cells.value_labels.get(name, {}), self._cells.missing
        gaps = missing[name].numbers if name in missing else []
        return {
            code: labels[code] for code in labels if not (isinstance(code, str) or code in gaps)
        }

    def _column(self, name: str) -> LabelColumn:
        if name not in self._labels:
            raise KeyError(f"column {name!r} was not read as labels")
        return self._labels[name]


def read_microdata(
    source: TableSource,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    *,
    missing: Mapping[str, Sequence[Level]] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Microdata:
    """Read a confidential table, so that how a row is read never depends on another row.

    It reads what `read_columns` reads, but never learns the decimal mark from the cells.

    Parameters
    ----------
    source : path, DataFrame or dict of arrays
    numbers, labels : sequence of str
        The columns to read as numbers, and as categories or ids. A column may be in both.
    missing : dict of str to sequence, optional
        For a column, the codes that count as missing: numbers, text or the file's value labels.
        A column that is named only here must be in the table, but is not read.
    encoding : str, optional
        The encoding of a text file that is not UTF-8 and has no byte-order mark.
    decimal : "." or ",", optional
        By default a comma if semicolons separate the header's names, and otherwise a point.

    Raises
    ------
    ValueError
        If a column is absent or holds text among numbers, or if the last row holds totals. The
        message names the row but never the cell.

    Examples
    --------
    >>> import randset as rs
    >>> table = rs.read_microdata({"pay": [10, "NA"], "sex": ["f ", "M"]}, ["pay"], ["sex"])
    >>> table.numbers["pay"], table.match("sex", ["F"])
    (array([10., nan]), array([ 0, -1]))
    """
    required = list(dict.fromkeys([*numbers, *labels]))
    codes: dict[str, list[Level]] = {}
    for key, listed in (missing or {}).items():
        if isinstance(listed, str) or not np.iterable(listed):
            raise ValueError(f"the missing codes of {key!r} must be a list, such as [{listed!r}]")
        for at in named(key, required):
            codes.setdefault(required[at], []).extend(listed)
    unread = [key for key in missing or {} if not named(key, required)]
    request = ColumnRequest(
        required, text=labels, encoding=encoding, decimal=decimal, unread=unread
    )
    with naming(source):
        cells = read_cells(source, request)
        gaps = {
            name: MissingCodes(listed, cells.value_labels.get(name, {}), cells.mark)
            for name, listed in codes.items()
        }
        return Microdata(replace(cells, missing=gaps), numbers, labels)
