import traceback
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import randset as rs

BIG = 2**62


def labelled(cells, **options):
    return rs.read_microdata({"a": cells}, labels=["a"], **options)


@pytest.mark.parametrize(
    ("cells", "levels", "expected"),
    [
        (
            ["F", " f ", "Ｆ", "m", "x", "", None, "NA", ".a"],
            ["m", "F"],
            [1, 1, 1, 0, -1] + [-2] * 4,
        ),
        (
            ["Ni\u0302mes", "\ufeffNÎMES\0", "STRASSE", "a\xa0 b"],
            ["nîmes", "Straße", "A B"],
            [0, 0, 1, 2],
        ),
        ([2, 2.0, "2", "2.0", "+2", "02", "2e0", 2.5, np.nan], [2], [0] * 7 + [-1, -2]),
        (["007", "7", 7.0, "07"], ["7", "007"], [1, 0, 0, -1]),
        (["007", "7", "07"], [7, "007"], [1, 0, 0]),
        ([True, "TRUE", 1, "false", 0.0, 2], [False, True], [1, 1, 1, 0, 0, -1]),
        (np.array([True, False]), [0, 1], [1, 0]),
        (["NA", "none", "null", None], ["na", "None"], [0, 1, -2, -2]),
        ([BIG, BIG + 1, None, 0.5], [BIG + 1], [-1, 0, -2, -1]),
        (np.float32([0.1, 0.3, np.nan]), np.array([0.3, 0.1]), [1, 0, -2]),
        (pd.Categorical([2, "b", None], ["z", "b", 2]), ["B", 2], [1, 0, -2]),
        (pd.to_datetime(["2020-01-02 00:00", "2020-01-02 10:30"]), ["2020-01-02"], [0, -1]),
        ([None, None], ["a"], [-2, -2]),
        (pa.nulls(2), ["a"], [-2, -2]),
        (pa.array(["a", None], pa.string_view()), ["a"], [0, -2]),
        (pa.chunked_array([pa.array([c]).dictionary_encode() for c in "ba"]), ["a"], [-1, 0]),
        ([], ["a"], []),
    ],
)
def test_match(cells, levels, expected):
    assert_array_equal(labelled(cells).match("a", levels), expected)


def test_levels_under_a_decimal_comma():
    table = labelled(["2,5", 2.5, "2.0", "2,000", "2.000"], decimal=",")
    assert_array_equal(table.match("a", [2, 2.5]), [1, 1, 0, 0, -1])


@pytest.mark.parametrize("levels", [["f", " F"], [2, "2.0"], [1, True], ["é", "e\u0301"], [3, 3]])
def test_levels_that_collide(levels):
    with pytest.raises(ValueError, match=r"column 'a': the levels .* match the same cells"):
        labelled(["x"]).match("a", levels)


@pytest.mark.parametrize("level", [" ", None, np.nan])
def test_a_level_cannot_be_blank(level):
    with pytest.raises(ValueError, match="blank"):
        labelled(["x"]).match("a", [level])


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["007", "7", 7, 7.0, "7.0", "70", "", "NA"], [0, 1, 1, 1, 1, 2, -1, -1]),
        (["1.1", "1.10", "1e3", "1000", "É 1", "e\u0301  1 "], [0, 1, 2, 3, 4, 4]),
        *(
            (convert([BIG, BIG + 1, None, BIG]), [0, 1, -1, 0])
            for convert in (list, pa.array, pd.array, lambda c: pd.Categorical(pd.array(c)))
        ),
        (np.ma.array([BIG, BIG + 1, 0], mask=[0, 0, 1]), [0, 1, -1]),
        (np.array([0.0, 1e15, np.nan, 1e15 + 1, 0]), [0, 1, -1, 2, 0]),
        ([], []),
    ],
)
def test_identities(cells, groups):
    found, groups = labelled(cells).identities("a"), np.array(groups)
    assert_array_equal(found[:, None] == found, groups[:, None] == groups)
    assert_array_equal(found == -1, groups == -1)


@pytest.mark.parametrize(
    "dtype",
    ["Float64", "Float32", "float32", "double[pyarrow]", "category", object, "string", "Sparse"],
)
@pytest.mark.parametrize("decimal", [None, "."])
def test_a_column_of_any_type_gives_numbers_and_labels(dtype, decimal):
    frame = pd.DataFrame({"a": pd.Series([0.3, None, 2]).astype(dtype)})
    table = rs.read_microdata(frame, ["a"], ["a"], decimal=decimal)
    assert len(table) == 3
    assert_array_equal(table.numbers["a"], [0.3, np.nan, 2])
    assert_array_equal(table.match("a", [2, 0.3]), [1, -2, 0])
    assert table.value_labels("a") == {}


