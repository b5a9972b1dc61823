"""``curator init``."""

import sys
from pathlib import Path

import curator


def init(name: str | None = None, /, *, out: Path | None = None) -> None:
    """Write a built-in study out as a commented TOML file to edit.

    Parameters
    ----------
    name
        The study. Without it, list the built-in studies.
    out
        The file to write, which must not exist yet. By default NAME.toml.
    """
    if name is None:
        studies = curator.builtin_studies()
        for study, title in studies.items():
            print(f"{study:{max(map(len, studies))}}  {title}")
        return
    path = curator.init_study(name, out)
    print(f"Wrote {path}. Edit it, then run: curator calibrate {path} --out DIR", file=sys.stderr)
