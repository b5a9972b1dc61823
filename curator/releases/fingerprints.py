"""Which table each stored answer came from.

A fingerprint lets whoever knows all the other rows confirm a guess at the last one. So it is
confidential, and is kept in a folder beside the ledger, which itself may be published.
"""

import hashlib
import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import randset as rs
from curator.privacy.ledger import Ledger, Query
from curator.privacy.sums import Table
from curator.studies.rows import Chunk, Rows

_FORMAT = "curator-fingerprint 1"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, and 2⁶⁴ over the golden ratio


class Fingerprint:
    """A hash of the rows that could count, whatever their order, format and other columns.

    It tells mistakes apart. No guarantee rests on it, since a stored answer is always safe to give.
    """

    def __init__(self, rows: Rows) -> None:
        self._units, self._unread = rows.units, rows.as_read()
        size = 1 if rows.units is None else rows.units.max(initial=0) + 1
        self._totals = np.zeros(size, np.uint64)

    def reading(self) -> Iterator[Chunk]:
        """Hash the table's chunks and pass them on, so that one pass serves the sums too."""
        for chunk in self._unread:
            hashes = _row_hashes(chunk.numbers)
            if not chunk.eligible.all():
                hashes *= chunk.eligible
            if self._units is None:
                self._totals += hashes.sum()
            else:
                np.add.at(self._totals, self._units[chunk.place], hashes)
            yield chunk

    def text(self) -> str:
        """The hash, after whatever is still unread."""
        deque(self.reading(), maxlen=0)
        totals = self._totals if self._units is None else _mixed(self._totals.copy())
        return f"{_FORMAT} {int(totals.sum()):016x}"


def _row_hashes(chunk: Table) -> NDArray[np.uint64]:
    hashes = np.ones(1, np.uint64)
    for values in chunk.values():
        bits = (values + 0.0).view(np.uint64)  # −0 is 0
        bits ^= hashes
        hashes = _mixed(bits)
    return hashes


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits ^= bits >> 32
    bits *= _MULTIPLIER
    bits ^= bits >> 29
    return bits


class Fingerprints:
    """One small file for each answer in a ledger."""

    def __init__(self, ledger: Ledger, query: Query) -> None:
        self.folder, self.query = ledger.path.with_name(f"{ledger.path.name}.confidential"), query

    def find(self, answer: list[list[float]]) -> list[str]:
        """The tables that gave this answer. A grid's point may be the answer to several."""
        path = self._path(answer)
        return path.read_text(encoding="ascii").splitlines() if path.exists() else []

    def keep(self, answer: list[list[float]], table: str) -> None:
        self.folder.mkdir(mode=0o770, exist_ok=True)
        with rs.atomic_write(self._path(answer)) as scratch:
            scratch.write_text("\n".join([*self.find(answer), table]), encoding="ascii")

    def _path(self, answer: list[list[float]]) -> Path:
        identity = json.dumps([self.query.dataset, self.query.key, answer])
        return self.folder / hashlib.sha256(identity.encode()).hexdigest()[:32]
