"""In few dimensions too, costly faces wait for a question that needs them."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import randset as rs
from randset.forms.boxes import Box
from randset.geometry import sums
from randset.tolerances import MAX_COORDINATE

close = np.testing.assert_allclose


def test_boxes_in_eight_dimensions_need_no_vertices(monkeypatch):
    lower, test = np.random.default_rng(0).normal(size=(10**4, 8)), rs.box([-2] * 8, [4] * 8)
    assert test.equals(rs.hull(test.vertices))
    monkeypatch.setattr(Box, "build", lambda self: pytest.fail("a box was built"))
    boxes = rs.box(lower, lower + 2)
    close(boxes.volume, 256)
    close(boxes.support(np.ones(8)), lower.sum(axis=1) + 16, atol=1e-12)
    inside = rs.containment(boxes, test).estimate
    close(inside, (abs(lower) <= 2).all(axis=1).mean())
    assert (boxes + boxes).contains(2 * lower + 3).all() and not (2 * boxes).is_empty.any()
    assert boxes[7].n_vertices == 256


@pytest.mark.parametrize("p", [4, 6])
def test_a_sum_is_built_only_for_its_faces(p, monkeypatch):
    rng = np.random.default_rng(p)
    a, b, directions = *rng.normal(size=(2, 3, p + 3, p)), rng.normal(size=(9, p))
    pairs = (a[:, :, None] + b[:, None]).reshape(3, -1, p)
    with monkeypatch.context() as patch:
        patch.delattr(sums, "minkowski_sums")
        total = rs.hull(a) + rs.hull(b)
        close(total.support(directions), (pairs @ directions.T).max(axis=1))
        held = rs.inside_pairs(total, rs.box_family(np.zeros(p), [4]))[:, 0]
        assert held.tolist() == (abs(pairs).max(axis=(1, 2)) <= 4).tolist()
    close(total.volume, [ConvexHull(each).volume for each in pairs])


def test_a_sum_past_the_largest_coordinate_is_refused_at_once():
    huge = rs.hull(np.eye(5, 4) * MAX_COORDINATE)
    with pytest.raises(rs.LimitError, match="the result"):
        huge + huge


def test_a_cloud_with_too_many_facets_still_answers_what_needs_none():
    rng = np.random.default_rng(0)
    sphere, simplex = rng.normal(size=(3000, 8)), np.eye(9, 8)
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    sets, u = rs.hull([sphere, simplex, np.empty((0, 8))]), rng.normal(size=8)
    close(sets.support(u), [(sphere @ u).max(), max(u.max(), 0), -np.inf])
    assert sets.contains(np.full(8, 0.1)).tolist() == [True, True, False]
    close(sets[0].nearest(3 * sphere[5]), sphere[5], atol=1e-12)
    close(sets[1].volume, 1 / 40320)
    with pytest.raises(rs.LimitError, match="facets"):
        _ = sets[0].n_facets


def test_a_large_cloud_with_few_facets_has_them():
    rng = np.random.default_rng(0)
    cube = rs.box(np.zeros(6), np.ones(6))
    filled = rs.hull(np.vstack([rng.random((1000, 6)), cube.vertices]))
    assert (filled.n_vertices, filled.n_facets) == (64, 12)
    close([filled.volume, (filled & (cube + np.full(6, 0.5))).volume], [1, 1 / 64])
