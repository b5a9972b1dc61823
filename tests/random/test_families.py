import numpy as np
import pytest
from scipy.spatial.distance import pdist

import randset as rs
from tests.random.examples import cube


@pytest.mark.parametrize("p", range(1, 9))
def test_simplices_are_regular_and_balls_bracket_the_sphere(p):
    center = np.arange(p, dtype=float)
    simplex = rs.simplex_family(center, [1, 2])[1]
    assert np.linalg.norm(simplex.vertices - center, axis=1) == pytest.approx([2] * (p + 1))
    assert pdist(simplex.vertices) == pytest.approx(2 * np.sqrt(2 + 2 / p))
    directions = np.random.default_rng(0).normal(size=(200, p))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    inner, outer = (
        rs.ball_family(center, 2, outer=outer)[0].support(directions) - directions @ center
        for outer in (False, True)
    )
    assert np.all((2 / np.sqrt(p) - 1e-9 <= inner) & (inner <= 2 + 1e-9))
    assert np.all((outer >= 2 - 1e-9) & (outer <= 2 * np.sqrt(p) + 1e-9))


def test_balls_tighten_with_more_vertices():
    assert rs.ball_family([0, 0], 1, n_vertices=6).volume == pytest.approx(1.5 * np.sqrt(3))
    assert rs.ball_family([0, 0, 0], 1, n_vertices=600).volume == pytest.approx(4.18879, rel=0.015)


def test_boxes():
    assert rs.box_family([1, 1], [1, 2]).volume == pytest.approx([4, 16])
    assert rs.box_family([1, 1], [[1, 2]]).equals(rs.parse_box("0:2, -1:3")).all()
    assert rs.enlarge(rs.hull([[0.0, 0.0]]), 0.5).equals(cube(2, 0.5)).all()


def test_random_tests_lie_in_the_space():
    space = rs.simplex_family([0, 0, 0], 1)[0]
    tests = rs.random_family(space, 30, rng=0)
    assert tests.dim.tolist() == [3] * 30
    assert space.contains(tests).all()
    assert tests.equals(rs.random_family(space, 30, rng=0)).all()


@pytest.mark.parametrize("text", ["", "0,1", "0:1:2", "0:1,", "1:0", "0:inf", "nan:1", "0,5:1,5"])
def test_a_mistyped_box_is_quoted(text):
    with pytest.raises(ValueError, match=repr(text)):
        rs.parse_box(text)


@pytest.mark.parametrize("family", ["box_family", "simplex_family", "ball_family"])
def test_negative_sizes_are_refused(family):
    with pytest.raises(ValueError, match="not negative"):
        getattr(rs, family)([0, 0], [1, -1])
