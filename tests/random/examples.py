"""Random sets whose functionals are known in closed form."""

import itertools

import numpy as np

import randset as rs


def intervals(*ends):
    return rs.hull(np.array(ends, dtype=float)[:, :, None])


def running_example(theta, top=1.0):
    """[0, θ] or [θ, top] in each coordinate, independently and with equal probability."""
    theta = np.atleast_1d(theta)
    corners = np.array(list(itertools.product([0.0, top], repeat=len(theta))))
    return rs.RandomSet.discrete(rs.box(np.minimum(corners, theta), np.maximum(corners, theta)))


def simulated(random_set):
    """The same law, with its atoms hidden."""
    return rs.RandomSet(lambda size, rng: random_set.sample(size, rng=rng))


def cube(p, half_width=1.0):
    return rs.box(np.full(p, -half_width), np.full(p, half_width))


def random_point(p, law="normal"):
    return rs.RandomSet.from_points(lambda size, rng: getattr(rng, law)(size=(size, 1, p)))


def gaussian_hulls(p, n=6):
    return rs.RandomSet.from_points(lambda size, rng: rng.normal(size=(size, n, p)))