def test_typed_numbers_beside_text_with_a_decimal_comma():
    table = rs.read_microdata({"a": [1.234, "1,5", Decimal("0.1"), True]}, ["a"], decimal=",")
    assert_array_equal(table.numbers["a"], [1.234, 1.5, 0.1, 1])


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("a;b\n1,234;x\n", None, 1.234),
        ("a,b\n1.234,x\n", None, 1.234),
        ("a;b\n1.234;x\n", ".", 1.234),
        ("a\n1,234\n", ",", 1.234),
        ("a;b\n1.234;x\n8675.309;x\n", None, "point in column 'a', row 2 .* set decimal"),
        ("a\tb\n1,234\tx\n8675,309\tx\n", None, "comma in column 'a', row 2 .* set decimal"),
        ("a,b\n1,x\n8675309 kg,x\n", None, "column 'a', row 3 is not a number"),
    ],
)
def test_no_cell_decides_the_decimal_mark(tmp_path, text, decimal, expected):
    path = tmp_path / "t.csv"
    path.write_text(text)
    if isinstance(expected, float):
        table = rs.read_microdata(path, ["a"], ["a"], decimal=decimal)
        assert (table.numbers["a"], table.match("a", [expected])) == ([expected], [0])
        return
    with pytest.raises(ValueError, match=expected) as caught:
        rs.read_microdata(path, ["a"], decimal=decimal)
    assert "8675" not in "".join(traceback.format_exception(caught.value))


def test_the_display_shows_nothing_of_the_rows():
    assert repr(labelled(["x"])) == repr(labelled(["y", "z"]))


@pytest.mark.parametrize("other", ["5", "dk"])
@pytest.mark.parametrize("code", [-99, -99.0, "-99", "-099"])
def test_missing_codes(tmp_path, code, other):
    path = tmp_path / "t.csv"
    path.write_text(f"Net pay,sex,age,age\n-99.0,F,,\n-099,refused ,,\n7,9,,\n{other},09,,\n")
    missing = {"NET PAY ": [code, "DK", "", "NA"], "Sex": ["Refused", 9], "age": [0]}
    table = rs.read_microdata(path, ["net pay"], ["sex"], missing=missing)
    assert_array_equal(table.numbers["net pay"], [np.nan, np.nan, 7, 5 if other == "5" else np.nan])
    assert_array_equal(table.match("sex", ["f"]), [0, -2, -2, -2])
    assert_array_equal(table.identities("sex"), [0, -1, -1, -1])
    with pytest.raises(ValueError, match="no column is named 'agee'; did you mean 'age'"):
        rs.read_microdata(path, ["net pay"], missing={"agee": [0]})


@pytest.mark.parametrize("codes", [["REFUSED", "missing"], [-99, -98, 9, "Refused"]])
def test_missing_codes_by_value_label(tmp_path, codes):
    path, frame = tmp_path / "t.dta", pd.DataFrame({"a": [-99, -98, 1, 9]})
    frame.to_stata(
        path, value_labels={"a": {-99: "Refused", -98: "refused", 1: "Yes", 9: "Missing"}}
    )
    table = rs.read_microdata(path, ["a"], ["a"], missing={"a": codes})
    assert_array_equal(table.numbers["a"], [np.nan, np.nan, 1, np.nan])
    assert_array_equal(table.match("a", ["yes"]), [-2, -2, 0, -2])
    assert table.value_labels("a") == {1: "Yes"}


def test_missing_codes_leave_the_callers_table_alone():
    cells = np.array([-99.0, 1])
    assert np.isnan(rs.read_microdata({"a": cells}, ["a"], missing={"a": [-99]}).numbers["a"][0])
    assert cells[0] == -99
    with pytest.raises(ValueError, match="must be a list"):
        rs.read_microdata({"a": cells}, ["a"], missing={"a": "Refused"})


@pytest.mark.parametrize("levels", [[0, 1], [False, True], [0.0, 1.0]])
@pytest.mark.parametrize(
    "cells",
    [
        [True, False, None],
        ["TRUE", " false", ""],
        ["1.0", "0", "NA"],
        np.array([1, -0.0, np.nan]),
        *(pd.array([True, False, None], kind) for kind in ("boolean", "bool[pyarrow]")),
        *(pd.array([1, 0, None], kind) for kind in ("Int8", "Float32")),
        pd.Categorical([True, False, None]),
    ],
)
def test_true_and_false_are_one_and_zero(cells, levels):
    assert_array_equal(labelled(cells).match("a", levels), [1, 0, -2])


@pytest.mark.parametrize("levels", [[], ["a"], [0, "0.1", "007"], [BIG + 1, np.inf, True, 7]])
def test_doubles_match_as_their_text_does(levels):
    values = [0.0, -0.0, 0.1, 1.0, 7.0, float(BIG), np.inf, np.nan, -99.0]
    doubles, texts = (
        labelled(cells, missing={"a": [-99]})
        for cells in (np.array(values), list(map(str, values)))
    )
    assert_array_equal(doubles.match("a", levels), texts.match("a", levels))
    assert_array_equal(doubles.identities("a"), [0, 0, 1, 2, 3, 4, 5, -1, -1])


def test_ids_that_differ_only_in_stray_spaces_are_one():
    assert len(set(labelled(["a1", "a1 ", " a1"]).identities("a"))) == 1


