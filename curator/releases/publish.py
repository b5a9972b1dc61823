"""Making a release, and previewing one."""

from __future__ import annotations

import datetime
import tempfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from curator.mappings.fit import rmse
from curator.mappings.mapping import DecisionMapping, load_mapping
from curator.models.members import Members
from curator.privacy.budget import Budget
from curator.privacy.ledger import Account, Ledger
from curator.privacy.queries import LedgerSource, TableSource, Tell, to_terminal
from curator.releases.record import FILE_NAME, Release, ReleaseRecord, require_suited
from curator.studies.base import Study
from curator.studies.load import load_study
from curator.studies.private import PrivateStudy
from randset.types import FilePath, Floats, Seed

_PREVIEW_DRAWS = 2000


def release(
    study: Study | FilePath,
    table: TableSource,
    mapping: DecisionMapping | FilePath | None = None,
    ledger: LedgerSource = None,
    *,
    out: FilePath | None = None,
    tell: Tell = to_terminal,
) -> Release:
    """Run a study's candidates on a confidential table, charge their sum, and select one point.

    The noise is OpenDP's and cannot be seeded. The same query again returns the stored answer at
    no charge, under any mapping, and without opening the table.

    Parameters
    ----------
    study : PrivateStudy or path
        The public facts.
    table : path or DataFrame
        The confidential rows, in any form that `randset.read_columns` takes.
    mapping : DecisionMapping or path, optional
        Calibrated for this study. One candidate needs none.
    ledger : path or Ledger, optional
        By default the one in the user's data folder. There is no release without a ledger.
    out : path, optional
        A folder to write release.json to.
    tell : callable
        Gets the messages for the curator, by default on standard error. They count the rows that
        were left out or clipped, and must not be published.

    Raises
    ------
    BudgetError
        If the data set cannot pay. This and any other ``ValueError`` come before the charge.
    """
    study, mapping = _loaded(study, mapping)
    require_suited(None if mapping is None else mapping.record, study)
    # Rehearse all that follows the charge.
    corners = np.resize([study.frame.lower, study.frame.upper], _members_shape(study))
    _publish(study, mapping, corners, datetime.date.today()).to_json()
    question = study.question
    Ledger(ledger).check(question.query)
    target = None if out is None else writable(Path(out))

    answer = question.ask(table, ledger, tell)
    result = _publish(study, mapping, np.array(answer.outputs), answer.date, answer.repeated)
    if target is not None:
        result.save(target)
    return result


@dataclass(frozen=True)
class Preview:
    """What a release would cost, and how well it would do.

    Attributes
    ----------
    cost
        What would be charged: nothing, if the query was answered before.
    account
        The data set's account as it stands.
    answered
        The day on which the query was answered before, or None.
    rmse
        The estimate's error, for θ uniform on Θ and data that follow ``[simulation]``. None if
        the study needs a mapping and was given none.
    candidates
        The same error for each candidate, by label.
    """

    cost: Budget
    account: Account
    answered: datetime.date | None
    rmse: float | None
    candidates: dict[str, float]

    @property
    def affordable(self) -> bool:
        return self.account.left.covers(self.cost)


def preview_release(
    study: Study | FilePath,
    mapping: DecisionMapping | FilePath | None = None,
    ledger: LedgerSource = None,
    *,
    rng: Seed = 0,
) -> Preview:
    """A dry run of `release`, which needs no table and charges nothing."""
    study, mapping = _loaded(study, mapping)
    if mapping is not None:
        require_suited(mapping.record, study)
    ledger = Ledger(ledger)
    account, stored = ledger.account(study.dataset), ledger.find(study.question.query)
    generator, frame = np.random.default_rng(rng), study.frame
    thetas = generator.uniform(frame.lower, frame.upper, (_PREVIEW_DRAWS, len(frame.lower)))
    points = study.model.simulate(thetas, generator).points
    selects = mapping is not None or len(study.candidates) == 1
    return Preview(
        cost=Budget() if stored else study.cost,
        account=account,
        answered=stored.date if stored else None,
        rmse=rmse(_select(study, mapping, points), thetas) if selects else None,
        candidates={label: rmse(points[:, j], thetas) for j, label in enumerate(study.labels)},
    )


def _loaded(
    study: Study | FilePath, mapping: DecisionMapping | FilePath | None
) -> tuple[PrivateStudy, DecisionMapping | None]:
    if isinstance(study, str | PathLike):
        study = load_study(study)
    if not isinstance(study, PrivateStudy):
        raise ValueError("a release needs a private study: one with a dataset key and candidates")
    if isinstance(mapping, str | PathLike):
        mapping = load_mapping(mapping)
    if not isinstance(mapping, DecisionMapping | None):
        raise ValueError(
            "mapping must be a calibrated one, such as fit.mapping or the path of a mapping.json, "
            f"not {type(mapping).__name__}"
        )
    return study, mapping


def _members_shape(study: PrivateStudy) -> tuple[int, int]:
    return len(study.candidates), study.estimand.dim


def _select(study: PrivateStudy, mapping: DecisionMapping | None, points: Floats) -> Floats:
    if mapping is None:
        return points[:, 0]
    # A mapping fitted to someone's own simulations has its own labels, and goes by position.
    named = set(mapping.record.members or ()) == set(study.labels)
    # `combine` loads no geometry, which would take as long as reading millions of rows.
    select = mapping.combine if mapping.family == "members" else mapping
    return study.frame.project(select(Members(points, study.labels if named else None)))


def _publish(
    study: PrivateStudy,
    mapping: DecisionMapping | None,
    members: Floats,
    date: datetime.date,
    repeated: bool = False,
) -> Release:
    record = ReleaseRecord(
        estimate=_select(study, mapping, members[None])[0].tolist(),
        epsilon=float(study.cost.epsilon),
        delta=float(study.cost.delta),
        date=date,
        study=study,
        mapping=None if mapping is None else mapping.record,
    )
    return Release(record, repeated)


def writable(folder: Path, name: str = FILE_NAME) -> Path:
    """The path of `name` in `folder`, once the folder is known to exist and take files."""
    target = folder / name
    if target.is_dir():
        raise ValueError(f"cannot write {target}: it is a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"cannot write to the folder {folder}: {error.strerror}") from None
    return target
