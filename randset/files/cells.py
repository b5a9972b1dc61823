"""From cells as they were typed to numbers and labels. No message here quotes a cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from randset.types import Ints

# How R, Stata, Julia, pandas, SQL and spreadsheets write a missing number, in lower case.
MISSING = ("", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing")
_NUMBER = r"^[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_COULD_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Cells:
    """Arrow columns by name, and the row numbers that someone looking at the file would see."""

    columns: dict[str, pa.ChunkedArray]
    rows: Ints | range
    usual_mark: str = "."

    def place(self, name: str, where: pa.ChunkedArray) -> str:
        """Name the first cell of a column at which `where` is true."""
        return f"column {name!r}, row {self.rows[pc.index(where, True).as_py()]}"


def interpret(cells: Cells, text: Sequence[str]) -> Cells:
    """Turn the columns in `text` into trimmed strings and the others into floats."""
    columns, typed = {}, {}
    for name, column in cells.columns.items():
        if name in text:
            columns[name] = _as_text(name, column)
        elif column.type == pa.float32():
            # Stata's default type. Widened bit for bit, its 0.3 would lie outside [0, 0.3].
            columns[name] = column.cast(pa.string()).cast(pa.float64())
        elif _is_numeric(column.type):
            columns[name] = column.cast(pa.float64(), safe=False)
        else:
            columns[name] = typed[name] = _spell_numbers(_as_text(name, column))
    for name, column in typed.items():
        unreadable = pc.invert(pc.match_substring_regex(column, _NUMBER))
        if pc.any(unreadable).as_py():
            raise ValueError(
                f"{cells.place(name, unreadable)} is not a number; write plain numbers, without "
                "units or thousands separators, and leave missing ones empty"
            )
    _check_decimal_mark(cells, typed)
    for name, column in typed.items():
        columns[name] = pc.replace_substring(column, ",", ".").cast(pa.float64())
    return Cells(columns, cells.rows)


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    return any(test(kind) for test in tests)


def _as_text(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    except pa.ArrowNotImplementedError:
        raise ValueError(f"column {name!r} must hold one number or word in each row") from None
    except pa.ArrowInvalid:
        raise ValueError(f"column {name!r} is not UTF-8 text; save the file as UTF-8") from None


def _spell_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = pc.replace_substring(pc.utf8_lower(column), "\N{MINUS SIGN}", "-")
    for words, number in ((MISSING, "nan"), (["true"], "1"), (["false"], "0")):
        column = pc.if_else(pc.is_in(column, pa.array(words)), number, column)
    return column


def _check_decimal_mark(cells: Cells, typed: dict[str, pa.ChunkedArray]) -> None:
    """Refuse a table in which a point or a comma might separate thousands."""
    first_use: dict[str, str] = {}
    surely_decimal = {cells.usual_mark}
    for name, column in typed.items():
        for mark in _MARK_NAMES:
            marked = pc.match_substring(column, mark)
            if np.any(marked):
                first_use.setdefault(mark, cells.place(name, marked))
                if not np.all(pc.match_substring_regex(column.filter(marked), _COULD_BE_THOUSANDS)):
                    surely_decimal.add(mark)
    if len(first_use) == 2:
        raise ValueError(
            f"{first_use['.']} has a point but {first_use[',']} has a comma; "
            "use one decimal mark and no thousands separators"
        )
    for mark in first_use.keys() - surely_decimal:
        raise ValueError(
            f"the {_MARK_NAMES[mark]} in {first_use[mark]} could mark decimals or thousands; "
            f"use a decimal {_MARK_NAMES[cells.usual_mark]} and no thousands separators"
        )
