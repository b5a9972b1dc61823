"""A table of observations for a regression, with rows numbered as the file numbers them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from randset.files.columns import TableSource, naming, read_cells
from randset.files.headers import ColumnRequest
from randset.files.labels import fold, one_spelling
from randset.files.totals import refuse_totals


def read_observations(
    source: TableSource,
    numbers: Sequence[str],
    labels: Sequence[str],
    encoding: str | None,
    decimal: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the columns of `numbers` as floats, and those of `labels` as categories."""
    wanted = list(dict.fromkeys([*numbers, *labels]))
    with naming(source):
        cells = read_cells(source, ColumnRequest(wanted, (), labels, encoding, decimal))
        if not len(cells.rows):
            raise ValueError("the table has no rows")
        rows = pd.Index(cells.rows)
        doubles = cells.doubles(numbers, not decimal)
        refuse_totals(doubles.values(), cells.rows)
        measured = pd.DataFrame({name: cells.floats(name, doubles[name]) for name in doubles}, rows)
        labelled = {name: _categories(np.array(cells.text(name))) for name in labels}
    return measured, pd.DataFrame(labelled, rows)


def _categories(texts: NDArray[np.object_]) -> ArrayLike:
    """Blank labels are missing. Levels that are numbers come first, in order: 9 before 10."""
    codes, spellings = pd.factorize(texts)
    labels = np.array(one_spelling(spellings), dtype=object)
    levels = np.array(sorted(set(labels) - {""}, key=fold), dtype=object)
    levels = levels[np.argsort(pd.to_numeric(levels, errors="coerce"), kind="stable")]
    return pd.Categorical(labels[codes]).set_categories(pd.Index(levels))
