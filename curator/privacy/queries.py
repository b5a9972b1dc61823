"""The one path from a confidential table to numbers that may leave it."""

from __future__ import annotations

import datetime
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.privacy.budget import Budget
from curator.privacy.ledger import Ledger, Query
from curator.privacy.mechanisms import Mechanism
from curator.privacy.statistics import MeanStatistic
from curator.privacy.sums import Columns, Steps, Tally, block_sums
from randset.types import FilePath, Floats

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "FilePath | pd.DataFrame | Mapping[str, ArrayLike]"
LedgerSource: TypeAlias = FilePath | Ledger | None
Tell: TypeAlias = Callable[[str], object]

_FAR_FROM_N = 0.1


def to_terminal(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Answer:
    """Each mechanism's noisy output, as committed to the ledger on `date`."""

    outputs: tuple[Floats, ...]
    cost: Budget
    date: datetime.date
    repeated: bool


@dataclass(frozen=True)
class Question:
    """Mechanisms to run on a data set, with independent noise, at the sum of their budgets.

    `parameters` must hold, as JSON values, every public input that `columns` and `mechanisms` were
    made from: it is what the ledger knows the question by. `rows` is the public N.
    """

    dataset: str
    rows: int
    columns: Columns
    mechanisms: Sequence[Mechanism]
    parameters: Mapping[str, Any]
    description: str

    @property
    def query(self) -> Query:
        cost = sum((mechanism.budget for mechanism in self.mechanisms), Budget())
        return Query(self.dataset, self.parameters, self.description, cost)

    def ask(
        self, table: TableSource, ledger: LedgerSource = None, tell: Tell = to_terminal
    ) -> Answer:
        """Charge the ledger (None: the default one) and answer, or return the stored answer.

        `tell` gets messages for the curator. They hold exact counts, and must not be published.
        """
        ledger, query = Ledger(ledger), self.query
        charge, repeated = ledger.check(query), True
        if charge is None:
            for mechanism in self.mechanisms:
                mechanism.noise.measurement()  # OpenDP's objections come before the table is read
            requests = [(mechanism.terms, mechanism.blocks) for mechanism in self.mechanisms]
            rows = rs.read_columns(table, list(self.columns))
            sums, tally = block_sums(rows, self.columns, requests, secrets.token_bytes)
            pairs = list(zip(self.mechanisms, sums, strict=True))
            charge, repeated = ledger.charge(
                query, lambda: [mechanism.release(exact).tolist() for mechanism, exact in pairs]
            )
            for remark in self._remarks(tally, sums):
                tell(f"Confidential: {remark}")
        if repeated:
            tell(
                f"This query was answered on {charge.date}. The stored answer is returned at no "
                "charge, whatever the table now holds."
            )
        return Answer(tuple(map(np.array, charge.answer)), charge.cost, charge.date, repeated)

    def _remarks(self, tally: Tally, sums: Sequence[Steps]) -> Iterator[str]:
        clipped = ", ".join(f"{n} in {name!r}" for name, n in tally.clipped.items() if n)
        yield (
            f"{tally.rows} rows read, {tally.incomplete} left out for an empty, NA or infinite "
            f"cell; values clipped to their bounds: {clipped or 'none'}."
        )
        for number, (mechanism, exact) in enumerate(zip(self.mechanisms, sums, strict=True), 1):
            if isinstance(mechanism.terms, MeanStatistic):
                kept = exact[:, -1].sum() // int(mechanism.terms.highest[-1])
                if trimmed := tally.rows - tally.incomplete - kept:
                    yield f"candidate {number} left out {trimmed} more rows by trimming."
        if abs(tally.rows - self.rows) > _FAR_FROM_N * self.rows:
            yield (
                f"the table's {tally.rows} rows are far from the study's rows = {self.rows}. "
                "The guarantee holds, but the calibrated error does not."
            )
