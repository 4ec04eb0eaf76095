"""What the folding solver reads and writes: the energy model, and the tables of its dynamic programme.

Energies are whole numbers of 0.01 kcal/mol. A base is 1 to 4 for A, C, G and U, or 0 if it is ambiguous.

A **face** is a pair as one of its two loops sees it: the pair's type, and the base next to each end on that side.
Pair (i, j) has an *inward* face, towards the loop that it closes, and an *outward* face, towards the loop that it
branches from. Face 0 is for two bases that cannot pair. A loop's energy depends on its faces and its size alone, but
for a few terminal loops that are listed by their whole sequence.

A task folds `width` sequences of one length side by side. The **cell** of sequence `member` from base i to base j is
`table[j - i, i * width + member]`. So all the cells of one span lie in one row, and depend only on earlier rows.
"""

from typing import NamedTuple

from numpy import uint64

from gpubench.solvers.backends.team import Array, Scalar

IMPOSSIBLE = 10_000_000  # an energy; no real one comes near, and a few of them add up within an int32
LEAST_SPAN = 4  # a terminal loop has at least three bases
LARGEST_LOOP = 30  # unpaired bases in a bulge or an interior loop
NO_BASE, BASE_CODES = 5, 6  # what lies beyond a sequence's ends

# Unpaired bases on the 5' and the 3' side. These loops' energies are tabulated for each two faces.
SMALL_LOOPS = ((0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 2))
# A larger loop's is a term for each face and a term for its size. Its shorter side has 0 bases, 1, or more.
BULGE, ONE_BY_MANY, GENERAL, LARGE_KINDS = 0, 1, 2, 3


class EnergyModel(NamedTuple):
    """The nearest-neighbour model, with dangling ends on both sides of every stem."""

    base_of_letter: Array  # uint8 [256]
    faces: Array  # uint8 [a base and the next, its partner and the one before]
    terminal_size: Array  # int32 [unpaired bases]
    terminal_face: Array  # int32 [whether the loop has over three bases, face]
    special_words: Array  # int32 [special terminal loops]: the loop with its pair, in base BASE_CODES
    special_energies: Array  # int32 [special terminal loops]
    small_index: Array  # int32 [5' side, 3' side]: the place in SMALL_LOOPS, or -1
    small: Array  # int16 [SMALL_LOOPS, inward face, outward face]
    large_face: Array  # int32 [LARGE_KINDS, face]
    large_size: Array  # int32 [LARGE_KINDS, unpaired bases]; IMPOSSIBLE where no such loop exists
    asymmetry: Array  # int32 [the difference between the sides], for all but bulges
    multi_closing: Array  # int32 [inward face]
    multi_branch: Array  # int32 [outward face]
    multi_unpaired: int  # for each base
    exterior_branch: Array  # int32 [outward face]


class Tables(NamedTuple):
    """Each has a first axis for the teams, which `of_team` takes off."""

    ahead: Array  # uint8 [cells]: a base and the next
    behind: Array  # uint8 [cells]: a base and the one before
    outward: Array  # uint8 [spans, cells]: the pair's outward face
    paired: Array  # int32 [spans, cells]: the least energy if i pairs with j
    multi: Array  # int32 [spans, cells]: the least energy as part of a multiloop, with at least one branch
    exterior: Array  # int32 [cells]: the least energy of the bases before this one


def of_team(tables: Tables, slot: Scalar) -> Tables:
    return Tables(
        tables.ahead[slot],
        tables.behind[slot],
        tables.outward[slot],
        tables.paired[slot],
        tables.multi[slot],
        tables.exterior[slot],
    )


def face_of(model: EnergyModel, tables: Tables, first: Scalar, second: Scalar) -> Scalar:
    """Towards the loop that runs on from cell `first` to cell `second`, both of span 0."""
    return model.faces[tables.ahead[uint64(first)], tables.behind[uint64(second)]]


def terminal_loop(
    model: EnergyModel, tables: Tables, cell: Scalar, span: Scalar, width: Scalar, face: Scalar
) -> Scalar:
    energy = model.terminal_size[span - 1] + model.terminal_face[min(span - LEAST_SPAN, 1), face]
    if span < 8:  # the longest special loop has six bases
        word = 1
        for step in range(span + 1):
            word = word * BASE_CODES + tables.ahead[cell + step * width] // BASE_CODES
        for special in range(len(model.special_words)):
            if model.special_words[special] == word:
                return model.special_energies[special]
    return energy
