"""Whatever text one row of a valid table holds, every other row is read the same."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import randset as rs

NAMES = ["note", "id", "pay", "town", "remark"]
PIECES = [
    *('"', '""', "'", ",", ";", "\t", "|", " ", "  ", "\n", "\r", "\r\n", "\n\n", "# ", "\\", "\0"),
    *("\ufeff", "\x1a", "\x85", "\u2028", "é", "😀", "NA", "1,5", "1.234", "007", "pay", "x" * 40),
    *(f"\n{start}{gap.join(NAMES)}\n" for start in ("", "# ") for gap in ",;\t| "),
    *(f"\n{gap.join(['a', '9', '100', 'Cork', 'b'])}" * 3 for gap in ",;\t| "),
]


def write(path, rows, rng):
    """Save the rows with pandas or the csv module, in a dialect drawn at random."""
    delimiter = rng.choice(list(",,;\t| "))
    quoting = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
    ending = str(rng.choice(["\n", "\r\n"]))
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(rng.choice(["", "", "Survey of pay" + 2 * ending]))
        options = {"quoting": quoting, "lineterminator": ending}
        if rng.random() < 0.5:
            pd.DataFrame(rows, columns=NAMES).to_csv(file, sep=delimiter, index=False, **options)
        else:
            csv.writer(file, delimiter=delimiter, **options).writerows([NAMES, *rows])


def check(path, size, row, texts, rng):
    pay = rng.integers(-400, 400, size) / 4
    rows = [["ok", k, pay[k].item(), ("Cork", "Nîmes")[k % 2], "ok"] for k in range(size)]
    rows[row][0], rows[row][3], rows[row][4] = texts
    write(path, rows, rng)
    others = np.arange(size) != row
    table = rs.read_microdata(path, ["pay"], ["town", "id"], decimal=".")
    assert_array_equal(table.numbers["pay"], pay)
    assert_array_equal(table.match("town", ["cork", "nîmes"])[others], np.arange(size)[others] % 2)
    assert len(set(table.identities("id"))) == size
    assert_array_equal(rs.read_columns(path, ["pay"], decimal=".")["pay"], pay)


def any_text(rng):
    return "".join(PIECES[at] for at in rng.integers(len(PIECES), size=rng.integers(1, 7)))


@pytest.mark.parametrize("seed", range(8))
def test_any_text_in_one_row(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        size = int(rng.choice([1, 2, 3, 30, 250]))
        row = int(rng.choice([0, size - 1, rng.integers(size)]))
        check(tmp_path / "t.csv", size, row, [any_text(rng) for _ in range(3)], rng)


@pytest.mark.parametrize("seed", range(8))
def test_text_that_crosses_the_parsers_blocks(tmp_path, seed):
    rng = np.random.default_rng(seed)
    text = "".join(any_text(rng) for _ in range(200))
    text *= int(rng.choice([1.1e6, 5e6])) // len(text)
    check(tmp_path / "t.csv", 300, int(rng.choice([0, 150])), ["ok", "Cork", text], rng)


@pytest.mark.parametrize("decimal", ".,")
def test_a_number_is_read_the_same_whether_or_not_another_row_is_plain(tmp_path, decimal):
    rng = np.random.default_rng(0)
    pieces = ["1", "07", "9" * 20, ".", ",", "-", "+", "e", "E-3", " ", "inf", "nan", "(1)", "a"]

    def first(cell, other):
        (tmp_path / "t.csv").write_text(f"x|y\n{cell}|0\n{other}|0\n")
        try:
            return repr(rs.read_microdata(tmp_path / "t.csv", ["x"], decimal=decimal).numbers["x"])
        except ValueError:
            return "refused"

    cells = {"".join(rng.choice(pieces, rng.integers(1, 4))) for _ in range(300)}
    results = {cell: first(cell, "1") for cell in cells}
    assert results == {cell: first(cell, "TRUE") for cell in cells}
    assert len(set(results.values())) > 10


@pytest.mark.parametrize("seed", range(6))
def test_only_rows_with_no_cell_filled_are_left_out(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        monkeypatch.setattr("randset.files.text._SCAN_BYTES", int(rng.choice([1, 2, 7, 1000])))
        gap, ending = ",;\t"[rng.integers(3)], ["\n", "\r\n", "\r"][rng.integers(3)]
        notes = ["", "", " ", '""', '" "', "NA", '"a"', '""""', *['"\n"'] * (rng.random() < 0.2)]
        rows = [[rng.choice(notes), rng.choice(["", "", "NA", "1"])] for _ in range(12)]
        rows = [["a", "2"], *(row * (rng.random() < 0.8) for row in rows)]
        text = ending.join(gap.join(row) for row in [["note", "x"], *rows])
        (tmp_path / "t.csv").write_text(text + ending * rng.integers(2), newline="")
        filled = [row for row in rows if "".join(row).strip('" \n') or '""""' in row]
        expected = [float(x) if x.isdigit() else np.nan for _, x in filled]
        assert_array_equal(rs.read_microdata(tmp_path / "t.csv", ["x"]).numbers["x"], expected)
