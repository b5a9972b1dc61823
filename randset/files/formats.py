"""Tables whose cells have types: DataFrames, and the files of Arrow, Excel, Stata, SPSS and SAS."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from randset.files.cells import NOT_UTF8, Cells
from randset.files.containers import expecting
from randset.files.headers import HEAD_ROWS, ColumnRequest
from randset.files.labels import ValueLabels, spell

if TYPE_CHECKING:
    import pandas as pd


def read_frame(source: pd.DataFrame | Mapping[str, ArrayLike], request: ColumnRequest) -> Cells:
    import pandas as pd

    if isinstance(source, Mapping):
        source = {name: _as_array(cells) for name, cells in source.items()}
    frame = pd.DataFrame(source, copy=False)
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {}
    for name, position in request.locate([str(label) for label in frame.columns]).items():
        try:
            columns[name] = pa.table({name: _as_arrow(frame.iloc[:, position], request.mark)})[name]
        except UnicodeError:
            raise ValueError(f"column {name!r} {NOT_UTF8}") from None
    return Cells(columns, range(1, len(frame) + 1), request.mark)


def _as_array(cells: Any) -> Any:
    """Keep cells as they are, where pandas would round every long id for one None or 0.5."""
    import pandas as pd

    if isinstance(cells, list | tuple):
        return np.fromiter(cells, float if set(map(type, cells)) == {float} else object)
    if isinstance(cells, np.ma.MaskedArray):
        cells = pa.array(cells)
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return pd.arrays.ArrowExtensionArray(cells)
    return cells


def _as_arrow(column: pd.Series[Any], mark: str) -> pa.Array:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        categories = _as_arrow(column.cat.categories.to_series(), mark)
        return categories.take(pa.array(codes, mask=codes < 0))
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(column.dtype.subtype)
    if column.dtype.kind in "biufM" or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        return pa.array(column)
    # As text, no cell takes its type from the others.
    texts = [spell(cell, mark) for cell in column.tolist()]
    return pa.array(texts, pa.large_string(), mask=column.isna().to_numpy())


def _names(header: list[str], request: ColumnRequest) -> dict[str, str]:
    """The file's own name for each wanted column."""
    return {name: header[position] for name, position in request.locate(header).items()}


def _from_table(table: pa.Table, names: dict[str, str], request: ColumnRequest) -> Cells:
    columns = {name: table[stored] for name, stored in names.items()}
    return Cells(columns, range(1, len(table) + 1), request.mark)


def _read_parquet(data: pa.Buffer, request: ColumnRequest) -> Cells:
    import pyarrow.parquet

    with expecting("a Parquet file"):
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    names = _names(file.schema_arrow.names, request)
    with expecting("a Parquet file"):
        return _from_table(file.read(list(set(names.values()))), names, request)


def read_parquet_folder(path: Path, request: ColumnRequest) -> Cells:
    """The parts that Spark, Dask or Arrow write, with the columns that name their subfolders."""
    import pyarrow.dataset as ds

    if (path / "_delta_log").exists():
        raise ValueError("a Delta table keeps its deleted rows; export it as plain Parquet")
    kind = "a folder of Parquet parts with the same columns"
    with expecting(kind):
        found = ds.dataset(path, partitioning="hive")
        schemas = [part.physical_schema for part in found.get_fragments()]
        # Arrow would read the subfolder id=007 as 7, unless another one were id=a.
        keys = pa.schema(
            (key, pa.string()) for key in found.schema.names if key not in schemas[0].names
        )
        schema = pa.unify_schemas([*schemas, keys], promote_options="permissive")
        parts = ds.dataset(path, schema, partitioning=ds.partitioning(keys, flavor="hive"))
    names = _names(schema.names, request)
    for name, stored in names.items():
        if any(stored not in part.names + keys.names for part in schemas):
            raise ValueError(f"some of the folder's parts have no column {name!r}")
    with expecting(kind):
        return _from_table(parts.to_table(list(set(names.values()))), names, request)


