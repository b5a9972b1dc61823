"""Narrowing the simulated populations to those like a public pilot table."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from curator.estimands.base import Estimand
from curator.estimands.populations import Simulation, complement_around
from curator.estimands.tuning import Tuning
from curator.privacy.sums import row_count
from curator.studies.data import DataTable
from curator.studies.public import read_public_rows

LEAST_ROWS = 20


def narrowed_by_pilot(
    simulation: Simulation,
    estimand: Estimand[Any, Any],
    tuning: Tuning,
    data: DataTable,
    folder: Path | None,
) -> Simulation:
    """Give each key that the study leaves open the range that its pilot shows, if it has one.

    The pilot's path starts from `folder`, that of the study file.
    """
    if simulation.pilot is None or simulation.pilot_rows is not None:
        return simulation
    path = Path(folder or "", simulation.pilot)
    if not path.exists():
        raise ValueError(f"there is no pilot table at {path}")
    kept, _, length = read_public_rows(path, estimand, data, simulation.pilot_unit)
    if row_count(kept) < LEAST_ROWS:
        raise ValueError(
            f"the pilot {path} has fewer than {LEAST_ROWS} rows that the study can use"
        )
    missing = {"missing": complement_around(row_count(kept) / length)}
    learnt = missing | estimand.learn(kept, tuning) | {"pilot_rows": length}
    if simulation.dispersion is not None:  # the other ways to give a variance would override it
        learnt = {key: learnt[key] for key in learnt.keys() - {"variation", "zeros", "error_sd"}}
    return simulation.model_validate(learnt | simulation.model_dump(exclude_none=True))
