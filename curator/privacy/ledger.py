"""The record of each data set's budget, and of every answer that it has paid for."""

from __future__ import annotations

import datetime
import difflib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, get_args

import platformdirs

from curator.privacy.budget import Amount, Budget, BudgetError, plain
from curator.privacy.database import transaction
from randset.types import FilePath

NeighbourKind = Literal["replace", "add-remove"]
ANSWER_VERSION = 2
"""At version 1, a study's Laplace and Gaussian candidates stored estimates, and not their sums."""
LEDGER_VARIABLE = "CURATOR_LEDGER"


@dataclass(frozen=True)
class Query:
    """A question to a data set. Two are the same if `dataset` and `parameters` are."""

    dataset: str
    parameters: Mapping[str, Any]
    description: str
    cost: Budget

    @property
    def key(self) -> str:
        return json.dumps(self.parameters, sort_keys=True, allow_nan=False)


@dataclass(frozen=True)
class Charge:
    """A query that was paid for, and the noisy output of each of its mechanisms."""

    description: str
    cost: Budget
    date: datetime.date
    answer: list[list[float]]
    version: int = ANSWER_VERSION


@dataclass(frozen=True)
class Account:
    """A data set's budget, whom it protects, and its charges, oldest first."""

    name: str
    budget: Budget
    charges: tuple[Charge, ...]
    unit: str | None = None
    """The column that says whose a row is. Without one, each row is a unit."""
    neighbours: NeighbourKind = "replace"

    @property
    def spent(self) -> Budget:
        return sum((charge.cost for charge in self.charges), Budget())

    @property
    def left(self) -> Budget:
        return self.budget - self.spent

    def require(self, cost: Budget) -> None:
        """Raise `BudgetError` unless `cost` fits in what is left."""
        if not self.left.covers(cost):
            raise BudgetError(
                f"refused: this costs {cost}, but the budget of {self.name!r} has {self.left} left"
            )


class Ledger:
    """A budget ledger in an SQLite file, which many processes may use at once.

    Parameters
    ----------
    path : path or Ledger, optional
        By default the file that the environment variable ``CURATOR_LEDGER`` names, or else
        ``randset/ledger.sqlite`` in the user's data folder. `add` creates the file.

    Examples
    --------
    >>> import curator
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add("survey", epsilon=2)
    >>> print(ledger.account("survey").left)
    ε = 2, δ = 0
    """

    def __init__(self, path: FilePath | Ledger | None = None) -> None:
        chosen = path.path if isinstance(path, Ledger) else path or os.getenv(LEDGER_VARIABLE)
        own = platformdirs.user_data_path("randset", appauthor=False).resolve() / "ledger.sqlite"
        self.path: Path = Path(chosen).expanduser().resolve() if chosen else own
        self._is_default = self.path == own

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def add(
        self,
        name: str,
        epsilon: Amount,
        delta: Amount = 0,
        unit: str | None = None,
        neighbours: NeighbourKind = "replace",
    ) -> Account:
        """Register a data set with all the ε and δ that it may ever spend. This is done once.

        `unit` names the column that says whose each row is, where a person may have several.
        With ``neighbours="add-remove"``, the guarantee is for adding or removing a unit, and not
        for replacing one.
        """
        budget = Budget.of(epsilon, delta)
        for noun, text in ("data set", name), ("unit", "-" if unit is None else unit):
            if not text or text != text.strip() or not text.isprintable():
                raise ValueError(f"a {noun} needs a printable name without outer spaces: {text!r}")
        if neighbours not in get_args(NeighbourKind):
            raise ValueError(f'neighbours must be "replace" or "add-remove", not {neighbours!r}')
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with transaction(self.path, "rwc") as db:
            for known in _names(db):
                if known.casefold() == name.casefold():
                    raise ValueError(
                        f"{known!r} is already registered with {self._account(db, known).budget}, "
                        "and a budget cannot be changed"
                    )
            row = name, plain(budget.epsilon), plain(budget.delta), _today(), unit, neighbours
            db.execute("INSERT INTO datasets VALUES (?, ?, ?, ?, ?, ?)", row)
        return Account(name, budget, (), unit, neighbours)

    def accounts(self) -> list[Account]:
        """Every data set's account, in order of registration."""
        with self._open() as db:
            return [self._account(db, name) for name in _names(db)]

    def account(self, name: str) -> Account:
        """One data set's account. An unregistered name raises ``ValueError``."""
        with self._open() as db:
            return self._account(db, name)

    def answers(self, query: Query) -> list[Charge]:
        """The stored answers to a query, oldest first. There are several after ``again``."""
        with self._open() as db:
            return _answers(db, query)

    def charge(
        self, query: Query, draw: Callable[[], list[list[float]]], *, again: bool = False
    ) -> Charge | None:
        """Pay for a query and store what `draw` returns, both or neither, before returning it.

        If the query has an answer by now, nothing is drawn and None is returned, unless `again`.
        """
        with self._open(write=True) as db:
            if not again and _answers(db, query):
                return None
            self._account(db, query.dataset).require(query.cost)
            cost, answer = (plain(query.cost.epsilon), plain(query.cost.delta)), draw()
            row = query.description, *cost, _today(), json.dumps(answer, allow_nan=False)
            values = query.dataset, query.key, *row, ANSWER_VERSION
            db.execute("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        return _charge(values)

    def _open(self, *, write: bool = False) -> Any:
        if self.path.exists():
            return transaction(self.path, "rw", write=write)
        if not self._is_default:
            others = (each.name for each in self.path.parent.glob("*") if each.is_file())
            raise ValueError(f"there is no ledger at {self.path}{_near(self.path.name, others)}")
        return transaction(self.path, "memory")  # reads as empty, and leaves no file behind

    def _account(self, db: sqlite3.Connection, name: str) -> Account:
        row = db.execute("SELECT * FROM datasets WHERE name = ?", (name,)).fetchone()
        if row is None:
            known = _names(db)
            advice = _near(name, known) or (
                f", which has {', '.join(map(repr, known[:10]))}"
                * bool(known)
                + "; if it has no budget in any ledger, give it one with "
                "`curator ledger add NAME --epsilon EPSILON`"
            )
            raise ValueError(
                f"the data set {name!r} is not registered in the ledger {self.path}{advice}"
            )
        charges = db.execute("SELECT * FROM charges WHERE dataset = ? ORDER BY rowid", (name,))
        return Account(name, Budget.of(*row[1:3]), tuple(map(_charge, charges)), *row[4:])


def _near(name: str, known: Iterable[str]) -> str:
    folded = {each.casefold(): each for each in known}
    match = difflib.get_close_matches(name.strip().casefold(), folded, n=1, cutoff=0.75)
    return f"; did you mean {folded[match[0]]!r}?" if match else ""


def _names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM datasets ORDER BY rowid")]


def _answers(db: sqlite3.Connection, query: Query) -> list[Charge]:
    statement = "SELECT * FROM charges WHERE dataset = ? AND query = ? ORDER BY rowid"
    return list(map(_charge, db.execute(statement, (query.dataset, query.key))))


def _charge(row: tuple[Any, ...]) -> Charge:
    _, _, description, epsilon, delta, date, answer, version = row + (1,) * (8 - len(row))
    cost, day = Budget(Decimal(epsilon), Decimal(delta)), datetime.date.fromisoformat(date)
    return Charge(description, cost, day, json.loads(answer), version)


def _today() -> str:
    # The day alone: a time would show how long the table took to read.
    return datetime.datetime.now(datetime.UTC).date().isoformat()
