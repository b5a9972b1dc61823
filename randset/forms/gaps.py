"""The shortest vector between two bounded sets of any form, leaving out their balls."""

import numpy as np

from randset.errors import PrecisionError
from randset.forms.base import Terms, lengths, part, side_by_side, spread, writable
from randset.forms.boxes import Box
from randset.forms.ellipsoids import unit
from randset.geometry.ragged import counts_of, offsets_of
from randset.geometry.threads import in_chunks
from randset.kernels.forms.active_set import allocate_problem
from randset.kernels.forms.dense import aligned_zeros
from randset.kernels.forms.gaps import Question, Sums, shortest_gaps
from randset.kernels.forms.sifting import Sieve, allocate_sieve
from randset.tolerances import ROUNDING
from randset.types import Floats, Ints

_MANY_POINTS, _MANY_NUMBERS = 64, 2**12  # Such a hull outgrows the first-level cache.
_HASTY_ROUNDS = 8  # in which any separating direction will do
_STALLS = 4
_MOST_WORK = 1e11  # multiplications, for one pair
_NO_SIEVE = allocate_sieve(np.empty((0, 1, 1)), 0, 0)


def euclidean(count: int, *, rays: bool = False) -> Question:
    return Question(np.empty((0, 1)), np.zeros(count), np.full(count, np.inf), rays)


def shortest(left: Terms, right: Terms, question: Question) -> tuple[Floats, Floats]:
    """Each pair's shortest ``x - y``, and that x less its box's part."""
    if left.others or right.others:
        return _by_support_points(left, right, question)
    one, other = _as_sums(left), _as_sums(right)
    count, p = len(question.enough), left.lower.shape[1]
    columns = sum(sums.generators.shape[1] + sums.points.shape[1] for sums in (one, other))
    n = one.points.shape[1]
    sifts = len(one.hulls) == 2 and n == columns and n >= _MANY_POINTS and n * p >= _MANY_NUMBERS
    gaps, points = np.empty((2, count, p))

    def solve(start: int, stop: int) -> None:
        run = slice(start, stop)
        pairs = _some_sums(one, run), _some_sums(other, run), _asked(question, run)
        gaps[run], points[run] = (_by_sifting if sifts else _by_active_set)(*pairs)

    in_chunks(solve, count, 100 + p * (4 + columns) * (1 + min(p, columns) / 16) / 6)
    return gaps, points


def _by_active_set(
    one: Sums, other: Sums, question: Question, sieve: Sieve = _NO_SIEVE
) -> tuple[Floats, Floats]:
    p, segments = one.lower.shape[1], one.generators.shape[1] + other.generators.shape[1]
    work = allocate_problem(p, segments, np.append(counts_of(one.hulls), counts_of(other.hulls)))
    gaps, points = np.empty((2, len(question.enough), p))
    shortest_gaps(work, one, other, question, sieve, aligned_zeros(4, p), gaps, points)
    return gaps, points


def _by_sifting(one: Sums, other: Sums, question: Question) -> tuple[Floats, Floats]:
    """For one large hull and boxes."""
    (_, n, p), count = one.points.shape, len(question.enough)
    few = 8 + n // 10
    sieve = allocate_sieve(one.points, count, few)
    facing = one._replace(points=np.empty((1, few, p)), hulls=np.array([0, few]))
    gaps, points = _by_active_set(facing, other, question, sieve)
    if len(k := np.flatnonzero(~sieve.settled)):
        again = _some_sums(one, k), _some_sums(other, k), _asked(question, k)
        gaps[k], points[k] = _by_active_set(*again)
    return gaps, points


def _some_sums(sums: Sums, chosen: slice | Ints) -> Sums:
    return Sums._make([*(part(each, chosen) for each in sums[:4]), sums.hulls])


def _asked(question: Question, chosen: slice | Ints) -> Question:
    units = question.units[chosen] if len(question.units) else question.units
    return Question(units, question.enough[chosen], question.beyond[chosen], question.rays)


def _as_sums(terms: Terms) -> Sums:
    p = terms.lower.shape[1]
    none = (np.empty((1, 0, p)),)
    clouds = tuple(each.reshape(len(each), -1, p) for each in terms.hulls)
    sizes = [np.full(each.shape[1], each.shape[2]) for each in terms.hulls]
    arrays = *terms[:2], side_by_side(terms.generators or none), side_by_side(clouds or none)
    offsets = offsets_of(np.concatenate([np.empty(0, np.int64), *sizes]))
    return Sums._make([*map(writable, arrays), offsets])


def _some(terms: Terms, chosen: Ints) -> Terms:
    return Terms._make(
        tuple(part(x, chosen) for x in each) if type(each) is tuple else part(each, chosen)
        for each in terms
    )


def _reach(terms: Terms, directions: Floats) -> Floats:
    """The support function of the box, the segments and the hulls, in (K, p) directions."""
    reach = Box(terms.lower, terms.upper).support(directions[:, None])[:, 0]
    for generators in terms.generators:
        reach = reach + np.abs(np.matvec(generators, directions)).sum(axis=1)
    for hulls in terms.hulls:
        reach = reach + np.matvec(hulls, directions[:, None]).max(axis=2).sum(axis=1)
    return reach


def _furthest(left: Terms, right: Terms, directions: Floats) -> Floats:
    """The furthest difference of the terms that are known only by their support points."""
    found = [form.support_points(directions[:, None]) for form in left.others]
    found += [-form.support_points(-directions[:, None]) for form in right.others]
    return spread(sum(found), len(directions))


def _by_support_points(left: Terms, right: Terms, question: Question) -> tuple[Floats, Floats]:
    """Simplicial decomposition: such terms are the hull of the support points found so far."""
    count, p = len(question.enough), left.lower.shape[1]
    gaps, points = np.empty((2, count, p))
    found = _furthest(left, right, np.ones((count, p)))
    pending, least, stalls = np.arange(count), np.full(count, np.inf), np.zeros(count, np.int64)
    for rounds in range(min(200 + 20 * p, int((_MOST_WORK / p) ** (1 / 3)))):
        asked = inner = _asked(question, pending)
        if rounds >= _HASTY_ROUNDS:
            inner = asked._replace(beyond=np.full(len(pending), np.inf))
        known = left._replace(hulls=(*left.hulls, found[:, None]), others=())
        gap, points[pending] = shortest(known, right._replace(others=()), inner)
        gaps[pending], units = gap, asked.units if len(asked.units) else np.ones((1, p))
        size, directions = lengths(gap / units), -unit(gap / units) / units
        further = _furthest(left, right, directions)
        gain = np.matvec(further - found, directions).min(axis=1)
        apart = -_reach(known, directions) - _reach(right, -directions) - gain
        noise = ROUNDING * np.matvec(np.abs(further - found), np.abs(directions)).max(axis=1)
        stalls = np.where(size < least, 0, stalls + 1)
        exact = (inner.beyond == np.inf) | (size <= asked.beyond)
        done = (size <= asked.enough) | (apart > asked.beyond)
        going = np.flatnonzero(~(done | (exact & ((gain <= noise) | (stalls >= _STALLS)))))
        if not len(going):
            return gaps, points
        least = np.where(exact, np.minimum(least, size), least)[going]
        pending, stalls = pending[going], stalls[going]
        found = np.concatenate([found, further], axis=1)[going]
        if len(going) < len(gap):
            left, right = _some(left, going), _some(right, going)
    raise PrecisionError("two sets so nearly touch that the distance between them does not settle")
