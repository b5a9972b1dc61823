"""The result of a calibration."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from textwrap import fill

import numpy as np

from curator.mappings.checks import SetsOrMembers
from curator.mappings.mapping import DecisionMapping, describe
from curator.mappings.record import Accuracy, FamilyName
from randset.types import Floats

_FAR_PAST = 5
"""The verdict names a coordinate that misses its own tolerance by this factor."""


def rmse(points: Floats, thetas: Floats, weights: Floats | float = 1.0) -> float:
    """The root of the mean squared distance between (K, p) `points` and `thetas`."""
    return float(np.sqrt(np.square((points - thetas) * weights).sum(axis=1).mean()))


@dataclass(frozen=True)
class Trial:
    """One candidate, and its error on the sets used for choosing, with `Fit.axis_weights`."""

    family: FamilyName
    degree: int
    rmse: float


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The pairs used for neither fitting nor choosing, and the mapping's point for each."""

    thetas: Floats
    sets: SetsOrMembers
    selected: Floats


@dataclass(frozen=True)
class Section:
    """A titled paragraph and an optional table that a study adds to its report, all plain text."""

    title: str
    text: str
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str | float, ...], ...] = ()


@dataclass(frozen=True)
class Briefing:
    """What a private study's report opens with, in place of a verdict on recovering θ."""

    headline: str
    facts: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A calibrated mapping, with its error on sets that it has not seen.

    Attributes
    ----------
    mapping
        The decision mapping.
    rmse
        The root mean squared distance from τ(T) to θ on the held-out sets.
    baselines
        The same error for simple rules, by name.
    spread
        The root mean squared distance of the θ's from their mean.
    tolerance
        The largest `rmse` that counts as recovering θ, in the units of θ.
    axis_weights
        The factors (p,) on each coordinate's error in fitting, choosing and the verdict. They are
        all 1 unless the coordinates differ in spread.
    trials, skipped
        Every candidate that was tried, and why each remaining family was not.
    held_out
        The pairs behind `rmse`.
    size
        The number of pairs in all.
    seed
        The integer that reproduces the fit, or None if a generator was given.
    title, description, settings, briefing, sections
        What the report says of the study.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> fit.mapping, fit.within_tolerance
    (<DecisionMapping: vertex, degree 1 in 1-D>, True)
    """

    mapping: DecisionMapping
    rmse: float
    baselines: dict[str, float]
    spread: float
    tolerance: float
    axis_weights: Floats
    trials: tuple[Trial, ...]
    skipped: dict[FamilyName, str]
    held_out: HeldOut
    size: int
    seed: int | None
    title: str = "Calibration"
    description: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    briefing: Briefing | None = None
    sections: tuple[Section, ...] = ()

    def with_record(self, **keys: object) -> Fit:
        """The same fit, with these keys of its mapping.json changed."""
        return replace(self, mapping=DecisionMapping(self.mapping.record.model_copy(update=keys)))

    @property
    def within_tolerance(self) -> bool:
        """Whether the mapping recovers θ to within `tolerance` on the held-out sets.

        The error must be that small both in θ's own units and with `axis_weights`.
        """
        return max(self.rmse, self.weighted_rmse) <= self.tolerance

    @property
    def weighted_rmse(self) -> float:
        """`rmse`, once every coordinate is scaled to the same spread."""
        return rmse(self.held_out.selected, self.held_out.thetas, self.axis_weights)

    @property
    def accuracy(self) -> Accuracy:
        """The figures that mapping.json publishes."""
        return Accuracy(
            rmse=self.rmse,
            tolerance=self.tolerance,
            within_tolerance=self.within_tolerance,
            held_out_sets=len(self.held_out.thetas),
            baselines=self.baselines,
        )

    @property
    def verdict(self) -> str:
        """The outcome in one sentence."""
        if self.briefing is not None:
            return self.briefing.headline
        opening = f"The mapping {'recovers' if self.within_tolerance else 'does not recover'} θ"
        relation = "within" if self.rmse <= self.tolerance else "not within"
        return (
            f"{opening}: its error on {len(self.held_out.thetas):,} sets it has not seen "
            f"is {self.rmse:.3g}, "
            f"{relation} the tolerance of {self.tolerance:.3g}{self._caveat()}."
        )

    def _caveat(self) -> str:
        """Name a coordinate whose failure is hidden in `rmse` by the others."""
        thetas, selected = self.held_out.thetas, self.held_out.selected
        spreads = thetas.std(axis=0)
        spreads[spreads * self.axis_weights <= 1e-12 * self.spread] = np.inf
        shares = np.sqrt(np.square(selected - thetas).mean(axis=0)) / spreads
        worst = int(shares.argmax())
        hidden = len(shares) > 1 and shares[worst] > _FAR_PAST * self.tolerance / self.spread
        if self.rmse > self.tolerance or (self.within_tolerance and not hidden):
            return ""
        return f", but coordinate {worst + 1} alone errs by {shares[worst]:.0%} of its own spread"

    def table(self) -> list[tuple[str, float]]:
        """The mapping's held-out error, then each baseline's from best to worst."""
        name = f"mapping ({describe(self.mapping.family, self.mapping.degree)})"
        return [(name, self.rmse), *sorted(self.baselines.items(), key=lambda row: row[1])]

    def __repr__(self) -> str:
        rows = self.table()
        width = max(len(name) for name, _ in rows)
        lines = [f"{name:{width}}  {error:.3g}" for name, error in rows]
        table = ["", f"{'rule':{width}}  RMSE", *lines] if self.baselines else []
        if self.briefing is None:
            return "\n".join([self.verdict, *table])
        facts = [f"{name + ':':16}{text}" for name, text in self.briefing.facts.items()]
        return "\n".join([*(fill(fact, 100, subsequent_indent=" " * 16) for fact in facts), *table])
