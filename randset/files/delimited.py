"""CSV and its relatives. Arrow parses every row, as RFC 4180 says."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from randset.files.cells import Cells
from randset.files.containers import expecting
from randset.files.formulas import unprotect
from randset.files.headers import ColumnRequest
from randset.files.labels import MISSING
from randset.files.layout import Layout, find_layout, uneven_row
from randset.files.text import as_utf8, blank_lines, count_lines, holds
from randset.types import Bools, Ints

_TEXT = pa.large_binary()  # Only the cells that are used have to be UTF-8.


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_cells_of_any_length()
def read_delimited(data: pa.Buffer, request: ColumnRequest) -> Cells:
    """The wanted columns of delimited text, without its empty rows."""
    layout = find_layout(as_utf8(data, request.encoding or "utf-8"), request)
    if layout.is_padded():
        raise ValueError(
            "a run of spaces could be padding or an empty cell; separate cells with commas or tabs"
        )
    mark = request.decimal or ("," if layout.delimiter == ";" else ".")
    keys = {name: str(at + layout.row_names) for name, at in request.locate(layout.names).items()}
    unnamed = [str(at) for at in range(len(layout.names), layout.width)]
    text = [key for name, key in keys.items() if name in request.text] + unnamed
    types = dict.fromkeys(keys.values(), pa.float64()) | dict.fromkeys(text, _TEXT)
    table, rows = _read_rows(layout, types, mark)
    if unnamed and len(table):
        _check_unnamed(layout, ~_blank(table.select(unnamed)), rows)
    columns = {
        name: unprotect(table[key]) if name in request.text else table[key]
        for name, key in keys.items()
    }
    return Cells(columns, rows, mark)


def _read_rows(
    layout: Layout, types: dict[str, pa.DataType], mark: str
) -> tuple[pa.Table, Ints | range]:
    """The rows that are not empty, and their numbers."""
    has_quotes = holds(layout.body, '"')
    table, skipped = _parse(layout, types, mark, has_quotes)
    first, count = layout.first_row, len(table) + len(skipped)
    empty = np.zeros(count, dtype=bool)
    if has_quotes and count != count_lines(layout.body):
        layout.check_rows(strict=True)  # Arrow lets a stray quote swallow the rows after it.
        if _blank(table).any():
            every = dict.fromkeys(map(str, range(layout.width)), _TEXT)
            parsed = np.delete(np.arange(count), skipped)
            empty[parsed] = _blank(_parse(layout, every, mark, has_quotes)[0])
    elif count and _may_have_blank_rows(table):
        # A row is empty only if its unwanted cells are too, and NA is not empty.
        empty[blank_lines(layout.body, layout.delimiter)] = True
    empty[skipped] = True
    if empty.any():
        return table.filter(~np.delete(empty, skipped)), first + np.flatnonzero(~empty)
    return table, range(first, first + count)


def _parse(
    layout: Layout, types: dict[str, pa.DataType], mark: str, has_quotes: bool
) -> tuple[pa.Table, list[int]]:
    """The columns at some positions, and the indices of the uneven, empty rows left out."""
    if not layout.body.size:
        return pa.schema(types).empty_table(), []
    reading = pyarrow.csv.ReadOptions(column_names=list(map(str, range(layout.width))))
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(
        include_columns=list(types),
        null_values=[*MISSING, *map(str.upper, MISSING)],
        decimal_point=mark,
    )
    # Arrow converts plainly written numbers only. `Cells` does the rest, or says why not.
    for kinds in (types, dict.fromkeys(types, _TEXT)):
        converting.column_types = kinds
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(layout.body, reading, parsing, converting), []
    # Some row is uneven, or is longer than a block.
    skipped = layout.check_rows(strict=False)
    reading.block_size, reading.use_threads = 1 << 28, False
    parsing.invalid_row_handler = lambda _: "skip"
    with expecting("delimited text"):
        return pyarrow.csv.read_csv(layout.body, reading, parsing, converting), skipped


def _check_unnamed(layout: Layout, filled: Bools, rows: Ints | range) -> None:
    """Refuse rows longer than the header, unless each shows by itself why it is longer."""
    if layout.quoted and not filled.any():
        raise ValueError(
            "the rows have more cells than the header, which could be row names or a spare "
            "delimiter; give the header a name for every cell"
        )
    if not (layout.quoted and layout.row_names) and np.any(filled != layout.row_names):
        raise uneven_row(rows[filled.argmax()], layout.width, len(layout.names))


def _may_have_blank_rows(table: pa.Table) -> bool:
    numeric = table.select([field.name for field in table.schema if field.type != _TEXT])
    return all(column.null_count for column in numeric.columns) and bool(_blank(numeric).any())


def _blank(table: pa.Table) -> Bools:
    blank = np.ones(len(table), dtype=bool)
    for column in sorted(table.columns, key=lambda column: column.type == _TEXT):  # quickest first
        if not blank.any():
            break
        if column.type == _TEXT:
            blank[blank] = pc.match_substring_regex(column.filter(blank), r"^\s*$")
        else:
            blank &= np.asarray(column.is_null()) if column.null_count else False
    return blank
