"""The RNA structure of minimum free energy, by Zuker and Stiegler's recursion, for many sequences at once.

`fold_tables` explains the words. Spans are filled from short to long, and nearly all the work is a minimum of sums
along whole rows, which has no branch and no look-up. Only the pairs that can form, three in eight, read the model.

A pair could close 496 shapes of bulge and interior loop, but four numbers stand for each size. Two are its bulges,
two have one base on a side, and the rest are the loops of (i + 1, j - 1) that are two bases smaller, with the same
inner pair and the same asymmetry (Lyngsø, Zuker and Pedersen 1999), plus the two with two bases on a side.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64, uint64
from numpy.typing import NDArray

from gpubench.solvers.backends.device import Device, padded
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array, Scalar, count_before, lane, lanes, mine, mine_interleaved, sync
from gpubench.solvers.fold_tables import (
    BASE_CODES,
    BULGE,
    GENERAL,
    IMPOSSIBLE,
    LARGE_KINDS,
    LARGEST_LOOP,
    LEAST_SPAN,
    NO_BASE,
    ONE_BY_MANY,
    SMALL_LOOPS,
    EnergyModel,
    Tables,
    face_of,
    of_team,
    terminal_loop,
)
from gpubench.solvers.fold_traceback import trace_back

ROW_CELLS = 768  # in a task's longest row: enough to repay a loop's start, few enough for the tables to stay in cache
RING = LARGEST_LOOP + 3  # spans from a pair to the furthest pair inside its loop, both included
MEMORY_SHARE = 0.25  # of what is free, for all the teams' tables


class Folding(NamedTuple):
    model: EnergyModel
    letters: Array  # uint8 [sequences, longest]
    groups: Array  # int64 [groups, 3]: the first sequence, how many follow side by side, and their length
    teams: int  # each takes every `teams`-th group
    brackets: Array  # uint8 [sequences, longest]
    energies: Array  # int32 [sequences]


class Rows(NamedTuple):
    """What is needed only while the tables are filled. Each has a first axis for the teams."""

    inner: Array  # int32 [LARGE_KINDS, RING, cells]: `paired` plus the outward face's term
    general: Array  # int32 [2, RING, cells]: for odd and even sizes and each inner span, the best loop about a centre
    large: Array  # int32 [LARGE_KINDS, cells]: this span's best large loop, without the inward face's term
    forked: Array  # int32 [3, cells]: as `multi` with at least two branches, for the last three spans
    pairs: Array  # uint16 [cells]: this span's cells that can pair
    inward: Array  # uint8 [cells]: their inward faces
    best: Array  # int32 [cells]: their least energies so far


def fold_sequences(
    device: Device, model: EnergyModel, letters: Array, lengths: NDArray[np.int64]
) -> tuple[Array, Array]:
    """Each row's structure in dot-bracket notation, padded with zeros, and its energy. `model` is on the host.

    Neighbouring rows of one length are folded side by side, which changes no result.
    """
    xp, groups = device.xp, _groups(lengths)
    longest, cells = int(lengths.max()), int((groups[:, 1] * (groups[:, 2] + 1)).max())
    (cells,) = padded((cells + WARP,))  # loops run on to the end of a vector

    def scratch(slots: int) -> tuple:
        def rows(dtype: str, *shape: int) -> Array:
            return xp.empty((slots, *shape, cells), dtype)

        return (
            Tables(rows("u1"), rows("u1"), rows("u1", longest), rows("i4", longest), rows("i4", longest), rows("i4")),
            Rows(
                inner=rows("i4", LARGE_KINDS, RING),
                general=rows("i4", 2, RING),
                large=rows("i4", LARGE_KINDS),
                forked=rows("i4", 3),
                pairs=rows("u2"),
                inward=rows("u1"),
                best=rows("i4"),
            ),
        )

    team_bytes = sum(array.nbytes for part in scratch(1) for array in part)
    teams = max(1, min(len(groups), int(MEMORY_SHARE * device.free_bytes()) // team_bytes))
    brackets, energies = xp.zeros(letters.shape, "u1"), xp.zeros(len(letters), "i4")
    model = EnergyModel(*(xp.asarray(part) if isinstance(part, np.ndarray) else part for part in model))
    device.launch(KERNEL, teams, Folding(model, letters, xp.asarray(groups), teams, brackets, energies), scratch)
    return brackets, energies


def _groups(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    starts = np.flatnonzero(np.diff(lengths, prepend=0)).tolist()
    groups = []
    for start, stop in zip(starts, [*starts[1:], len(lengths)], strict=True):
        length = int(lengths[start])
        width = 1 << max((ROW_CELLS // length).bit_length() - 1, 0)  # a power of two keeps vectors aligned
        groups += [(first, min(width, stop - first), length) for first in range(start, stop, width)]
    return np.array(groups, np.int64)


def fold(task: int, slot: int, batch: Folding, scratch: tuple) -> None:
    model, tables, rows = batch.model, of_team(scratch[0], slot), rows_of_team(scratch[1], slot)
    for group in range(task, len(batch.groups), batch.teams):
        first, width, length = batch.groups[group, 0], batch.groups[group, 1], batch.groups[group, 2]
        read_bases(model, tables, batch.letters[first:], width, length)
        sync()
        for span in range(LEAST_SPAN, length):
            cells = (length - span) * width
            pairs = start_span(model, tables, rows, span, width, cells)
            find_large_loops(model, rows, span, width, cells)
            find_forks(tables, rows, span, width, cells)
            sync()
            close_loops(model, tables, rows, span, width, pairs)
            sync()
            extend_multiloops(model, tables, rows, span, width, cells)
            sync()
        for member in mine(width):
            batch.energies[first + member] = fill_exterior(model, tables, int64(member), width, length)
            trace_back(model, tables, int64(member), width, length, batch.brackets[first + member])
        sync()


def rows_of_team(rows: Rows, slot: Scalar) -> Rows:
    return Rows(
        rows.inner[slot],
        rows.general[slot],
        rows.large[slot],
        rows.forked[slot],
        rows.pairs[slot],
        rows.inward[slot],
        rows.best[slot],
    )


def read_bases(model: EnergyModel, tables: Tables, letters: Array, width: Scalar, length: Scalar) -> None:
    for member in range(width):
        for place in mine(length):
            base = model.base_of_letter[letters[member, place]]
            after = model.base_of_letter[letters[member, place + 1]] if place + 1 < length else NO_BASE
            before = model.base_of_letter[letters[member, int64(place) - 1]] if place > 0 else NO_BASE
            tables.ahead[place * width + member] = base * BASE_CODES + after
            tables.behind[place * width + member] = base * BASE_CODES + before


def start_span(model: EnergyModel, tables: Tables, rows: Rows, span: Scalar, width: Scalar, cells: Scalar) -> Scalar:
    """Clear the span's rows, and list the cells that can pair. Returns how many."""
    clear(tables.paired[span], cells)
    clear(tables.multi[span], cells)
    clear(rows.forked[span % 3], cells)
    for kind in range(LARGE_KINDS):
        clear(rows.large[kind], cells)
        clear(rows.inner[kind, span % RING], cells)
    for parity in range(2):
        clear(rows.general[parity, span % RING], cells)
    pairs, outward = 0, tables.outward[span]
    for first in range(0, cells, lanes()):
        cell, face = first + lane(), 0
        if cell < cells:
            face = face_of(model, tables, cell, cell + span * width)
            outward[uint64(cell)] = face_of(model, tables, cell + span * width, cell)
        before, everyone = count_before(face > 0)
        if (face > 0) | (lanes() == 1):  # a lone lane overwrites what it did not want, which spares it a branch
            rows.pairs[uint64(pairs + before)], rows.inward[uint64(pairs + before)] = cell, face
        pairs += everyone
    return pairs


