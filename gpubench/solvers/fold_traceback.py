"""From a sequence's filled tables to one structure that has the least energy.

Several structures often tie. Each choice here takes the first that fits, in the order that gives ViennaRNA's structure.

The brackets are also the list of what is left to do. They are read from 5' to 3', and each opening bracket has its
loop traced in its turn, which marks the pairs that branch from that loop further on.
"""

from numpy import int64

from gpubench.solvers.backends.team import Array, Scalar
from gpubench.solvers.fold_tables import (
    BULGE,
    GENERAL,
    LARGEST_LOOP,
    LEAST_SPAN,
    EnergyModel,
    Tables,
    face_of,
    terminal_loop,
)

OPEN, CLOSE, DOT = b"()."


def trace_back(
    model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, length: Scalar, brackets: Array
) -> None:
    for place in range(length):
        brackets[place] = DOT
    trace_exterior(model, tables, member, width, length, brackets)
    for first in range(length):
        if brackets[first] == OPEN:
            last = first + 1
            while brackets[last] != CLOSE:  # nothing inside the pair is marked yet
                last += 1
            if not trace_simple_loop(model, tables, member, width, first, last, brackets):
                trace_multiloop(model, tables, member, width, first, last, brackets)


def trace_exterior(
    model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, length: Scalar, brackets: Array
) -> None:
    """From the 3' end: a base stays unpaired if it can, and otherwise takes the nearest partner."""
    last = length - 1
    while last >= LEAST_SPAN:
        energy, first = tables.exterior[(last + 1) * width + member], last
        if energy != tables.exterior[last * width + member]:
            first = last - LEAST_SPAN
            while first > 0:
                span, cell = last - first, first * width + member
                branch = tables.paired[span, cell] + model.exterior_branch[tables.outward[span, cell]]
                if energy == tables.exterior[cell] + branch:
                    break
                first -= 1
            brackets[first], brackets[last] = OPEN, CLOSE
        last = first - 1


def trace_simple_loop(
    model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, first: Scalar, last: Scalar, brackets: Array
) -> bool:
    """Whether the pair closes a terminal loop or leads to one pair: the one with the shortest 5' side, then 3' side."""
    span, cell = last - first, first * width + member
    energy, inward = tables.paired[span, cell], face_of(model, tables, cell, last * width + member)
    if energy == terminal_loop(model, tables, cell, span, width, inward):
        return True
    largest = min(LARGEST_LOOP, span - 2 - LEAST_SPAN)
    for left in range(largest + 1):
        for right in range(largest - left + 1):
            inner_span, inner_cell = span - 2 - left - right, cell + (left + 1) * width
            loop = two_sided_loop(model, left, right, inward, tables.outward[inner_span, inner_cell])
            if energy == loop + tables.paired[inner_span, inner_cell]:
                brackets[first + 1 + left], brackets[last - 1 - right] = OPEN, CLOSE
                return True
    return False


def two_sided_loop(model: EnergyModel, left: Scalar, right: Scalar, inward: Scalar, outward: Scalar) -> Scalar:
    """The energy of a stack, a bulge or an interior loop."""
    if model.small_index[left, right] >= 0:
        return int64(model.small[model.small_index[left, right], inward, outward])
    kind = min(left, right, GENERAL)
    energy = model.large_face[kind, inward] + model.large_face[kind, outward] + model.large_size[kind, left + right]
    return int64(energy if kind == BULGE else energy + model.asymmetry[abs(left - right)])


def trace_multiloop(
    model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, first: Scalar, last: Scalar, brackets: Array
) -> None:
    """Cut off the shortest 5' part that fits, which is one branch, until the rest is one branch too."""
    cell = first * width + member
    inward = face_of(model, tables, cell, last * width + member)
    energy, start, stop = tables.paired[last - first, cell] - model.multi_closing[inward], first + 1, last - 1
    while True:
        cut = first_cut(tables, member, width, start, stop, energy)
        start, end = trimmed(model, tables, member, width, start, cut)
        brackets[start], brackets[end] = OPEN, CLOSE
        start, stop = trimmed(model, tables, member, width, cut + 1, stop)
        energy, span, cell = part(tables, member, width, start, stop), stop - start, start * width + member
        if energy == tables.paired[span, cell] + model.multi_branch[tables.outward[span, cell]]:
            brackets[start], brackets[stop] = OPEN, CLOSE
            return


def trimmed(
    model: EnergyModel, tables: Tables, member: Scalar, width: Scalar, start: Scalar, stop: Scalar
) -> tuple[Scalar, Scalar]:
    """A part of a multiloop without the bases that can stay unpaired, first at its 3' end and then at its 5' end."""
    energy = part(tables, member, width, start, stop) - model.multi_unpaired
    while stop - start > LEAST_SPAN and energy == part(tables, member, width, start, stop - 1):
        stop, energy = stop - 1, energy - model.multi_unpaired
    while stop - start > LEAST_SPAN and energy == part(tables, member, width, start + 1, stop):
        start, energy = start + 1, energy - model.multi_unpaired
    return start, stop


def part(tables: Tables, member: Scalar, width: Scalar, start: Scalar, stop: Scalar) -> Scalar:
    return int64(tables.multi[stop - start, start * width + member])


def first_cut(tables: Tables, member: Scalar, width: Scalar, start: Scalar, stop: Scalar, energy: Scalar) -> Scalar:
    """Where the first of two parts with this energy ends."""
    for cut in range(start + LEAST_SPAN, stop - LEAST_SPAN):
        if energy == part(tables, member, width, start, cut) + part(tables, member, width, cut + 1, stop):
            return cut
    return stop
