"""Trying a study on a public table, where the right answer is known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from curator.estimands.base import Estimand
from curator.estimands.columns import in_words, listing
from curator.estimands.tables import NodeCounts
from curator.mappings.mapping import DecisionMapping
from curator.models.finite import FiniteSample
from curator.models.samples import RowSamples, Samples, SumSamples
from curator.privacy.ledger import Ledger, NeighbourKind
from curator.privacy.sums import Table, block_sums, chunks_of, complete_rows, row_count
from curator.privacy.tails import require_level
from curator.releases.pipeline import LedgerSource
from curator.studies.base import Study
from curator.studies.load import private_study
from curator.studies.mappings import adopted, given_mapping, own_mapping
from curator.studies.public import PublicRows, read_public_rows
from curator.studies.rows import TableSource
from curator.studies.trials import Trials, known_mean, simulate_trials, without_noise
from randset.types import FilePath, Floats, Seed

MAX_REPEATS = 100_000
_BATCH_COUNTS = 10_000_000


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How a study did on tables that were resampled from a public one.

    Attributes
    ----------
    names, value
        θ's coordinates, and their values in the whole table with no level and no noise. A group
        with no rows has NaN. The errors leave out such groups, and those that are swamped.
    rmse
        The root mean squared distance from the estimate to `value`. It includes sampling error,
        and the bias of clipping, trimming or a bandwidth.
    errors
        Its part (p,) in each coordinate.
    quantity_rmse
        The same distance to the quantity that each release names.
    coverage, width, level
        The share of the intervals at `level` that held that quantity, and their median width (p,).
    swamped
        The share of the measurements that the noise swamped.
    baselines
        `rmse` for each member as the only one, with the whole budget, by label.
    promised
        The RMSE that the study's simulation gives at this θ, in a favourable, a typical and an
        unfavourable population: the 10th, 50th and 90th percentiles.
    unit
        The column of the units that were resampled whole, or None if single rows were.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> trial = curator.evaluate(study, table, repeats=50, rng=0)
    >>> trial.names, trial.value.round()
    (['hours'], array([37.]))
    """

    names: list[str]
    value: Floats
    rmse: float
    errors: Floats
    quantity_rmse: float
    coverage: float
    width: Floats
    level: float
    swamped: float
    baselines: dict[str, float]
    promised: tuple[float, float, float]
    repeats: int
    unit: str | None

    def to_frame(self) -> pd.DataFrame:
        """The RMSE of the study, and then of each member alone."""
        errors = {"the study": self.rmse, **self.baselines}
        return pd.DataFrame({"rule": list(errors), "rmse": list(errors.values())})

    def __repr__(self) -> str:
        low, typical, high = self.promised
        values = listing([f"{n} {v:.6g}" for n, v in zip(self.names, self.value, strict=True)])
        widths = listing([in_words(float(f"{width:.3g}")) for width in self.width])
        lines = [
            f"True value:     {values}",
            f"Real error:     {self.rmse:.3g} (RMSE over {self.repeats:,} resampled tables)",
            f"                {self.quantity_rmse:.3g} about the quantity that each release names",
            f"Promised error: {typical:.3g} ({low:.3g} to {high:.3g})",
            f"Coverage:       {self.coverage:.1%} of the {self.level:.0%} intervals",
            f"Median width:   {widths}",
        ]
        if self.unit is not None:
            lines.append(f"Resampled:      all the kept rows of each {self.unit} together")
        if self.swamped:
            lines.append(f"Swamped:        {self.swamped:.1%} of the measurements")
        if len(self.baselines) > 1:
            lines.append("Each member alone, with the whole budget:")
            lines += [f"{error:12.3g}  {label}" for label, error in self.baselines.items()]
        return "\n".join(lines)


