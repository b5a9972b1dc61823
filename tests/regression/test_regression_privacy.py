from itertools import product

import numpy as np
import pytest

from curator.privacy.gram import LARGEST_FACTOR
from curator.privacy.influences import exact_multipliers, stratum_sums, stratum_tops
from curator.privacy.sums import CHUNK_ROWS, STEP, Neighbours
from curator.studies.rows import read_rows
from tests.privacy.neighbours import exact_sums, largest_change, largest_distance, sums_of
from tests.privacy.studies import MECHANISMS
from tests.privacy.test_audit import epsilon_at_least
from tests.regression.studies import linear_table, regression_study

additive = pytest.mark.parametrize("name", ["laplace", "gaussian"])
both_neighbours = pytest.mark.parametrize("add_remove", [False, True])


@additive
@both_neighbours
@pytest.mark.parametrize(("rows", "rounds"), [(20, 1), (10**9, 2)])
@pytest.mark.parametrize(("k", "grid"), [(1, 13), (2, 5), (3, 4), (5, 2)])
def test_the_search_comes_near_the_sensitivity(k, grid, rows, rounds, name, add_remove):
    model = regression_study(MECHANISMS[name], k=k, rows=rows).model_for(add_remove)
    assert len(model.mechanisms[0].parts[0].weights) == rounds
    values = dict.fromkeys(model.columns, np.linspace(0, 1, grid))
    found = largest_change(*model.mechanisms, model.columns, values, (1,), add_remove)
    # The rows that move the first round most need not fill the second, which has its own test.
    assert (0.95 if rounds == 1 else 0.93) < found <= 1


@additive
@both_neighbours
@pytest.mark.parametrize("rows", [100, 10**9])
def test_fifty_covariates_in_unlike_units(rows, name, add_remove):
    rng = np.random.default_rng(0)
    lower, width = rng.normal(0, 1e3, 51), 10 ** rng.uniform(-3, 6, 51)
    bounds = {f"x{j}": (lower[j], lower[j] + width[j]) for j in range(51)}
    study = regression_study(MECHANISMS[name] | {"ridge": "auto"}, bounds=bounds, rows=rows)
    (mechanism,) = study.model_for(add_remove).mechanisms
    table = lower + width * np.r_[rng.choice([-1, 2], (40, 51)), rng.random((20, 51))]
    sums = [exact_sums(mechanism, bounds, row) for row in [[], *table]]
    assert 0.95 < largest_distance(mechanism, sums, add_remove) <= 1


def sums_of_a_unit(study, mechanism, row, count, unit="id"):
    table = {name: [value] * count for name, value in zip(["x0", "x1", "y"], row, strict=True)}
    rows = read_rows(table | {"id": [7] * count}, study.model.columns, {}, study.data, unit)
    return sums_of(mechanism, rows.chunks())


@additive
@both_neighbours
def test_a_unit_with_any_rows(name, add_remove):
    study = regression_study(MECHANISMS[name], data={"max_rows": 3}, rows=10**6)
    (mechanism,) = study.model_for(add_remove).mechanisms
    rows = [(np.nan, 0, 0), (0.5, 0.2, 0.9), *product([-1, 2], repeat=3)]
    sums = [sums_of_a_unit(study, mechanism, row, count) for row in rows for count in (1, 40)]
    assert 0.95 < largest_distance(mechanism, sums, add_remove) <= 1


@additive
@both_neighbours
@pytest.mark.parametrize("max_rows", [1, 3])
def test_the_audit_finds_under_epsilon_unless_the_unit_is_not_named(max_rows, name, add_remove):
    candidate = MECHANISMS[name] | {"ridge": "auto"}
    study = regression_study(candidate, data={"max_rows": max_rows}, rows=20)
    (mechanism,), rng = study.model_for(add_remove).mechanisms, np.random.default_rng(0)
    rows, power = [(1, 1, 1), (np.nan if add_remove else 1, 0, 0)], mechanism.noise.norm

    def bound(unit):
        pair = [sums_of_a_unit(study, mechanism, row, 30, unit) for row in rows]
        exact = [STEP * getattr(each.item(), "gram", np.zeros(10)).astype(float) for each in pair]
        outputs = (mechanism.simulate(np.tile(each, (30_000, 1, 1)), rng) for each in pair)
        losses = [abs(each - exact[0]) ** power - abs(each - exact[1]) ** power for each in outputs]
        delta = MECHANISMS[name].get("delta", 0)
        return epsilon_at_least(*(each.sum(axis=1).round(6) for each in losses), delta)

    assert 0.1 < bound("id") < 1 < bound(None)


def test_the_gram_matrix_is_exact_in_chunks_and_in_blocks():
    (statistic,) = regression_study(k=3).model.mechanisms[0].parts
    table = {name: values ** (1 / 50) for name, values in linear_table(3, CHUNK_ROWS).items()}
    assert statistic.limits.max() == LARGEST_FACTOR
    z = np.c_[np.ones(CHUNK_ROWS), 2 * np.transpose(list(table.values())) - 1]
    v = np.rint(z * statistic.limits).astype(np.int64)
    block = np.random.default_rng(0).choice([0, 2, 3], CHUNK_ROWS)
    tallies = statistic.add_up(table, block, 5)[:, 0]
    for tally, own in [
        *zip(tallies, (v[block == b] for b in range(5)), strict=True),
        (sum(tallies), v),
    ]:
        assert tally.gram.tolist() == (own.T @ own)[np.triu_indices(5)].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e-300, 1e-3, 1, 1e300, np.nan])
def test_in_the_second_round_a_row_adds_its_own_terms_and_no_more_than_the_weight(size):
    (statistic,), rng = regression_study(k=12).model.mechanisms[0].parts, np.random.default_rng(0)
    table, weight = linear_table(12, 300), 2**41
    facts = exact_multipliers(size * rng.normal(size=(14, 14)) / statistic.limits), stratum_tops(1)
    whole, apart = statistic.add_up(table), statistic.add_up(table, np.arange(300), 300)
    terms = np.array([stratum_sums(tally, *facts, weight) for tally in apart[:, 0]])
    assert terms.sum(axis=0).tolist() == stratum_sums(whole.item(), *facts, weight).tolist()
    assert terms.min() >= 0 and terms.sum(axis=(1, 2)).max() <= weight
    assert size != 1 or terms.sum(axis=(1, 2)).max() > 0.999 * weight


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("norm", [1, 2])
def test_the_limits_hold_for_rows_that_were_never_clipped(norm):
    (statistic,) = regression_study(rows=20).model.mechanisms[0].parts
    for row in product([np.nan, -np.inf, 1e308, 0.5], repeat=3):
        sums = statistic.add_up(dict(zip(["x0", "x1", "y"], np.array(row)[:, None], strict=True)))
        size = np.linalg.norm(sums.item().gram.astype(float), norm)
        assert size <= statistic.sensitivity(norm, Neighbours(True))
