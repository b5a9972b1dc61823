"""Which of the facets through a new vertex are neighbours, and which corners are true vertices."""

from randset.kernels.compiler import inlined, step
from randset.kernels.hulls.workspace import REMOVED, Workspace, append, fresh_mark, items
from randset.kernels.intrinsics import popcount, section, unsigned, wrapped
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.vectors import clear


@inlined
def _join(work: Workspace, one: int, other: int) -> bool:
    return append(work, work.neighbours[one], other) and append(work, work.neighbours[other], one)


@inlined
def _link_simplices(work: Workspace, cone: int, d: int) -> int:
    """Two simplices meet in a ridge when dropping a corner of each leaves the same sum of keys."""
    ridges, size = work.ridges, 16
    while size < 2 * cone * (d - 1):
        size *= 2
    if size > len(ridges):
        return FULL
    for slot in range(size):
        ridges[slot].uses = 0
    for facet in section(work.cone, 0, cone):
        if work.corners[facet].count != d:
            continue
        base, total = section(work.pool, work.corners[facet].start, d - 1), 0
        for corner in base:
            total += work.points[corner].key
        for corner in base:
            key = wrapped(total - work.points[corner].key)
            slot = unsigned(key & (size - 1))
            while ridges[slot].uses and ridges[slot].key != key:
                slot = unsigned((slot + 1) & (size - 1))
            ridge = ridges[slot]
            ridge.uses += 1
            if ridge.uses == 1:
                ridge.key, ridge.facet = key, facet
            elif not _join(work, facet, ridge.facet):
                return FULL
    return DONE


@inlined
def _write_masks(work: Workspace, cone: int) -> int:
    """Each facet's corners as bits, word by word. Returns how many words, or -1 if too many."""
    mark, words, ranks = fresh_mark(work), 0, 0
    for i in range(cone):
        for corner in items(work, work.corners[work.cone[i]]):
            point = work.points[corner]
            if point.mark != mark:
                point.mark, point.rank = mark, ranks
                ranks += 1
                if ranks > 64 * words:
                    if (words + 1) * cone > len(work.masks):
                        return -1
                    clear(work.masks[words * cone :], cone)
                    words += 1
            work.masks[(point.rank >> 6) * cone + i] |= 1 << (point.rank & 63)
    work.state[0].work += 64 * words
    return words


@step
def _link_others(work: Workspace, cone: int, d: int) -> int:
    """Two facets meet in a ridge when no third one holds all the corners that they share."""
    words, masks = _write_masks(work, cone), work.masks
    if words < 0:
        return FULL
    shared, near = work.candidates[0], work.candidates[1]
    for i in range(cone):
        facet = work.cone[i]
        if work.corners[facet].count == d:
            continue
        clear(shared, cone)
        for word in range(words):
            row = section(masks, word * cone, cone)
            bits = row[i]
            if bits:
                for j in range(cone):
                    shared[j] += popcount(bits & row[j])
        shared[i], count = 0, 0
        for j in range(cone):
            near[count] = j
            count += shared[j] >= d - 1
        work.state[0].work += cone * words + count * count
        for j in section(near, 0, count):
            other = work.cone[j]
            is_ridge = work.corners[other].count == d or j > i
            if is_ridge and d > 3 and work.corners[other].count > d:
                for third in section(near, 0, count):
                    if shared[third] >= shared[j] and third != j:
                        missing = 0
                        for at in range(0, words * cone, cone):
                            missing |= masks[at + i] & masks[at + j] & ~masks[at + third]
                        if not missing:
                            is_ridge = False
                            break
            if is_ridge and not _join(work, facet, other):
                return FULL
    return DONE


@inlined
def link_cone(work: Workspace, cone: int, d: int) -> int:
    """Link the facets through the apex, which is the last corner of each, and check the result."""
    status = _link_simplices(work, cone, d)
    if status == DONE and work.state[0].merged:
        status = _link_others(work, cone, d)
    for facet in section(work.cone, 0, cone):
        corners, neighbours = work.corners[facet].count, work.neighbours[facet].count
        if status == DONE and (min(corners, neighbours) < d or corners == d < neighbours):
            status = UNCLEAR
    return status


@step
def drop_inner_corners(work: Workspace, n: int, d: int) -> int:
    """Zero the degree of each corner inside a face: another corner is on all its facets."""
    state, points, pool = work.state[0], work.points, work.pool
    end = state.pool
    for point in range(n):
        end += work.degrees[point]
        points[point].facets = end
    if end + n > len(pool):
        return FULL
    for facet in range(state.slots):
        if work.facets[facet].side != REMOVED:
            for corner in items(work, work.corners[facet]):
                points[corner].facets -= 1
                pool[points[corner].facets] = facet

    rivals = pool[end:]
    for point in range(n):
        degree = work.degrees[point]
        if degree < d:
            work.degrees[point] = 0
        elif d > 3:
            around = pool[points[point].facets :][:degree]
            count = 0
            for corner in items(work, work.corners[around[0]]):
                rivals[count] = corner
                count += 1
            for facet in around:
                if count == 1 or work.corners[facet].count == d:
                    count = 1
                    break
                mark, kept = fresh_mark(work), 0
                for corner in items(work, work.corners[facet]):
                    points[corner].mark = mark
                for i in range(count):
                    rivals[kept] = rivals[i]
                    kept += points[rivals[i]].mark == mark
                count = kept
            if count > 1:
                work.degrees[point] = 0
    return DONE
