"""Reading a clean table, beside the parser that the tolerant reader is built on."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.csv

import randset as rs
from benchmarks.harness import Race

NAMES = ["x", "y", "z"]


@cache
def _folder() -> TemporaryDirectory:
    return TemporaryDirectory()


@cache
def _clean_file(size: int) -> Path:
    path = Path(_folder().name, f"{size}.csv")
    rs.write_csv(path, dict(zip(NAMES, np.random.default_rng(0).random((3, size)), strict=True)))
    return path


def jobs() -> Iterator[Race]:
    yield Race(
        "read three columns of CSV",
        _clean_file,
        lambda path: list(rs.read_columns(path, NAMES).values()),
        {"pyarrow": lambda path: [column.to_numpy() for column in pyarrow.csv.read_csv(path)]},
        goal=0.9,
        size=2_000_000,
        per="row",
    )
