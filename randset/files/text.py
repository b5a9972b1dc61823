"""Delimited text before it is parsed: its encoding and its lines."""

import codecs
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from randset.files.containers import read_all
from randset.types import Bools, Ints

_SCAN_BYTES = 1 << 17  # small enough to stay in the processor's cache
_LF, _CR = b"\n\r"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's mark, with which it starts
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LONE_RETURN = rb'\r(?<!"\r)(?!["\n])'


def as_utf8(data: pa.Buffer, encoding: str) -> pa.Buffer:
    """The text of a file. A byte-order mark overrules `encoding`."""
    if mark := next(filter(data[:4].to_pybytes().startswith, _BYTE_ORDER_MARKS), None):
        data, encoding = data[len(mark) :], _BYTE_ORDER_MARKS[mark]
    if encoding == "utf-8":
        return data
    try:
        return read_all(pa.transcoding_input_stream(pa.BufferReader(data), encoding, "utf-8"))
    except UnicodeError:
        raise ValueError(f"the file is not {encoding} text; give its encoding") from None


def lines_of(text: pa.Buffer) -> Iterator[str]:
    """Lines with their endings, and with every byte kept: only cells in use have to be UTF-8."""
    return io.TextIOWrapper(pa.BufferReader(text), "utf-8", "surrogateescape", newline="")


def keep_returns_in_cells(text: pa.Buffer, delimiter: str, width: int) -> pa.Buffer:
    """Make a blank of each unquoted CR in a line that is too short to be two rows.

    pandas and the csv module leave a cell's CR unquoted if lines end in LF, and no parser has an
    option to read that.
    """

    def mend(line: re.Match[bytes]) -> bytes:
        pieces = line[0].split(b'"')
        unquoted = b'"'.join(pieces[::2])
        if unquoted.count(delimiter.encode()) < max(2 * (width - 1), 1):
            pieces[::2] = unquoted.replace(b"\r", b"\f").split(b'"')
        return b'"'.join(pieces)

    if not (holds(text, "\r") and re.search(_LONE_RETURN, text)):
        return text
    return read_all(io.BytesIO(re.sub(rb'(?:[^"\r\n]+|"[^"]*"|%b)+' % _LONE_RETURN, mend, text)))


def holds(text: pa.Buffer, character: str) -> bool:
    # Seen as one string, a block is searched several times as fast as it is compared.
    strings = (block.view(f"S{len(block)}") for _, block in _blocks(text, 128 * _SCAN_BYTES))
    return any(np.strings.find(string, character.encode())[0] >= 0 for string in strings)


def count_lines(text: pa.Buffer) -> int:
    """Lines end in LF, CR or both, and the last may have no ending."""
    blocks = _blocks(text, _SCAN_BYTES, 1)
    return 1 + sum(int(np.count_nonzero(_line_ends(block))) for _, block in blocks)


def blank_lines(text: pa.Buffer, delimiter: str) -> Ints:
    """The indices of the lines whose cells hold nothing but spaces, quoted or not."""
    spaces = "[" + " \t\f".replace(delimiter, "") + "]*+"
    cell = rf'(?:"[ \t\f]*+")?{spaces}'
    line = re.compile(rf"{cell}(?:{re.escape(delimiter)}{cell})*+(?![^\r\n])".encode())
    view, lines, counted = memoryview(text), 1, 0
    found = [np.flatnonzero([bool(line.match(view))])]
    for start, block in _blocks(text, _SCAN_BYTES, 2):
        if len(block) < _SCAN_BYTES + 2:
            block = np.append(block, np.uint8(_LF))
        # Few lines get past a look at their first two bytes.
        is_void = block <= ord(",")  # spaces and quotes are too
        if delimiter > ",":
            is_void |= block == ord(delimiter)
        if not ((block[:-2] <= _CR) & is_void[1:-1]).any():
            continue
        ends = _line_ends(block[:-1])
        doubtful = ends & is_void[1:-1] & (is_void[2:] | (block[1:-1] <= _CR))
        if len(firsts := 1 + np.flatnonzero(doubtful)):
            blank = np.isin(block[firsts], (_LF, _CR))
            blank[~blank] = [bool(line.match(view, at)) for at in (start + firsts[~blank]).tolist()]
            lines += count_lines(text[counted : start + 1]) - 1
            found.append(lines + np.flatnonzero(doubtful[ends])[blank])
            counted = start
    return np.concatenate(found)


def _line_ends(block: NDArray[np.uint8]) -> Bools:
    """Whether a line ends with each byte but the last."""
    feeds, returns = block == _LF, block[:-1] == _CR
    return np.asarray(feeds[:-1] | (returns & ~feeds[1:]) if returns.any() else feeds[:-1])


def _blocks(
    text: pa.Buffer, size: int, overlap: int = 0
) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Pieces of the text with their positions, each ending with the first bytes of the next."""
    codes = np.frombuffer(text, np.uint8)
    return ((at, codes[at : at + size + overlap]) for at in range(0, len(codes), size))
