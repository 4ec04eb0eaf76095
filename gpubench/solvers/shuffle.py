"""Shuffles that keep every dinucleotide count, and so the stacking energy that composition alone explains.

A shuffle is a uniform draw from the sequences with the same dinucleotide counts and the same first and last base. Such
a sequence is an Eulerian path in the graph that has an edge for each dinucleotide. A walk uses up all the edges exactly
when the edges by which it last leaves each base form a tree that leads to the final base.
"""

from typing import NamedTuple

from numpy import int64, uint32
from numpy.typing import NDArray

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array, Scalar, lane, mine
from gpubench.solvers.twister import STATE_WORDS, draw_below, seed

LETTERS = 26
FIRST_LETTER = ord("A")
START, STOP, LAST_EXIT, IN_TREE, FIELDS = range(5)  # what is kept for each letter


class Shuffling(NamedTuple):
    letters: Array  # uint8 [sequences, longest]: capitals
    rows: Array  # int64 [shuffles]
    lengths: Array  # int64 [shuffles]
    keys: Array  # uint32 [shuffles, words]: each one's seed, least significant word first


def shuffle_dinucleotides(
    device: Device, letters: Array, rows: NDArray[int64], lengths: NDArray[int64], keys: NDArray[uint32]
) -> None:
    """Shuffle these rows of `letters` in place."""
    batch = Shuffling(letters, *map(device.xp.asarray, (rows, lengths, keys)))

    def scratch(slots: int) -> tuple:
        shapes = (STATE_WORDS, "u4"), (FIELDS, LETTERS, "i2"), (letters.shape[1], "u1")
        return tuple(device.xp.empty((slots, WARP, *shape), dtype) for *shape, dtype in shapes)

    device.launch(KERNEL, -(-len(rows) // WARP), batch, scratch)


def shuffle(task: int, slot: int, batch: Shuffling, scratch: tuple) -> None:
    random, graph, exits = scratch[0][slot, lane()], scratch[1][slot, lane()], scratch[2][slot, lane()]
    for member in mine(min(WARP, len(batch.rows) - task * WARP)):
        number = task * WARP + member
        letters = batch.letters[batch.rows[number]][: batch.lengths[number]]
        seed(random, batch.keys[number])
        list_exits(letters, graph, exits)
        draw_last_exits(letters, graph, exits, random)
        order_exits(letters, graph, exits, random)
        base = letters[0] - FIRST_LETTER
        for place in range(1, len(letters)):
            graph[STOP, base] -= 1
            base = int64(exits[graph[STOP, base]])
            letters[place] = base + FIRST_LETTER


def list_exits(letters: Array, graph: Array, exits: Array) -> None:
    """The bases that follow each base, in the sequence's order, from its START to its STOP in `exits`."""
    for base in range(LETTERS):
        graph[STOP, base], graph[IN_TREE, base] = 0, 0
    for place in range(len(letters) - 1):
        graph[STOP, letters[place] - FIRST_LETTER] += 1
    start = 0
    for base in range(LETTERS):
        count = graph[STOP, base]
        graph[START, base], graph[STOP, base] = start, start
        start += count
    for place in range(len(letters) - 1):
        base = letters[place] - FIRST_LETTER
        exits[graph[STOP, base]] = letters[place + 1] - FIRST_LETTER
        graph[STOP, base] += 1


def draw_last_exits(letters: Array, graph: Array, exits: Array, random: Array) -> None:
    """Each base's next step towards the final one, by loop-erased random walks, which make all trees equally likely."""
    graph[IN_TREE, letters[len(letters) - 1] - FIRST_LETTER] = 1
    for place in range(len(letters)):
        base = letters[place] - FIRST_LETTER
        while not graph[IN_TREE, base]:
            start = graph[START, base]
            graph[LAST_EXIT, base] = exits[start + draw_below(random, graph[STOP, base] - start)]
            base = int64(graph[LAST_EXIT, base])
        base = letters[place] - FIRST_LETTER
        while not graph[IN_TREE, base]:
            graph[IN_TREE, base] = 1
            base = int64(graph[LAST_EXIT, base])


def order_exits(letters: Array, graph: Array, exits: Array, random: Array) -> None:
    """The walk takes exits from the end. So a base's last exit goes to the front, and the rest are put in any order."""
    final, done = letters[len(letters) - 1] - FIRST_LETTER, 0
    for place in range(len(letters) - 1):
        base = letters[place] - FIRST_LETTER
        if done >> base & 1:
            continue
        done |= 1 << base
        own = exits[graph[START, base] : graph[STOP, base]]
        if base != final:
            move_to_front(own, graph[LAST_EXIT, base])
            own = own[1:]
        for settled in range(len(own) - 1):
            last = len(own) - 1 - settled
            other = draw_below(random, last + 1)
            own[last], own[other] = own[other], own[last]


def move_to_front(values: Array, value: Scalar) -> None:
    place = 0
    while values[place] != value:
        place += 1
    while place > 0:
        values[place] = values[place - 1]
        place -= 1
    values[0] = value


KERNEL = Kernel("shuffle", shuffle, cuda_lanes=WARP)
