"""``curator apply``."""

import sys
from pathlib import Path

import curator
import randset as rs
from randset.console import progress_bars


def apply(mapping: Path, sets: Path, /, *, out: Path | None = None) -> None:
    """Select one point from each set with a saved mapping, as CSV: set, theta1..thetap.

    Parameters
    ----------
    mapping
        A mapping.json from `curator calibrate`.
    sets
        A table of sets with the columns set and x1..xp, and member if the mapping needs it.
    out
        Write the CSV to this file instead of standard output.
    """
    rule = curator.load_mapping(mapping)
    if out is not None and out.resolve() in (mapping.resolve(), sets.resolve()):
        raise ValueError(f"--out would overwrite {out}, which is an input")
    with progress_bars() as progress:
        columns = curator.apply_table(rule, sets, progress=progress)
    rs.write_csv(out or sys.stdout, columns)
