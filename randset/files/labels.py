"""What a cell spells, and when two are the same. Each is judged by itself, and none is quoted."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from randset.types import Bools, Floats, Ints

# How R, Stata, SAS, Julia, pandas, SQL and spreadsheets write a missing cell, in lower case.
MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "none", "missing", ".", "._"]
MISSING += [f".{letter}" for letter in ascii_lowercase]
NUMBER = r"^[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan(\(\w*\))?)$"
COULD_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"

ValueLabels = dict[float | str, str]
Level = str | float | bool
OTHER_VALUE, MISSING_CELL = -1, -2

_EXACT_DIGITS = 15
_INVISIBLE = dict.fromkeys(map(ord, "\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}"))
_NUMBER = re.compile(NUMBER)
_WHOLE = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?")
_ZERO_PADDED = re.compile(r"0[0-9]")


def spell(cell: object, mark: str) -> str:
    """One cell of any type, as it would be typed."""
    if isinstance(cell, float | np.floating | Decimal):
        return str(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, str):
        return cell
    return cell.decode() if isinstance(cell, bytes) else str(cell).removesuffix(" 00:00:00")


def fold(text: str) -> str:
    """Text without its differences of letter case, spacing and Unicode form."""
    caseless = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(caseless.translate(_INVISIBLE).split())


def one_spelling(labels: Iterable[str]) -> list[str]:
    """Respell labels that differ only in case, spacing or Unicode form like the first of them."""
    first: dict[str, str] = {}
    return [first.setdefault(fold(label), label) for label in labels]


def _number(text: str, mark: str) -> float | None:
    """The number that folded text spells. A whole one is an int, which keeps all its digits."""
    text = {"true": "1", "false": "0"}.get(text, text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.match(text) or "nan" in text:
        return None
    if mark not in text and re.match(COULD_BE_THOUSANDS, text):
        return None
    text = text.replace(",", ".")
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else float(text)


def _key(label: Level, mark: str) -> float | str:
    """What a label is compared by: its number, or else its folded text. 007 is text."""
    text = fold(spell(label, mark))
    number = None if _ZERO_PADDED.match(text) else _number(text, mark)
    return text if number is None else number


def _level_keys(levels: Sequence[Level], labels: ValueLabels, mark: str) -> dict[float | str, int]:
    """The index of the level that each cell's key belongs to."""
    codes = {_key(code, mark) for code in labels}
    codes_by_label: dict[float | str, list[float | str]] = {}
    for code, label in labels.items():
        codes_by_label.setdefault(_key(label, mark), []).append(_key(code, mark))
    indices: dict[float | str, int] = {}
    for index, level in enumerate(levels):
        key = _key(level, mark)
        if level is None or key == "" or (isinstance(level, float) and math.isnan(level)):
            raise ValueError("a level cannot be blank or NaN")
        keys = codes_by_label.get(key, [])
        if key not in codes:
            keys = [*keys, key]
        elif not keys or not isinstance(level, str):
            keys = [key]  # Where one code's label spells another code, a number means the code.
        for key in keys:
            if (first := indices.setdefault(key, index)) != index:
                raise ValueError(
                    f"the levels {levels[first]!r} and {level!r} match the same cells; keep one"
                )
    return indices


def _values(keys: Iterable[float | str], mark: str) -> list[float]:
    """The numbers that keys spell, those padded with zeros included."""
    numbers = (_number(key, mark) if isinstance(key, str) else key for key in keys)
    return [float(number) for number in numbers if number is not None]


