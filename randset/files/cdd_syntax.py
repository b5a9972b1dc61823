"""The text of cdd's files, as cddlib, lrs and vinci write it: options around one matrix."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from randset.types import Bools, Floats

_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)", re.ASCII)
_SIZE = re.compile(r"(\d{1,9}|\*{3,})\s+(\d{1,9})\s+(?:integer|rational|real)\b(.*)")
# lrs writes ***** for a number of rows that it does not know yet, and V#1 before a cobasis.
_COMMENT = re.compile(r"((?<!\S)\*(?!\*{2,}\s+\d+\s+\w+\s*$)|#|%|^[VF]#).*")
_REPRESENTATION = re.compile(r"([hv])[-_ ]representation\b.*")
_EQUALITIES = re.compile(r"(?:linearity|(?:equality|partial_enum\w*)(?=\s+\d))\b(.*)")
_WHOLE = 2**53  # Integers up to this are floats.

Line = tuple[int, str]


class CddMatrix(NamedTuple):
    """A row (b, a) means b + a·x ≥ 0. Among generators it is the point a / b, or the ray a."""

    are_generators: bool
    rows: Floats
    linear: Bools  # the equalities, or the rays that are whole lines


def parse(text: str, are_generators: bool) -> CddMatrix:
    """`are_generators` stands unless the file says which it holds."""
    numbered = enumerate(text.splitlines(), start=1)
    lines = [(n, kept) for n, line in numbered if (kept := _COMMENT.sub("", line).strip().lower())]
    begins = [i for i, (_, line) in enumerate(lines) if re.fullmatch(r"begin(\s+[\d*].*)?", line)]
    if not begins:
        raise ValueError("there is no line 'begin', so this is not one of cdd's files")
    if len(begins) > 1:
        raise ValueError(f"line {lines[begins[1]][0]} begins a second matrix; keep one in a file")
    begin = begins[0]
    end = next((i for i in range(begin, len(lines)) if lines[i][1].split()[0] == "end"), None)
    if end is None:
        raise ValueError("there is no line 'end'; the file may have been cut short")
    options = lines[:begin] + lines[end + 1 :]
    said = {found[1] for _, line in options if (found := _REPRESENTATION.fullmatch(line))}
    if len(said) > 1:
        raise ValueError("the file says both H-representation and V-representation")
    words = {line for _, line in options}
    are_generators = "v" in said if said else are_generators or "hull" in words
    first = lines[begin][0], lines[begin][1].removeprefix("begin").strip()
    cells = _cells(([first] if first[1] else []) + lines[begin + 1 : end + 1])
    rows = np.array([_row(row, are_generators) for row in cells[1:]]).reshape(-1, len(cells[0]))
    if "nonnegative" in words and not are_generators:
        rows = np.vstack([rows, np.eye(rows.shape[1])[1:]])
    return CddMatrix(are_generators, rows, _linear(options, len(rows)))


def _cells(lines: list[Line]) -> list[list[Line]]:
    """A row of blanks, then the matrix's rows. A row may run over several lines."""
    (start, heading), *body, _ = lines if len(lines) > 1 else 2 * lines
    if not (size := _SIZE.fullmatch(heading)):
        raise ValueError(
            f"line {start} should give the rows, columns and type, as '4 3 rational' does"
        )
    width, cells = int(size[2]), list[Line]()
    if not 2 <= width <= 1001:
        raise ValueError(f"line {start} gives {width} columns; there must be from 2 to 1,001")
    runs = [(number, line.split()) for number, line in [(start, size[3]), *body] if line]
    for number, run in runs:
        for cell in run:
            if not _NUMBER.fullmatch(cell):
                raise ValueError(
                    f"line {number} has {cell[:40]!r}, which is not a number such as -2, 1/3 or 0.5"
                )
            cells.append((number, cell))
    count = int(size[1]) if size[1].isdigit() else len(cells) // width
    odd = [(number, len(run)) for number, run in runs if len(run) % width]
    # With a line for each row, one that is short and one that is long must not make up a whole.
    if len(cells) != count * width or (odd and len(runs) == count):
        if odd and (len(runs) == count or 2 * len(odd) <= len(runs)):
            raise ValueError(f"line {odd[0][0]} has {odd[0][1]} numbers, and a row needs {width}")
        raise ValueError(
            f"line {start} promises {count:,} rows of {width} numbers, but {len(cells):,} follow"
        )
    return [[(start, "")] * width] + [cells[at : at + width] for at in range(0, len(cells), width)]


