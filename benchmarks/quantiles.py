"""Private quantiles on real columns, beside OpenDP's: ``python -m benchmarks.quantiles``.

It prints the tables of docs/quantiles.md.
"""

import cyclopts
import numpy as np
import opendp.prelude as dp

import curator
from benchmarks.real_tables import table

QUARTILES = [0.25, 0.5, 0.75]
COLUMNS = [
    ("cps_mixtape", "re78"),
    ("cps_mixtape", "age"),
    ("randhie", "mdvis"),
    ("randhie", "disea"),
    ("credit_cards", "BillApril"),
    ("gapminder", "gdpPercap"),
    ("nhefs_complete", "wt82_71"),
    ("nhefs_complete", "ht"),
    ("avocado", "AveragePrice"),
    ("close_college", "lwage"),
]
LATER = [
    ("scorecard", "earnings_med"),
    ("thornton_hiv", "distvct"),
    ("restaurant_inspections", "inspection_score"),
    ("gapminder", "pop"),
]
"""Added after most of the estimator's rules were fixed."""
SETTINGS = [
    (QUARTILES, 16_000, 1),
    (QUARTILES, 16_000, 0.1),
    (QUARTILES, 2000, 1),
    ([0.5], 2000, 1),
    (QUARTILES, 500, 1),
]
TAILS = [([0.1, 0.9], 2000, 1), ([0.01], 16_000, 1), ([0.99], 16_000, 1)]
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

    def sample_quantiles(self) -> np.ndarray:
        """Without any privacy."""
        places = [(self.ranks[:, 1:] < q * self.rows).sum(axis=1) for q in self.shares]
        return self.distinct[np.transpose(places)]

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


def cell(values: np.ndarray, shares: list[float], rows: int, epsilon: float, repeats: int) -> str:
    lower, upper = tight_bounds(values)
    tables, least = Resamples(values, shares, rows, repeats), 1e-6 * upper
    grids = (np.linspace(lower, upper, points) for points in GRIDS)
    peer = max(min(tables.rmse(tables.peer(epsilon, grid)) for grid in grids), least)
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
    plain = f" ({tables.rmse(tables.sample_quantiles()) / peer:.2f})" * bool(rmse > 1.1 * peer)
    return f"{rmse / peer:.2f}{plain}, {coverage:.0%}, {width:.1f}"


def print_table(settings: list, repeats: int) -> None:
    heads = [f"q = {', '.join(map(str, q))}; N = {n:,}; ε = {e:g}" for q, n, e in settings]
    print(f"| column | {' | '.join(heads)} |\n{'|---' * (len(heads) + 1)}|")
    for source, name in COLUMNS + LATER:
        values = table(source)[name].dropna().to_numpy(float)
        cells = " | ".join(cell(values, *each, repeats) for each in settings)
        print(f"| {source} `{name}` | {cells} |", flush=True)
    print()


def main(*, repeats: int = 500) -> None:
    """Print the tables in Markdown, and then check the peer's seeded twin against OpenDP itself."""
    print_table(SETTINGS, repeats)
    print_table(TAILS, repeats)
    values = table("cps_mixtape")["re78"].to_numpy(float)
    tables, grid = (
        Resamples(values, QUARTILES, 1000, repeats),
        np.linspace(*tight_bounds(values), 101),
    )
    real, twin = (tables.rmse(tables.peer(0.3, grid, real)) for real in (True, False))
    print(f"RMSE of OpenDP {real:.0f}, of its twin {twin:.0f}")


if __name__ == "__main__":
    cyclopts.run(main)
