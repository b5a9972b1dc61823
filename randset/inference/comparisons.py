"""Whether two samples of sets have one law, and whether points could be selections of sets."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.geometry.arguments import as_floats, as_points
from randset.inference.permutations import largest_difference
from randset.inference.results import HypothesisTest
from randset.inference.search import fitted_family, given_family
from randset.random.chunks import checked_count
from randset.random.design import SurveyDesign
from randset.random.stream import DEFAULT_SIZE, Sets, Source, Stream, checked_sets
from randset.types import Seed

DEFAULT_PERMUTATIONS = 999

Pair = tuple[ArrayLike | None, ArrayLike | None]


def two_sample_test(
    A: Sets,
    B: Sets,
    tests: Sets | None = None,
    *,
    weights: Pair = (None, None),
    clusters: Pair = (None, None),
    draws: int = DEFAULT_PERMUTATIONS,
    rng: Seed = None,
) -> HypothesisTest[rs.Polytope]:
    """Test that two independent samples of sets have the same law.

    The containment functional determines the law, so this compares the shares of A and of B that
    lie in each of many test sets. It is a permutation test, and holds its size in any sample.

    Parameters
    ----------
    A, B
        Independent realizations, in the same dimension.
    tests
        The test sets, chosen without looking at the samples. By default there are about a
        thousand, fitted to the pooled sets in a way that does not depend on units.
    weights, clusters
        A pair: the sampling weights or cluster labels of A, and those of B. Either may be None.
        The test then uses a random subsample that is independent and unweighted, with at most one
        row from each cluster. That keeps its size, and costs power.
    draws, rng
        The number of permutations, and the seed of those and of the test sets.

    Returns
    -------
    HypothesisTest
        Its ``witness`` is the test set with the clearest difference, and ``compared`` holds the
        share of each sample that lies in it.

    Examples
    --------
    >>> import numpy as np, randset as rs
    >>> clouds = np.random.default_rng(0).normal(size=(200, 4, 2))
    >>> rs.two_sample_test(rs.hull(clouds[:100]), rs.hull(2 * clouds[100:]), rng=0).pvalue
    0.001
    """
    for name, pair in ("weights", weights), ("clusters", clusters):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError(f"{name} must be a pair, one for A and one for B; either may be None")
    generator = np.random.default_rng(rng)
    samples = {
        name: _independent(checked_sets(name, sets), shares, labels, generator)
        for name, sets, shares, labels in zip("AB", (A, B), weights, clusters, strict=True)
    }
    return _compare("the samples have one law", samples, tests, draws, generator, one_sided=False)


def selection_test(
    points: ArrayLike,
    source: Source,
    tests: Sets | None = None,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int = DEFAULT_SIZE,
    draws: int = DEFAULT_PERMUTATIONS,
    rng: Seed = None,
) -> HypothesisTest[rs.Polytope]:
    """Test that each point could have been picked from its own draw of a random set T.

    However they were picked, at least a share P(T ⊂ K) of such points falls in any set K
    (Artstein's inequality). This looks for a convex K that holds too few. Above one dimension
    the points may pass and yet break the inequality for some K that is not convex.

    Parameters
    ----------
    points
        (n, p) independent points, or (n,) on the line.
    source
        T, as a `RandomSet`, a sample of its realizations, or one fixed set.
    weights, clusters
        The points' sampling weights and cluster labels, used as in `two_sample_test`.
    size
        How many realizations to draw from a `RandomSet`.
    tests, draws, rng
        As for `two_sample_test`.

    Returns
    -------
    HypothesisTest
        Its ``witness`` is that K, and ``compared`` holds the shares of the sets and of the points
        that lie in it.

    Examples
    --------
    >>> import randset as rs
    >>> halves = rs.RandomSet.discrete(rs.box([[0], [0.3]], [[0.3], [1]]))
    >>> result = rs.selection_test([0.2] * 5 + [0.8] * 45, halves, rng=0)
    >>> result.pvalue, result.compared["points"]
    (0.001, 0.1)
    """
    generator = np.random.default_rng(rng)
    law = Stream.of(source, None, None, None, None).source
    sets = law.sample(size, rng=generator) if isinstance(law, rs.RandomSet) else law
    rows = as_floats(points, "points")
    on_line = rows.ndim == 1 and sets.ambient_dim == 1
    rows, _ = as_points(rows[:, None] if on_line else rows, sets.ambient_dim, "points")
    samples = {
        "sets": sets,
        "points": _independent(rs.as_array(rs.box(rows, rows)), weights, clusters, generator),
    }
    hypothesis = "the points are selections of the sets"
    return _compare(hypothesis, samples, tests, draws, generator, one_sided=True)


def _independent(
    sets: rs.PolytopeArray,
    weights: ArrayLike | None,
    clusters: ArrayLike | None,
    rng: np.random.Generator,
) -> rs.PolytopeArray:
    """Only independent draws of one law may be permuted."""
    if weights is None and clusters is None:
        return sets
    return sets[SurveyDesign.of(len(sets), weights, clusters).independent_rows(rng)]


def _compare(
    hypothesis: str,
    samples: dict[str, rs.PolytopeArray],
    tests: Sets | None,
    draws: int,
    rng: np.random.Generator,
    *,
    one_sided: bool,
) -> HypothesisTest[rs.Polytope]:
    draws = checked_count("draws", draws)
    first, second = samples.values()
    given = {} if tests is None else {"tests": checked_sets("tests", tests)}
    for name, sets in (samples | given).items():
        if len(sets) == 0:
            raise ValueError(f"{name} has length 0, so there is nothing to compare")
        if sets.ambient_dim != first.ambient_dim:
            raise ValueError(f"{name} has dimension {sets.ambient_dim}, not {first.ambient_dim}")
    pair = first, second
    family = given_family(pair, given["tests"]) if given else fitted_family(pair, rng)
    found = largest_difference(family.events, len(first), len(second), one_sided, draws, rng)
    compared = dict(zip(samples, found.shares, strict=True))
    witness = family.test_set(found.event)
    return HypothesisTest(hypothesis, found.statistic, found.pvalue, witness, compared)
