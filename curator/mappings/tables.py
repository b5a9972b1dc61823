"""Calibrating and applying mappings on tables of sets."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import randset as rs
from curator.mappings.calibration import calibrate
from curator.mappings.checks import SetsOrMembers
from curator.mappings.fit import Fit
from curator.mappings.mapping import DecisionMapping
from curator.models.members import Members
from curator.models.protocol import SetError
from randset.types import FilePath, Progress


def calibrate_table(path: FilePath, space: rs.Polytope, **options: Any) -> Fit:
    """Calibrate on a table of sets with ``theta`` columns. `options` are those of `calibrate`.

    With a ``member`` column, the members family is among the candidates.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> rs.write_table("sims.csv", sets, thetas=thetas)
    >>> fit = curator.calibrate_table("sims.csv", model.space, family="vertex", degree=1)
    >>> fit.within_tolerance
    True
    """
    table = rs.read_table(path)
    if table.thetas is None:
        p = table.sets.ambient_dim
        columns = "a column theta1" if p == 1 else f"the columns theta1 to theta{p}"
        raise ValueError(f"{path}: calibration needs each set's parameter, in {columns}")
    with _naming_sets(path, table):
        fit = calibrate(table.thetas, _batch(table), space, **options)
    return replace(fit, title=f"Calibration from {Path(path).name}")


def apply_table(
    mapping: DecisionMapping, path: FilePath, *, progress: Progress | None = None
) -> dict[str, Any]:
    """The columns ``set`` and ``theta1`` to ``thetap``: each set's label and selected point.

    Examples
    --------
    >>> import numpy as np
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> rs.write_table("sims.csv", sets, thetas=thetas)
    >>> fit = curator.calibrate_table("sims.csv", model.space, family="vertex", degree=1)
    >>> np.allclose(curator.apply_table(fit.mapping, "sims.csv")["theta1"], thetas[:, 0])
    True
    """
    table = rs.read_table(path)
    with _naming_sets(path, table):
        sets = _batch(table) if mapping.family == "members" else table.sets
        points = mapping(sets, progress=progress)
    return {"set": table.ids} | {f"theta{i}": axis for i, axis in enumerate(points.T, start=1)}


def _batch(table: rs.SetTable) -> SetsOrMembers:
    return table.sets if table.members is None else Members(table.members, table.member_labels)


@contextmanager
def _naming_sets(path: FilePath, table: rs.SetTable) -> Iterator[None]:
    try:
        yield
    except SetError as error:
        raise ValueError(f"{path}: set {table.ids[error.index]!r} {error.fault}") from None
