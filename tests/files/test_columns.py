import csv
import gzip
import io
import re
import traceback

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import randset as rs

SAVED_AS = {
    "clean": "id,x,y\n007,1.5,-2\nb,0.25,1e-3\n",
    "no final newline": "id,x,y\n007,1.5,-2\nb,0.25,1e-3",
    "windows": "\ufeffid,x,y\r\n007,1.5,-2\r\nb,0.25,1E-03\r\n",
    "carriage returns": "id,x,y\r007,1.5,-2\rb,0.25,1e-3\r",
    "decimal commas": "id;x;y\n007;1,5;-2\nb;0,25;1,0e-3\n",
    "semicolons and points": "id;x;y\n007;1.5;-2\nb;0.25;0.001\n",
    "quoted decimal commas": 'id,x,y\n007,"1,5",-2\nb,"0,25","0,001"\n',
    "tabs": "id\tx\ty\n007\t1.5\t-2\nb\t.25\t.001\n",
    "tabs and decimal commas": "id\tx\ty\n007\t1,5\t-2\nb\t0,25\t0,001\n",
    "case and spaces": " ID , X,y \n 007 , +1.5, \N{MINUS SIGN}2\nb,0.25\xa0,1e-3\n",
    "empty rows": "\nid,x,y\n\n007,1.5,-2\n,,\n  \n,\nb,0.25,1e-3\n\n",
    "title": 'The id x y table,,\n"unclosed\n\nid,x,y\n007,1.5,-2\nb,0.25,1e-3\n',
    "write.csv": '"","id","x","y"\n"1","007",1.5,-2\n"2","b",0.25,0.001\n',
    "write.csv twice": '"","X","id","x","y"\n"1",1,"007",1.5,-2\n"2",2,"b",0.25,0.001\n',
    "write.table": '"id" "x" "y"\n"1" "007" 1.5 -2\n"2" "b" 0.25 0.001\n',
    "write.table with commas": '"id","x","y"\n"1","007",1.5,-2\n"2","b",0.25,0.001\n',
    "savetxt": "# id x y\n007 1.5 -2\nb 0.25 0.001\n",
    "rows end in a delimiter": "id;x;y\n007;1,5;-2;\nb;0,25;0,001;\n",
    "header ends in a delimiter": "id,x,y,\n007,1.5,-2\nb,0.25,0.001\n",
    "title with the names": "Table of id x y\n# id, x and y\nid,x,y\n007,1.5,-2\nb,0.25,1e-3\n",
    "wrapped title and names": '"A\nid,x,y\n"\n"i\nd",x,"y\n"\n007,1.5,-2\nb,0.25,1e-3\n',
    "row names, unquoted": "id\tx\ty\n1\t007\t1.5\t-2\n2\tb\t0.25\t0.001\n",
    "row names and a blank": '"id" "x" "y" "z"\n"1" "007" 1.5 -2 \n"2" "b" 0.25 0.001 4\n',
    "inches": 'id,x,y,size\n007,1.5,-2,12"\nb,0.25,1e-3,"two\nlines"\n',
    "mixed line ends": 'id,x,y\n007,1.5,-2\r"b",0.25,1e-3\r\n',
    "CR below a header that ends in LF": "id;x;y\n007;1,5;-2\rb;0,25;0,001\r",
    "CR below a title that ends in LF": "Title\nid,x,y\r007,1.5,-2\rb,0.25,1e-3\r",
    "LF then CR": 'id,x,y\n\r"007",1.5,-2\n\rb,0.25,1e-3\n\r',
    "CR twice": 'id,x,y\r\r\n007,1.5,"-2"\r\r\nb,0.25,1e-3\r\r\n',
    "CR in a cell and between rows": "id,x,y,z\n007,1.5,-2,p\rq\n,,,\rb,0.25,1e-3,\n",
    "names in a comment too": "# id,x,y\nid,x,y\n007,1.5,-2\nb,0.25,1e-3\n",
    "spare spaces": "id x y\n007 1.5 -2  \nb 0.25 1e-3  \n",
    "nickname": 'id,x,y,z\n007,1.5,-2,"Bo" Li\n \nb,0.25,1e-3,\n',
    "other columns": 'y,note,x,id\n-2,"two\nlines",1.5,007\n0.001,,0.25,b\n',
}

