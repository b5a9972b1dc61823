"""Each set of one array against each set of another."""

from collections.abc import Callable

import numpy as np

from randset.forms.base import Form, Rows, blocks, count_of, part, writable
from randset.forms.boxes import Box
from randset.forms.clouds import inside_rows
from randset.forms.explicit import Empty, Explicit, built_if_small
from randset.forms.faces.routes import quick_rows
from randset.forms.inclusion import includes, inside_box
from randset.forms.meeting import meet
from randset.forms.mixed import Stored, pieces
from randset.forms.points import Points
from randset.forms.sums import summands_of
from randset.geometry import inclusion, meeting
from randset.geometry.batch import Batch
from randset.geometry.ragged import check_size
from randset.types import Bools

_MANY_ROWS = 32  # which repay putting the points in single precision


def as_batches(sets: Stored) -> list[Batch] | None:
    """The terms of a sum of hulls. Support functions need only points, be they vertices or not."""
    terms = summands_of(sets) if isinstance(sets, Form) else ()
    batches = []
    for term in terms:
        if isinstance(term, Box) and len(term) == 1:
            term = built_if_small(term)
        if isinstance(term, Explicit):
            batches.append(term.batch)
        elif isinstance(term, Points):
            count, n, p = term.points.shape
            ends = n * np.arange(count + 1)
            batches.append(
                Batch(writable(term.points).reshape(-1, p), ends, np.full(count, p), None)
            )
    return batches if batches and len(batches) == len(terms) else None


def _all_pairs(question: Callable[[Form, Form], Bools], left: Stored, right: Stored) -> Bools:
    """Each set of the shorter array against the whole of the other."""
    if len(left) < len(right):
        return _all_pairs(lambda one, other: question(other, one), right, left).T
    answers = np.empty((len(right), len(left)), np.bool_)
    singles = [(j, form.run(i, i + 1)) for at, form in pieces(right) for i, j in enumerate(at)]
    for chosen, form in pieces(left):
        for block in blocks(len(chosen), form.footprint):
            some = part(form, block)  # which keeps its bounds from one test to the next
            for j, single in singles:
                answers[j, chosen[block]] = question(some, single)
    return answers.T


def inside_pairs(sets: Stored, tests: Stored) -> Bools:
    if isinstance(tests, Explicit) and isinstance(sets, Form) and as_batches(sets):
        return _inside_pairs(sets, tests)
    check_size(len(sets) * len(tests))
    inside = np.empty((len(sets), len(tests)), np.bool_)
    for columns, outer in pieces(tests):
        for chosen, inner in pieces(sets):
            inside[np.ix_(chosen, columns)] = _inside_pairs(inner, outer)
    return inside


def _inside_pairs(inner: Form, outer: Form) -> Bools:
    if isinstance(outer, Explicit) and (batches := as_batches(inner)):
        return inclusion.inside_pairs(batches, outer.batch, len(inner))
    if isinstance(outer, Box) and not isinstance(inner, Empty):
        trimmed = Box(*inner.least_bounds())
        return _all_pairs(lambda x, box: inside_box(box, *x.bounds), trimmed, outer)  # type: ignore[arg-type]
    rows = quick_rows(outer) if isinstance(inner, Points) else None
    if isinstance(inner, Points) and rows and len(outer) * rows.limits.shape[1] >= _MANY_ROWS:
        runs = blocks(count_of(*rows), rows.normals[0].size / 4)
        found = [inside_rows(inner, Rows._make(part(x, run) for x in rows)) for run in runs]
        return np.broadcast_to(np.hstack(found), (len(inner), len(outer)))
    return _all_pairs(lambda one, other: includes(other, one), inner, outer)


def meeting_pairs(sets: Stored, tests: Stored) -> Bools:
    if isinstance(sets, Explicit) and isinstance(tests, Explicit):
        return meeting.meeting_pairs(sets.batch, tests.batch)
    check_size(len(sets) * len(tests))
    return _all_pairs(meet, sets, tests)
