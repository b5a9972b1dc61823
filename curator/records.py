"""The base of everything that is read from a study file or a JSON file."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from randset.types import FilePath


class Record(BaseModel):
    """A frozen table of finite values that refuses keys it does not know."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True
    )


AnyRecord = TypeVar("AnyRecord", bound=Record)


def parse_record(kind: type[AnyRecord], content: Any, source: object, *, version: int) -> AnyRecord:
    """Validate `content`, or raise a one-line ``ValueError`` that names `source` and the keys.

    Content whose ``version`` is above `version` is refused before its keys are looked at.
    """
    found = content.get("version") if isinstance(content, dict) else None
    if isinstance(found, int) and found > version:
        raise ValueError(
            f"{source} has format version {found}, newer than version {version} that this "
            "program reads; upgrade randset"
        )
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise ValueError(f"{source}: {_summary(error, content)}") from None


def load_record(kind: type[AnyRecord], path: FilePath, noun: str, *, version: int) -> AnyRecord:
    """Read a JSON file whose ``format`` is "curator-" and `noun`, as `parse_record` would."""
    try:
        content = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged or is not a {noun} file: {error}") from None
    marked = isinstance(content, dict) and content.get("format") == f"curator-{noun}"
    if not marked or "version" not in content:
        raise ValueError(f'{path} is not a {noun} file: it needs "format" and "version" keys')
    return parse_record(kind, content, path, version=version)


def _summary(error: ValidationError, content: Any) -> str:
    # A misspelt key also makes the right one missing, so unknown keys come first.
    faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    lines = []
    for fault in faults[:3]:
        key = _key_path(fault["loc"], content, missing=fault["type"] == "missing")
        if fault["type"] == "extra_forbidden":
            lines.append(f"unknown key '{key}'")
        elif fault["type"] == "missing":
            lines.append(f"the key '{key}' is missing")
        else:
            message = fault["msg"].removeprefix("Value error, ")
            lines.append(f"{key}: {message}" if key else message)
    if len(faults) > 3:
        lines.append(f"and {len(faults) - 3} more")
    return "; ".join(lines)


def _key_path(location: tuple[int | str, ...], content: Any, *, missing: bool) -> str:
    """Spell a location as its author sees it: counted from 1, without the names of union arms."""
    path = ""
    for step in location:
        if isinstance(step, int) and isinstance(content, list) and step < len(content):
            path, content = f"{path}[{step + 1}]", content[step]
        elif isinstance(content, dict) and step in content:
            path, content = f"{path}.{step}", content[step]
    return (f"{path}.{location[-1]}" if missing else path).removeprefix(".")