SECRET = "8675309"
REFUSED = {
    f"x,y\n1,2\n\n \n3,{SECRET} kg\n": "column 'y', row 5 is not a number",
    f"title\nx,y\n1,2\n{SECRET},3,4\n": "row 4 has 3 cells where 2",
    f"x,y\n{SECRET},5,2\n3,5,4\n": "row 2 has 3 cells where 2",
    f"x,y\n1,2\n{SECRET}\n": "row 3 has 1 cells where 2",
    f"x;y\n{SECRET},5;1.234\n": "column 'y', row 2 has a point but column 'x', row 2 has a comma",
    f"x;y\n{SECRET};1.234\n": "point in column 'y', row 2 could mark decimals or thousands",
    f'x,y\n{SECRET},"1,234"\n': "comma in column 'y', row 2 could mark decimals or thousands",
    f"x,z\n{SECRET},2\n": "no column is named 'y'",
    f"{SECRET},2\n": "no column is named 'x' or 'y'; the table needs a header",
    f"x,yy\n{SECRET},2\n": "no column is named 'y'; did you mean 'yy'?",
    f"Pay\n\nx;yy\n{SECRET};2\n": "no column is named 'y'; did you mean 'yy'?",
    f'"x"\t"y"\n"1"\t{SECRET}\t\n': "could be row names or a spare delimiter",
    f"x;y\n1;2;\n3;4;{SECRET}\n": "row 3 has 3 cells where 2",
    f'x,y,note\n1,2,"a\nb"\n3,4,"{SECRET}\n5,6,c\n': "quote opened in row 3 runs on",
    f'x,y,note\n1,2,"a\nb"\n3,{SECRET}x,c\n': "column 'y', row 3 is not a number",
    f"x\0,\0y\0\n\0{SECRET}": "row 1 is not UTF-8 text",
    f"x,y,y\n{SECRET},2,3\n": "2 columns are named 'y'",
    f'x,y,note\n1,2,"{SECRET}\n3,4,b\n': "quote opened in row 2 runs on",
    f'note,x,y\n"{SECRET},1,2\n"b",3,4\n': "quote opened in row 2 runs on",
    f"x;y\n1;2;{SECRET}\n3;4;\n": "row 2 has 3 cells where 2",
    f"x,y\n1,2,{SECRET},4\n5,6\n": "row 2 has 4 cells where 2",
    "": "empty",
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_result(saved, form):
    columns = rs.read_columns(saved(SAVED_AS[form]), ["id", "x", "y"], text=["id"])
    assert {name: list(cells) for name, cells in columns.items()} == {
        "id": ["007", "b"],
        "x": [1.5, 0.25],
        "y": [-2, 0.001],
    }


@pytest.mark.parametrize("text", REFUSED)
def test_refusals_name_the_cause_and_never_a_value(saved, text):
    with pytest.raises(ValueError, match=f"table.csv: .*{re.escape(REFUSED[text])}") as caught:
        rs.read_columns(saved(text), ["x", "y"])
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_missing_and_infinite_cells_keep_their_rows(saved):
    cells = [
        "",
        "NA",
        ".",
        ".a",
        ".Z",
        "._",
        "NaN",
        "missing",
        "Inf",
        "-inf",
        "1e999",
        "TRUE",
        "false",
    ]
    path = saved("who,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    expected = [np.nan] * 8 + [np.inf, -np.inf, np.inf, 1, 0]
    assert_array_equal(rs.read_columns(path, ["x"])["x"], expected)


def test_only_rows_with_no_cell_filled_are_dropped(saved):
    path = saved("who,x\na,\n\n,\n,NA\nb,1\n\n")
    assert_array_equal(rs.read_columns(path, ["x"])["x"], [np.nan, np.nan, 1])


@pytest.mark.parametrize("text", ["id,x", "id,x\n", "id,x\n\n,\n"])
def test_a_header_alone_gives_empty_columns(saved, text):
    columns = rs.read_columns(saved(text), ["id", "x"], text=["id"])
    assert (columns["id"].shape, columns["x"].shape, columns["x"].dtype) == ((0,), (0,), float)


def test_one_column_with_decimal_commas(saved):
    assert_array_equal(rs.read_columns(saved("x\n1,5\n2,25\n"), ["x"])["x"], [1.5, 2.25])


def test_optional_columns(saved):
    path = saved("a,X1,x2,b\n1,2,3,4\n")
    assert list(rs.read_columns(path, ["a"], ["b", "c"])) == ["a", "b"]
    assert list(rs.read_columns(path, ["a"], re.compile(r"x\d"))) == ["a", "x1", "x2"]


def test_compressed_text(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(b"title\nx;y\n1,5;2\n"))
    assert_array_equal(rs.read_columns(path, ["x"])["x"], [1.5])


@pytest.mark.parametrize("suffix", ["frame", ".parquet", ".dta"])
def test_typed_tables(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "ID": pd.Categorical(["b", "a"]),
            "x": [0.1, np.nan],
            "n": [1, 2],
            "typed": ["1.5", ""],
            "word": ["1", SECRET + "x"],
        }
    )
    source = tmp_path / f"table{suffix}"
    if suffix == ".parquet":
        frame.set_index("ID").to_parquet(source)
    elif suffix == ".dta":
        frame.to_stata(source, value_labels={"n": {1: "one", 2: "two"}})
    else:
        source = frame.set_index("ID")
    columns = rs.read_columns(source, ["id", "x", "n", "typed"], text=["id"])
    assert list(columns["id"]) == ["b", "a"]
    assert_array_equal(
        [columns["x"], columns["n"], columns["typed"]], [[0.1, np.nan], [1, 2], [1.5, np.nan]]
    )
    with pytest.raises(ValueError, match="column 'word', row 2 is not a number") as caught:
        rs.read_columns(source, ["word"])
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("suffix", [".parquet", ".dta"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.5])
def test_truncated_files(tmp_path, suffix, kept):
    path = tmp_path / f"table{suffix}"
    frame = pd.DataFrame({"x": np.arange(500.0)})
    frame.to_parquet(path) if suffix == ".parquet" else frame.to_stata(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="damaged"):
        rs.read_columns(path, ["x"])


def test_written_labels_stay_text_and_everything_reads_back(tmp_path):
    labels = ["=1+1", "@x", "-2", "+a", "'=b", "'c", 'd,"e"', "007", "NA", "θ"]
    numbers = np.random.default_rng(0).normal(size=10) * 10.0 ** np.arange(-250, 250, 50)
    path = tmp_path / "out.csv"
    rs.write_csv(path, {"id": labels, "x": numbers})
    as_opened = list(pd.read_csv(path, keep_default_na=False)["id"])
    assert as_opened[:5] == ["'=1+1", "'@x", "-2", "'+a", "''=b"]
    columns = rs.read_columns(path, ["id", "x"], text=["id"])
    assert list(columns["id"]) == labels
    assert_array_equal(columns["x"], numbers)


def test_write_to_a_stream():
    stream = io.StringIO()
    rs.write_csv(stream, {"set": np.array(["a", "b"]), "theta1": np.array([0.5, np.nan])})
    assert stream.getvalue() == "set,theta1\na,0.5\nb,\n"


@pytest.mark.parametrize(
    "text", ["a b\n1  2\n3  4\n", "a b\n 1 2\n", "  a    b\n1 1 0.50\n2   1 2\n"]
)
def test_columns_padded_with_spaces_are_refused(tmp_path, text):
    (tmp_path / "padded.txt").write_text(text)
    with pytest.raises(ValueError, match="a run of spaces"):
        rs.read_columns(tmp_path / "padded.txt", ["a", "b"])


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("rest", [["2,b", "3,c", ""], ["2,b"], ["2,b", '3,12" x', "4,e", ""]])
def test_a_stray_quote_never_hides_other_rows(ending, rest, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(ending.join(["x,note", '1,"a', *rest]).encode())
    with pytest.raises(ValueError, match="quote opened in row 2"):
        rs.read_columns(path, ["x"])


def test_a_later_row_cannot_displace_a_savetxt_header(tmp_path):
    path = tmp_path / "table.txt"
    path.write_text("# x\n1\n2\nx\n3\n")
    with pytest.raises(ValueError, match="row 4"):
        rs.read_columns(path, ["x"])


TOWNS = "town\tpay\r\nNîmes\t10.5\r\n"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        *((("\ufeff" + TOWNS).encode(name), None) for name in ("utf-16-le", "utf-16-be")),
        *((("\ufeff" + TOWNS).encode(name), "cp1252") for name in ("utf-8", "utf-32-le")),
        *((TOWNS.encode(name), name) for name in ("cp1252", "mac_roman", "utf-16-le", "UTF8")),
    ],
)
def test_a_byte_order_mark_or_the_option_names_the_encoding(tmp_path, content, encoding):
    (tmp_path / "pay.txt").write_bytes(content)
    found = rs.read_columns(tmp_path / "pay.txt", ["town", "pay"], text=["town"], encoding=encoding)
    assert (list(found["town"]), list(found["pay"])) == (["Nîmes"], [10.5])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TOWNS, {}, "column 'town' is not UTF-8 text.*encoding"),
        ("Données\n" + TOWNS, {}, "row 1 is not UTF-8 text.*encoding"),
        (TOWNS, {"encoding": "ascii"}, "not ascii text"),
        (TOWNS, {"encoding": "ansii"}, "'ansii' is not an encoding"),
        (TOWNS, {"decimal": "comma"}, "decimal must be"),
    ],
)
def test_an_encoding_is_never_guessed(tmp_path, text, options, message):
    (tmp_path / "pay.txt").write_bytes(text.encode("cp1252"))
    with pytest.raises(ValueError, match=message):
        rs.read_columns(tmp_path / "pay.txt", ["town"], text=["town"], **options)


