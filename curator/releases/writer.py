"""Writing what was paid for, and never over another paid result."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from randset.types import FilePath


class Publication(Protocol):
    def to_json(self) -> str: ...

    def write(self, path: Path) -> None:
        """Write the JSON file or the figure that `path` names."""

    def is_in(self, path: Path) -> bool:
        """Whether a JSON file holds this same result. An unreadable one raises ``ValueError``."""


class Writer:
    def __init__(self, folder: FilePath | None, names: tuple[str, ...], force: bool) -> None:
        self.paths = [] if folder is None else [Path(folder, name) for name in names]
        self.force = force

    def make_room(self, result: Publication | None = None) -> None:
        """Refuse a folder that takes no files, or that holds any result but this one."""
        for path in self.paths:
            if path.is_dir():
                raise ValueError(f"cannot write {path}: it is a folder")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path.resolve().parent).close()
            except OSError as error:
                raise ValueError(
                    f"cannot write to the folder {path.parent}: {error.strerror}"
                ) from None
        taken = [path for path in self.paths if path.exists()]
        if taken and not self.force and not (result and _holds(self.paths[0], result)):
            raise ValueError(
                f"{taken[0]} holds another result, and nothing was charged. Choose another folder "
                "with --out, or overwrite it with --force (force=True in Python)"
            )

    def write(self, result: Publication, written_with: Callable[[Path], Iterable[str]]) -> None:
        """Files that came with the JSON file being replaced go with it, and no others."""
        if self.paths and self.paths[0].exists():
            with suppress(ValueError):
                for path in map(self.paths[0].with_name, written_with(self.paths[0])):
                    if path not in self.paths and path.is_file():
                        path.unlink()
        for path in self.paths:
            result.write(path)


def _holds(path: Path, result: Publication) -> bool:
    try:
        return path.exists() and result.is_in(path)
    except ValueError:
        return False
