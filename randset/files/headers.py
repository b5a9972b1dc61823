"""Which of a table's columns are the ones asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from randset.files.cells import MARK_NAMES
from randset.files.labels import NUMBER, fold

HEAD_ROWS = 200  # how far down a header is looked for


def _plain(name: str) -> str:
    return fold(name).replace(" ", "").strip('"')


def named(name: str, header: Sequence[str]) -> list[int]:
    """The positions of a name in a header. Letter case and spaces matter only to break a tie."""
    exact = [at for at, cell in enumerate(header) if cell.strip() == name.strip()]
    return exact or [at for at, cell in enumerate(header) if _plain(cell) == _plain(name)]


@dataclass(frozen=True)
class ColumnRequest:
    """What a caller wants of a table. Letter case and spaces in a header do not matter."""

    required: Sequence[str]
    optional: Sequence[str] | re.Pattern[str] = ()
    text: Sequence[str] = ()
    encoding: str | None = None
    decimal: str | None = None
    unread: Sequence[str] = ()  # columns that only have to be there

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARK_NAMES):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f'{self.encoding!r} is not an encoding, such as "cp1252"') from None

    @property
    def mark(self) -> str:
        """The decimal mark of a table that has no separator to imply one."""
        return self.decimal or "."

    def missing_from(self, header: Sequence[str]) -> list[str]:
        present = set(map(_plain, header))
        return [name for name in (*self.required, *self.unread) if _plain(name) not in present]

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """The position in `header` of each wanted column that it names."""
        if missing := self.missing_from(header):
            raise self._absent(missing, header)
        plain = [_plain(cell) for cell in header]
        listed = () if isinstance(self.optional, re.Pattern) else self.optional
        found = {name: named(name, header) for name in (*self.required, *listed)}
        if isinstance(self.optional, re.Pattern):
            for name in filter(self.optional.fullmatch, plain):
                found[name] = [i for i, cell in enumerate(plain) if cell == name]
        for name, positions in found.items():
            if len(positions) > 1:
                raise ValueError(f"{len(positions)} columns are named {name!r}; keep one")
        return {name: positions[0] for name, positions in found.items() if positions}

    def no_header(self, rows: Sequence[Sequence[str]]) -> ValueError:
        """The error for a table in which none of `rows` names every required column."""
        # Any row but the first below the titles may hold cells, and so may one with a number.
        filled = [[cell for cell in row if cell.strip()] for row in rows]
        top = max(filled, key=lambda row: min(len(row), 2))
        if any(re.match(NUMBER, fold(cell)) for cell in top):
            top = []
        return self._absent(min(map(self.missing_from, rows), key=len), top)

    def _absent(self, missing: Sequence[str], names: Sequence[str]) -> ValueError:
        taken = set(map(_plain, self.required))
        spare = {_plain(name): name.strip() for name in names if _plain(name) not in taken}
        near = [spare[key] for name in missing for key in get_close_matches(_plain(name), spare, 1)]
        if near:
            advice = f"; did you mean {' and '.join(map(repr, dict.fromkeys(near)))}?"
        else:
            advice = "" if names else "; the table needs a header that names its columns"
        return ValueError(f"no column is named {' or '.join(map(repr, missing))}{advice}")
