"""curator init, calibrate and apply."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import curator
from curator.cli import main
from tests.mappings.cases import laplace_members

SAMPLE = str(Path(__file__).parents[1] / "data" / "formats" / "mapping-1.json")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_demo(capsys):
    assert main(["calibrate", "running-example", "--out", "out/demo"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("The mapping recovers θ")
    assert str(Path("out/demo/report.html")) in printed
    mapping = curator.load_mapping("out/demo/mapping.json")
    assert mapping.accuracy.rmse < 1e-8
    assert mapping.study == curator.load_study("running-example").fingerprint


def test_from_a_table_to_selected_points(capsys):
    thetas, members, _ = laplace_members((0.01, 0.3), p=2, size=100)
    rows = np.hstack([members.points.reshape(-1, 2), thetas.repeat(2, axis=0)])
    table = pd.DataFrame(rows, columns=["x1", "x2", "theta1", "theta2"])
    table.insert(0, "set", [f"s{row // 2}" for row in range(200)])
    table["member"] = ["precise", "rough"] * 100
    table.to_csv("sims.csv", index=False)
    table[::-1].to_csv("reversed.csv", index=False)
    assert main(["calibrate", "--sets", "sims.csv", "--space", "-1:1,0:1", "--out", "fit"]) == 0
    assert "member precise" in capsys.readouterr().out

    assert main(["apply", "fit/mapping.json", "reversed.csv"]) == 0
    result = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)[::-1]
    assert list(result) == ["set", "theta1", "theta2"]
    assert list(result["set"]) == [f"s{k}" for k in range(100)]
    mapping = curator.load_mapping("fit/mapping.json")
    assert mapping.family == "members"
    np.testing.assert_array_equal(result[["theta1", "theta2"]].map(float), mapping(members))


def test_init_writes_a_study_and_never_overwrites_one(capsys):
    assert main(["init", "minkowski-3d"]) == 0
    assert curator.load_study("minkowski-3d.toml") == curator.load_study("minkowski-3d")
    Path("minkowski-3d.toml").write_text("edited")
    assert main(["init", "minkowski-3d"]) == 2
    assert Path("minkowski-3d.toml").read_text() == "edited"
    assert main(["init"]) == 0
    assert "running-example" in capsys.readouterr().out


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_file():
    from distributed import LocalCluster

    command = ["calibrate", "minkowski-3d", "--out"]
    assert main([*command, "here"]) == 0
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert main([*command, "there", "--scheduler", cluster.scheduler_address]) == 0
    here, there = (json.loads(Path(out, "mapping.json").read_text()) for out in ("here", "there"))
    assert here == there


FROM_TABLE = ["calibrate", "--sets", "sets.csv", "--out", "out", "--space"]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        ("set,x1\na,0.5\nb,1.5\n", ["apply", SAMPLE, "sets.csv"], "set 'b' reaches outside"),
        ("set,x1\na,0.5\nb,inf\n", ["apply", SAMPLE, "sets.csv"], "set 'b'"),
        ("set,x1,empty\na,0.5,0\nb,,1\n", ["apply", SAMPLE, "sets.csv"], "set 'b' is empty"),
        ("set,x1,x2\na,0.5,0.5\n", ["apply", SAMPLE, "sets.csv"], "dimension 2"),
        ("set,x1\na,0.5\n", ["apply", "sets.csv", "sets.csv"], "not a mapping file"),
        ("set,x1\na,0.5\n", ["apply", SAMPLE, "sets.csv", "--out", "sets.csv"], "overwrite"),
        ("set,x1\na,0.5\n", [*FROM_TABLE, "0:1"], "theta1"),
        ("set,x1,theta1\na,0.5,0.5\nb,0.5,7\n", [*FROM_TABLE, "0:1"], "set 'b' has θ"),
        ("set,x1,theta1\na,0.5,0.5\n", [*FROM_TABLE, "0:1"], "too few sets"),
        ("set,x1,theta1\na,0.5,0.5\n", [*FROM_TABLE, "0-1"], "0-1"),
        ("set,x1,theta1\na,0.5,0.5\n", [*FROM_TABLE, "0:1", "--degree", "high"], "degree"),
        ("", FROM_TABLE[:-1], "--space"),
        ("", ["calibrate", "--out", "out"], "give either a study"),
        ("", ["calibrate", "runing-example", "--out", "out"], "running-example"),
        ("", ["calibrate", "running-example", "--out", "sets.csv"], "is a file"),
        ("", ["calibrate", "running-example", "--out", "out", "--degree", "99"], "40"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(table, arguments, message, capsys):
    Path("sets.csv").write_text(table)
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.err.count("\n") == 1
    assert printed.out == ""
    assert [path.name for path in Path().iterdir()] == ["sets.csv"]
