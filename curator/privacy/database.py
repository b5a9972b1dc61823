"""The ledger's SQLite file: its format, its migrations and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_APPLICATION_ID = int.from_bytes(b"CURL")
_WAIT_SECONDS = 120
_CHARGE = """dataset TEXT NOT NULL REFERENCES datasets, query TEXT NOT NULL,
    description TEXT NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL, date TEXT NOT NULL,
    answer TEXT NOT NULL"""
# Step n takes version n to n + 1. Each only appends columns, so an older file reads as it is.
_MIGRATIONS = (
    (
        """CREATE TABLE datasets (
        name TEXT PRIMARY KEY, epsilon TEXT NOT NULL, delta TEXT NOT NULL, date TEXT NOT NULL)""",
        f"CREATE TABLE charges ({_CHARGE}, UNIQUE (dataset, query))",
        f"PRAGMA application_id = {_APPLICATION_ID}",
    ),
    (
        "ALTER TABLE datasets ADD unit TEXT",
        "ALTER TABLE datasets ADD neighbours TEXT NOT NULL DEFAULT 'replace'",
        "ALTER TABLE charges RENAME TO unique_charges",
        f"CREATE TABLE charges ({_CHARGE}, version INTEGER NOT NULL)",
        "INSERT INTO charges SELECT *, 1 FROM unique_charges ORDER BY rowid",
        "DROP TABLE unique_charges",
        "CREATE INDEX charges_by_query ON charges (dataset, query)",
    ),
)
VERSION = len(_MIGRATIONS)


@contextmanager
def transaction(path: Path, mode: str, *, write: bool = True) -> Iterator[sqlite3.Connection]:
    """Commit only if the block succeeds. To write, hold the lock from the first read on."""
    try:
        address = f"{path.as_uri()}?mode={mode}"
        db = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(db), db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("PRAGMA fullfsync = ON")  # on macOS, fsync leaves data in the drive's cache
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version = _version(db, path)
            if version < VERSION and (write or not version):
                for statement in (each for step in _MIGRATIONS[version:] for each in step):
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {VERSION}")
            yield db
    except sqlite3.Error as error:
        raise ValueError(f"cannot use {path} as a ledger: {error}") from None


def _version(db: sqlite3.Connection, path: Path) -> int:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    is_new = not (application or version or db.execute("SELECT 1 FROM sqlite_master").fetchone())
    if application != _APPLICATION_ID and not is_new:
        raise ValueError(f"{path} is an SQLite database, but not a ledger")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than version {VERSION} that this "
            "program reads; upgrade randset"
        )
    return int(version)
