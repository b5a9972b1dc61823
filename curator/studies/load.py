"""Reading study files, and the built-in ones."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import randset as rs
from curator.records import parse_record
from curator.studies.base import VERSION, Study
from randset.types import FilePath

if TYPE_CHECKING:
    from curator.studies.private import PrivateStudy

_BUILTIN = Path(__file__).with_name("builtin")


def builtin_studies() -> dict[str, str]:
    """The title of each built-in study, by name.

    Examples
    --------
    >>> import curator
    >>> curator.builtin_studies()["mean"]
    'A bounded mean'
    """
    return {path.stem: _read(path).get("title", "") for path in sorted(_BUILTIN.glob("*.toml"))}


def load_study(source: FilePath) -> Study:
    """Read a study from a TOML file, or take the built-in study of that name.

    A file with a ``dataset`` key gives a private study, and one with a ``[model]`` table a limit
    study. Unknown keys are refused by name.

    Examples
    --------
    >>> import curator
    >>> curator.load_study("mean").title
    'A bounded mean'
    """
    path = Path(source)
    if not path.is_file():
        path = _builtin(str(source), f"{source} is neither a file nor a built-in study")
    return parse_study(_read(path), source, path.parent)


def parse_study(
    content: dict[str, Any], source: object = "the study", folder: Path | None = None
) -> Study:
    """Make a study from the tables of a study file in `folder`. Errors name `source`."""
    if "model" in content and "dataset" not in content:
        from curator.studies.limit import LimitStudy

        return parse_record(LimitStudy, content, source, version=VERSION)
    if content.keys() & {"dataset", "estimand", "candidate"}:
        from curator.studies.private import PrivateStudy

        return parse_record(PrivateStudy, content, source, version=VERSION, folder=folder)
    raise ValueError(
        f"{source} needs a [model] table (a limit study) or a dataset key (a private study); "
        f"its keys are: {', '.join(content) or 'none'}"
    )


def private_study(source: Study | FilePath) -> "PrivateStudy":
    """A private study, or the one that a file holds."""
    from curator.studies.private import PrivateStudy

    study = source if isinstance(source, Study) else load_study(source)
    if not isinstance(study, PrivateStudy):
        raise ValueError("this needs a private study: one with a dataset key and candidates")
    return study


def init_study(name: str, path: FilePath | None = None) -> Path:
    """Write a built-in study, with its comments, to a new file: by default ``NAME.toml``.

    Examples
    --------
    >>> import curator
    >>> curator.init_study("mean").name
    'mean.toml'
    """
    builtin = _builtin(name, f"there is no built-in study named {name}")
    target = Path(builtin.name if path is None else path)
    if target.exists():
        raise ValueError(f"{target} already exists; move it, or name another file")
    with rs.atomic_write(target) as scratch:
        scratch.write_bytes(builtin.read_bytes())
    return target


def _builtin(name: str, otherwise: str) -> Path:
    names = builtin_studies()
    if name not in names:
        raise ValueError(f"{otherwise}; the built-in studies are {', '.join(names)}")
    return _BUILTIN / f"{name}.toml"


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None