def _read_feather(data: pa.Buffer, request: ColumnRequest) -> Cells:
    with expecting("a Feather file"):
        header = pa.ipc.open_file(data).schema.names
    names = _names(header, request)
    wanted = pa.ipc.IpcReadOptions(included_fields=sorted(set(map(header.index, names.values()))))
    with expecting("a Feather file"):
        return _from_table(pa.ipc.open_file(data, options=wanted).read_all(), names, request)


def _read_workbook(data: pa.Buffer, request: ColumnRequest) -> Cells:
    """The rows below the first one, on any sheet, that names the required columns."""
    from python_calamine import CalamineWorkbook

    kind = "a workbook without a password"
    with expecting(kind):
        book = CalamineWorkbook.from_filelike(pa.BufferReader(data))
    seen: list[list[str]] = [[]]
    for sheet in book.sheet_names:
        with expecting(kind):
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        for top, row in enumerate(rows[:HEAD_ROWS], start=1):
            seen.append([spell(cell, request.mark) for cell in row])
            if not request.missing_from(seen[-1]):
                kept = [at for at in range(top, len(rows)) if any(map(_filled, rows[at]))]
                columns = {
                    name: pa.chunked_array(
                        [[spell(rows[at][position], request.mark) for at in kept]], pa.string()
                    )
                    for name, position in request.locate(seen[-1]).items()
                }
                return Cells(columns, np.array(kept, dtype=np.int64) + 1, request.mark)
    raise request.no_header(seen)


def _filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _read_statistical(
    package: str, function: str, data: pa.Buffer, request: ColumnRequest
) -> Cells:
    """A file that ReadStat knows. The values that it declares missing become null."""
    import pandas as pd
    import pyreadstat

    def read(**options: Any) -> tuple[Any, Any]:
        return getattr(pyreadstat, function)(  # type: ignore[no-any-return]
            pa.BufferReader(data),
            encoding=request.encoding and codecs.lookup(request.encoding).name,
            disable_datetime_conversion=True,
            output_format="dict",
            **options,
        )

    kind = f"a {package} file in the expected encoding"
    with expecting(kind):
        _, about = read(metadataonly=True, **({"user_missing": True} if package == "SPSS" else {}))
    names = _names(about.column_names, request)
    wanted = list(set(names.values()))
    with expecting(kind):
        if package == "Stata" and not request.encoding:  # pandas is quicker, but has no such option
            cells = pd.read_stata(
                pa.BufferReader(data),
                columns=wanted,
                convert_categoricals=False,
                convert_dates=False,
            )
        else:
            cells, _ = read(usecols=wanted)
    types = {"string": pa.large_string(), "float": pa.float32()}
    table = pa.table(
        {
            name: pa.array(
                cells[name], types.get(about.readstat_variable_types[name], pa.float64())
            )
            for name in wanted
        }
    )
    labels = {name: _value_labels(about, stored) for name, stored in names.items()}
    return replace(_from_table(table, names, request), value_labels=labels)


def _value_labels(about: Any, name: str) -> ValueLabels:
    """A column's labels, without those of SPSS's missing ranges or of Stata's .a to .z."""
    of_text = about.readstat_variable_types[name] == "string"
    gaps = about.missing_ranges.get(name, [])
    return {
        code: label
        for code, label in about.variable_value_labels.get(name, {}).items()
        if isinstance(code, str) == of_text
        and not any(gap["lo"] <= code <= gap["hi"] for gap in gaps)
    }


READERS: dict[str, Callable[[pa.Buffer, ColumnRequest], Cells]] = {
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".feather", ".arrow"), _read_feather),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys((".sav", ".zsav"), partial(_read_statistical, "SPSS", "read_sav")),
    ".dta": partial(_read_statistical, "Stata", "read_dta"),
    ".sas7bdat": partial(_read_statistical, "SAS", "read_sas7bdat"),
    ".xpt": partial(_read_statistical, "SAS", "read_xport"),
}
