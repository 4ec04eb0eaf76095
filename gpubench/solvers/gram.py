"""Rows of a kernel matrix, as one dual sees them.

A dual that has all of a matrix's training rows reads the stored kernel itself. Any other has its own short rows, of
its members and then the rows that it scores. They are gathered from the stored kernel, or computed from the features
if none is stored, when they are first needed. They are kept while there is room.
"""

from typing import NamedTuple

from numpy import float32, int32, int64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array, Scalar, decay, lane, mine, mine_interleaved, sync

STORED, GATHERED, RADIAL, LINEAR = range(4)  # where rows come from
GROUP = 4  # rows that are made together, so that the features are read once for them all
TILE = 1024  # samples whose features are packed together; a group's rows for them fit a CPU's first cache
CACHE_SHARE = 0.15  # of free memory, for all teams' rows
ABSENT = -1


class Gram(NamedTuple):
    values: Array  # float32 [matrices, training rows, all rows]; on demand, the columns [matrices, features, all rows]
    gamma: Array  # float32 [matrices]: the radial kernel's
    is_linear: bool
    on_demand: bool


class Cache(NamedTuple):
    kept: Array  # float32 [slots, capacity, width]
    place: Array  # int32 [slots, members]: where a member's row is kept, or ABSENT
    owner: Array  # int32 [slots, capacity + 1]: whose row is kept there, or ABSENT; last, the next place to fill
    packed: Array  # float32 [slots, tiles x features, TILE]


class Rows(NamedTuple):
    """One team's view. `place` says where in `kept` a member's row is."""

    source: Scalar
    values: Array  # the matrix's kernel, or its columns
    gamma: Scalar
    origin: Array  # uint32: for each place along a row, the matrix's row that it stands for
    diagonal: Array
    kept: Array
    place: Array
    owner: Array
    packed: Array


def row_cache(device: Device, gram: Gram, slots: int, members: int, width: int, is_used: bool) -> Cache:
    """Its size changes only the speed: a row is the same each time it is made."""
    xp, room = device.xp, int(CACHE_SHARE * device.free_bytes()) // (4 * slots * width) if is_used else 0
    capacity = GROUP * max(2, min(members, room) // GROUP + 1)
    lines = -(-width // TILE) * (gram.values.shape[1] + 3) if gram.on_demand else 1
    place, owner = xp.empty((slots, members), "i4"), xp.empty((slots, capacity + 1), "i4")
    return Cache(
        device.aligned((slots, capacity, width), "f4"), place, owner, device.aligned((slots, lines, TILE), "f4")
    )


def prepare(rows: Rows) -> None:
    """Empty the cache, pack the features, and find the diagonal."""
    features, members = len(rows.values), len(rows.diagonal)
    for member in mine(members):
        rows.place[member] = int32(member) if rows.source == STORED else int32(ABSENT)
    for place in mine(len(rows.owner)):
        rows.owner[place] = ABSENT if place < len(rows.owner) - 1 else 0
    if rows.source >= RADIAL:
        for first in range(0, len(rows.origin), TILE):
            index = rows.origin[first : first + TILE]
            for f in range(features):
                gather(rows.values[f], index, rows.packed[packed_line(rows, first, f)])
            for line in range(packed_line(rows, first, features), packed_line(rows, first + TILE, 0)):
                for other in mine(len(index)):
                    rows.packed[line, other] = 0
    for member in mine(members):
        row, own = rows.origin[member], float32(rows.source == RADIAL)
        if rows.source == LINEAR:
            for f in range(features):
                own += rows.values[f, row] * rows.values[f, row]
        rows.diagonal[member] = own if rows.source >= RADIAL else rows.values[row, row]
    sync()


def make_rows(rows: Rows, members: tuple, pinned: Scalar) -> None:
    """Make the rows of a GROUP of members, in place of the oldest group that does not hold the place `pinned`."""
    capacity = len(rows.kept)
    first = int64(rows.owner[capacity])
    if first <= pinned < first + GROUP:
        first = (first + GROUP) % capacity
    sync()
    if lane() == 0:
        for place in range(first, first + GROUP):
            if rows.owner[place] != ABSENT and rows.place[rows.owner[place]] == place:
                rows.place[rows.owner[place]] = ABSENT
        for k in range(GROUP):
            rows.place[members[k]], rows.owner[first + k] = first + k, members[k]
        rows.owner[capacity] = (first + GROUP) % capacity
    sync()
    if rows.source == GATHERED:
        for place in range(first, first + GROUP):
            gather(rows.values[rows.origin[rows.owner[place]]], rows.origin, rows.kept[place])
    else:
        for start in range(0, len(rows.origin), TILE):
            compute(rows, first, start, min(start + TILE, len(rows.origin)))
    sync()


def gather(values: Array, index: Array, out: Array) -> None:
    for place in mine_interleaved(len(index)):
        out[place] = values[index[place]]


def compute(rows: Rows, first: Scalar, start: Scalar, stop: Scalar) -> None:
    """One tile of a group's rows. Both kernels come from squared distances, whose differences keep their precision."""
    kept, owner = rows.kept[first:], rows.owner[first:]
    p, q, r, s = kept[0, start:stop], kept[1, start:stop], kept[2, start:stop], kept[3, start:stop]
    for other in mine(len(p)):
        p[other] = q[other] = r[other] = s[other] = float32(0)
    for f in range(0, len(rows.values), 4):
        tile = rows.packed[packed_line(rows, start, f) :]
        a, b, c, d = tile[0], tile[1], tile[2], tile[3]
        of_p, of_q = four_features(rows, owner[0], f), four_features(rows, owner[1], f)
        of_r, of_s = four_features(rows, owner[2], f), four_features(rows, owner[3], f)
        for other in mine_interleaved(len(p)):
            four = a[other], b[other], c[other], d[other]
            to_p, to_q = p[other] + squares(four, of_p), q[other] + squares(four, of_q)
            to_r, to_s = r[other] + squares(four, of_r), s[other] + squares(four, of_s)
            p[other], q[other], r[other], s[other] = to_p, to_q, to_r, to_s
    for k in range(GROUP):
        out = kept[k, start:stop]
        if rows.source == RADIAL:
            for other in mine_interleaved(len(out)):
                out[other] = decay(rows.gamma * out[other])
        else:  # only the members' part of a linear row is ever read
            lengths, length = rows.diagonal[start:stop], rows.diagonal[owner[k]]
            for other in mine_interleaved(len(lengths)):
                out[other] = float32(0.5) * (length + lengths[other] - out[other])


def packed_line(rows: Rows, place: Scalar, f: Scalar) -> Scalar:
    """The line that holds a feature of the tile around `place`. Each tile has a whole number of fours."""
    return place // TILE * ((len(rows.values) + 3) // 4 * 4) + f


def four_features(rows: Rows, member: Scalar, f: Scalar) -> tuple:
    lines, at = rows.packed[packed_line(rows, member, f) :], member % TILE
    return lines[0, at], lines[1, at], lines[2, at], lines[3, at]


def squares(four: tuple, own: tuple) -> Scalar:
    a, b, c, d = four[0] - own[0], four[1] - own[1], four[2] - own[2], four[3] - own[3]
    return a * a + b * b + c * c + d * d
