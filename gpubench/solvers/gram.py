"""Rows of a kernel matrix: stored whole, or computed when first needed and kept while there is room.

One fit on few features touches few rows, and each is cheap, so it need not wait for all n x n values.
"""

from typing import NamedTuple

from numpy import float32

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array, Scalar, decay, lane, mine, mine_interleaved, sync

CACHE_SHARE = 0.15  # of free memory, for all teams' rows


class Gram(NamedTuple):
    values: Array  # float32 [matrices, training rows, all rows]; on demand, the columns [matrices, features, all rows]
    gamma: Array  # float32 [matrices]: the radial kernel's, where rows are computed on demand; otherwise 0
    on_demand: bool


class Cache(NamedTuple):
    kept: Array  # float32 [slots, capacity, all rows]
    place: Array  # int32 [slots, training rows]: where a row is kept, or -1
    owner: Array  # int32 [slots, capacity + 1]: which row is kept there, or -1; last, the next place to fill


class Rows(NamedTuple):
    """One team's view: `fetch` says where in `kept` a row is."""

    kept: Array
    columns: Array
    gamma: Scalar
    on_demand: bool
    width: Scalar  # the matrix's own rows, without padding
    place: Array
    owner: Array


def row_cache(device: Device, gram: Gram, slots: int, train_rows: int) -> Cache:
    """Its size changes only the speed, since a row is the same each time it is computed."""
    xp, width = device.xp, gram.values.shape[2]
    room = int(CACHE_SHARE * device.free_bytes()) // (4 * slots * width) if gram.on_demand else 0
    capacity = max(2, min(train_rows, room))
    shapes = ((slots, train_rows), (slots, capacity + 1))
    return Cache(device.aligned((slots, capacity, width), "f4"), *(xp.empty(shape, "i4") for shape in shapes))


def forget(rows: Rows) -> None:
    for row in mine(len(rows.place)):
        rows.place[row] = -1
    for place in mine(len(rows.owner)):
        rows.owner[place] = -1 if place < len(rows.owner) - 1 else 0
    sync()


def fetch(rows: Rows, row: Scalar, pinned: Scalar) -> Scalar:
    """The place of `row`, taken in turn from the oldest row, unless that is at `pinned`."""
    if not rows.on_demand:
        return row
    place, capacity = rows.place[row], len(rows.kept)
    if place < 0:
        place = rows.owner[capacity]
        place = (place + 1) % capacity if place == pinned else place
        sync()
        if lane() == 0:
            if rows.owner[place] >= 0:
                rows.place[rows.owner[place]] = -1
            rows.place[row], rows.owner[place], rows.owner[capacity] = place, row, (place + 1) % capacity
        compute(rows.columns, row, rows.gamma, rows.kept[place, : rows.width])
        sync()
    return place


def compute(columns: Array, row: Scalar, gamma: Scalar, out: Array) -> None:
    """From differences, which keep float32's precision. Four features at a time saves most stores of `out`."""
    whole = len(columns) - len(columns) % 4
    for other in mine(len(out)):
        out[other] = float32(0)
    for f in range(0, whole, 4):
        a, b, c, d = columns[f], columns[f + 1], columns[f + 2], columns[f + 3]
        own_a, own_b, own_c, own_d = a[row], b[row], c[row], d[row]
        for other in mine_interleaved(len(out)):
            da, db, dc, dd = a[other] - own_a, b[other] - own_b, c[other] - own_c, d[other] - own_d
            out[other] += da * da + db * db + dc * dc + dd * dd
    for f in range(whole, len(columns)):
        a, own_a = columns[f], columns[f, row]
        for other in mine_interleaved(len(out)):
            out[other] += (a[other] - own_a) * (a[other] - own_a)
    for other in mine_interleaved(len(out)):
        out[other] = decay(gamma * out[other])