def evaluate(
    study: Study | FilePath,
    public_table: TableSource,
    repeats: int = 200,
    rng: Seed = 0,
    *,
    mapping: DecisionMapping | FilePath | None = None,
    level: float = 0.95,
    ledger: LedgerSource = None,
) -> Evaluation:
    """Run a study many times on a public table, and measure its real error and coverage.

    Each run draws the study's number of rows from the table, with replacement, and adds seeded
    noise. Nothing is charged and **nothing is private**, so never pass a confidential table.

    If the `ledger` knows the study's data set, its neighbours and its unit apply. The table must
    then have the unit's column, and each run draws whole units.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> curator.evaluate(study, table, repeats=50, rng=0).rmse < 0.5
    True
    """
    require_level(level)
    if not 2 <= repeats <= MAX_REPEATS:
        raise ValueError(f"repeats must be from 2 to {MAX_REPEATS:,}, not {repeats}")
    study, generator = private_study(study), np.random.default_rng(rng)
    estimand: Estimand[Any, Any] = study.estimand
    unit, neighbours = _registration(Ledger(ledger), study.dataset)
    rows = read_public_rows(public_table, estimand, study.data, unit)
    if not row_count(rows.kept):
        raise ValueError("the table has no row that the study can use")
    rule = adopted(given_mapping(mapping, study) or own_mapping(study), study)
    model = study.model_for(neighbours == "add-remove")
    value = estimand.value(rows.kept, study.candidates[0])
    if not np.isfinite(value).any():
        raise ValueError(f"the {estimand.summary} is undefined in this table: no row has a value")
    singles = study.alone(model.frame)
    samples = _resamples(rows, model, repeats, generator)
    trials = Trials.run(model, rule, singles, value[None], samples, generator, estimand.in_groups)

    sums = block_sums(
        chunks_of(rows.kept, complete_rows(rows.kept)),
        [(single.parts, 1) for single in singles],
        bytes,
    )
    quantities = np.array(list(map(without_noise, singles, sums)))
    points, chosen, evidence = trials.selection
    named = quantities[chosen, np.arange(len(value))]
    low, high = model.frame.interval(evidence, points, level)
    slack = 1e-9 * np.abs(named)  # the rounding of the terms
    covered = (low - slack <= named) & (named <= high + slack)
    # Of a quantity that the table leaves undefined, such as a mean of no rows, claim nothing.
    defined = np.isfinite(named)
    covered |= ~defined & evidence.swamped
    squares = known_mean(np.where(defined, trials.points - named, 0) ** 2, 0)
    promised = simulate_trials(study, model, rule, generator, value).spread_of_errors()
    return Evaluation(
        names=estimand.names,
        value=value,
        rmse=float(trials.rmse(trials.points)),
        errors=trials.errors(trials.points)[0],
        quantity_rmse=float(np.sqrt(np.nansum(squares))),
        coverage=float(covered.mean()),
        width=np.median(high - low, axis=0),
        level=level,
        swamped=float(evidence.swamped.mean()),
        baselines=dict(zip(study.labels, trials.rmse(trials.alone).tolist(), strict=True)),
        promised=tuple(np.sqrt(np.nansum(promised[:, np.isfinite(value)] ** 2, axis=1)).tolist()),
        repeats=repeats,
        unit=unit,
    )


def _registration(ledger: Ledger, dataset: str) -> tuple[str | None, NeighbourKind]:
    """The data set's unit and neighbours, or the defaults if it is not registered yet."""
    accounts = ledger.accounts() if ledger.path.exists() else []
    known = ((each.unit, each.neighbours) for each in accounts if each.name == dataset)
    return next(known, (None, "replace"))


def _resamples(
    rows: PublicRows, model: FiniteSample, repeats: int, rng: np.random.Generator
) -> Iterator[Samples]:
    """Each of N draws takes any one unit with a chance of 1 in the table's length, or none."""
    kept, size = rows.kept, model.frame.rows
    units = np.arange(row_count(kept)) if rows.units is None else rows.units
    count = int(units.max()) + 1
    if any(mechanism.blocks > 1 for mechanism in model.mechanisms):

        def tables(seed: int) -> Iterator[Table]:
            own = np.random.default_rng(seed)
            for _ in range(repeats):
                drawn = own.integers(count, size=own.binomial(size, count / rows.length))
                times = np.bincount(drawn, minlength=count)[units]
                yield {name: values.repeat(times) for name, values in kept.items()}

        yield RowSamples(partial(tables, int(rng.integers(2**63))), model.columns)
        return
    copies = np.ones(count, int)
    if rows.units is None:  # equal rows are one node
        distinct = pd.DataFrame(kept).value_counts(sort=False)
        kept = {name: distinct.index.get_level_values(name).to_numpy(float) for name in kept}
        copies, units = np.array(distinct, float), np.arange(len(distinct))
    batch, weights = max(_BATCH_COUNTS // len(units), 1), copies[None] / rows.length
    for done in range(0, repeats, batch):
        counts = NodeCounts(kept, weights, size, min(batch, repeats - done), rng, units)
        yield SumSamples([counts] * model.data.parts)
