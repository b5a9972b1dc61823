"""What a private study's report adds: the mapping against its alternatives, and under doubt."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curator.mappings.fit import Fit, Section, rmse
from curator.models.finite import FiniteSample
from curator.models.members import Members
from curator.models.simulation import simulate_sets
from curator.privacy.budget import Budget
from randset.types import Floats, Progress

BEST_ALONE = "best single candidate, whole budget"


@dataclass(frozen=True)
class Retrial:
    """Fresh simulations of other models at a fit's held-out θ's."""

    fit: Fit
    seed: int
    executor: Executor | None
    progress: Progress | None

    @cached_property
    def thetas(self) -> Floats:
        return self.fit.held_out.thetas

    def members(self, model: FiniteSample) -> Members:
        # One seed for every model, so that differences between them are not Monte Carlo error.
        members = simulate_sets(
            model,
            self.thetas,
            rng=np.random.default_rng([self.seed, 1]),
            executor=self.executor,
            progress=self.progress,
            stage="Trying alternatives",
        )
        assert isinstance(members, Members)
        return members

    def member_errors(self, model: FiniteSample) -> list[float]:
        return [rmse(points, self.thetas) for points in self.members(model).points.swapaxes(0, 1)]

    def whole_budget(self, alone: FiniteSample, cost: Budget) -> Section:
        errors = dict(zip(alone.labels, self.member_errors(alone), strict=True))
        best = min(errors, key=errors.__getitem__)
        if len(errors) == 1:
            advice = "The study has one candidate, so it can be released without a mapping."
        elif errors[best] < self.fit.rmse:
            advice = f"Candidate {best} would do better alone than the mapping does."
        else:
            advice = "The mapping does better than any of them would alone."
        return Section(
            "One candidate with the whole budget",
            f"A release pays for every candidate: {cost} in all. The alternative is to spend all "
            f"of that on one. {advice}",
            ("Rule", "RMSE"),
            (("the mapping", self.fit.rmse), *((f"only {k}", e) for k, e in errors.items())),
        )

    def departures(self, models: Mapping[str, tuple[FiniteSample, FiniteSample]]) -> Section:
        """`models` has the shared-budget and whole-budget models by name, the assumed one first."""
        alone = {name: self.member_errors(whole) for name, (_, whole) in models.items()}
        best = int(np.argmin(next(iter(alone.values()))))
        return Section(
            "If the assumptions are off",
            "The mapping stays as fitted while the simulated data change in one way at a time. "
            "The privacy guarantee does not rest on any of these assumptions.",
            ("Simulated data", "RMSE of the mapping", f"RMSE of only candidate {best + 1}"),
            tuple(
                (name, rmse(self.fit.mapping(self.members(shared)), self.thetas), alone[name][best])
                for name, (shared, _) in models.items()
            ),
        )


def assumptions(model: FiniteSample, stated: Collection[str]) -> Section:
    how = "row by row" if model.method == "rows" else "through a normal law for their sums"
    return Section(
        "What the simulation assumes",
        f"No confidential data were read. Tables of {model.frame.rows:,} rows were simulated "
        f"{how}, with these [simulation] keys.",
        ("Key", "Value", "From"),
        tuple(
            (key, "automatic" if value is None else str(value), source)
            for key, value in model.simulation.model_dump().items()
            for source in ["the study" if key in stated else "the default"]
        ),
    )
