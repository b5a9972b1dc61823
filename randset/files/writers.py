"""Writing named columns as CSV, Parquet or Stata."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from randset.atomic import atomic_write
from randset.files.formulas import protect
from randset.types import FilePath

_STATA_14 = 118  # the first format that stores UTF-8


def write_csv(target: FilePath | TextIO, columns: Mapping[str, ArrayLike]) -> None:
    """Write columns as CSV, to a path (atomically) or to an open text stream.

    Floats read back exactly, and NaN becomes an empty cell. A label that a spreadsheet would run
    as a formula gets a leading apostrophe, which `read_columns` takes off again.

    Examples
    --------
    >>> import randset as rs
    >>> rs.write_csv("pay.csv", {"name": ["Ann", "Bo"], "pay": [1.5, 2.0]})
    >>> rs.read_columns("pay.csv", ["pay"])
    {'pay': array([1.5, 2. ])}
    """
    if isinstance(target, str | PathLike):
        with atomic_write(target) as scratch, scratch.open("w", encoding="utf-8", newline="") as f:
            write_csv(f, columns)
        return
    table = _as_table(columns)
    _write_rows(target, pa.record_batch({name: [name] for name in columns}))
    for batch in table.to_batches(max_chunksize=1 << 16):
        _write_rows(target, batch)


def _write_rows(stream: TextIO, batch: pa.RecordBatch) -> None:
    columns, quoting = batch.columns, "none"
    for position, column in enumerate(columns):
        if column.type in (pa.string(), pa.large_string()):
            columns[position] = protect(column)
            if pc.any(pc.match_substring_regex(column, '[,;"\t\r\n]')).as_py():
                quoting = "needed"
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.record_batch(columns, names=batch.schema.names), sink, options)
    stream.write(sink.getvalue().to_pybytes().decode())


def _write_parquet(path: FilePath, columns: Mapping[str, ArrayLike]) -> None:
    import pyarrow.parquet

    with atomic_write(path) as scratch:
        pyarrow.parquet.write_table(_as_table(columns), scratch)


def _write_stata(path: FilePath, columns: Mapping[str, ArrayLike]) -> None:
    with atomic_write(path) as scratch:
        _as_table(columns).to_pandas().to_stata(scratch, write_index=False, version=_STATA_14)


def _as_table(columns: Mapping[str, ArrayLike]) -> pa.Table:
    return pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})


WRITERS: dict[str, Callable[[FilePath, Mapping[str, ArrayLike]], None]] = {
    ".csv": write_csv,
    ".parquet": _write_parquet,
    ".dta": _write_stata,
}