def _row(cells: list[Line], is_generator: bool) -> list[float]:
    """The row on a scale that rounds it least. A point's row starts with 1."""
    line, texts = cells[0][0], [text for _, text in cells]
    try:
        if any("/" in text or len(text) > 100 for text in texts):
            values = _cleared([Fraction(float(x) if "e" in x else x) for x in texts], is_generator)
        else:
            values = list(map(float, texts))
    except ZeroDivisionError:
        raise ValueError(f"the row at line {line} divides by zero") from None
    except (OverflowError, ValueError):
        values = [math.inf]
    if not all(map(math.isfinite, values)):
        raise ValueError(f"the row at line {line} has a number that is too large")
    if is_generator and values[0] < 0:
        raise ValueError(
            f"the row at line {line} starts with {texts[0]}; "
            "in a V-representation a point starts with 1, and a ray with 0"
        )
    return [value / values[0] for value in values] if is_generator and values[0] else values


def _cleared(values: list[Fraction], is_generator: bool) -> list[float]:
    largest = max(map(abs, values))
    if is_generator and values[0]:
        factor = 1 / abs(values[0])
    elif largest * (common := math.lcm(*(value.denominator for value in values))) <= _WHOLE:
        factor = Fraction(common)
    else:
        factor = 1 / (max(map(abs, values[1:])) or largest)
    return [float(value * factor) for value in values]


def _linear(options: list[Line], count: int) -> Bools:
    linear = np.zeros(count, np.bool_)
    for place, (number, line) in enumerate(options):
        if not (found := _EQUALITIES.fullmatch(line)):
            continue
        listed = found[1].split()
        for _, more in options[place + 1 :]:
            if not re.fullmatch(r"[\d\s]+", more):
                break
            listed += more.split()
        if not all(map(str.isdecimal, listed)) or listed[:1] != [str(len(listed) - 1)]:
            raise ValueError(
                f"line {number} should count the equalities and then list their rows, "
                "as 'linearity 2 1 5' does"
            )
        for row in map(int, listed[1:]):
            if not 1 <= row <= count:
                raise ValueError(f"line {number} names row {row}, but rows run from 1 to {count}")
            linear[row - 1] = True
    return linear


def unparse(matrix: CddMatrix, slack: float) -> str:
    """Fractions, which the exact programs need, if short ones are within `slack` of every entry."""
    lines = [f"{'V' if matrix.are_generators else 'H'}-representation"]
    if len(linear := np.flatnonzero(matrix.linear) + 1):
        lines.append(f"linearity {len(linear)} {' '.join(map(str, linear))}")
    values, width = (matrix.rows + 0.0).ravel().tolist(), matrix.rows.shape[1]
    texts, kind = dict[float, str](), "rational"
    for value in set(values):
        fraction = Fraction(value).limit_denominator(10**6)
        if abs(value) > _WHOLE or abs(float(fraction) - value) > slack * abs(value):
            texts, kind = {value: repr(value) for value in values}, "real"
            break
        texts[value] = str(fraction)
    lines += ["begin", f"{len(matrix.rows)} {width} {kind}"]
    for at in range(0, len(values), width):
        lines.append(" ".join(texts[value] for value in values[at : at + width]))
    return "\n".join([*lines, "end", ""])