def test_the_decimal_option_settles_a_doubt_and_is_kept_to(saved):
    assert rs.read_columns(saved("x;y\n1.234;2\n"), ["x"], decimal=".")["x"] == [1.234]
    assert rs.read_columns(saved('x,y\n"1,234",2\n'), ["x"], decimal=",")["x"] == [1.234]
    with pytest.raises(ValueError, match="point in column 'x', row 2"):
        rs.read_columns(saved("x,y\n1.5,2\n"), ["x"], decimal=",")


@pytest.mark.parametrize("text", ["payy,7\nb,8\n", "name,town\npayy,Cork\n", "name\npayy\n"])
def test_a_suggestion_is_never_a_cell(saved, text):
    with pytest.raises(ValueError, match="no column is named 'pay'") as caught:
        rs.read_columns(saved(text), ["pay"])
    assert "payy" not in str(caught.value)


def test_a_row_of_missing_values_stays_beside_a_short_empty_one(saved):
    path = saved("who,x,y\na,,\n \n,,\nb,1,2\n")
    assert_array_equal(rs.read_columns(path, ["x"])["x"], [np.nan, 1])


@pytest.mark.filterwarnings("error")
def test_cells_that_are_not_used_need_no_encoding(tmp_path):
    path = tmp_path / "pay.txt"
    path.write_bytes((TOWNS + " \r\n").encode("cp1252"))
    assert rs.read_columns(path, ["pay"])["pay"] == [10.5]
    path.write_bytes((TOWNS + "Sète\t1\t2\r\n").encode("cp1252"))
    with pytest.raises(ValueError, match="row 3 has 3 cells"):
        rs.read_columns(path, ["pay"])


