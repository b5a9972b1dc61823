"""Models with known posteriors, written as a user would write them."""

from dataclasses import dataclass

import numpy as np

import curator
import randset as rs


def cube(p, lower=0.0, upper=1.0):
    return rs.box(np.full(p, lower), np.full(p, upper))


def points(values):
    return rs.hull(values[:, None])


@dataclass
class Simulated:
    """A model with nothing but `space` and `simulate`."""

    space: rs.Polytope
    simulate: object


def hidden(model):
    """The same model without its atoms."""
    return Simulated(model.space, model.simulate)


def discrete(space, *atoms, probabilities=None):
    """A model whose atoms are the hulls of what the functions give, (K, n, p) each."""
    weights = np.full(len(atoms), 1 / len(atoms)) if probabilities is None else probabilities

    def every(thetas):
        sets = rs.concatenate([rs.hull(atom(thetas)) for atom in atoms])
        order = np.arange(len(sets)).reshape(len(atoms), -1).T.ravel()
        return sets[order], np.tile(weights, (len(thetas), 1))

    def simulate(thetas, rng):
        chosen = rng.choice(len(atoms), len(thetas), p=weights)
        return every(thetas)[0][len(atoms) * np.arange(len(thetas)) + chosen]

    model = Simulated(space, simulate)
    model.atoms = every
    return model


def laplace(space, *scales):
    """One candidate to a scale: θ plus Laplace noise, clipped to the box."""

    def simulate(thetas, rng):
        members = np.stack([rng.laplace(thetas, scale) for scale in scales], axis=1)
        return curator.Members(np.clip(members, *space.bounds))

    return Simulated(space, simulate)


def laplace_likelihood(output, scale):
    """Up to a constant, on a face too: the tail beyond it has the density's shape."""
    return lambda thetas: np.exp(-(abs(thetas - output) / scale).sum(axis=1))


def example_density(thetas, output, top=1.0):
    """The paper's posterior for the running example, and its products."""
    shape = np.where(thetas < output, 1 / (top - thetas), 1 / thetas)
    return (shape / -np.log(output * (top - output) / top**2)).prod(axis=1)


def grid(lower, upper, count):
    """Cell midpoints (count^p, p), and the volume of a cell."""
    lower, upper = np.atleast_1d(lower, upper)
    unit = (np.indices((count,) * len(lower)).reshape(len(lower), -1).T + 0.5) / count
    return lower + unit * (upper - lower), np.prod((upper - lower) / count)


def total_variation(posterior, density, lower, upper, count):
    """From `density`, normalised on the box. Posterior mass outside the box counts in full."""
    thetas, cell = grid(lower, upper, count)
    true, found = density(thetas), posterior.pdf(thetas) * cell
    return (abs(true / true.sum() - found).sum() + abs(1 - found.sum())) / 2
