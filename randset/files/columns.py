"""Named columns of a table, from a file of any format or from a DataFrame."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset.files.cells import Cells
from randset.files.containers import unpack
from randset.files.delimited import read_delimited
from randset.files.formats import READERS, read_frame, read_parquet_folder
from randset.files.headers import ColumnRequest
from randset.types import FilePath

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "FilePath | pd.DataFrame | Mapping[str, ArrayLike]"

# Any other suffix is taken for delimited text.
_UNREADABLE = (
    *(".rds", ".rda", ".rdata", ".por", ".mat", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pickle"),
    *(".json", ".jsonl", ".xml", ".html", ".pdf", ".doc", ".docx", ".numbers", ".orc", ".avro"),
    *(".db", ".sqlite", ".dbf", ".mdb", ".accdb", ".7z", ".rar", ".tar", ".tgz", ".xz"),
)


def read_columns(
    source: TableSource,
    required: Sequence[str],
    optional: Sequence[str] | re.Pattern[str] = (),
    text: Sequence[str] = (),
    *,
    encoding: str | None = None,
    decimal: str | None = None,
) -> dict[str, NDArray[Any]]:
    """Read named columns from a table as people save it.

    No error quotes a cell. For a confidential table use `read_microdata`, in which no cell
    decides how another is read.

    Parameters
    ----------
    source : path, DataFrame or dict of arrays
        A Parquet, Feather, Excel, Stata, SPSS or SAS file, a folder of Parquet parts, or delimited
        text, whose header is the first line that names every required column. A file may be zipped.
    required : sequence of str
        Columns that must be present. Letter case and spaces do not matter.
    optional : sequence of str, or compiled pattern
        Columns to read if present. A pattern is matched against names in lower case.
    text : sequence of str
        Those of the columns that hold labels. The others hold numbers.
    encoding : str, optional
        The encoding of a text file that is not UTF-8 and has no byte-order mark.
    decimal : "." or ",", optional
        The decimal mark. By default it is the one that the numbers use.

    Returns
    -------
    dict of str to (n,) array
        Floats, with NaN for a missing cell and 1 and 0 for true and false; or ``str`` objects,
        trimmed but otherwise as typed. Rows of a text file with no cell filled are left out.

    Raises
    ------
    ValueError
        If a column is absent or a number is unreadable or ambiguous, naming the column and row.

    Examples
    --------
    >>> import randset as rs
    >>> rs.read_columns({"ID": ["007"], "Pay": ["1,5"]}, ["id", "pay"], text=["id"])
    {'id': array(['007'], dtype=object), 'pay': array([1.5])}
    """
    with naming(source):
        cells = read_cells(source, ColumnRequest(required, optional, text, encoding, decimal))
        numbers = cells.numbers((name for name in cells.columns if name not in text), not decimal)
        return {
            name: np.array(cells.text(name)) if name in text else numbers[name]
            for name in cells.columns
        }


@contextmanager
def naming(source: TableSource) -> Iterator[None]:
    """Start the message of any ``ValueError`` with the name of the file that it is about."""
    try:
        yield
    except ValueError as error:
        if isinstance(source, str | PathLike):
            error.args = (f"{source}: {error}",)
        raise


def read_cells(source: TableSource, request: ColumnRequest) -> Cells:
    """The wanted columns, from the reader that the source's suffix names."""
    if not isinstance(source, str | PathLike):
        return read_frame(source, request)
    if Path(source).is_dir():
        return read_parquet_folder(Path(source), request)
    data, suffix = unpack(Path(source), [".csv", ".tsv", *READERS])
    if suffix in _UNREADABLE:
        raise ValueError(
            f"{suffix} files cannot be read; save the table as CSV, or as {', '.join(READERS)}"
        )
    return READERS.get(suffix, read_delimited)(data, request)
