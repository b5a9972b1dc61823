"""Making a release, and previewing one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from curator.mappings.mapping import DecisionMapping
from curator.mappings.selection import Selection, select
from curator.mechanisms.base import PrivateEstimator
from curator.privacy.evidence import Evidence
from curator.privacy.ledger import Charge
from curator.releases.findings import Finding, rows_in_words
from curator.releases.pipeline import LedgerSource, Question, Quote, Tell, to_terminal
from curator.releases.record import (
    FILE_NAME,
    GROUP_FILES,
    Measurement,
    Release,
    ReleaseRecord,
    load_release,
)
from curator.studies.base import Study
from curator.studies.load import private_study
from curator.studies.mappings import adopted, given_mapping, own_mapping
from curator.studies.rows import TableSource
from randset.types import FilePath, Seed


def release(
    study: Study | FilePath,
    table: TableSource,
    mapping: DecisionMapping | FilePath | None = None,
    ledger: LedgerSource = None,
    again: bool = False,
    *,
    out: FilePath | None = None,
    force: bool = False,
    tell: Tell = to_terminal,
) -> Release:
    """Measure a confidential table as a study says, charge the ledger, and select one point.

    The noise is OpenDP's and cannot be seeded. The same query on the same table returns the stored
    answer at no charge, under any mapping. On another table it is refused.

    Parameters
    ----------
    study : PrivateStudy or path
        The public facts.
    table : path or DataFrame
        The confidential rows, in any form that `randset.read_microdata` takes.
    mapping : DecisionMapping or path, optional
        Calibrated for this study. By default one is calibrated first, if there are several members.
    ledger : path or Ledger, optional
        By default that of ``Ledger()``. There is no release without a ledger.
    again : bool
        Pay for a fresh answer, although the query has one.
    out : path, optional
        A folder to write release.json to, and for groups also release.csv and release.png.
    force : bool
        Overwrite a release.json that holds another result, and remove that result's other files.
    tell : callable
        Gets the notice that an answer is a stored one, by default on standard error.

    Raises
    ------
    BudgetError
        If the data set cannot pay. This and any other ``ValueError`` come before the charge.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> first = curator.release(study, table, ledger=ledger)
    >>> abs(first.estimate - 37) < 1, first.repeated
    (array([ True]), False)
    >>> curator.release(study, table, ledger=ledger).repeated
    True
    """
    return ReleaseQuestion(study, mapping, ledger).ask(table, out, again, force, tell)


class ReleaseQuestion(Question[Release]):
    mechanisms: list[PrivateEstimator]

    def __init__(
        self,
        study: Study | FilePath,
        mapping: DecisionMapping | FilePath | None,
        ledger: LedgerSource,
    ) -> None:
        study = private_study(study)
        self._given = given_mapping(mapping, study)
        super().__init__(study, ledger)
        self.query, self.model = study.query, study.model_for(self.add_remove)
        self.columns, self.coded = study.estimand.column_bounds, study.estimand.coded_columns
        self.mechanisms = list(self.model.mechanisms)
        self.files = FILE_NAME, *GROUP_FILES * study.estimand.in_groups

    @cached_property
    def mapping(self) -> DecisionMapping | None:
        return self._given or own_mapping(self.study)

    def written_with(self, path: Path) -> tuple[str, ...]:
        return GROUP_FILES * load_release(path).study.estimand.in_groups

    def conclude(self, charge: Charge, repeated: bool) -> Release:
        pairs = list(zip(self.mechanisms, charge.answer, strict=True))
        measured = charge.version > 1
        evidence = [
            mechanism.evidence(np.array([output]))
            if measured
            else Evidence.of(np.array([[output]]))
            for mechanism, output in pairs
        ]
        rule = adopted(self.mapping, self.study)
        selection = select(rule, self.model.members(evidence), self.model.frame)
        findings, estimate = (
            self._findings(selection) if measured else (),
            selection.points[0].tolist(),
        )
        if self.study.estimand.in_groups:  # in a table, any number would pass for a finding
            estimate = [
                x if each.error else None for x, each in zip(estimate, findings, strict=True)
            ]
        record = ReleaseRecord(
            estimate=estimate,
            findings=findings,
            **charge.cost.as_floats(),
            unit=self.account.unit,
            neighbours=self.account.neighbours,
            date=charge.date,
            study=self.study,
            mapping=None if self.mapping is None else self.mapping.record,
            measurements=tuple(_measurement(*pair) for pair in pairs if measured),
        )
        return Release(record, repeated)

    def _findings(self, selection: Selection) -> tuple[Finding, ...]:
        members = [
            (each, j) for each in self.mechanisms for j in range(len(each.parts[0].quantities))
        ]
        findings, levels, rows = [], self.study.levels, rows_in_words(self.study, self.account.unit)
        for axis, name in enumerate(self.study.estimand.names):
            chosen = selection.chosen[0, axis]
            mechanism, level = members[chosen]
            quantity = mechanism.quantity(level, axis) + rows
            evidence = Evidence._make(field[0, axis] for field in selection.evidence)
            findings.append(Finding.of(name, quantity, levels[chosen, axis], evidence))
        return tuple(findings)


def _measurement(mechanism: PrivateEstimator, output: list[float]) -> Measurement:
    noise, scales = mechanism.describe()
    return Measurement(noise=noise, scales=tuple(scales), values=tuple(output))


@dataclass(frozen=True)
class Preview(Quote):
    """What a release would cost, and how well it would do on the populations of ``[simulation]``.

    Attributes
    ----------
    rmse
        The estimate's root mean squared error, over all of them.
    candidates
        The same error for each member, by label.
    expected_error
        The error in a typical population and its range, in words.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> preview = curator.preview_release(study, ledger=ledger)
    >>> preview.affordable, preview.answered
    (True, None)
    """

    rmse: float
    candidates: dict[str, float]
    expected_error: str


def preview_release(
    study: Study | FilePath,
    mapping: DecisionMapping | FilePath | None = None,
    ledger: LedgerSource = None,
    again: bool = False,
    *,
    rng: Seed = 0,
) -> Preview:
    """A dry run of `release`, which needs no table and charges nothing.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> print(curator.preview_release(study, ledger=ledger).cost)
    ε = 0.5, δ = 0
    """
    from curator.studies.briefing import expected_error
    from curator.studies.trials import simulate_trials

    question = ReleaseQuestion(study, mapping, ledger)
    study, rule = question.study, adopted(question.mapping, question.study)
    trials = simulate_trials(study, question.model, rule, np.random.default_rng(rng))
    return Preview(
        **vars(question.quote(again)),
        rmse=float(trials.rmse(trials.points)),
        candidates=dict(
            zip(study.labels, trials.rmse(trials.members.points).tolist(), strict=True)
        ),
        expected_error=expected_error(study, trials),
    )
