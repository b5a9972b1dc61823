"""Where the header of delimited text is, and what shape its rows have. The csv module looks."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from string import whitespace
from typing import Any

import pyarrow as pa

from randset.files.cells import NOT_UTF8
from randset.files.headers import HEAD_ROWS, ColumnRequest
from randset.files.text import keep_returns_in_cells, lines_of

_DELIMITERS = ",\t;|"
_BLANK = _DELIMITERS + whitespace


@dataclass
class Layout:
    """A header, and the rows below it. The first row sets a shape that all must share."""

    names: list[str]
    delimiter: str
    quoted: bool  # whether the header starts with a quote
    first_row: int
    body: pa.Buffer

    def __post_init__(self) -> None:
        self._head = self._first_rows()
        cells = self._head[0] if self._head else self.names
        line = next((line for line in lines_of(self.body) if line.strip(_BLANK)), "")
        # R's write.table leaves row names out of the header, and quotes both or neither. Between
        # commas, an unquoted extra cell could as well come from a decimal comma.
        self.row_names = len(cells) == len(self.names) + 1 and (
            (self.quoted and line.startswith('"'))
            or (self.delimiter != "," and _filled(cells[-1:]))
        )
        # The header or the rows may end in spare delimiters.
        spare = not _filled(self.names[len(cells) :] + cells[len(self.names) :])
        self.width = len(cells if spare or self.row_names else self.names)

    def _rows(self, **dialect: Any) -> Iterator[list[str]]:
        return csv.reader(lines_of(self.body), delimiter=self.delimiter, **dialect)

    def _first_rows(self, **dialect: Any) -> list[list[str]]:
        return list(filter(_filled, islice(self._rows(**dialect), HEAD_ROWS)))

    def fits(self) -> bool:
        """Whether the first rows have a cell for each name, with or without row names."""
        if self.delimiter != " " and self._head[:1] == [self.names]:
            return False  # a comment that repeats the header below it
        extra = {len(cells) - len(self.names) for cells in self._head}
        return extra in (set(), {0}, {1})

    def is_padded(self) -> bool:
        """Whether spaces separate the cells, and come in runs."""
        return self.delimiter == " " and any(
            " ".join(cells).rstrip() != " ".join(closed_up).rstrip()
            for cells, closed_up in zip(
                self._head, self._first_rows(skipinitialspace=True), strict=False
            )
        )

    def check_rows(self, strict: bool) -> list[int]:
        """Refuse a row of the wrong width unless it is empty, and give the indices of those.

        With `strict`, also refuse a quote that is not closed as RFC 4180 says.
        """
        index, uneven = -1, []
        try:
            for index, cells in enumerate(self._rows(strict=strict)):
                if len(cells) not in (0, self.width):
                    if _filled(cells):
                        raise uneven_row(self.first_row + index, len(cells), self.width)
                    uneven.append(index)
        except csv.Error:
            raise ValueError(
                f"a quote opened in row {self.first_row + index + 1} runs on; close or remove it"
            ) from None
        return uneven


def uneven_row(row: int, cells: int, expected: int) -> ValueError:
    return ValueError(
        f"row {row} has {cells} cells where {expected} are expected; "
        "look for a stray delimiter or quote, a decimal comma, or a note among the rows"
    )


def _filled(cells: list[str]) -> bool:
    return any(cell.strip(whitespace) for cell in cells)


def _split(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row's cells, and how many lines it takes. A stray quote ends with its line."""
    rows = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        return next(rows), rows.line_num
    except csv.Error:
        return next(csv.reader(lines[:1], delimiter=delimiter)), 1


def find_layout(text: pa.Buffer, request: ColumnRequest) -> Layout:
    """The header is the first line that names the required columns.

    Titles and comments also have spaces, or start with the "# " of numpy.savetxt. A line that names
    the columns only in that way gives place to a later one, unless the rows below fit it. The rows
    of a valid table always do, whatever their cells hold.
    """
    lines = list(islice(lines_of(text), HEAD_ROWS))
    if not "".join(lines).strip(_BLANK):
        raise ValueError("the file is empty")
    if "\0" in lines[0]:  # a binary file, or UTF-16 without its mark
        raise ValueError(f"row 1 {NOT_UTF8}")
    titles: list[list[str]] = []
    top, unfit = 0, []
    while top < len(lines):
        row = len(titles) + 1
        for prefix, delimiters in (("", _DELIMITERS), ("# ", _DELIMITERS + " ")):
            bare = [lines[top].removeprefix(prefix), *lines[top + 1 :]]
            splits = {delimiter: _split(bare, delimiter) for delimiter in delimiters}
            if named := [key for key in splits if not request.missing_from(splits[key][0])]:
                delimiter = max(named, key=lambda key: len(splits[key][0]))
                names, height = splits[delimiter]
                if len(names) == 1 and (request.decimal == "," or not request.text):
                    delimiter = "\t"  # In a lone column of numbers, a comma separates nothing.
                head = "".join(lines[: top + height]).encode(errors="surrogateescape")
                body = text[len(head) :]
                if not head.endswith((b"\r", b"\r\n")):
                    body = keep_returns_in_cells(body, delimiter, len(names))
                layout = Layout(names, delimiter, bare[0].startswith('"'), row + 1, body)
                if not prefix or layout.fits():
                    return layout
                unfit.append(layout)
        cells, heights = zip(*(_split(lines[top:], key) for key in _DELIMITERS), strict=True)
        titles.append(max(cells, key=len))
        # In its true encoding, a line with bytes that are not UTF-8 might be the header.
        if any("\ud800" <= letter <= "\udfff" for letter in lines[top]):
            raise ValueError(f"row {row} {NOT_UTF8}")
        top += max(heights) if lines[top].startswith('"') else 1
    if unfit:
        return unfit[0]
    raise request.no_header(titles)
