"""The record of each data set's budget, and of every answer that it has paid for."""

from __future__ import annotations

import datetime
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import platformdirs

from curator.privacy.budget import Amount, Budget, BudgetError, plain
from randset.types import FilePath

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CURL")
_WAIT_SECONDS = 120
_SCHEMA = (
    """CREATE TABLE datasets (
        name TEXT PRIMARY KEY, epsilon TEXT NOT NULL, delta TEXT NOT NULL, date TEXT NOT NULL)""",
    """CREATE TABLE charges (
        dataset TEXT NOT NULL REFERENCES datasets, query TEXT NOT NULL, description TEXT NOT NULL,
        epsilon TEXT NOT NULL, delta TEXT NOT NULL, date TEXT NOT NULL, answer TEXT NOT NULL,
        UNIQUE (dataset, query))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_CHARGES = "SELECT description, epsilon, delta, date, answer FROM charges WHERE dataset = ?"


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


@dataclass(frozen=True)
class Account:
    """A data set's budget and its charges, oldest first."""

    name: str
    budget: Budget
    charges: tuple[Charge, ...]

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
        By default ``randset/ledger.sqlite`` in the user's data folder. `add` creates the file.
    """

    def __init__(self, path: FilePath | Ledger | None = None) -> None:
        if path is None:
            path = platformdirs.user_data_path("randset", appauthor=False) / "ledger.sqlite"
        self.path: Path = path.path if isinstance(path, Ledger) else Path(path).resolve()

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def add(self, name: str, epsilon: Amount, delta: Amount = 0) -> Account:
        """Register a data set with all the ε and δ that it may ever spend. This is done once."""
        budget = Budget.of(epsilon, delta)
        if not name or name != name.strip() or not name.isprintable():
            raise ValueError(f"a data set needs a printable name without outer spaces: {name!r}")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction("rwc", write=True) as db:
            if name in _names(db):
                raise ValueError(
                    f"{name!r} is already registered with {self._account(db, name).budget}, "
                    "and a budget cannot be changed"
                )
            row = name, plain(budget.epsilon), plain(budget.delta), _today()
            db.execute("INSERT INTO datasets VALUES (?, ?, ?, ?)", row)
        return Account(name, budget, ())

    def accounts(self) -> list[Account]:
        """Every data set's account, in order of registration."""
        with self._transaction() as db:
            return [self._account(db, name) for name in _names(db)]

    def account(self, name: str) -> Account:
        """One data set's account. An unregistered name raises ``ValueError``."""
        with self._transaction() as db:
            return self._account(db, name)

    def find(self, query: Query) -> Charge | None:
        """The stored answer to a query, if it has been asked before."""
        with self._transaction() as db:
            return _find(db, query)

    def check(self, query: Query) -> Charge | None:
        """Like `find`, but refuse a new query that the data set cannot pay for."""
        with self._transaction() as db:
            return self._check(db, query)

    def charge(self, query: Query, draw: Callable[[], list[list[float]]]) -> tuple[Charge, bool]:
        """Pay for a query and store what `draw` returns, both or neither, before returning it.

        The flag is true if the query had an answer already, which is then returned for free.
        """
        with self._transaction(write=True) as db:
            if stored := self._check(db, query):
                return stored, True
            cost = plain(query.cost.epsilon), plain(query.cost.delta)
            row = query.description, *cost, _today(), json.dumps(draw(), allow_nan=False)
            db.execute(
                "INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?)", (query.dataset, query.key, *row)
            )
        return _charge(*row), False

    def _check(self, db: sqlite3.Connection, query: Query) -> Charge | None:
        stored = _find(db, query)
        if stored is None:
            self._account(db, query.dataset).require(query.cost)
        return stored

    def _account(self, db: sqlite3.Connection, name: str) -> Account:
        row = db.execute("SELECT epsilon, delta FROM datasets WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise ValueError(
                f"the data set {name!r} is not registered in the ledger {self.path}; "
                "give it a budget with `curator ledger add NAME --epsilon EPSILON`"
            )
        charges = db.execute(f"{_CHARGES} ORDER BY rowid", (name,))
        return Account(name, Budget.of(*row), tuple(_charge(*row) for row in charges))

    @contextmanager
    def _transaction(
        self, mode: str = "rw", *, write: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """Commit only if the block succeeds. To write, hold the lock from the first read on."""
        if mode == "rw" and not self.path.exists():
            mode = "memory"  # reads as empty, and leaves no file behind
        try:
            address = f"{self.path.as_uri()}?mode={mode}"
            db = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
            with closing(db), db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._prepare(db)
                yield db
        except sqlite3.Error as error:
            raise ValueError(f"cannot use {self.path} as a ledger: {error}") from None

    def _prepare(self, db: sqlite3.Connection) -> None:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if not (application or version or db.execute("SELECT 1 FROM sqlite_master").fetchone()):
            for statement in _SCHEMA:
                db.execute(statement)
        elif application != _APPLICATION_ID:
            raise ValueError(f"{self.path} is an SQLite database, but not a ledger")
        elif version > VERSION:
            raise ValueError(
                f"{self.path} has format version {version}, newer than version {VERSION} that "
                "this program reads; upgrade randset"
            )


def _names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM datasets ORDER BY rowid")]


def _find(db: sqlite3.Connection, query: Query) -> Charge | None:
    row = db.execute(f"{_CHARGES} AND query = ?", (query.dataset, query.key)).fetchone()
    return None if row is None else _charge(*row)


def _charge(description: str, epsilon: str, delta: str, date: str, answer: str) -> Charge:
    cost = Budget(Decimal(epsilon), Decimal(delta))
    return Charge(description, cost, datetime.date.fromisoformat(date), json.loads(answer))


def _today() -> str:
    # The day alone: a time would show how long the table took to read.
    return datetime.datetime.now(datetime.UTC).date().isoformat()
