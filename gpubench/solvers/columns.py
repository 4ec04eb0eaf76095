"""A stack of matrices, a column at a time: standardised, or ranked."""

import math
from typing import NamedTuple

from numpy import float64, uint64

from gpubench.solvers.device import Device
from gpubench.solvers.kernel import Kernel
from gpubench.solvers.team import WARP, Array, count_before, lane, lanes, mine, total, within
from gpubench.threads import blocks


class Columns(NamedTuple):
    values: Array  # int8 or float64 [matrices, features, all rows], padded with 0
    rows: Array  # int32 [matrices]: the training rows


def standardised(device: Device, columns: Columns, scale: bool) -> Array:
    """float32, centred in float64 first, so that a feature with a large offset survives."""
    out = device.aligned(columns.values.shape, "f4")
    device.launch(STANDARDISE, out.shape[0] * out.shape[1], (columns, scale, out), lambda slots: (slots,))
    return out


def standardise(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    columns, scale, outs = batch
    matrix, feature = task // outs.shape[1], task % outs.shape[1]
    column, rows, out = columns.values[matrix, feature], columns.rows[matrix], outs[matrix, feature]
    first, second = 0.0, 0.0
    for row in mine(rows):
        first += float64(column[row])
    mean = total(first) / rows
    for row in mine(rows):
        second += (column[row] - mean) * (column[row] - mean)
    second = total(second)
    factor = math.sqrt(rows / second) if scale and second > 0 else 1.0
    for row in mine(len(out)):
        out[row] = (column[row] - mean) * factor


def ranks_of(device: Device, columns: Columns, rows: int) -> tuple[Array, Array]:
    """The first `rows` rows' ranks, from 0 and equal for equal values; and each column's number of ranks."""
    xp, (matrices, features, all_rows) = device.xp, columns.values.shape
    flat = columns.values.reshape(-1, all_rows)
    ranks, levels = xp.empty((len(flat), rows), "u4"), xp.empty(len(flat), "i4")

    def rank_tile(tile: slice) -> None:
        batch = flat[tile], xp.ascontiguousarray(xp.argsort(flat[tile, :rows], axis=1)), ranks[tile], levels[tile]
        device.launch(RANK, len(levels[tile]), batch, lambda slots: (slots,))

    device.each(rank_tile, blocks(len(flat), max(1, device.tile // rows)))
    return ranks.reshape(matrices, features, rows), levels.reshape(matrices, features)


def rank(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    column, rising, ranks, rises = batch[0][task], batch[1][task], batch[2][task], 0
    for first in range(0, len(rising), lanes()):
        place = min(first + lane(), len(rising) - 1)
        row, earlier = uint64(rising[uint64(place)]), uint64(rising[uint64(max(place - 1, 0))])
        busy = within(first + lane(), len(rising))
        risen = busy & (column[row] > column[earlier])
        before, everyone = count_before(risen)
        if busy:
            ranks[row] = rises + before + risen
        rises += everyone
    if lane() == 0:
        batch[3][task] = rises + 1


STANDARDISE = Kernel("standardise", standardise, cuda_lanes=128)
RANK = Kernel("rank", rank, WARP)
