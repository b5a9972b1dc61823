"""Cases whose answers come from exact arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest

import randset as rs

DATA = Path(__file__).parents[1] / "data"


def cases(name):
    listed = json.loads((DATA / name).read_text())["cases"]
    return pytest.mark.parametrize("case", listed, ids=[case["id"] for case in listed])


def build(case, rng):
    given = {name: np.array(values) for name, values in case["input"].items()}
    if case["op"] == "hull":
        return rs.hull(rng.permutation(given["points"]))
    if case["op"] == "halfspaces":
        order = rng.permutation(len(given["b"]))
        return rs.from_halfspaces(given["A"][order], given["b"][order])
    left, right = (rs.hull(rng.permutation(given[side])) for side in rng.permutation(list(given)))
    return left + right if case["op"] == "minkowski" else left & right


@cases("geometry.json")
def test_geometry_in_any_row_order(case):
    expect, rng = case["expect"], np.random.default_rng(0)
    for _ in range(25):
        if "error" in expect:
            error = rs.UnboundedError if expect["error"] == "unbounded" else ValueError
            with pytest.raises(error, match=expect["error"]):
                build(case, rng)
            continue
        P = build(case, rng)
        for name in {"dim", "n_vertices", "n_facets"} & set(expect):
            assert getattr(P, name) == expect[name]
        if "measure" in expect:
            assert P.measure == pytest.approx(expect["measure"], rel=expect["rtol"], abs=0)
            allowed = expect["rtol"] * P.diameter + 4 * np.spacing(np.abs(expect["centroid"]))
            assert (np.abs(P.centroid - expect["centroid"]) <= allowed).all()


@cases("integrals.json")
def test_surface_integrals_in_any_row_order(case):
    rng = np.random.default_rng(0)
    sets = rs.hull([rng.permutation(case["points"]) for _ in range(5)])
    found = rs.surface_integrals(sets, degree=case["degree"], domain=(0, case["t_max"]))
    for values, exact in ((found.flux, case["H"]), (found.normalization, case["Q"])):
        assert np.abs(values - exact).max() <= case["rtol"] * np.abs(exact).max()
