"""The populations that calibration, dry runs and simulated inference range over."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import PlainValidator

from curator.estimands.tables import NodeCounts, Sampling, SimulatedTables
from curator.privacy.sums import Table, clipped
from curator.records import Record
from randset.types import Floats

PILOT_SLACK = 1.25
"""The confidential table is taken to be within this factor of its pilot, in each trait."""
_MOST_MISSING = 0.9


def trait(least: float, most: float) -> PlainValidator:
    """The rule for a key that takes one value from `least` to `most`, or a range [low, high]."""

    def read(given: Any) -> float | tuple[float, ...] | None:
        if given is None:
            return None
        ends = given if isinstance(given, list | tuple) else [given, given]
        if len(ends) != 2 or not all(isinstance(end, int | float) for end in ends):
            raise ValueError(f"give a number, or a range as [low, high], not {given!r}")
        if not least <= ends[0] <= ends[1] <= most:
            raise ValueError(f"it must lie from {least:g} to {most:g}, low end first, not {given}")
        return float(ends[0]) if ends[0] == ends[1] else tuple(map(float, ends))

    return PlainValidator(read)


def around(values: Any, least: float = 1e-100, most: float = 1e100) -> list[float]:
    """The range of a positive trait in tables like a pilot that has these `values` of it."""
    ends = np.clip([np.min(values) / PILOT_SLACK, np.max(values) * PILOT_SLACK], least, most)
    return [float(f"{end:.3g}") for end in ends]


def complement_around(shares: Any) -> list[float]:
    """The range of a share whose complement takes these values in a pilot."""
    return (
        [round(1 - end, 6) for end in reversed(around(shares, 1e-6, 1))]
        if np.min(shares) < 1
        else [0, 0]
    )


class Simulation(Record):
    """A ``[simulation]`` table. A key pins a trait or narrows its range; the rest range freely."""

    pilot: str | None = None
    """A public table like the confidential one."""
    pilot_unit: str | None = None
    """Its column that says whose each row is, so that each unit keeps `max_rows` rows."""
    pilot_rows: int | None = None
    """Set once the pilot has been read into ranges, so that a published study needs no file."""
    scale: Annotated[Any, trait(1e-100, 1e100)] = None
    """The distance from θ to 0, or to the nearest value to 0 that the bounds allow."""
    missing: Annotated[Any, trait(0, 1 - 1e-9)] = None
    """The chance that a row adds nothing, because it is incomplete or filtered out."""
    dispersion: Annotated[Any, trait(1e-30, 1)] = None
    """A column's variance, as a share of the largest that its bounds and its mean allow."""
    method: Literal["auto", "normal", "rows"] = "auto"

    def draw(
        self, key: str, default: tuple[Any, Any], shape: tuple[int, ...], rng: np.random.Generator
    ) -> Floats:
        """Values of a trait: uniform on its range, or log-uniform if that is positive."""
        given = getattr(self, key)
        low, high = default if given is None else np.broadcast_to(given, 2)
        return spread_over(low, high, rng.random(shape))

    def least_favourable(self) -> Self:
        """With as many missing rows and as much variance as the default range, where left open."""
        worst = {"missing": _MOST_MISSING, "dispersion": 1.0}
        return self.model_copy(update={k: v for k, v in worst.items() if getattr(self, k) is None})

    def draw_missing(self, count: int, rng: np.random.Generator) -> Floats:
        if self.missing is None:  # most tables lack a few rows, and some lack most
            return _MOST_MISSING * rng.random(count) ** 4
        return self.draw("missing", (0, 0), (count,), rng)


def spread_over(low: Any, high: Any, shares: Floats) -> Floats:
    """The values at these `shares` of the way from `low` to `high`, in logarithms if positive."""
    positive = np.all(np.greater(low, 0))
    return np.asarray(low * (high / low) ** shares if positive else low + (high - low) * shares)


class Populations(ABC):
    """The laws of one complete row in K populations. Values are clipped as real ones are."""

    @abstractmethod
    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        """Draw independent rows, where K is 1."""

    @abstractmethod
    def tables(self, part: int, sampling: Sampling, rng: np.random.Generator) -> SimulatedTables:
        """Draw tables for the estimand's statistic of this index, at a cost that is free of N."""


class NodePopulations(Populations):
    """Laws for which finitely many rows can stand."""

    @abstractmethod
    def nodes(self, part: int) -> tuple[Table, Floats]:
        """Those rows, and their probabilities.

        The columns and the probabilities broadcast to one shape, (K, ...). They must give the
        first two moments of the terms of this statistic, at every level.
        """

    def tables(self, part: int, sampling: Sampling, rng: np.random.Generator) -> NodeCounts:
        table, weights = self.nodes(part)
        weights, *columns = np.broadcast_arrays(weights, *table.values())
        nodes = clipped(dict(zip(table, map(np.ravel, columns), strict=True)), sampling.columns)
        weights = weights.reshape(len(sampling.complete), -1)
        weights = weights * sampling.complete / weights.sum(axis=1, keepdims=True)
        return NodeCounts(nodes, weights, sampling.rows, sampling.repeats, rng)
