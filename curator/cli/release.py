"""``curator release``."""

from __future__ import annotations

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import curator

if TYPE_CHECKING:
    from curator.releases.publish import Preview

Flag = Annotated[bool, Parameter(negative="")]


def release(
    study: str,
    data: Path | None = None,
    /,
    *,
    mapping: Path | None = None,
    ledger: Path | None = None,
    dry_run: Flag = False,
    out: Path = Path(),
    json: Flag = False,
) -> None:
    """Charge the ledger for a study's candidates, and write the estimate to release.json.

    Parameters
    ----------
    study
        The study file.
    data
        The confidential table: CSV, Parquet or Stata. A dry run needs none.
    mapping
        The mapping.json that `curator calibrate` made for this study. One candidate needs none.
    ledger
        The ledger file. By default, the one in your data folder.
    dry_run
        Show the cost, the budget left and the expected error. The data is not opened.
    out
        The folder to write release.json to.
    json
        Print release.json, or the dry run as JSON.
    """
    if dry_run:
        preview = curator.preview_release(study, mapping, ledger)
        print(_as_json(preview) if json else _as_text(preview))
        preview.account.require(preview.cost)
        return
    if data is None:
        raise ValueError("name the data file after the study, or pass --dry-run")
    result = curator.release(study, data, mapping, ledger, out=out)
    if json:
        print(result.to_json())
        return
    print("Estimate:", *result.estimate.tolist())
    print("Privacy: ", result.study.cost)
    print("Date:    ", result.date, *["(stored answer, no new charge)"] * result.repeated)
    print("Publish: ", out / "release.json")


def _as_text(preview: Preview) -> str:
    left = preview.account.left
    lines = [
        f"Cost:           {preview.cost}"
        + (f" (answered on {preview.answered})" if preview.answered else ""),
        f"Budget left:    {left}",
        f"Afterwards:     {left - preview.cost if preview.affordable else 'not enough'}",
        "Expected error: "
        + ("needs --mapping" if preview.rmse is None else f"{preview.rmse:.3g} (RMSE)"),
    ]
    if len(preview.candidates) > 1:
        lines += [
            f"  candidate {label}: {error:.3g}" for label, error in preview.candidates.items()
        ]
    return "\n".join(lines)


def _as_json(preview: Preview) -> str:
    content = {
        "cost": preview.cost.as_floats(),
        "left": preview.account.left.as_floats(),
        "affordable": preview.affordable,
        "answered": preview.answered,
        "rmse": preview.rmse,
        "candidates": preview.candidates,
    }
    return dumps(content, indent=2, default=str)
