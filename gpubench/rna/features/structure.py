"""Secondary structures, taken apart into stems and loops as arrays, so that a hundred cost little more than one."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ELEMENTS = ("stem", "terminal_loop", "bulge", "interior_loop", "multiloop")
PLACES = (*ELEMENTS, "exterior")
STEM, TERMINAL_LOOP, BULGE, INTERIOR_LOOP, MULTILOOP, EXTERIOR = range(len(PLACES))

Integers = NDArray[np.int64]


class Loops(NamedTuple):
    """The loop that each pair closes, in the order of the pairs' 5' bases. Positions run on through the structures."""

    first: Integers  # the pair's 5' base
    last: Integers
    kind: Integers  # STEM if the next pair stacks on this one
    size: Integers  # unpaired bases
    asymmetry: Integers  # of a bulge or an interior loop


class Structures:
    """Structures of one length in dot-bracket notation. A stem is a run of stacked pairs."""

    def __init__(self, brackets: Sequence[str]) -> None:
        self.count, self.length = len(brackets), len(brackets[0])
        symbols = np.frombuffer("".join(brackets).encode(), np.uint8)
        self.opens, self.closes = symbols == ord("("), symbols == ord(")")
        # How many pairs lie around each base, its own included.
        self.depth = np.cumsum(self.opens.view(np.int8) - self.closes, dtype=np.int16) + self.closes

    @cached_property
    def loops(self) -> Loops:
        # In order of depth, each pair's two bases have just its loop's unpaired bases between them.
        by_depth = np.argsort(self.depth, kind="stable")
        opened, closed = np.flatnonzero(self.opens[by_depth]), np.flatnonzero(self.closes[by_depth])
        order = np.argsort(by_depth[opened])
        first, last, size = by_depth[opened[order]], by_depth[closed[order]], (closed - opened - 1)[order]
        left, right = np.roll(first, -1) - first - 1, last - np.roll(last, -1) - 1  # if the next pair is inside
        kind = np.where((left > 0) & (right > 0), INTERIOR_LOOP, np.where(size > 0, BULGE, STEM))
        kind[left + right != size] = MULTILOOP
        kind[size == last - first - 1] = TERMINAL_LOOP
        return Loops(first, last, kind, size, abs(left - right))

    @cached_property
    def measures(self) -> dict[str, Integers]:
        """A value for each structure, by the name of its feature. Stems are sized in pairs, and loops in bases."""
        loops = self.loops
        owner = loops.first // self.length
        innermost, stem_sizes = _runs(loops.kind != STEM)
        kinds = np.concatenate([np.full(len(innermost), STEM), loops.kind[innermost]])
        cells = kinds * self.count + np.tile(owner[innermost], 2)
        sizes = np.concatenate([stem_sizes, loops.size[innermost]])
        measures: dict[str, Integers] = {}
        for name, combine, values in (
            ("count", np.add, 1),
            ("total_size", np.add, sizes),
            ("max_size", np.maximum, sizes),
        ):
            table = np.zeros((len(ELEMENTS), self.count), np.int64)
            combine.at(table.reshape(-1), cells, values)
            measures |= {f"{element}_{name}": row for element, row in zip(ELEMENTS, table, strict=True)}
        ends, unbranched = _runs((loops.kind == TERMINAL_LOOP) | (loops.kind == MULTILOOP))
        measures["longest_hairpin"] = longest = np.zeros(self.count, np.int64)
        np.maximum.at(longest, owner[ends], unbranched * (loops.kind[ends] == TERMINAL_LOOP))
        return measures


def _runs(is_end: NDArray[np.bool_]) -> tuple[Integers, Integers]:
    """Where each run ends, and its length."""
    ends = np.flatnonzero(is_end)
    return ends, np.diff(ends, prepend=-1)


class Structure:
    """One structure, with its free energy. Positions count from 0."""

    def __init__(self, brackets: str, energy: float) -> None:
        self.brackets = brackets
        self.energy = energy

    @cached_property
    def _arrays(self) -> Structures:
        return Structures([self.brackets])

    @cached_property
    def pairs(self) -> dict[int, int]:
        """From the 5' base of each pair to its partner."""
        return dict(zip(self._arrays.loops.first.tolist(), self._arrays.loops.last.tolist(), strict=True))

    @cached_property
    def measures(self) -> dict[str, float]:
        return {name: values.item() for name, values in self._arrays.measures.items()} | {"mfe": self.energy}

    @cached_property
    def asymmetries(self) -> list[int]:
        """For each bulge and interior loop, how much longer one side is than the other."""
        loops = self._arrays.loops
        return list(loops.asymmetry[(loops.kind == BULGE) | (loops.kind == INTERIOR_LOOP)].tolist())

    @cached_property
    def places(self) -> list[str]:
        """For each base, one of PLACES."""
        kinds = np.append(self._arrays.loops.kind, EXTERIOR)[self._enclosing_pairs]
        kinds[self._arrays.opens | self._arrays.closes] = STEM
        return [PLACES[kind] for kind in kinds.tolist()]

    @cached_property
    def stem_parents(self) -> Integers:
        """For each stem, the stem whose loop it starts in, or -1 in the exterior."""
        loops = self._arrays.loops
        innermost, sizes = _runs(loops.kind != STEM)
        enclosing = self._enclosing_pairs[loops.first[innermost - sizes + 1]]
        return np.where(enclosing < 0, -1, np.searchsorted(innermost, enclosing))

    @cached_property
    def _enclosing_pairs(self) -> Integers:
        """For each base, the number of the nearest pair with a base on each side of it, or -1."""
        loops, bases = self._arrays.loops, np.arange(len(self.brackets))[:, None]
        around = (loops.first < bases) & (bases < loops.last)
        return np.asarray(np.where(around, np.arange(len(loops.first)), -1).max(axis=1, initial=-1))
