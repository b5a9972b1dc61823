"""Nearly degenerate input, which takes every route through the hull."""

from collections import Counter

import numpy as np
import pytest

import randset as rs
from benchmarks.robustness import lattice_clouds, trial


@pytest.mark.parametrize("p", range(3, 7))
def test_disturbed_lattices_keep_their_volume_and_support(p):
    rng, outcomes = np.random.default_rng(p), Counter()
    for summed in False, True:
        found, worst = trial(rng, 600 // p**2 * 3, p, summed)
        outcomes += found
        assert worst < 1e-5
    assert not outcomes["wrong"] and not outcomes["refused"]
    assert outcomes["other tolerance"] and outcomes["wide precision"]


@pytest.mark.parametrize("p", [2, 3, 4])
def test_cuts_that_graze_a_disturbed_lattice_conserve_volume(p):
    rng = np.random.default_rng(p)
    clouds, volumes = lattice_clouds(rng, 300, p, summed=False)
    turn = np.linalg.qr(rng.normal(size=(p, p)))[0]
    noise = 10 ** rng.uniform(-12, -8, (len(clouds), 1, 1)) * rng.normal(size=clouds.shape)
    T, low, high = rs.hull(clouds @ turn.T + noise), np.full(p, -9.0), np.full(p, 9.0)
    halves = rs.box(low, np.r_[0, high[1:]]), rs.box(np.r_[0, low[1:]], high)
    np.testing.assert_allclose(sum((T & turn @ half).volume for half in halves), volumes, rtol=1e-5)


@pytest.mark.parametrize("p", [6, 8])
def test_few_facets_and_many_vertices(p):
    normals = np.vstack([np.eye(p), -np.eye(p), np.random.default_rng(p).normal(size=(3, p))])
    P = rs.from_halfspaces(normals, np.ones(len(normals)))
    again = rs.hull(P.vertices)
    assert (again.n_vertices, again.n_facets) == (P.n_vertices, P.n_facets)
    assert again.volume == pytest.approx(P.volume, rel=1e-10)