def test_names_that_are_not_used_need_no_encoding(tmp_path):
    path = tmp_path / "pay.csv"
    path.write_bytes("Größe;pay\r\n1;2\r\n".encode("cp1252") + "pay;Größe\r\n".encode())
    assert list(rs.read_columns(path, ["pay"], text=["pay"])["pay"]) == ["2", "Größe"]
    with pytest.raises(ValueError, match="row 1 is not UTF-8"):
        rs.read_columns(path, ["Größe"])


def test_a_quoted_return_is_kept(saved):
    path = saved('id,x\n"a\rb",1\nc\rd,2\n')
    assert rs.read_columns(path, ["id"], text=["id"])["id"][0] == "a\rb"


def test_a_long_cell_leaves_the_csv_modules_limit_alone(saved):
    limit = csv.field_size_limit()
    path = saved(f'x,note\n1,"{"a" * limit}\nb"\n')
    assert rs.read_columns(path, ["x"])["x"] == [1]
    assert csv.field_size_limit() == limit


def test_long_ids_kept_as_doubles_are_spelled_in_full():
    ids = np.array([12345678901, 1e15 + 1, 0.5, 1e30, np.inf, np.nan])
    found = rs.read_columns({"id": ids}, ["id"], text=["id"])["id"]
    assert list(found) == ["12345678901", "1000000000000001", "0.5", "1e+30", "inf", ""]


def test_missing_cells_in_different_rows_do_not_make_an_empty_row(saved):
    for last, expected in ("", [1, np.nan]), (",\n", [1, np.nan]), ("NA,\n", [1, np.nan, np.nan]):
        assert_array_equal(
            rs.read_columns(saved(f"x,y\n1,\n,2\n{last}"), ["x", "y"])["x"], expected
        )


def test_a_quote_is_found_at_the_end_of_a_long_file(saved):
    rows = 2**22 + 5
    path = saved("x,z\n" + "1,a\n" * rows + '2,"b\n3,c"\n')
    assert rs.read_columns(path, ["x"])["x"].sum() == rows + 2
