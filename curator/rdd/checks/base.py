"""What the checks share: their question to the data set, and the simulation of their power."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from curator.estimands.columns import Column, require_distinct
from curator.estimands.populations import Populations
from curator.mechanisms.additive import NoisySums
from curator.mechanisms.gaussian import Gaussian
from curator.mechanisms.laplace import Laplace
from curator.models.finite import CHUNK_DRAWS, DataModel
from curator.privacy.budget import Amount, Budget
from curator.privacy.ledger import Charge, Query
from curator.privacy.statistics import Frame
from curator.privacy.sums import UNBOUNDED, Columns, Neighbours, RowTerms
from curator.privacy.tails import require_level
from curator.rdd.checks.contrast import Contrast, NoisyTotals
from curator.rdd.checks.result import Bins, CheckResult
from curator.rdd.estimand import Discontinuity, DiscontinuityTuning
from curator.rdd.population import DiscontinuityPopulations, DiscontinuitySimulation, RunningLaw
from curator.records import parse_record
from curator.releases.pipeline import LedgerSource, Question, Quote, Tell, to_terminal
from curator.studies.base import VERSION, Study
from curator.studies.keys import later_fields
from curator.studies.load import private_study
from curator.studies.rows import TableSource
from randset.types import FilePath, Floats, Seed

MAX_DRAWS = 1_000_000


@dataclass(frozen=True)
class CheckPreview(Quote):
    """What a check would cost (nothing, if it was run before), and its power at each jump.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> preview = curator.checks.ManipulationTest(study, epsilon=0.5).preview(ledger=ledger)
    >>> preview.affordable, preview.answered
    (True, None)
    """

    power: dict[float, float]


class Check(ABC):
    """A private test of "no jump at the cutoff", for the design of an ``rdd`` study.

    Examples
    --------
    >>> import curator
    >>> check = curator.checks.ManipulationTest("rdd", epsilon=0.5)
    >>> isinstance(check, curator.checks.Check)
    True
    >>> false_alarms, power = check.power([0.0, 0.5], rng=0)
    >>> bool(false_alarms < 0.1), bool(power > 0.9)
    (True, True)
    """

    name: ClassVar[str]
    files: ClassVar[tuple[str, ...]]
    """What `run` writes to its folder."""
    terms: RowTerms
    description: str
    parameters: dict[str, Any]
    """Every public input that the sums depend on, beyond the running variable and its cutoff."""
    column: Column | None = None

    def __init__(
        self,
        study: Study | FilePath,
        epsilon: Amount,
        delta: Amount,
        bandwidth: float | None,
        kernel: str | None = None,
    ) -> None:
        self.budget, self.study = Budget.of(epsilon, delta), private_study(study)
        if not isinstance(self.study.estimand, Discontinuity):
            raise ValueError('a validity check needs a study whose estimand has kind = "rdd"')
        self.design = self.study.estimand
        keys = self.study.candidates[0].model_dump(include={"bandwidth", "kernel"})
        keys |= {
            k: v for k, v in {"bandwidth": bandwidth, "kernel": kernel}.items() if v is not None
        }
        tuning = parse_record(DiscontinuityTuning, keys, "the check", version=VERSION)
        if not isinstance(tuning.bandwidth, float):
            raise ValueError(
                "the study leaves its bandwidth open, so the check needs its own: give the one "
                "that the release names, with --bandwidth (bandwidth= in Python)"
            )
        self.window = self.design.window(tuning.bandwidth, tuning.kernel)

    @abstractmethod
    def _contrast(self, totals: NoisyTotals) -> Contrast:
        """The jump."""

    @abstractmethod
    def _material_jump(self, totals: NoisyTotals) -> float:
        """A jump that would matter. A check that would miss it is inconclusive."""

    def _bins(self, totals: NoisyTotals, level: float) -> Bins | None:
        return None

    def _as_answered(self, ledger: LedgerSource) -> Check:
        """This check, or an equivalent one that the ledger holds the answer to."""
        return self

    @property
    def _breaks(self) -> tuple[float, ...]:
        return self.window.breaks

    @property
    def largest_jump(self) -> float:
        """The size that no jump can pass."""
        return 2.0 if self.column is None else 2 * self.column.radius

    @property
    def columns(self) -> Columns:
        """The columns to read, with the bounds that they are clipped to."""
        own = {} if self.column is None else {self.column.name: self.column.bounds}
        return {self.design.running: UNBOUNDED, **own}

    @property
    def query(self) -> Query:
        """What the ledger knows the check by."""
        epsilon, delta = self.budget.epsilon.normalize(), self.budget.delta.normalize()
        key = {
            "check": self.name,
            "running": self.design.running,
            "cutoff": self.design.cutoff,
            "epsilon": f"{epsilon:f}",
            "delta": f"{delta:f}",
            **self.parameters,
        }
        if self.design.treatment in self.columns:
            codes = self.design.model_dump(include={"treated", "control"}, exclude_defaults=True)
            key |= later_fields(codes)
        return self.study.query_for(key, self.description + self.study.data.conditions, self.budget)

    def mechanism(self, frame: Frame) -> NoisySums:
        return NoisySums(
            [self.terms], frame, Gaussian if self.budget.delta else Laplace, self.budget
        )

    def run(
        self,
        table: TableSource,
        ledger: LedgerSource = None,
        *,
        level: float = 0.95,
        again: bool = False,
        out: FilePath | None = None,
        force: bool = False,
        tell: Tell = to_terminal,
    ) -> CheckResult:
        """Charge the ledger, add noise to the check's sums, and test from those alone.

        The same check on the same table returns the stored sums at no charge, at any `level`. With
        `out`, the result and its figure are written to that folder. The other arguments are as for
        `curator.release`.
        """
        require_level(level)
        check = self if again else self._as_answered(ledger)
        return _CheckQuestion(check, level, ledger).ask(table, out, again, force, tell)

    def power(
        self,
        jumps: ArrayLike,
        *,
        level: float = 0.95,
        sd: float | None = None,
        draws: int = 2000,
        add_remove: bool = False,
        rng: Seed = None,
    ) -> Floats:
        """Simulate how often the check finds each of these jumps. Nothing is read or charged.

        The rows near the cutoff range over the study's ``[simulation]``, and `sd` is the column's
        deviation around its mean. The power at a jump of 0 is the size.
        """
        require_level(level)
        sizes = np.asarray(jumps, dtype=float)
        if not (np.abs(sizes) <= self.largest_jump).all():
            raise ValueError(f"a jump must lie within ±{self.largest_jump:g}, not {sizes}")
        if not 1 <= draws <= MAX_DRAWS:
            raise ValueError(f"draws must be from 1 to {MAX_DRAWS:,}, not {draws}")
        if sd is not None and not 0 < sd < 1e100:
            raise ValueError(f"sd must be positive and finite, not {sd}")
        study, mechanism = self.study, self.mechanism(self.study.frame_for(add_remove))
        data = DataModel(study.rows, self.columns, partial(self._draw, sd), study.simulation)
        generator, found = np.random.default_rng(rng), np.zeros(sizes.shape)
        for (index, jump), done in product(np.ndenumerate(sizes), range(0, draws, CHUNK_DRAWS)):
            thetas = np.full((min(CHUNK_DRAWS, draws - done), 1), jump)
            samples = data.samples(thetas, 1, data.method([mechanism]), generator)
            sums = mechanism.simulate(samples.sums([mechanism], generator)[0], generator)
            with np.errstate(all="ignore"):
                jumped = self._contrast(NoisyTotals(sums, mechanism.sum_noise, study.data.max_rows))
                found[index] += np.count_nonzero(jumped.p_value < 1 - level)
        return found / draws

    def preview(
        self,
        ledger: LedgerSource = None,
        jumps: ArrayLike | None = None,
        *,
        level: float = 0.95,
        sd: float | None = None,
        again: bool = False,
        rng: Seed = 0,
    ) -> CheckPreview:
        """A dry run of `run`, with the power at `jumps`: by default, from none to large."""
        check = self if again else self._as_answered(ledger)
        question = _CheckQuestion(check, level, ledger)
        usual = self.largest_jump * np.array([0, 0.01, 0.02, 0.05, 0.1, 0.2])
        sizes = usual if jumps is None else np.ravel(jumps)
        power = check.power(sizes, level=level, sd=sd, add_remove=question.add_remove, rng=rng)
        by_jump = dict(zip(sizes.tolist(), power.tolist(), strict=True))
        return CheckPreview(**vars(question.quote(again)), power=by_jump)

    def _draw(self, sd: float | None, jumps: Floats, rng: np.random.Generator) -> Populations:
        simulation, bandwidth = self.study.simulation, np.array([self.window.bandwidth])
        assert isinstance(simulation, DiscontinuitySimulation)
        rows, breaks = self.study.rows, self._breaks
        running = self.design.running_law(simulation, bandwidth, breaks, jumps.shape, rows, rng)
        return self._populations(running, sd, jumps, rng)

    def _populations(
        self, running: RunningLaw, sd: float | None, jumps: Floats, rng: np.random.Generator
    ) -> Populations:
        """The study's curve for its own outcome, if it gives one, and otherwise a straight one."""
        assert self.column is not None
        keys: dict[str, Any] = {"level": self.column.middle, "bend": 0.0}
        if self.column.name == self.design.outcome:
            keys |= self.study.simulation.model_dump(exclude_none=True)
        simulation = DiscontinuitySimulation.model_validate(keys | ({"error_sd": sd} if sd else {}))
        return DiscontinuityPopulations(running, self.column, None, simulation, jumps, rng)

    def _choose_column(self, name: str, lower: float | None, upper: float | None) -> Column:
        """A column with its public bounds, which the study may already give."""
        require_distinct([self.design.running, name])
        for known in self.design.responses:
            if known.name == name:
                lower = known.lower if lower is None else lower
                upper = known.upper if upper is None else upper
        if lower is None or upper is None or not (abs(lower) <= 1e100 and abs(upper) <= 1e100):
            raise ValueError(f"the column {name!r} needs finite public bounds, lower and upper")
        return Column(name, float(lower), float(upper))


