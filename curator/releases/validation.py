"""The exact counts of what a study would do to a table. They are for the curator's eyes only."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from curator.estimands.columns import in_words
from curator.privacy.ledger import Ledger
from curator.privacy.statistics import SumNoise
from curator.privacy.sums import STEP, block_sums
from curator.releases.pipeline import LedgerSource
from curator.studies.base import Study
from curator.studies.load import private_study
from curator.studies.private import PrivateStudy
from curator.studies.rows import Rows, TableSource, read_rows
from randset.types import FilePath

_FAR_FROM_N = 0.1


@dataclass(frozen=True)
class Validation:
    """Exact counts of a table's rows. **They are confidential**, and must not shape the study.

    Attributes
    ----------
    rows
        All that were read. They are the sum of the next four.
    filtered
        Left out by ``[data] where``, or for being in none of the listed groups or cells.
    incomplete
        Left out for a missing or infinite cell, or for a missing unit.
    surplus
        Left out because their unit has more than ``max_rows``.
    kept
        The rest.
    clipped
        For each column, the kept rows that lie outside its bounds.
    beyond
        For each candidate with one level, the kept rows beyond it, by label.
    warnings
        What looks wrong, in words.

    Examples
    --------
    >>> import curator
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add("my-survey", epsilon=1)
    >>> curator.validate("mean", {"hours": [40, 35, 120]}, ledger=ledger).clipped
    {'hours': 1}
    """

    rows: int
    filtered: int
    incomplete: int
    surplus: int
    kept: int
    clipped: dict[str, int]
    beyond: dict[str, int]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        counts = {
            "rows read": self.rows,
            "left out by [data] where, or as in no listed group": self.filtered,
            "left out for an empty, missing or infinite cell": self.incomplete,
            "left out as more than max_rows of one unit": self.surplus,
            "rows kept": self.kept,
            **{f"values of {name} clipped to its bounds": n for name, n in self.clipped.items()},
            **{f"rows beyond the level of candidate {k}": n for k, n in self.beyond.items()},
        }
        lines = [f"{count:12,}  {meaning}" for meaning, count in counts.items()]
        heading = (
            "Confidential: these counts are exact. Do not publish them or tune a study to them."
        )
        return "\n".join([heading, *lines, *self.warnings])


def validate(
    study: Study | FilePath, table: TableSource, ledger: LedgerSource = None
) -> Validation:
    """Read a table as `curator.release` would, and count its rows. Nothing is charged.

    It raises the errors that a release would raise about the table. The `ledger` is only asked for
    the data set's unit, and the data set need not be registered yet.

    Examples
    --------
    >>> import curator
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add("my-survey", epsilon=1)
    >>> counts = curator.validate("mean", {"hours": [40, 35, None]}, ledger=ledger)
    >>> counts.rows, counts.kept, counts.incomplete
    (3, 2, 1)
    """
    study = private_study(study)
    units = {account.name: account.unit for account in Ledger(ledger).accounts()}
    columns, coded = study.estimand.column_bounds, study.estimand.coded_columns
    rows = read_rows(table, columns, coded, study.data, units.get(study.dataset))
    total = len(rows.kept)
    selected, eligible, kept = (int(n.sum()) for n in (rows.selected, rows.eligible, rows.kept))
    clipped = {
        name: int(np.sum(rows.kept & ((rows.numbers[name] < low) | (rows.numbers[name] > high))))
        for name, (low, high) in columns.items()
        if np.isfinite(low) and name not in coded
    }
    warnings = []
    if abs(total - study.rows) > _FAR_FROM_N * study.rows:
        warnings.append(
            f"The table's {total:,} rows are far from the study's rows = {study.rows:,}. "
            "The guarantee holds, but the expected error does not."
        )
    if study.dataset not in units:
        warnings.append(f"{study.dataset!r} is not in the ledger, so no unit was applied.")
    for name, labels in rows.labels.items():
        if used := [
            f"{in_words(k)} ({v})" for k, v in labels.items() if k in rows.numbers.get(name, [k])
        ]:
            warnings.append(
                f"These labelled codes of {name} count as numbers: {', '.join(used)}. "
                "List any that are not under [data] missing."
            )
    for name, (codes, _) in coded.items():
        counts = np.bincount(rows.numbers[name][rows.kept].astype(int), minlength=len(codes))
        if unused := [repr(code) for code, count in zip(codes, counts, strict=True) if not count]:
            warnings.append(f"No row that counts has {name} = {', '.join(unused)}. Is it mistyped?")
    if not kept:
        warnings.append("No row counts, so a release would be noise alone.")
    left_out = total - selected, selected - eligible, eligible - kept
    return Validation(total, *left_out, kept, clipped, _beyond(study, rows), tuple(warnings))


@np.errstate(all="ignore")
def _beyond(study: PrivateStudy, rows: Rows) -> dict[str, int]:
    if len(study.labels) > len(study.candidates):
        return {}
    counts, firsts = {}, [mechanism.parts[0] for mechanism in study.model.mechanisms]
    sums = block_sums(rows.chunks(), [([statistic], 1) for statistic in firsts], bytes)
    for label, statistic, own in zip(study.labels, firsts, sums, strict=True):
        if statistic.counts_beyond:
            counts[label] = round(
                statistic.evidence(own.astype(float) * STEP, SumNoise()).beyond.sum()
            )
    return counts
