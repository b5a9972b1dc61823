"""Private regressions on resampled public tables: ``python -m benchmarks.regression``.

It prints the tables of docs/regression.md.
"""

from typing import NamedTuple

import cyclopts
import numpy as np

import curator
from benchmarks.real_tables import Case
from curator.estimands.tables import NodeCounts
from curator.mappings.selection import select
from curator.models.members import MeasuredMembers
from curator.studies.mappings import own_mapping
from curator.studies.rows import read_rows


def regression(name: str, source: str, **bounds: tuple[float, float]) -> Case:
    """The first of the `bounds` are the outcome's."""
    outcome, *covariates = bounds
    keys = {"kind": "regression", "outcome": outcome, "covariates": covariates, "bounds": bounds}
    return Case(name, source, keys)


SHARE, PAY, WIDE_PAY = (0, 1), (0, 30_000), (0, 50_000)
PERSON = {"age": (16, 55), "educ": (0, 18), "black": SHARE}
CASES = [
    regression("earnings", "cps_mixtape", re78=PAY, **PERSON, re74=PAY, re75=PAY),
    regression("earnings, no history", "cps_mixtape", re78=PAY, **PERSON, hisp=SHARE, marr=SHARE),
    regression(
        "earnings, looser bounds",
        "cps_mixtape",
        re78=WIDE_PAY, age=(0, 100), educ=(0, 20), black=SHARE, marr=SHARE, re75=WIDE_PAY,
    ),
    regression(
        "visits to a doctor",
        "randhie",
        mdvis=(0, 80), lncoins=(0, 5), idp=SHARE, physlm=SHARE, disea=(0, 60), hlthf=SHARE,
    ),
    regression(
        "rating of a marriage",
        "fair",
        rate_marriage=(1, 5), yrs_married=(0, 25), religious=(1, 4), educ=(9, 20),
    ),
    regression(
        "log wage", "close_college", lwage=(4, 8), educ=(0, 18), exper=(0, 25), south=SHARE
    ),
    regression(
        "late payment", "credit_cards", LateSept=SHARE, LateApril=SHARE, AGE=(18, 80)
    ),
    regression(
        "home ownership",
        "mortgages",
        home_ownership=SHARE, nonwhite=SHARE, vet_wwko=SHARE, qob_minus_kw=(-60, 30),
    ),
]  # fmt: skip
OUTLYING = [
    regression(
        "life on income and year",
        "gapminder",
        lifeExp=(20, 90), gdpPercap=(0, 120_000), year=(1950, 2010),
    ),
    regression(
        "life on income and population",
        "gapminder",
        lifeExp=(0, 100), gdpPercap=(0, 200_000), pop=(0, 1.5e9),
    ),
    regression(
        "affairs", "fair", affairs=(0, 60), age=(15, 45), children=(0, 6), religious=(1, 4)
    ),
]  # fmt: skip
"""A few rows decide the sampling error of these."""
HELD_OUT = [
    regression(
        "graduates' pay",
        "scorecard",
        earnings_med=(0, 200_000), year=(2007, 2016), count_working=(0, 100_000),
    ),
    regression(
        "collecting a test result",
        "thornton_hiv",
        got=SHARE, tinc=(0, 3), distvct=(0, 6), age=(10, 90),
    ),
    regression(
        "inspection score",
        "restaurant_inspections",
        inspection_score=(60, 100), Year=(2000, 2020), NumberofLocations=(0, 700),
    ),
    regression(
        "weight gain", "nhefs_complete", wt82_71=(-50, 50), qsmk=SHARE, age=(25, 75), wt71=(30, 180)
    ),
    regression(
        "reply to a letter",
        "black_politicians",
        responded=SHARE, treat_out=SHARE, leg_black=SHARE, leg_democrat=SHARE, blackpercent=SHARE,
        totalpop=(0, 100),
    ),
]  # fmt: skip
"""No rule of the estimator was chosen on these."""


class Figures(NamedTuple):
    """Each is beside unpenalised least squares on the same noisy sums."""

    coverage: float
    """That of the coefficient with the least."""
    width: float
    """The largest median width over 3.92 RMSE, or infinity if an interval is mostly unbounded."""
    rmse: float
    median_error: float
    best_rmse: float
    """That of the best fixed penalty in hindsight."""


def figures(case: Case, study: curator.PrivateStudy, repeats: int) -> Figures:
    model, rng = study.model, np.random.default_rng(0)
    rows = read_rows(case.table, model.columns, {}, study.data)
    whole = rows.whole()
    distinct, counts = np.unique(list(whole.values()), axis=1, return_counts=True)
    table, weights = dict(zip(whole, distinct, strict=True)), counts[None] / len(rows.kept)
    truth = study.estimand.value(whole, None)
    batches = (NodeCounts(table, weights, study.rows, 50, rng) for _ in range(repeats // 50))
    (part,) = model.mechanisms[0].parts
    each = [model.measure([tables.sums(part, 1, rng)], rng) for tables in batches]
    members = MeasuredMembers.concatenate(each)
    points, _, evidence = select(own_mapping(study), members, model.frame)
    low, high = model.frame.interval(evidence, points, 0.95)
    own, plain = (np.square(each - truth) for each in (points, members.points[:, -1]))
    widths = np.where(np.isinf(evidence.interval(0.95)[0]), np.inf, high - low)
    return Figures(
        ((low <= truth) & (truth <= high)).mean(axis=0).min(),
        (np.median(widths, axis=0) / (3.92 * plain.mean(axis=0) ** 0.5)).max(),
        (own.sum() / plain.sum()) ** 0.5,
        (np.median(own.sum(axis=1)) / np.median(plain.sum(axis=1))) ** 0.5,
        (np.square(members.points - truth).sum(axis=(0, 2)).min() / plain.sum()) ** 0.5,
    )


def print_gains(cases: list[Case], mechanism: str, repeats: int) -> None:
    print("| regression | rows | ε | coverage | width | RMSE | median error | best fixed |")
    print("|---" * 8 + "|")
    for case in cases:
        for epsilon in 1, 0.1:
            study = case.study(None, epsilon, mechanism, ridge="auto")
            coverage, width, *errors = figures(case, study, repeats)
            cells = [f"{case.name} (`{case.source}`)", f"{study.rows:,}", f"{epsilon:g}"]
            cells += [f"{coverage:.1%}", f"{width:.2f}" if width < np.inf else "unbounded"]
            print(f"| {' | '.join(cells + [f'{each:.3f}' for each in errors])} |", flush=True)


def print_coverage(cases: list[Case], mechanism: str, repeats: int) -> None:
    budgets = 2, 5, 10, 20, 50, 10_000
    print(f"| regression | {' | '.join(f'ε = {each:,}' for each in budgets)} |")
    print("|---" * (len(budgets) + 1) + "|")
    for case in cases:
        found = (figures(case, case.study(None, each, mechanism), repeats) for each in budgets)
        cells = (f"{each.coverage:.1%} ({each.width:.2f})" for each in found)
        row = f"| {case.name} (`{case.source}`) | {' | '.join(cells)} |"
        print(row.replace("(inf)", "(unbounded)"), flush=True)


def main(*, mechanism: str = "laplace", repeats: int = 1000) -> None:
    """Print the tables in Markdown."""
    print_gains(CASES + HELD_OUT, mechanism, repeats)
    print()
    print_coverage(OUTLYING + HELD_OUT, mechanism, repeats)


if __name__ == "__main__":
    cyclopts.run(main)
