"""Large tables take other routes than small ones, and must give the same numbers."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from curator.privacy.strata import Strata
from curator.privacy.sums import CHUNK_ROWS, block_sums
from curator.privacy.tallies import GRAINS, ExactTally
from curator.releases.fingerprints import Fingerprint
from curator.studies.data import DataTable
from curator.studies.rows import read_rows


@pytest.mark.parametrize(
    "edges",
    [[], [0.0], [-5, -2, -0.0, 1e-310, 0.1, 1, 1.01, 2, 1e100], 1e6 + np.arange(20), [-1.01, -1]],
)
def test_strata_agree_with_a_binary_search(edges):
    edges, rng = np.array(edges, float), np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-3, 8, 5000)
    beside = np.nextafter(edges, [[-np.inf], [np.inf]]).ravel()
    values = np.r_[values, edges, beside, 0, -0.0, np.inf, -np.inf, 1.7e308, -1.7e308]
    assert_array_equal(Strata(edges).of(values), edges.searchsorted(values))


def test_a_long_tally_counts_as_whole_cents_do():
    rng = np.random.default_rng(0)
    cents = rng.integers(-3000, 3000, 150_000) * rng.choice([1, 10, 100, 1000], 150_000)
    cents[:70_000] = cents[:70_000] // 100 * 100
    values = np.r_[cents / 100, rng.integers(10**6, size=999) + 0.003]
    tally, cuts = ExactTally(np.array_split(values, 7)), np.array([-np.inf, -3.5, 0, 20, np.inf])
    assert_array_equal(tally.at_most(cuts), (values <= cuts[:, None]).sum(axis=1))
    cents = cents[(cents != 0) & (cents != 500)]
    multiples = [np.sum(cents % round(100 * grain) == 0) for grain in GRAINS[:-1]]
    by_grain = tally.by_grain(np.array([0.0, 5, 5]))
    assert_array_equal(by_grain, np.diff([0, *multiples, len(cents) + 999]))
    assert tally.quantiles(np.array([0.3])) == np.quantile(values, 0.3, method="inverted_cdf")


def test_sums_of_many_chunks_pass_64_bits_exactly():
    class Largest:
        size, whole_table = 1, False

        def add_up(self, rows, block, blocks):
            return np.array([[2**53 - 1]])

    (sums,) = block_sums([{}] * 3000, [([Largest()], 1)], bytes)
    assert Fraction(sums[0, 0]) == 3000 * (2**53 - 1)


@pytest.mark.parametrize("unit", [None, "id"])
def test_a_table_of_several_chunks(unit):
    rng, size = np.random.default_rng(0), 2 * CHUNK_ROWS + 5
    x, w, ids = rng.normal(size=size), rng.random(size), rng.integers(size // 3, size=size)
    x[CHUNK_ROWS::7] = np.nan
    data = DataTable(max_rows=2 if unit else 1, where={"w": {"min": 0.25}})
    counts = ~np.isnan(x) & (w >= 0.25)

    def read(order):
        table = {"x": x[order], "w": w[order], "id": ids[order]}
        return read_rows(table, {"x": (-1, 1)}, {}, data, unit)

    rows = read(slice(None))
    assert_array_equal(rows.eligible, counts)
    assert_array_equal(np.concatenate([c["x"] for c in rows.chunks()]), x[rows.kept].clip(-1, 1))
    most = np.bincount(ids, counts).clip(max=2 if unit else None)
    assert not (rows.kept & ~counts).any()
    assert 0 <= (most - np.bincount(ids, rows.kept)).min() <= (most.sum() - rows.kept.sum()) <= 1
    same, other = rng.permutation(np.flatnonzero(counts)), np.flatnonzero(counts)[1:]
    own, *others = (Fingerprint(each).text() for each in (rows, read(same), read(other)))
    assert own == others[0] != others[1]