def match(texts: pa.Array, levels: Sequence[Level], labels: ValueLabels, mark: str) -> Ints:
    """The index of each text's level, or `OTHER_VALUE` or `MISSING_CELL`."""
    indices = _level_keys(levels, labels, mark)
    numbers = {level: index for index, level in enumerate(levels) if not isinstance(level, str)}

    def index_of(text: str) -> int:
        key = _key(text, mark)
        if key in indices:
            return indices[key]
        if key in MISSING:
            return MISSING_CELL
        padded = _number(key, mark) if isinstance(key, str) else None
        return OTHER_VALUE if padded is None else numbers.get(padded, OTHER_VALUE)

    # There may be millions of plain numbers, so only those equal to a level get a closer look.
    plain = pc.match_substring_regex(texts, r"^-?[0-9]+([.,][0-9]+)?$")
    values = pc.replace_substring(texts.filter(plain), ",", ".").cast(pa.float64())
    closer = ~np.asarray(plain)
    closer[~closer] = np.isin(values, _values(indices, mark))
    found = np.full(len(texts), OTHER_VALUE, dtype=np.int64)
    found[closer] = [index_of(text) for text in texts.filter(closer).to_pylist()]
    return found


def match_numbers(
    values: Floats | Ints, levels: Sequence[Level], labels: ValueLabels, mark: str
) -> Ints:
    """`match` for numbers that a double holds, of which too many may differ to spell each."""
    indices = _level_keys(levels, labels, mark)
    codes = [key for key in indices if not isinstance(key, str) and float(key) == key]
    places = pc.index_in(values + 0.0, pa.array([code + 0.0 for code in codes], pa.float64()))
    found = np.array([*map(indices.get, codes), OTHER_VALUE])[places.fill_null(len(codes))]
    return np.where(np.isnan(values), MISSING_CELL, found)


class MissingCodes:
    """The codes that stand for a missing cell in one column. They may overlap."""

    def __init__(self, codes: Iterable[Level], labels: ValueLabels, mark: str) -> None:
        spelled = [code for code in codes if _key(code, mark) not in ("", "nan")]
        self._keys = {key for code in spelled for key in _level_keys([code], labels, mark)}
        self._mark = mark
        self.numbers = _values(self._keys, mark)
        self.unpadded = [key for key in self._keys if not isinstance(key, str)]

    def among(self, texts: pa.Array) -> Bools:
        return match(texts, list(self._keys), {}, self._mark) >= 0


def plain_numbers(cells: pa.Array) -> Ints:
    """The number in each cell of integers or text that is just a few digits, and otherwise -1."""
    if pa.types.is_integer(cells.type):
        cells = cells.cast(pa.int64(), safe=False)
        plain = pc.and_(pc.greater_equal(cells, 0), pc.less(cells, 10**_EXACT_DIGITS))
    else:
        lengths = pc.binary_length(cells)
        plain = pc.and_(pc.ascii_is_decimal(cells), pc.less_equal(lengths, _EXACT_DIGITS))
        plain = pc.and_not(plain, pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1)))
    if plain.true_count == len(cells):
        return np.asarray(cells.cast(pa.int64()))
    numbers = np.full(len(cells), -1, np.int64)
    numbers[np.asarray(plain.fill_null(False))] = cells.filter(plain).cast(pa.int64())
    return numbers


def identify(texts: pa.Array, mark: str, taken: int) -> Ints:
    """A number for each text, shared by those that spell one id, and -1 for a missing one.

    One that spells a plain number gets that number. The others get numbers above `taken`.
    """
    # There may be millions, so only those with more than letters and digits get a closer look.
    keys = pc.ascii_lower(texts)
    keys = _amend(keys, pc.invert(pc.ascii_is_alnum(keys)), lambda rest: _fold_ids(rest, mark))
    numbers = plain_numbers(keys)
    others = np.asarray(keys.dictionary_encode().indices, dtype=np.int64)
    numbers = np.where(numbers < 0, 1 + numbers.max(initial=taken) + others, numbers)
    return np.where(pc.is_in(keys, pa.array(MISSING, keys.type)), -1, numbers)


def _fold_ids(ids: pa.Array, mark: str) -> pa.Array:
    unusual = pc.match_substring_regex(ids, "[^ -~]|  ")
    ids = _amend(ids, unusual, lambda some: pa.array(map(fold, some.to_pylist()), ids.type))
    whole = pc.match_substring_regex(ids, rf"^-?\d+([{mark}]0*|\.0)$")
    return _amend(ids, whole, lambda some: pc.ascii_rtrim(pc.ascii_rtrim(some, "0"), ".,"))


def _amend(texts: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(texts, where, change(texts.filter(where)))