class _CheckQuestion(Question[CheckResult]):
    def __init__(self, check: Check, level: float, ledger: LedgerSource) -> None:
        super().__init__(check.study, ledger)
        self.check, self.level, self.query, self.files = check, level, check.query, check.files
        self.columns, self.frame = check.columns, self.study.frame_for(self.add_remove)
        self.coded = {k: v for k, v in check.design.coded_columns.items() if k in self.columns}
        self.mechanisms = [check.mechanism(self.frame)]

    @np.errstate(all="ignore")
    def conclude(self, charge: Charge, repeated: bool) -> CheckResult:
        check, level, frame = self.check, self.level, self.frame
        if charge.version == 1 and check.column is not None:
            # Its noise was scaled to twice the largest norm of a row's terms, in L2 as in L1.
            frame = replace(frame, neighbours=Neighbours(add_remove=True, max_rows=2))
        noise = check.mechanism(frame).sum_noise
        totals = NoisyTotals(np.array(charge.answer[0]), noise, self.study.data.max_rows)
        jump = check._contrast(totals)
        estimate, se, noise_se, critical_value = defined(
            [jump.estimate, jump.se, jump.noise_se, jump.critical_value(level)]
        )
        window: dict[str, Any] = {
            "bandwidth": check.window.bandwidth,
            "kernel": check.window.kernel,
        }
        reading = self.study.data.model_dump(include={"encoding", "decimal"}, exclude_none=True)
        return CheckResult(
            description=self.query.description,
            estimate=estimate,
            se=se,
            noise_se=noise_se,
            p_value=float(jump.p_value),
            level=level,
            critical_value=critical_value,
            material_jump=check._material_jump(totals),
            bins=check._bins(totals, level),
            **charge.cost.as_floats(),
            unit=self.account.unit,
            neighbours=self.account.neighbours,
            date=charge.date,
            dataset=self.query.dataset,
            parameters=dict(self.query.parameters) | window | reading,
            sums=totals.sums.tolist(),
            noise_sd=noise.sd,
        )


def defined(values: ArrayLike) -> tuple[float | None, ...]:
    return tuple(float(value) if np.isfinite(value) else None for value in np.ravel(values))
