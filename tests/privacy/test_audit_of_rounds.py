"""The privacy loss of everything that an adaptive release draws, over all its rounds."""

import numpy as np
import pytest

from curator.studies.rows import read_rows
from tests.privacy.neighbours import sums_of
from tests.privacy.studies import MECHANISMS, study
from tests.privacy.test_audit import epsilon_at_least

GROUPS = {"by": "g", "levels": [0, 1]}
QUANTILE = {"kind": "quantile", "columns": "y", "q": [0.25, 0.75], "lower": 0, "upper": 1}
REGRESSION = {"kind": "regression", "outcome": "y", "covariates": ["x"]}
REGRESSION |= {"bounds": {"x": (0, 1), "y": (0, 1)}}
ESTIMANDS = {
    "quantiles": QUANTILE,
    "one quantile": QUANTILE | {"q": 0.8},
    "quantiles in groups": QUANTILE | GROUPS,
    "regression": REGRESSION,
    "regressions in groups": REGRESSION | GROUPS,
}
OTHERS, COPIES = 1000, 12


def neighbours(own, unit):
    """One person, with many rows, moves to another group and to the far end of each column."""
    rng, (mechanism,) = np.random.default_rng(0), own.model.mechanisms
    x = rng.random(OTHERS)
    others = {"x": x, "y": 0.3 + 0.2 * x + 0.1 * rng.random(OTHERS), "g": rng.choice(2, OTHERS)}
    for person in {"x": 1, "y": 0, "g": 0}, {"x": 0, "y": 1, "g": 1}:
        table = {name: np.r_[others[name], [person[name]] * COPIES] for name in person}
        table["id"] = np.r_[np.arange(OTHERS), [-1] * COPIES]
        rows = read_rows(table, own.model.columns, own.estimand.coded_columns, own.data, unit)
        yield sums_of(mechanism, rows.chunks())


def loss(mechanism, true, other, rng):
    """The log odds of one release's noisy sums, between the table it came from and another."""
    drawn, terms = [], []

    def draw(values):
        drawn.append(mechanism.noise.simulate(values, rng))
        terms.append(-abs(drawn[-1] - np.asarray(values, float)).sum())
        return drawn[-1]

    def replay(values):
        terms.append(abs(drawn[0] - np.asarray(values, float)).sum())
        return drawn.pop(0)

    mechanism.measure(true, draw)
    mechanism.measure(other, replay)
    assert len(terms) >= 4 and not drawn
    return sum(terms) / mechanism.noise.scale


def losses(kind, max_rows, unit, draws):
    """Of releases from each table of the pair, (2, draws)."""
    keys = {"rows": 10**9, "data": {"max_rows": max_rows}}
    own = study(ESTIMANDS[kind], None, [MECHANISMS["laplace"]], {"epsilon": 1}, **keys)
    (mechanism,), pair = own.model.mechanisms, list(neighbours(own, unit))
    rng, orders = np.random.default_rng(1), (pair, pair[::-1])
    return np.array([[loss(mechanism, *each, rng) for _ in range(draws)] for each in orders])


@pytest.mark.parametrize("max_rows", [1, 3])
@pytest.mark.parametrize("kind", ESTIMANDS)
def test_no_release_loses_more_than_epsilon_for_a_unit(kind, max_rows):
    assert 0.3 < abs(losses(kind, max_rows, "id", 20)).max() <= 1 + 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ESTIMANDS)
def test_the_audit_finds_under_epsilon_unless_the_unit_is_not_named(kind):
    def bound(unit):
        first, second = losses(kind, 1, unit, 300).round(6)
        return epsilon_at_least(first, -second)

    assert bound("id") < 1 < bound(None)