def whole_vectors(cells: Scalar) -> Scalar:
    """Spares a loop its remainder. What the further cells come to hold, no real cell reads."""
    return (cells + WARP - 1) & -WARP


def clear(row: Array, cells: Scalar) -> None:
    for cell in mine(whole_vectors(cells)):
        row[cell] = IMPOSSIBLE


def find_large_loops(model: EnergyModel, rows: Rows, span: Scalar, width: Scalar, cells: Scalar) -> None:
    bulges, one_by_many, general = rows.large[BULGE], rows.large[ONE_BY_MANY], rows.large[GENERAL]
    for size in range(2, min(LARGEST_LOOP, span - 2 - LEAST_SPAN) + 1):
        ring = (span - 2 - size) % RING
        inner, term = rows.inner[BULGE, ring], model.large_size[BULGE, size]
        lower_to_either(bulges, inner[width:], inner[(size + 1) * width :], term, cells)
        if size < 4:
            continue
        inner, term = rows.inner[ONE_BY_MANY, ring], model.large_size[ONE_BY_MANY, size] + model.asymmetry[size - 2]
        lower_to_either(one_by_many, inner[2 * width :], inner[size * width :], int32(term), cells)
        inner, centred = rows.inner[GENERAL, ring], rows.general[size % 2, ring][size // 2 * width :]
        near, far = inner[3 * width :], inner[(size - 1) * width :]
        asymmetry, size_term = model.asymmetry[size - 4], model.large_size[GENERAL, size]
        for cell in mine_interleaved(whole_vectors(cells)):
            least = min(centred[cell], int32(min(near[cell], far[cell]) + asymmetry))
            lowered = min(general[cell], int32(least + size_term))
            centred[cell] = least
            general[cell] = lowered


def lower_to_either(best: Array, first: Array, second: Array, term: Scalar, cells: Scalar) -> None:
    for cell in mine_interleaved(whole_vectors(cells)):
        best[cell] = min(best[cell], int32(min(first[cell], second[cell]) + term))


def find_forks(tables: Tables, rows: Rows, span: Scalar, width: Scalar, cells: Scalar) -> None:
    """The best way to cut each cell into two parts of a multiloop. Cuts are taken in twos, from both ends."""
    forked = rows.forked[span % 3]
    for short in range(LEAST_SPAN, (span + 1) // 2):
        long = span - 1 - short
        short_first, long_second = tables.multi[short], tables.multi[long][(short + 1) * width :]
        long_first, short_second = tables.multi[long], tables.multi[short][(long + 1) * width :]
        for cell in mine_interleaved(whole_vectors(cells)):
            forked[cell] = min(
                forked[cell], int32(short_first[cell] + long_second[cell]), int32(long_first[cell] + short_second[cell])
            )


def close_loops(model: EnergyModel, tables: Tables, rows: Rows, span: Scalar, width: Scalar, pairs: Scalar) -> None:
    """Each pair's best loop of any kind, and what the pair then offers to the loops outside it."""
    cells, inward, best, forked = rows.pairs, rows.inward, rows.best, rows.forked[(span - 2) % 3][width:]
    for pair in mine(pairs):
        cell, face = cells[pair], inward[pair]
        energy = terminal_loop(model, tables, int64(cell), span, width, face)
        for kind in range(LARGE_KINDS):
            energy = min(energy, rows.large[kind, cell] + model.large_face[kind, face])
        if span - 2 >= LEAST_SPAN:
            energy = min(energy, forked[cell] + model.multi_closing[face])
        best[pair] = energy
    for shape in range(len(SMALL_LOOPS)):
        left, right = SMALL_LOOPS[shape]
        inner_span, shift = span - 2 - left - right, (left + 1) * width
        if inner_span >= LEAST_SPAN:
            inner, outward = tables.paired[inner_span][shift:], tables.outward[inner_span][shift:]
            energies = model.small[shape]
            for pair in mine_interleaved(pairs):
                inner_cell = cells[pair]
                best[pair] = min(best[pair], int32(inner[inner_cell] + energies[inward[pair], outward[inner_cell]]))
    ring, paired, multi, outward = span % RING, tables.paired[span], tables.multi[span], tables.outward[span]
    for pair in mine(pairs):
        cell, least = cells[pair], best[pair]
        face = outward[cell]
        paired[cell], multi[cell] = least, least + model.multi_branch[face]
        for kind in range(LARGE_KINDS):
            rows.inner[kind, uint64(ring), cell] = least + model.large_face[kind, face]


def extend_multiloops(
    model: EnergyModel, tables: Tables, rows: Rows, span: Scalar, width: Scalar, cells: Scalar
) -> None:
    """A part of a multiloop is one branch, or a fork, or a shorter part and an unpaired base."""
    if span > LEAST_SPAN:
        multi, shorter, forked = tables.multi[span], tables.multi[span - 1], rows.forked[span % 3]
        lower_to_either(multi, shorter, shorter[width:], int32(model.multi_unpaired), cells)
        lower_to_either(multi, forked, forked, int32(0), cells)


def fill_exterior(model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, length: Scalar) -> Scalar:
    """Returns the minimum free energy."""
    energy = 0
    tables.exterior[member] = 0
    for last in range(length):
        for first in range(last - LEAST_SPAN + 1):
            span, cell = uint64(last - first), uint64(first * width + member)
            branch = tables.paired[span, cell] + model.exterior_branch[tables.outward[span, cell]]
            energy = min(energy, tables.exterior[cell] + branch)
        tables.exterior[(last + 1) * width + member] = energy
    return energy


KERNEL = Kernel("fold", fold, cuda_lanes=WARP, cuda_turns=4)
