"""From cells as a file stores them to numbers and text. No message here quotes a cell."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from randset.files.labels import (
    COULD_BE_THOUSANDS,
    MISSING,
    NUMBER,
    MissingCodes,
    ValueLabels,
    spell,
)
from randset.types import Floats, Ints

_WORDS = dict.fromkeys(MISSING, "nan") | {"true": "1", "false": "0"}
MARK_NAMES = {".": "point", ",": "comma"}
NOT_UTF8 = 'is not UTF-8 text; if the file is text, give its encoding, such as "cp1252"'


@dataclass(frozen=True)
class Cells:
    """The wanted columns of a table, as it stores them, with null where it declares a gap."""

    columns: dict[str, pa.ChunkedArray]
    rows: Ints | range  # as someone looking at the file would number them
    mark: str = "."  # the decimal mark that the caller or the header's separator implies
    value_labels: dict[str, ValueLabels] = field(default_factory=dict)
    missing: dict[str, MissingCodes] = field(default_factory=dict)  # the caller's, not the file's

    def place(self, name: str, where: pa.Array) -> str:
        """Name the first cell of a column at which `where` is true."""
        return f"column {name!r}, row {self.rows[pc.index(where, True).as_py()]}"

    def text(self, name: str) -> pa.Array:
        """A column as trimmed text, in which a value label stands for its code."""
        with _readable(name):
            texts = self._as_text(_plain(self.columns[name]).combine_chunks())
        if labels := self.value_labels.get(name):
            codes = pa.array([spell(code, self.mark) for code in labels], texts.type)
            words = pa.array([label.strip() for label in labels.values()], texts.type)
            texts = pc.coalesce(words.take(pc.index_in(texts, codes)), texts)
        return texts

    def distinct(self, name: str) -> pa.DictionaryArray:
        """A column's distinct cells as trimmed text, and each row's index among them."""
        with _readable(name):
            encoded = _plain(self.columns[name]).dictionary_encode(null_encoding="encode")
            chunks = encoded.chunks or [pa.nulls(0, encoded.type)]  # which share one dictionary
            texts = self._as_text(chunks[0].dictionary)
        if name in self.missing:
            texts = pc.if_else(self.missing[name].among(texts), "", texts)
        indices = pa.concat_arrays([chunk.indices for chunk in chunks])
        return pa.DictionaryArray.from_arrays(indices, texts, safe=False)

    def _as_text(self, cells: pa.Array) -> pa.Array:
        texts = cells.cast(pa.large_string())
        if cells.type == pa.float64():  # Stata and SPSS keep long ids so, and Arrow writes 1e+10.
            whole = cells.cast(pa.int64(), safe=False)
            exact = pc.equal(whole.cast(pa.float64(), safe=False), cells)
            texts = pc.if_else(exact, whole.cast(texts.type), texts)
        if pa.types.is_timestamp(cells.type):
            texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "")
        elif _is_numeric(cells.type) and self.mark != ".":
            texts = pc.replace_substring(texts, ".", self.mark)
        return pc.utf8_trim_whitespace(texts).fill_null("")

    def numbers(self, names: Iterable[str], either_mark: bool) -> dict[str, Floats]:
        """`doubles` as arrays of their own."""
        return {
            name: np.require(self.floats(name, column), requirements="W")
            for name, column in self.doubles(names, either_mark).items()
        }

    def floats(self, name: str, doubles: pa.ChunkedArray) -> Floats:
        """Some of a column's `doubles`, with NaN for the missing. It may be a read-only view."""
        # Arrow's own conversion would copy the numbers one by one.
        whole = doubles.chunk(0) if doubles.num_chunks == 1 else doubles.combine_chunks()
        values: Floats = (whole.fill_null(np.nan) if whole.null_count else whole).to_numpy()
        if name in self.missing:
            return np.where(np.isin(values, self.missing[name].numbers), np.nan, values)
        return values

    def doubles(self, names: Iterable[str], either_mark: bool) -> dict[str, pa.ChunkedArray]:
        """Columns of numbers. With `either_mark`, the cells may show their decimal mark."""
        columns = {name: self.columns[name] for name in names}
        typed = {
            name: self._spelled(name) for name in columns if not _is_numeric(columns[name].type)
        }
        self._check_marks(typed, either_mark)
        for name, column in columns.items():
            if name in typed:
                values = pc.replace_substring(typed[name].dictionary, ",", ".").cast(pa.float64())
                columns[name] = pa.chunked_array([values.take(typed[name].indices)])
            elif column.type == pa.float32() or pa.types.is_decimal(column.type):
                # Widened bit for bit, the 0.3 of Stata's default type would lie outside [0, 0.3].
                columns[name] = column.cast(pa.string()).cast(pa.float64())
            else:
                columns[name] = column.cast(pa.float64(), safe=False)
        return columns

    def _spelled(self, name: str) -> pa.DictionaryArray:
        """A column of text, with each cell spelled as a number."""
        column = self.distinct(name)
        texts = pc.replace_substring(pc.ascii_lower(column.dictionary), "\N{MINUS SIGN}", "-")
        words = pc.index_in(texts, pa.array(_WORDS.keys(), texts.type))
        texts = pc.coalesce(pa.array(_WORDS.values(), texts.type).take(words), texts)
        unreadable = pc.invert(pc.match_substring_regex(texts, NUMBER))
        if unreadable.true_count:
            raise ValueError(
                f"{self.place(name, unreadable.take(column.indices))} is not a number; write plain "
                "numbers, without units or thousands separators, and leave missing ones empty"
            )
        return pa.DictionaryArray.from_arrays(column.indices, texts, safe=False)

    def _check_marks(self, typed: dict[str, pa.DictionaryArray], either_mark: bool) -> None:
        """Refuse a table in which a point or a comma might separate thousands."""
        other = "," if self.mark == "." else "."
        first_use: dict[str, str] = {}
        surely_decimal = False
        for name, column in typed.items():
            for mark in MARK_NAMES:
                marked = pc.match_substring(column.dictionary, mark)
                if marked.true_count:
                    first_use.setdefault(mark, self.place(name, marked.take(column.indices)))
                if mark == other:
                    cells = column.dictionary.filter(marked)
                    doubtful = pc.match_substring_regex(cells, COULD_BE_THOUSANDS)
                    surely_decimal |= doubtful.false_count > 0
        if other not in first_use:
            return
        if len(first_use) == 2:
            raise ValueError(
                f"{first_use['.']} has a point but {first_use[',']} has a comma; "
                "use one decimal mark and no thousands separators"
            )
        if not (either_mark and surely_decimal):
            raise ValueError(
                f"the {MARK_NAMES[other]} in {first_use[other]} could mark decimals or thousands, "
                f"where a decimal {MARK_NAMES[self.mark]} is expected; "
                f'set decimal to "{other}", or remove the thousands separators'
            )


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowNotImplementedError:
        raise ValueError(f"column {name!r} must hold one number or word in each row") from None
    except pa.ArrowInvalid:
        raise ValueError(f"column {name!r} {NOT_UTF8}") from None


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column without a dictionary, and with room for any amount of text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.null(), pa.string(), pa.string_view()):
        column = column.cast(pa.large_string())
    return column


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)
