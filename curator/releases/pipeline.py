"""The one path from a confidential table to what is published: `Question.ask`."""

from __future__ import annotations

import datetime
import secrets
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from curator.estimands.columns import Categories
from curator.mechanisms.base import Mechanism
from curator.privacy.budget import Budget
from curator.privacy.ledger import Account, Charge, Ledger, Query
from curator.privacy.sums import Columns, block_sums
from curator.releases.fingerprints import Fingerprint, Fingerprints
from curator.releases.writer import Publication, Writer
from curator.studies.private import PrivateStudy
from curator.studies.rows import Rows, TableSource, read_rows
from randset.types import FilePath

LedgerSource: TypeAlias = FilePath | Ledger | None
Tell: TypeAlias = Callable[[str], object]
Result = TypeVar("Result", bound=Publication)


def to_terminal(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Quote:
    """What a question would cost.

    Attributes
    ----------
    cost
        What would be charged: nothing, if the query was answered before.
    account
        The data set's account as it stands.
    answered
        The day on which the query was answered before, or None.
    """

    cost: Budget
    account: Account
    answered: datetime.date | None

    @property
    def affordable(self) -> bool:
        return self.account.left.covers(self.cost)


class Question(ABC, Generic[Result]):
    """Something to publish about a data set: a study's estimate, or a check of its design."""

    query: Query
    columns: Columns
    coded: Mapping[str, Categories]
    mechanisms: Sequence[Mechanism]
    files: tuple[str, ...]
    """What is written to the folder. The first is the JSON file."""

    def __init__(self, study: PrivateStudy, ledger: LedgerSource) -> None:
        self.study, self.ledger = study, Ledger(ledger)
        self.account = self.ledger.account(study.dataset)
        self.add_remove = self.account.neighbours == "add-remove"
        if study.data.max_rows > 1 and self.account.unit is None:
            raise ValueError(
                f"max_rows is for a data set with a unit, and {study.dataset!r} was registered "
                "without one, so that each row counts as a person of its own"
            )

    @abstractmethod
    def conclude(self, charge: Charge, repeated: bool) -> Result:
        """What to publish, from the noisy answer and public facts alone."""

    def written_with(self, path: Path) -> tuple[str, ...]:
        """The other files of the result in this JSON file. A damaged one raises ``ValueError``."""
        return ()

    def quote(self, again: bool = False) -> Quote:
        stored = self.ledger.answers(self.query)
        cost = self.query.cost if again or not stored else Budget()
        return Quote(cost, self.account, stored[-1].date if stored else None)

    def ask(
        self, table: TableSource, out: FilePath | None, again: bool, force: bool, tell: Tell
    ) -> Result:
        """Charge the ledger and publish a fresh answer, or publish the stored one."""
        writer, charge, rows = Writer(out, self.files, force), None, None
        if again or not self.ledger.answers(self.query):
            self.account.require(self.query.cost)
            writer.make_room()
            self._rehearse()
            rows = self._read(table)
            charge = self._measure(rows, again)
        if charge is None:  # asked before, or by another process in the meantime
            result = self.conclude(self._recall(table, rows, tell), repeated=True)
            writer.make_room(result)
        else:
            result = self.conclude(charge, repeated=False)
        writer.write(result, self.written_with)
        return result

    def _rehearse(self) -> None:
        """Run all that follows the charge on an empty table, so that nothing fails once paid."""
        answer, rng = [], np.random.default_rng(0)
        for mechanism in self.mechanisms:
            mechanism.noise.measurement()
            empty = np.zeros((1, mechanism.blocks, sum(part.size for part in mechanism.parts)))
            answer.append(mechanism.simulate(empty, rng)[0].tolist())
        self.conclude(Charge("", self.query.cost, datetime.date.today(), answer), False).to_json()

    def _read(self, table: TableSource) -> Rows:
        return read_rows(table, self.columns, self.coded, self.study.data, self.account.unit)

    def _measure(self, rows: Rows, again: bool) -> Charge | None:
        requests = [(mechanism.parts, mechanism.blocks) for mechanism in self.mechanisms]
        fingerprint = Fingerprint(rows)
        sums = block_sums(rows.chunks(fingerprint.reading()), requests, secrets.token_bytes)
        table = fingerprint.text()

        def draw() -> list[list[float]]:
            pairs = zip(self.mechanisms, sums, strict=True)
            answer = [mechanism.release(exact).tolist() for mechanism, exact in pairs]
            Fingerprints(self.ledger, self.query).keep(answer, table)
            return answer

        return self.ledger.charge(self.query, draw, again=again)

    def _recall(self, table: TableSource, rows: Rows | None, tell: Tell) -> Charge:
        """The latest answer that came from this table, or else from an unknown one."""
        stored, known = self.ledger.answers(self.query)[::-1], Fingerprints(self.ledger, self.query)
        sources = [known.find(charge.answer) for charge in stored]
        own = Fingerprint(rows or self._read(table)).text() if any(sources) else None
        for charge, tables in zip(stored, sources, strict=True):
            if own in tables:
                hint = " If the estimator's code has changed, give it a new version."
                tell(
                    f"This query was answered on {charge.date}, and the answer is free."
                    + hint * bool(self.study.estimand.code)
                )
                return charge
        for charge, tables in zip(stored, sources, strict=True):
            if not tables:
                tell(
                    f"This query was answered on {charge.date}, and the answer is free. The table "
                    "was not compared with the one used then, of which there is no fingerprint. "
                    "If it differs, pay for a fresh answer with --again."
                )
                return charge
        raise ValueError(
            f"this query was answered on {stored[0].date} from a different table. To pay for a "
            "fresh answer from this one, pass --again (again=True in Python). To publish on part "
            "of a table, name that part under [data] where"
        )
