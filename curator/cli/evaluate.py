"""``curator evaluate``."""

from dataclasses import asdict
from json import dumps
from pathlib import Path

import curator
from curator.cli.asking import Flag, LedgerFile, MappingFile, StudyFile


def evaluate(
    study: StudyFile,
    data: Path,
    /,
    *,
    mapping: MappingFile = None,
    ledger: LedgerFile = None,
    repeats: int = 200,
    level: float = 0.95,
    seed: int = 0,
    json: Flag = False,
) -> None:
    """Run a study many times on a public table, and show its real error and coverage.

    Parameters
    ----------
    data
        A public table like the confidential one. Nothing about it is kept private.
    repeats
        The number of tables to resample from it.
    level
        The confidence level of the intervals.
    seed
        The seed of the resampling and the noise.
    json
        Print the result as JSON.
    """
    if seed < 0:
        raise ValueError(f"--seed must not be negative, and is {seed}")
    result = curator.evaluate(
        study, data, repeats, seed, mapping=mapping, level=level, ledger=ledger
    )
    print(dumps(asdict(result), indent=2, default=list) if json else result)
