"""The contents of release.json."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import randset as rs
from curator.estimands.columns import in_words
from curator.estimands.grouped import Grouped
from curator.mappings.mapping import DecisionMapping
from curator.mappings.record import MappingRecord
from curator.privacy.evidence import Evidence
from curator.privacy.ledger import NeighbourKind
from curator.privacy.tails import require_level
from curator.records import FileRecord, Record, load_record
from curator.releases.findings import Finding, evidence_of
from curator.releases.group_table import quantities_in_words, table_lines
from curator.studies.mappings import adopted, require_suited
from curator.studies.private import PrivateStudy
from randset.types import FilePath, Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

VERSION = 2
FILE_NAME = "release.json"
GROUP_FILES = "release.csv", "release.png"


class Measurement(Record):
    """One candidate's output, as the ledger holds it."""

    noise: str
    scales: tuple[float, ...]
    values: tuple[float, ...]


class ReleaseRecord(FileRecord):
    """`estimate`, `findings` and `measurements` depend on the data, and only through the noise."""

    format: Literal["curator-release"] = "curator-release"
    version: Literal[1, 2] = 2
    estimate: tuple[float | None, ...]
    """None for a group that the noise swamps."""
    findings: tuple[Finding, ...] = ()
    """Empty for an answer of version 1, which measured nothing for an interval."""
    epsilon: float = Field(gt=0)
    delta: float = Field(ge=0)
    unit: str | None = None
    neighbours: NeighbourKind = "replace"
    date: datetime.date
    study: PrivateStudy
    mapping: MappingRecord | None
    measurements: tuple[Measurement, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        frame = self.study.frame
        if {len(self.estimate), len(self.findings) or len(self.estimate)} != {len(frame.lower)}:
            raise ValueError(f"the estimate needs {len(frame.lower)} values, like the space")
        estimate = np.array(self.estimate, dtype=float)
        if np.any((estimate < frame.lower) | (estimate > frame.upper)):
            raise ValueError("the estimate is outside the study's space")
        require_suited(self.mapping, self.study)
        return self


@dataclass(frozen=True, repr=False)
class Release:
    """A private estimate with everything needed to interpret it. All of it may be published.

    Printing it gives each quantity in words, with its estimate and its interval.

    Attributes
    ----------
    record
        The contents of release.json.
    repeated
        Whether the ledger had the answer already, so that nothing was charged this time.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> release = curator.release(study, table, ledger=ledger)
    >>> low, high = release.confidence_interval(0.95)
    >>> release.quantities, release.epsilon
    (['mean of hours'], 0.5)
    """

    record: ReleaseRecord
    repeated: bool = False

    @property
    def estimate(self) -> Floats:
        """The published point of Θ, (p,). It is NaN for a group that the noise swamps."""
        return np.array(self.record.estimate, dtype=float)

    @property
    def names(self) -> list[str]:
        """A name for each coordinate, from the columns' names."""
        return self.study.estimand.names

    @property
    def quantities(self) -> list[str]:
        """What each coordinate estimates, in words, with the level that was chosen."""
        quantities = [finding.quantity for finding in self.record.findings]
        return quantities or [self.study.estimand.summary] * len(self.names)

    @property
    def evidence(self) -> Evidence:
        """What the measurement shows about each coordinate's error."""
        if not self.record.findings:
            return Evidence.of(self.estimate, noise=np.inf, sampling=np.inf)
        return evidence_of(self.record.findings)

    @property
    def is_self_contained(self) -> bool:
        """Whether every coordinate's error was measured, so that inference needs no simulation."""
        findings = self.record.findings
        measured = bool(findings) and all(finding.rows is not None for finding in findings)
        return measured or bool(self.study.estimand.code)  # nobody else could simulate that

    @property
    def epsilon(self) -> float:
        """The sum of the candidates' ε."""
        return self.record.epsilon

    @property
    def delta(self) -> float:
        """The sum of the candidates' δ."""
        return self.record.delta

    @property
    def date(self) -> datetime.date:
        """The day, in UTC, on which the noise was drawn and the ledger charged."""
        return self.record.date

    @property
    def study(self) -> PrivateStudy:
        return self.record.study

    @property
    def mapping(self) -> DecisionMapping | None:
        """The mapping that chose the estimate. A study with one member needs none."""
        return None if self.record.mapping is None else DecisionMapping(self.record.mapping)

    @property
    def selection(self) -> DecisionMapping | Literal["centroid"]:
        """The rule to give `curator.posterior`."""
        return adopted(self.mapping, self.study) or "centroid"

    def confidence_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The ends (low, high), each (p,), of an interval for each of the `quantities`.

        It allows for the noise and for sampling, and rests on the measurement alone. It is all of
        Θ where the noise swamps the measurement, and for an answer of release 0.1.0.
        """
        require_level(level)
        frame = self.study.frame
        return frame.interval(self.evidence, frame.project(self.estimate), level)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each coordinate, with its group, its interval and the two parts of its error.

        Where the noise swamps the measurement, these figures are NaN.
        """
        import pandas as pd

        return pd.DataFrame(self._columns(level))

    def _columns(self, level: float = 0.95) -> dict[str, Any]:
        (low, high), findings = self.confidence_interval(level), self.record.findings
        evidence, estimand = self.evidence, self.study.estimand
        figures = {"estimate": self.estimate, "low": low, "high": high}
        figures |= {"noise_sd": np.sqrt(evidence.noise), "sampling_sd": np.sqrt(evidence.sampling)}
        columns: dict[str, Any] = {"name": self.names}
        columns |= {key: np.where(evidence.swamped, np.nan, each) for key, each in figures.items()}
        for key in "level", "rows", "rows_beyond":
            values = np.array([getattr(each, key) for each in findings] or None, dtype=float)
            columns[key.replace("rows", estimand.counted)] = values
        columns |= {"swamped": evidence.swamped, "quantity": self.quantities}
        if not isinstance(estimand, Grouped):
            return columns
        columns["name"] = estimand.in_every_group(estimand.each.names).tolist()
        return {estimand.by + "_group" * (estimand.by in columns): estimand.labels} | columns

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Draw each estimate with its interval, and mark those that the noise swamps."""
        from matplotlib import pyplot as plt

        from curator.releases.plots import plot_estimates

        return plot_estimates(self, ax or plt.figure(), level)

    def to_json(self) -> str:
        """The text of release.json."""
        return self.record.to_json()

    def save(self, path: FilePath) -> None:
        """Write release.json to `path`, atomically."""
        self.record.save(path)

    def write(self, path: Path) -> None:
        """Write the JSON file, the table or the figure that `path` names."""
        if path.suffix == ".csv":
            rs.write_csv(path, self._columns())
        elif path.suffix == ".png":
            from curator.releases.plots import save_plot

            save_plot(self, path)
        else:
            self.save(path)

    def is_in(self, path: Path) -> bool:
        """Whether a release.json holds this same estimate, from the same query and day."""
        own, other = (
            (each.record.estimate, each.date, each.study.dataset, each.study.query.key)
            for each in (self, load_release(path))
        )
        return own == other

    def _findings_in_words(self) -> list[tuple[str, str]]:
        estimand, findings = self.study.estimand, self.record.findings
        if estimand.in_groups:
            heading = [("Quantity", each) for each in quantities_in_words(self)]
            return heading + [("", line) for line in table_lines(self)]
        each = zip(findings, self.estimate, *self.confidence_interval(), strict=False)
        facts = self.study.rows, estimand.counted
        return [line for finding, *values in each for line in finding.describe(*facts, *values)]

    def __str__(self) -> str:
        lines = self._findings_in_words() or [
            ("Quantity", self.quantities[0]),
            ("Estimate", " ".join(map(str, self.record.estimate))),
            ("Interval", "none was measured by release 0.1.0; `curator infer` gives a region"),
        ]
        estimand = self.study.estimand
        bounds = [
            f"{name} from {in_words(low)} to {in_words(high)}"
            for name, (low, high) in estimand.column_bounds.items()
            if np.isfinite(low) and name not in estimand.coded_columns
        ]
        lines += [("Bounds", f"{'; '.join(bounds)}. Other values were clipped to these")]
        unit = "row" if self.record.unit is None else f"{self.record.unit} and all of its rows"
        change = "replacing" if self.record.neighbours == "replace" else "adding or removing"
        lines += [("Privacy", f"{self.study.cost}, for {change} one {unit}")]
        lines += [("Date", f"{self.date}{' (stored answer, no new charge)' * self.repeated}")]
        return "\n".join(f"{label + ':' * bool(label):10}{text}" for label, text in lines)

    def __repr__(self) -> str:
        values = ", ".join(
            f"{name} {'swamped by noise' if swamped else f'{value:.6g} [{low:.6g}, {high:.6g}]'}"
            for name, swamped, value, low, high in zip(
                self.names,
                self.evidence.swamped,
                self.estimate,
                *self.confidence_interval(),
                strict=True,
            )
        )
        return f"<Release: {values} at {self.study.cost}, {self.date}>"


def load_release(path: FilePath) -> Release:
    """Read a release.json. A damaged file, or one in a newer format, raises ``ValueError``.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> _ = curator.release(study, table, ledger=ledger, out="public")
    >>> curator.load_release("public/release.json").quantities
    ['mean of hours']
    """
    return Release(load_record(ReleaseRecord, path, "release", version=VERSION))
