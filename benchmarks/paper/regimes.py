"""The three regimes of a trimmed mean (sections 3.2 and 5.1), and Theorem 7."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper import studies
from curator.models import BudgetSequence, Rate

TRIMS = {"N^(−3/2)": Rate(1, -1.5), "N^(−1/4)": Rate(1, -0.25), "10/N": Rate(10, -1)}
SIZES = (10**3, 10**4, 10**5, 10**6)
ESTIMANDS = {"E[X/W]": studies.RATIOS, "IPS": studies.IPS}


def _outputs(estimand: dict, trim: Rate, rows: int, draws: int) -> np.ndarray:
    return studies.simulate(studies.trimmed_study(estimand, rows, trim(rows)), draws).points.ravel()


def _regime(trim: Rate) -> int:
    return BudgetSequence(trim=trim).regime("laplace")


def regimes_table(draws: int) -> list[tuple[str, ...]]:
    rows = [("Estimand", "Trimming", "Regime", *map(studies.power_of_ten, SIZES))]
    for name, estimand in ESTIMANDS.items():
        for label, trim in TRIMS.items():
            outputs = [_outputs(estimand, trim, size, draws) for size in SIZES]
            cells = [f"{studies.rmse(t):.3f} ({np.isin(t, (0, 1)).mean():.0%})" for t in outputs]
            rows.append((name, label, str(_regime(trim)), *cells))
    return rows


def regimes_figure(figure: Figure, draws: int) -> None:
    for ax, (label, trim) in zip(figure.subplots(1, 3, sharey=True), TRIMS.items(), strict=True):
        for size in SIZES[0], SIZES[-1]:
            ax.ecdf(_outputs(studies.RATIOS, trim, size, draws), label=studies.power_of_ten(size))
        ax.set(title=f"Regime {_regime(trim)}: ω = {label}", xlabel="Output", xlim=(-0.03, 1.03))
    figure.axes[0].set_ylabel("Distribution function")
    figure.axes[0].legend()


def theorem_7_table(draws: int) -> list[tuple[str, ...]]:
    rows = [("Noise on", *map(studies.power_of_ten, SIZES))]
    for label, name in ("the finished estimate", "rdd-theorem-7"), ("the sums", "rdd"):
        outputs = (studies.simulate(studies.discontinuity_study(name, n), draws) for n in SIZES)
        rows.append((label, *(f"{studies.rmse(each.points):.2g}" for each in outputs)))
    return rows
