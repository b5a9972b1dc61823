"""CSV and its relatives. Arrow parses them; this module finds the header and the delimiter."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from randset.files.cells import Cells
from randset.files.formulas import unprotect
from randset.files.headers import Request

_HEAD_BYTES = 1 << 20
_HEAD_LINES = 200


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    positions: dict[str, int]
    width: int
    header_row: int
    body_start: int

    @property
    def usual_mark(self) -> str:
        return "," if self.delimiter == ";" else "."


def read_delimited(path: Path, request: Request) -> Cells:
    """The wanted columns of a delimited text file, without its empty rows."""
    layout = _find_layout(path, request)
    with suppress(pa.ArrowInvalid):
        cells = _read_as_numbers(path, layout, request)
        if not np.any(_all_of(map(_is_blank, cells.columns.values()))):
            return _without_protection(cells, request)
    return _without_protection(_read_as_typed(path, layout), request)


def _without_protection(cells: Cells, request: Request) -> Cells:
    text = {name: unprotect(cells.columns[name]) for name in request.text if name in cells.columns}
    return Cells(cells.columns | text, cells.rows, cells.usual_mark)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    # Spaces, and the "# " of numpy.savetxt, come last: titles and comments have them too.
    for prefix, delimiters in (("", "\t,;|"), ("# ", "\t,;| ")):
        for index, line in enumerate(lines):
            for delimiter in delimiters:
                yield index, delimiter, _split(line.removeprefix(prefix), delimiter)


def _find_layout(path: Path, request: Request) -> _Layout:
    with pa.input_stream(path) as stream:
        head = stream.read(_HEAD_BYTES).splitlines(keepends=True)[:_HEAD_LINES]
    lines = [line.decode("utf-8-sig", errors="replace") for line in head]
    if not any(map(str.strip, lines)):
        raise ValueError("the file is empty")
    index, delimiter, header = min(
        _possible_headers(lines), key=lambda found: len(request.missing_from(found[2]))
    )
    if len(request.missing_from(header)) == len(request.required):
        raise ValueError(
            f"no line names the columns {', '.join(map(repr, request.required))}; "
            "a table needs a header, and must be UTF-8 text, Parquet or Stata .dta"
        )
    before, after = _unnamed_columns(lines[index + 1 :], delimiter, header)
    positions = {name: before + position for name, position in request.locate(header).items()}
    body_start = sum(map(len, head[: index + 1]))
    return _Layout(delimiter, positions, before + len(header) + after, index + 1, body_start)


def _unnamed_columns(body: list[str], delimiter: str, header: list[str]) -> tuple[int, int]:
    """How many more cells than the header each row has, at its start and at its end."""
    body = [line for line in body if line.replace(delimiter, "").strip()]
    rows = [_split(line, delimiter) for line in body]
    extra = len(rows[0]) - len(header) if rows else 0
    shared = len(header) + min(extra, 0)
    if not any(cell.strip() for row in (header, *rows) for cell in row[shared:]):
        return 0, extra
    # R's write.table leaves row names out of the header. Between commas, an unquoted extra cell
    # could as well come from a decimal comma.
    if extra == 1 and (delimiter != "," or body[0].startswith('"')):
        return 1, 0
    return 0, 0


def _parse(path: Path, layout: _Layout, types: dict[int, pa.DataType], **parsing: Any) -> pa.Table:
    with pa.input_stream(path) as stream:
        stream.read(layout.body_start)
        return pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(layout.width)],
                # Only a serial read tells the handler its row numbers.
                use_threads="invalid_row_handler" not in parsing,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, ignore_empty_lines=False, **parsing
            ),
            pyarrow.csv.ConvertOptions(
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=[str(position) for position in types],
                null_values=["", "NA"],
                decimal_point=layout.usual_mark,
            ),
        )


def _read_as_numbers(path: Path, layout: _Layout, request: Request) -> Cells:
    """The quick route, for a file in which Arrow can convert every cell itself."""
    types = {
        position: pa.binary() if name in request.text else pa.float64()
        for name, position in layout.positions.items()
    }
    table = _parse(path, layout, types)
    columns = {name: table[str(position)] for name, position in layout.positions.items()}
    return Cells(columns, range(layout.header_row + 1, layout.header_row + 1 + len(table)))


def _read_as_typed(path: Path, layout: _Layout) -> Cells:
    """Read every column, since a row is empty only if the unwanted cells are empty too."""
    skipped: list[int] = []
    uneven: list[str] = []

    def on_uneven_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(layout.delimiter, "").strip():
            uneven.append(
                f"row {layout.header_row + row.number} has {row.actual_columns} cells where "
                f"{row.expected_columns} are expected; look for a stray delimiter or quote, "
                "a decimal comma, or a note among the rows"
            )
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    types = dict.fromkeys(range(layout.width), pa.binary())
    try:
        table = _parse(
            path, layout, types, newlines_in_values=True, invalid_row_handler=on_uneven_row
        )
    except pa.ArrowInvalid:
        # Arrow's own message quotes the row.
        raise ValueError(uneven[0] if uneven else "no rows can be read below the header") from None
    rows = layout.header_row + 1 + np.delete(np.arange(len(table) + len(skipped)), skipped)
    filled = pc.invert(_all_of(map(_is_blank, table.columns)))
    columns = {name: table[str(at)].filter(filled) for name, at in layout.positions.items()}
    return Cells(columns, rows[np.asarray(filled)], layout.usual_mark)


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.binary():
        return pc.match_substring_regex(column, r"^\s*$")
    return column.is_null()


def _all_of(masks: Iterator[pa.ChunkedArray]) -> pa.ChunkedArray:
    return reduce(pc.and_, masks)
