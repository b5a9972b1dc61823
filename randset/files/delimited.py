"""CSV and its relatives. Arrow parses them; this module finds the header and the delimiter."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from randset.files.cells import MISSING, Cells
from randset.files.formulas import unprotect
from randset.files.headers import Request
from randset.types import Ints

_HEAD_BYTES = 1 << 20
_HEAD_LINES = 200


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    positions: dict[str, int]
    width: int
    header_row: int
    body_start: int
    has_body: bool

    @property
    def usual_mark(self) -> str:
        return "," if self.delimiter == ";" else "."


def read_delimited(path: Path, request: Request) -> Cells:
    """The wanted columns of a delimited text file, without its empty rows."""
    layout = _find_layout(path, request)
    if not layout.has_body:
        return Cells(dict.fromkeys(layout.positions, pa.chunked_array([], pa.string())), range(0))
    cells = _read_as_numbers(path, layout, request) or _read_as_typed(path, layout)
    text = {name: unprotect(cells.columns[name]) for name in request.text if name in cells.columns}
    return Cells(cells.columns | text, cells.rows, layout.usual_mark)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    # Spaces, and the "# " of numpy.savetxt, come last: titles and comments have them too. But no
    # later row may displace a header that already has numbers under it.
    heads = [
        i for i, pair in enumerate(pairwise(lines)) if re.match(r"# .*[\r\n]+-?\d", "".join(pair))
    ]
    everywhere = range(len(lines))
    for indices, prefix, delimiters in (
        (heads, "# ", "\t,;| "),
        (everywhere, "", "\t,;|"),
        (everywhere, "# ", "\t,;| "),
    ):
        for index in indices:
            for delimiter in delimiters:
                yield index, delimiter, _split(lines[index].removeprefix(prefix), delimiter)


def _find_layout(path: Path, request: Request) -> _Layout:
    with pa.input_stream(path) as stream:
        head = stream.read(_HEAD_BYTES).splitlines(keepends=True)
    lines = [line.decode("utf-8-sig", errors="replace") for line in head[:_HEAD_LINES]]
    if not any(map(str.strip, lines)):
        raise ValueError("the file is empty")
    complete = (found for found in _possible_headers(lines) if not request.missing_from(found[2]))
    index, delimiter, header = next(complete, None) or min(
        _possible_headers(lines), key=lambda found: len(request.missing_from(found[2]))
    )
    if len(request.missing_from(header)) == len(request.required):
        raise ValueError(
            f"no line names the columns {', '.join(map(repr, request.required))}; "
            "a table needs a header, and must be UTF-8 text, Parquet or Stata .dta"
        )
    before, after = _unnamed_columns(lines[index + 1 :], delimiter, header)
    positions = {name: before + position for name, position in request.locate(header).items()}
    if delimiter == " " and any(map(_is_padded, lines[index + 1 :])):
        raise ValueError(
            "a run of spaces could be padding or an empty cell; separate cells with commas or tabs"
        )
    body_start = sum(map(len, head[: index + 1]))
    width = before + len(header) + after
    return _Layout(delimiter, positions, width, index + 1, body_start, index + 1 < len(head))


def _is_padded(line: str) -> bool:
    return "  " in " " + re.sub('"[^"]*"', "_", line.rstrip())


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
    full = all(len(row) == len(header) + 1 and row[-1].strip() for row in rows)
    if full and (delimiter != "," or all(line.startswith('"') for line in body)):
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
                null_values=[*MISSING, *map(str.upper, MISSING)],
                decimal_point=layout.usual_mark,
            ),
        )


def _read_as_numbers(path: Path, layout: _Layout, request: Request) -> Cells | None:
    """The quick route, for a file with a row on each line and numbers that Arrow can convert."""
    types = {
        position: pa.binary() if name in request.text else pa.float64()
        for name, position in layout.positions.items()
    }
    try:
        table = _parse(path, layout, types)
    except pa.ArrowInvalid:
        return None
    rows = range(layout.header_row + 1, layout.header_row + 1 + len(table))
    has_text = list(types.values()).count(pa.float64()) < layout.width
    if has_text and _count_lines(path) >= rows.stop:
        return None
    blank = _blank_rows(table)
    if len(blank):
        # A row is empty only if the unwanted cells are empty too, and "NA" is not empty.
        typed = _parse(path, layout, dict.fromkeys(range(layout.width), pa.binary()))
        blank = blank[_blank_rows(typed.take(blank))]
    return _wanted(table, layout, rows, blank)


def _count_lines(path: Path) -> int:
    """Lines end in LF, CR or both, and the last may have no ending."""
    count, last = 0, b"\n"
    with pa.input_stream(path) as stream:
        while block := stream.read(_HEAD_BYTES):
            codes = np.frombuffer(block, np.uint8)
            feeds = codes == ord("\n")
            count += int(np.count_nonzero(feeds)) - (last == b"\r" and bool(feeds[0]))
            if b"\r" in block:
                returns = codes == ord("\r")
                count += int(np.count_nonzero(returns) - np.count_nonzero(returns[:-1] & feeds[1:]))
            last = block[-1:]
    return count + (last not in b"\r\n")


def _read_as_typed(path: Path, layout: _Layout) -> Cells:
    """The careful route, which leaves every cell as text and can say which row is at fault."""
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
    if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in table.columns):
        _check_quotes(path, layout)
    return _wanted(table, layout, rows, _blank_rows(table))


def _check_quotes(path: Path, layout: _Layout) -> None:
    """Arrow lets a stray quote make one cell of the rows that follow it, so ask a strict parser."""
    row = layout.header_row + 1
    with pa.input_stream(path) as stream:
        stream.read(layout.body_start)
        lines = io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="")
        try:
            for cells in csv.reader(lines, delimiter=layout.delimiter, strict=True):
                # A later stray quote can close the first, which is legal but swallows whole rows.
                inner = (line for cell in cells for line in cell.splitlines()[1:])
                if any(line.count(layout.delimiter) == layout.width - 1 > 0 for line in inner):
                    raise csv.Error
                row += 1
        except csv.Error:
            raise ValueError(f"a quote opened in row {row} runs on; close or remove it") from None


def _blank_rows(table: pa.Table) -> Ints:
    if any(column.type == pa.float64() and not column.null_count for column in table.columns):
        return np.arange(0)
    blank = np.ones(len(table), dtype=bool)
    for column in table.columns:
        text = column.type == pa.binary()
        blank &= np.asarray(
            pc.match_substring_regex(column, r"^\s*$") if text else column.is_null()
        )
    return np.flatnonzero(blank)


def _wanted(table: pa.Table, layout: _Layout, rows: Ints | range, blank: Ints) -> Cells:
    if len(blank):
        kept = np.delete(np.arange(len(table)), blank)
        rows = kept + rows.start if isinstance(rows, range) else rows[kept]
        table = table.take(kept)
    return Cells({name: table[str(at)] for name, at in layout.positions.items()}, rows)