@pytest.mark.parametrize("gap", [1, 10**9])
@pytest.mark.parametrize("kind", ["csv", "text", "integers", "doubles"])
def test_cells_are_read_the_same_among_many_serial_numbers(tmp_path, kind, gap):
    odd = {
        "integers": [7, 0, -7, None, 99, BIG, BIG + 1, 8, 7],
        "doubles": [7.0, 0.0, -0.0, np.nan, 99, 8, 7, *[-1, 0.5, np.inf] * (gap > 1)],
    }.get(kind, ["7", " 7", "7.0", "007", "７", "0", "NA", "", "99", "099", "8", "x", "X ", "-7"])
    levels = [7, "007", "na", 0, -7, 99, BIG]

    def read(cells):
        source = {"a": pa.array(cells)}
        if kind == "csv":
            source = tmp_path / "t.csv"
            source.write_text("a,b\n" + "".join(f"{cell},1\n" for cell in cells), encoding="utf-8")
        table = rs.read_microdata(source, labels=["a"], missing={"a": [99, "08"]})
        return table.match("a", levels), table.identities("a")

    serial = [type(odd[0])(100 + gap * k) for k in range(5000)]
    (found, ids), (among, all_ids) = read(odd), read(serial + odd)
    assert_array_equal(among, np.r_[[-1] * 5000, found])
    assert_array_equal(all_ids[5000:, None] == all_ids[5000:], ids[:, None] == ids)
    assert_array_equal(all_ids[5000:] == -1, ids == -1)
    assert len(set(all_ids)) == 5000 + len(set(ids))
    assert all_ids.max() < 2 * len(all_ids)


def test_a_cell_that_is_not_utf8_is_refused_among_serial_numbers(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"a\n" + b"".join(b"%d\n" % k for k in range(5000)) + b"\xe9")
    with pytest.raises(ValueError, match="not UTF-8"):
        rs.read_microdata(tmp_path / "t.csv", labels=["a"])


def test_serial_numbers_that_start_high():
    ids = labelled([None, *range(10**9, 10**9 + 5000), 10**9]).identities("a")
    assert_array_equal(ids, [-1, *range(5000), 0])


def test_a_column_of_labels_with_no_cell_filled(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n,1\n,2\n")
    table = rs.read_microdata(tmp_path / "t.csv", labels=["a"])
    assert_array_equal([table.identities("a"), table.match("a", ["x"])], [[-1, -1], [-2, -2]])


def test_numbers_do_not_follow_the_callers_array():
    cells = np.array([1.0, 2.0])
    table = rs.read_microdata({"a": cells}, ["a"])
    cells[0] = 9
    assert table.numbers_at("a", slice(0, 1)) == table.numbers["a"][0] == 1


@pytest.mark.parametrize("rows", [slice(None), slice(1, 3), slice(3, 9), slice(0, 1), slice(2, 2)])
def test_some_rows_of_a_column_in_pieces(rows):
    cells = pa.chunked_array([[1.0, 2], [3.0, -9], [None, 6.0]])
    table = rs.read_microdata({"a": cells}, ["a"], missing={"a": [-9]})
    assert_array_equal(table.numbers_at("a", rows), np.array([1, 2, 3, np.nan, np.nan, 6])[rows])


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [10, 25, 3, 40, 78]},
        {"a": [-10, -25, 3, -40, -72]},
        {"a": [1000.25, None, 2000.4, 300, 50, 3351]},
        {"a": ["1", "nan", "2", "3", "4", "10"]},
        {"age": [30, 40, 50, 60, 45], "pay": [1, 2, 3, 4, 10]},
        {"a": [5, -4, 2, -1, 2], "b": [9, -9, 1, 2, 3], "c": [1, 7, -8, 4, 4]},
        {"a": [*range(5000), 4999 * 2500]},
    ],
)
def test_a_last_row_of_totals_is_refused(columns):
    rows = len(next(iter(columns.values())))
    with pytest.raises(ValueError, match=f"^row {rows} is the total of the rows above it"):
        rs.read_microdata(columns, list(columns))
    people = {name: cells[:-1] for name, cells in columns.items()}
    assert len(rs.read_microdata(people, list(columns))) == rows - 1


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, 3],
        [0, 0, 1, 0, 0, 1],
        [2, -1, -2, 2, 1],
        [0] * 6,
        [None] * 6,
        [1, 2, 3, 4, None],
        [1, 2, 3, 4, 11],
        [1, np.inf, 3, 4, np.inf],
    ],
)
def test_a_last_row_that_could_be_a_person_is_read(cells):
    assert len(rs.read_microdata({"a": cells}, ["a"])) == len(cells)


def test_answers_on_a_signed_scale_are_not_taken_for_totals():
    tables = np.random.default_rng(0).integers(-2, 3, (300, 2, 20))
    assert (tables[..., :-1].sum(axis=-1) == tables[..., -1]).sum() > 20
    for a, b in tables:
        assert len(rs.read_microdata({"a": a, "b": b}, ["a", "b"])) == 20
