"""Table 1 and Figure 1: a local linear estimate with Laplace noise of a fixed variance."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from curator import rdd
from randset.types import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIZES = (500, 2000, 5000)
LEVELS = (0.05, 0.01)
PRINTED = {
    0.0: [(1, 1), (1, 1), (1, 1)],
    0.002: [(0.6846, 0.3706), (0.7252, 0.3880), (0.7260, 0.3844)],
    2.0: [(0.0666, 0.0286), (0.0664, 0.0290), (0.0694, 0.0284)],
    200.0: [(0.056, 0.023), (0.0666, 0.0272), (0.0594, 0.0250)],
}
"""The paper's rejection rates by noise variance, then sample size, then level."""

SCALE_READING = {
    label: 2 * (4 * rdd.PAPER_DESIGN.error_sd * math.sqrt(3) / epsilon) ** 2
    for label, epsilon in {0.002: 10, 2.0: 1, 200.0: 0.1}.items()
}
"""Each column's variance if the paper's 4·0.12952·√3 is a sensitivity, with ε = 10, 1 and 0.1."""


def rejection_rates(replications: int = 5000, seed: int = 0) -> dict[float, Floats]:
    """How often "no effect" is rejected, (size, level), for each variance of either reading."""
    rng = np.random.default_rng(seed)
    fits = [
        [rdd.local_linear(*rdd.PAPER_DESIGN.sample(size, rng=rng)) for _ in range(replications)]
        for size in SIZES
    ]
    estimates = np.array([[fit.estimate for fit in row] for row in fits])
    errors = np.array([[fit.se for fit in row] for row in fits])
    critical = [NormalDist().inv_cdf(1 - level / 2) for level in LEVELS]
    rates = {}
    for variance in (*PRINTED, *SCALE_READING.values()):
        noisy = estimates + rng.laplace(0, math.sqrt(variance / 2), estimates.shape)
        statistics = np.abs(noisy) / np.sqrt(errors**2 + variance)
        rates[variance] = (statistics[..., None] > critical).mean(axis=1)
    return rates


def table_1(replications: int) -> list[tuple[str, ...]]:
    rates = rejection_rates(replications)

    def cells(values: Floats | list) -> list[str]:
        return [f"{five:.4f}, {one:.4f}" for five, one in values]

    rows = [("Column", "Source", *(f"N = {size}" for size in SIZES))]
    for label, printed in PRINTED.items():
        rows.append((f"**{label:g}**", "printed", *cells(printed)))
        rows.append(("", f"ours, variance {label:g}", *cells(rates[label])))
        if label in SCALE_READING:
            variance = SCALE_READING[label]
            rows.append(("", f"ours, variance {variance:.3g}", *cells(rates[variance])))
    return rows


def figure_1(figure: Figure) -> None:
    rng, sizes = np.random.default_rng(1), np.arange(300, 4001, 100)
    samples = [rdd.PAPER_DESIGN.sample(sizes[-1], rng=rng) for _ in range(20)]
    paths = np.array([[rdd.local_linear(x[:n], y[:n]).estimate for x, y in samples] for n in sizes])
    for ax, variance in zip(figure.subplots(2, 2, sharex=True).flat, PRINTED, strict=True):
        noise = rng.laplace(0, math.sqrt(variance / 2), paths.shape)
        ax.plot(sizes, paths + noise, color="C0", alpha=0.5, linewidth=0.6)
        ax.axhline(rdd.PAPER_DESIGN.effect, color="black", linewidth=1)
        ax.set_title(f"Noise variance {variance:g}" if variance else "No noise")
    figure.supxlabel("N")
    figure.supylabel("Estimate")
