"""Reading clean tables, beside the parsers that the tolerant reader is built on."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet

import randset as rs
from benchmarks.harness import Race

NAMES = ["x", "y", "z"]
TOWNS = [f"town {number}" for number in range(1000)]


@cache
def _folder() -> TemporaryDirectory:
    return TemporaryDirectory()


@cache
def _clean_file(suffix: str, size: int) -> Path:
    path = Path(_folder().name, f"{size}{suffix}")
    columns = dict(zip(NAMES, np.random.default_rng(0).random((3, size)), strict=True))
    if suffix == ".csv":
        rs.write_csv(path, columns)
    else:
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


@cache
def _survey(size: int) -> Path:
    """A CSV file with quoted text, 1,000 towns and about three rows for each person."""
    path, rng = Path(_folder().name, f"survey-{size}.csv"), np.random.default_rng(0)
    columns = {"pay": rng.random(size), "town": rng.choice(TOWNS, size)}
    pyarrow.csv.write_csv(pyarrow.table(columns | {"id": rng.integers(size // 3, size=size)}), path)
    return path


def _microdata(path: Path) -> list[np.ndarray]:
    table = rs.read_microdata(path, ["pay"], ["town", "id"])
    return [table.numbers["pay"], table.match("town", TOWNS), table.identities("id")]


def _microdata_by_pandas(path: Path) -> list[np.ndarray]:
    frame = pd.read_csv(path, engine="pyarrow")
    towns = pd.Index(TOWNS).get_indexer(frame["town"])
    return [frame["pay"].to_numpy(), towns, frame["id"].factorize()[0]]


def _same_microdata(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    """Identities say only which rows share an id, so ours are renumbered as pandas numbers them."""
    return np.allclose([*ours[:2], pd.factorize(ours[2])[0]], theirs, rtol=0, atol=1e-12)


def jobs() -> Iterator[Race]:
    for name, suffix, parse in (
        ("CSV", ".csv", pyarrow.csv.read_csv),
        ("Parquet", ".parquet", pyarrow.parquet.read_table),
    ):
        yield Race(
            f"read three columns of {name}",
            partial(_clean_file, suffix),
            lambda path: list(rs.read_columns(path, NAMES).values()),
            {"pyarrow": lambda path, parse=parse: [column.to_numpy() for column in parse(path)]},
            goal=0.9,
            size=2_000_000,
            per="row",
        )
    yield Race(
        "read numbers, levels and ids of CSV",
        _survey,
        _microdata,
        {"pandas": _microdata_by_pandas},
        goal=0.9,
        agree=_same_microdata,
        size=2_000_000,
        per="row",
    )
