"""Private quantiles on real columns, beside OpenDP's: ``python -m benchmarks.quantiles``.

It prints the table of docs/quantiles.md.
"""

from typing import NamedTuple

import cyclopts
import numpy as np
import opendp.prelude as dp

import curator
from benchmarks.real_tables import table

QUARTILES = [0.25, 0.5, 0.75]
HELD_OUT = {
    "Mroz": ["inc"],
    "abortion": ["ir", "crack"],
    "adult_services": ["llength"],
    "anes96": ["popul"],
    "black_politicians": ["black_medianhh", "urbanpercent"],
    "castle": ["burglary"],
    "close_college": ["exper"],
    "cps_mixtape": ["re75"],
    "engel": ["foodexp"],
    "grunfeld": ["invest"],
    "modechoice": ["invt"],
    "nhefs": ["dbp"],
    "nsw_mixtape": ["re78"],
    "randhie": ["fmde"],
    "social_insure": ["age"],
    "star98": ["LOWINC"],
    "sunspots": ["SUNACTIVITY"],
    "texas": ["wmprison"],
}
"""Columns that played no part in choosing the estimator's rules."""
SETTINGS = [
    (QUARTILES, 16_000, 1),
    (QUARTILES, 16_000, 0.1),
    (QUARTILES, 2000, 1),
    (QUARTILES, 500, 1),
    ([0.1, 0.9], 2000, 1),
    ([0.5], 16_000, 1),
    ([0.5], 16_000, 0.1),
    ([0.5], 2000, 1),
    ([0.5], 500, 1),
    ([0.5], 200, 1),
    ([0.9], 2000, 1),
    ([0.01], 16_000, 1),
    ([0.99], 16_000, 1),
]
GRIDS = 101, 1001, 10_001
LOOSENESS = 100


def opendp_quantile(grid: np.ndarray, q: float, rows: int, epsilon: float):
    """OpenDP's measurement for replacing one of a known number of rows, and its noise's scale."""
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False), rows), dp.symmetric_distance()

    def build(scale: float):
        return dp.m.make_private_quantile(*space, dp.max_divergence(), grid.tolist(), q, scale)

    scale = build(1.0).map(2) / epsilon
    return build(scale), scale


class Resamples:
    """Tables that are drawn from one column. Every estimator gets the same ones."""

    def __init__(self, values: np.ndarray, shares: list[float], rows: int, repeats: int) -> None:
        self.shares, self.rows = shares, rows
        self.truth = np.quantile(values, shares, method="inverted_cdf")
        self.distinct, places = np.unique(values, return_inverse=True)
        drawn = np.random.default_rng(1).choice(places, (repeats, rows))
        self.counts = np.array([np.bincount(each, minlength=len(self.distinct)) for each in drawn])
        self.ranks = np.pad(self.counts.cumsum(axis=1), [(0, 0), (1, 0)])

    def rmse(self, points: np.ndarray) -> float:
        return float(np.sqrt(np.square(points - self.truth).sum(axis=1).mean()))

    def peer(self, epsilon: float, grid: np.ndarray, real: bool = False) -> np.ndarray:
        """The quantiles share ε. Unless `real`, permute-and-flip is drawn with seeded noise."""
        rng, points = np.random.default_rng(0), []
        below = self.ranks[:, self.distinct.searchsorted(grid)]
        above = self.rows - self.ranks[:, self.distinct.searchsorted(grid, "right")]
        for q in self.shares:
            own = grid if real else grid[:2]
            measurement, scale = opendp_quantile(own, q, self.rows, epsilon / len(self.shares))
            if real:
                points.append([measurement(self.distinct.repeat(n).tolist()) for n in self.counts])
            else:
                scores = abs((1 - q) * below - q * above)
                points.append(grid[(scores - rng.exponential(scale, scores.shape)).argmin(axis=1)])
        return np.transpose(points)


def tight_bounds(values: np.ndarray) -> tuple[float, float]:
    top = 10 ** np.ceil(np.log10(abs(values).max()))
    return -top * (values.min() < 0), top


class Result(NamedTuple):
    over_peer: float
    """Our RMSE over OpenDP's on its finest grid."""
    over_best_peer: float
    """The same on the grid that is best in hindsight."""
    coverage: float
    width: float
    """The median width over 3.92 RMSE."""


def compare(
    values: np.ndarray, shares: list[float], rows: int, epsilon: float, repeats: int
) -> Result:
    lower, upper = tight_bounds(values)
    tables, least = Resamples(values, shares, rows, repeats), 1e-6 * upper
    grids = (np.linspace(lower, upper, points) for points in GRIDS)
    peers = [max(tables.rmse(tables.peer(epsilon, grid)), least) for grid in grids]
    bounds = {"lower": LOOSENESS * lower, "upper": LOOSENESS * upper}
    content = {
        "dataset": "public",
        "rows": rows,
        "estimand": {"kind": "quantile", "columns": "x", "q": shares, **bounds},
        "candidate": [{"mechanism": "laplace", "epsilon": epsilon}],
    }
    model = curator.PrivateStudy.model_validate(content).model
    sums = model.mechanisms[0].parts[0].resampled({"x": tables.distinct}, tables.counts[:, None])
    members = model.measure([sums[:, None]], np.random.default_rng(0))
    low, high = (end[:, 0] for end in model.frame.interval(members.evidence, members.points, 0.95))
    rmse, slack = tables.rmse(members.points[:, 0]), 1e-9 * abs(tables.truth)
    coverage = np.mean((low - slack <= tables.truth) & (tables.truth <= high + slack))
    width = np.linalg.norm(np.median(high - low, axis=0)) / max(3.92 * rmse, least)
    return Result(rmse / peers[-1], rmse / min(peers), coverage, width)


def column(source: str, name: str) -> np.ndarray:
    return table(source)[name].dropna().to_numpy(float)


def print_table(repeats: int) -> None:
    heads = ["q", "N", "ε", "CPS earnings", "Median ratio", "Within a tenth", "Of the best grid"]
    heads += ["Least coverage", "Too wide"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    columns = [column(source, name) for source, names in HELD_OUT.items() for name in names]
    for shares, rows, epsilon in SETTINGS:
        results = [compare(each, shares, rows, epsilon, repeats) for each in columns]
        over_peer, over_best_peer, coverage, width = np.transpose(results)
        cells = [
            ", ".join(map(str, shares)),
            f"{rows:,}",
            epsilon,
            f"{compare(column('cps_mixtape', 're78'), shares, rows, epsilon, repeats)[0]:.2f}",
            f"{np.median(over_peer):.2f}",
            np.sum(over_peer <= 1.1),
            np.sum(over_best_peer <= 1.1),
            f"{coverage.min():.1%}",
            np.sum(width > 1.5),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(*, repeats: int = 1000) -> None:
    """Print the table in Markdown, and then check the peer's seeded twin against OpenDP itself."""
    print_table(repeats)
    values = column("cps_mixtape", "re78")
    tables, grid = (
        Resamples(values, QUARTILES, 1000, repeats),
        np.linspace(*tight_bounds(values), 101),
    )
    real, twin = (abs(tables.peer(0.3, grid, real) - tables.truth) for real in (True, False))
    print(f"Mean absolute error of OpenDP {real.mean():.0f}, of its twin {twin.mean():.0f}")


if __name__ == "__main__":
    cyclopts.run(main)
