"""The faces of one polytope, level by level from the set itself down to its vertices.

Faces are found from incidences alone, and each is stored once however many faces it bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, step, view
from randset.kernels.intrinsics import section, unsigned, wrapped
from randset.kernels.runs import Sets
from randset.kernels.status import DONE, FULL, TOO_LARGE, UNCLEAR
from randset.kernels.vectors import assign, clear, scramble
from randset.tolerances import MAX_BUILT_DIMENSION
from randset.types import Ints

# How much to build: every face, or only those in the cones from each face's lowest vertex, for
# the set or also for each of its facets. Cones stop at simplices.
ALL_FACES, CONES, FACET_CONES = 0, 1, 2

_LAST_EPOCH = 2**30  # An entry of the table has 31 bits for it.
_U4, _I4, _I8 = np.uint32, np.int32, np.int64
_FACE = np.dtype(
    [("key", _I8)]
    + [(name, _I4) for name in ("start", "count", "parent", "tally")]
    + [(name, _U4) for name in ("first", "links", "apex")]
    + [("needed", np.bool_)],
    align=True,
)
_VERTEX = np.dtype(
    [(name, _I8) for name in ("key", "mark", "bit", "start", "degree", "inner")], align=True
)
_CANDIDATE = np.dtype([("bits", _I8), ("start", _I4), ("count", _I4)], align=True)
_STATE = np.dtype(
    [(name, _I8) for name in ("faces", "pool", "links", "mark", "epoch")]
    + [("simplicial", np.bool_)],
    align=True,
)


class Lattice(NamedTuple):
    state: Any
    levels: Ints  # faces of dimension d - j are levels[j] to levels[j + 1]
    faces: Any
    pool: Any  # the faces' vertices
    links: Any  # the faces' facets
    table: Ints  # finds a face by its key; an entry is an epoch and a face
    vertices: Any
    candidates: Any
    siblings: Any
    spare: Any


def allocate_lattice(room: int) -> Lattice:
    """Room for so many faces, a power of two."""
    return Lattice(
        state=np.zeros(1, _STATE),
        levels=np.empty(MAX_BUILT_DIMENSION + 2, _U4),
        faces=np.empty(room, _FACE),
        pool=np.empty(12 * room, _U4),
        links=np.empty(8 * room, _U4),
        table=np.zeros(2 * room, _I8),
        vertices=np.zeros(room, _VERTEX),
        candidates=np.empty(room, _CANDIDATE),
        siblings=np.empty(room, _U4),
        spare=np.empty(8 * room, _U4),
    )


@view
def corners(lattice: Lattice, face: int) -> Any:
    return section(lattice.pool, lattice.faces[face].start, lattice.faces[face].count)


@view
def sides(lattice: Lattice, face: int) -> Any:
    return section(lattice.links, lattice.faces[face].first, lattice.faces[face].links)


@inlined
def level_of(lattice: Lattice, level: int) -> range:
    return range(unsigned(lattice.levels[level]), unsigned(lattice.levels[level + 1]))


@inlined
def links_of(face: Any) -> range:
    return range(unsigned(face.first), unsigned(face.first + face.links))


@inlined
def _add(lattice: Lattice, parent: int, key: int, source: Any, dropped: int) -> int:
    """Store a face whose vertices are `source` without the one at place `dropped`."""
    state = lattice.state[0]
    face, count, apex = lattice.faces[unsigned(state.faces)], 0, len(lattice.vertices)
    for i in range(len(source)):
        lattice.pool[unsigned(state.pool + count)] = source[i]
        count += i != dropped
        apex = apex if i == dropped else min(apex, unsigned(source[i]))
    face.key, face.start, face.count, face.parent, face.apex = key, state.pool, count, parent, apex
    face.first, face.links, face.tally, face.needed = 0, 0, 0, False
    state.pool += count
    state.faces += 1
    return int(state.faces - 1)


@inlined
def _link(lattice: Lattice, parent: int, key: int, source: Any, dropped: int) -> None:
    state, table = lattice.state[0], lattice.table
    slot = unsigned(key & (len(table) - 1))
    while table[slot] >> 32 == state.epoch and lattice.faces[table[slot] & 0xFFFFFFFF].key != key:
        slot = unsigned((slot + 1) & (len(table) - 1))
    if table[slot] >> 32 != state.epoch:
        table[slot] = state.epoch << 32 | _add(lattice, parent, key, source, dropped)
    lattice.links[unsigned(state.links)] = table[slot] & 0xFFFFFFFF
    state.links += 1


@inlined
def _has_room(lattice: Lattice, faces: int, vertices: int) -> bool:
    state = lattice.state[0]
    return bool(
        state.faces + faces <= len(lattice.faces)
        and state.links + faces <= len(lattice.links)
        and state.pool + vertices < len(lattice.pool)
    )


@inlined
def _key(lattice: Lattice, vertices: Any) -> int:
    key = 0
    for vertex in vertices:
        key += lattice.vertices[vertex].key
    return int(wrapped(key))


@step
def _list_facets_by_vertex(lattice: Lattice, n: int) -> int:
    state, vertices = lattice.state[0], lattice.vertices
    for vertex in range(n):
        vertices[vertex].degree = 0
    for facet in sides(lattice, 0):
        for vertex in corners(lattice, facet):
            vertices[vertex].degree += 1
    for vertex in range(n):
        state.pool += vertices[vertex].degree
        vertices[vertex].start = state.pool
    if not _has_room(lattice, 0, 0):
        return FULL
    for facet in sides(lattice, 0):
        for vertex in corners(lattice, facet):
            vertices[vertex].start -= 1
            lattice.pool[vertices[vertex].start] = facet
    return DONE


@inlined
def _find_siblings(lattice: Lattice, face: int, dim: int) -> int:
    """List the faces that may share a facet with this one, and return their number."""
    parent, count = lattice.faces[face].parent, 0
    if parent > 0:
        assign(lattice.siblings, sides(lattice, parent), lattice.faces[parent].links)
        return int(lattice.faces[parent].links)
    for change in (1, -1):  # The set may have very many facets: count up, and then back to zero.
        for vertex in corners(lattice, face):
            around = lattice.vertices[vertex]
            for other in section(lattice.pool, around.start, around.degree):
                lattice.faces[other].tally += change
                lattice.siblings[count] = other
                count += (change > 0) & (lattice.faces[other].tally == dim)
    return count


@inlined
def _is_covered(lattice: Lattice, one: Any, other: Any, bits_are_exact: bool) -> bool:
    if other.count <= one.count or one.bits & ~other.bits:
        return False
    if bits_are_exact:
        return True
    state, shared = lattice.state[0], 0
    state.mark += 1
    for vertex in lattice.spare[one.start : one.start + one.count]:
        lattice.vertices[vertex].inner = state.mark
    for vertex in lattice.spare[other.start : other.start + other.count]:
        shared += lattice.vertices[vertex].inner == state.mark
    return bool(shared == one.count)


@step
def _split(lattice: Lattice, face: int, dim: int) -> int:
    """The facets of a face are the largest of its intersections with its siblings."""
    state, vertices, spare = lattice.state[0], lattice.vertices, lattice.spare
    own = corners(lattice, face)
    state.mark += 1
    for i in range(len(own)):
        vertices[own[i]].mark, vertices[own[i]].bit = state.mark, 1 << (i & 63)
    found = used = 0
    for other in lattice.siblings[: _find_siblings(lattice, face, dim)]:
        if used + len(own) >= len(spare):
            return FULL
        count = bits = 0
        for vertex in corners(lattice, other):
            shared = vertices[vertex].mark == state.mark
            spare[used + count] = vertex
            count += shared
            bits |= vertices[vertex].bit * shared
        if count >= dim and other != face:
            candidate = lattice.candidates[found]
            candidate.bits, candidate.start, candidate.count = bits, used, count
            found, used = found + 1, used + count
    if not _has_room(lattice, found, used):
        return FULL
    for i in range(found):
        candidate, covered = lattice.candidates[i], False
        for j in range(found if dim > 3 else 0):  # Up to three true vertices are independent.
            if _is_covered(lattice, candidate, lattice.candidates[j], len(own) <= 64):
                covered = True
                break
        if not covered:
            members = spare[candidate.start : candidate.start + candidate.count]
            _link(lattice, face, _key(lattice, members), members, -1)
    return DONE


@inlined
def _expand(lattice: Lattice, face: int, dim: int, n: int) -> int:
    state, record, own = lattice.state[0], lattice.faces[face], corners(lattice, face)
    record.first, status = state.links, DONE
    if len(own) == dim + 1:
        if not _has_room(lattice, dim + 1, dim * (dim + 1)):
            return FULL
        for i in range(dim + 1):
            _link(lattice, face, wrapped(record.key - lattice.vertices[own[i]].key), own, i)
    else:
        if state.simplicial:
            state.simplicial, status = False, _list_facets_by_vertex(lattice, n)
        if status == DONE:
            status = _split(lattice, face, dim) if dim > 1 else UNCLEAR
    record.links = state.links - record.first
    return UNCLEAR if status == DONE and record.links <= dim else status


@step
def build_lattice(lattice: Lattice, sets: Sets, index: int, extent: int) -> int:
    """Find the faces of a set that is not empty. Face 0 is the set itself."""
    state, faces, levels = lattice.state[0], lattice.faces, lattice.levels
    n, d = sets.offsets[index + 1] - sets.offsets[index], sets.dims[index]
    if d + 2 > len(levels):
        return TOO_LARGE
    sizes = sets.sizes[sets.plane_offsets[index] : sets.plane_offsets[index + 1]]
    members = sets.members[sets.member_offsets[index] : sets.member_offsets[index + 1]]
    state.faces, state.pool, state.links, state.simplicial = 0, 0, 0, True
    if not _has_room(lattice, n + len(sizes) + 1, n + len(members)):
        return FULL
    for vertex in range(n):
        lattice.vertices[vertex].key, lattice.spare[vertex] = scramble(vertex), vertex
    _add(lattice, -1, 0, lattice.spare[:n], -1)
    faces[0].needed = True
    if extent != CONES or n > d + 1:
        at = 0
        for size in sizes:
            if size:
                own = members[at : at + size]
                lattice.links[unsigned(state.links)] = _add(lattice, 0, _key(lattice, own), own, -1)
                state.links += 1
                at += size
        faces[0].links = state.links

    if state.epoch > _LAST_EPOCH:
        state.epoch = 0
        clear(lattice.table, len(lattice.table))
    levels[0], levels[1] = 0, 1
    for level in range(d):
        state.epoch += 1
        for face in level_of(lattice, level):
            record, dim = faces[face], d - level
            if level and record.needed and (extent == ALL_FACES or record.count > dim + 1):
                status = _expand(lattice, face, dim, n)
                if status != DONE:
                    return status
            everything = extent == ALL_FACES or (extent == FACET_CONES and level == 0)
            for side in sides(lattice, face):
                faces[side].needed |= everything or faces[side].apex != record.apex
        levels[level + 2] = state.faces
    return DONE
