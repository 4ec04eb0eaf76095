"""A secondary structure, taken apart into stems and loops."""

from functools import cached_property
from typing import NamedTuple

LOOP_KINDS = ("terminal_loop", "bulge", "interior_loop", "multiloop")


class Stem(NamedTuple):
    """A run of stacked pairs, and the loop that its innermost pair closes."""

    pairs: int
    parent: int | None  # the stem whose loop this one starts in; None in the exterior
    gaps: list[range]  # the loop's unpaired stretches, 5' to 3': one more than it has branches

    @property
    def loop_size(self) -> int:
        return sum(map(len, self.gaps))

    @property
    def loop_kind(self) -> str:
        if len(self.gaps) == 2:
            return "interior_loop" if all(self.gaps) else "bulge"
        return "terminal_loop" if len(self.gaps) == 1 else "multiloop"


class Structure:
    """A structure in dot-bracket notation, with its free energy. Positions count from 0."""

    def __init__(self, brackets: str, energy: float) -> None:
        self.brackets = brackets
        self.energy = energy

    @cached_property
    def pairs(self) -> dict[int, int]:
        """From the 5' base of each pair to its partner."""
        opened, pairs = [], {}
        for position, symbol in enumerate(self.brackets):
            if symbol == "(":
                opened.append(position)
            elif symbol == ")":
                pairs[opened.pop()] = position
        return pairs

    @cached_property
    def stems(self) -> list[Stem]:
        """Every stem, after its parent."""
        stems: list[Stem] = []
        _, outermost = self._walk_loop(-1, len(self.brackets))
        waiting: list[tuple[int, int | None]] = [(start, None) for start in outermost]
        while waiting:
            start, parent = waiting.pop()
            inner = start
            while self.pairs.get(inner + 1) == self.pairs[inner] - 1:
                inner += 1
            gaps, branches = self._walk_loop(inner, self.pairs[inner])
            waiting += [(branch, len(stems)) for branch in branches]
            stems.append(Stem(inner - start + 1, parent, gaps))
        return stems

    @cached_property
    def sizes(self) -> dict[str, list[int]]:
        """The pairs in each stem, and the unpaired bases in each loop, by kind."""
        sizes: dict[str, list[int]] = {kind: [] for kind in ("stem", *LOOP_KINDS)}
        for stem in self.stems:
            sizes["stem"].append(stem.pairs)
            sizes[stem.loop_kind].append(stem.loop_size)
        return sizes

    @cached_property
    def places(self) -> list[str]:
        """For each base: `stem`, the kind of its loop, or `exterior`."""
        places = ["exterior" if symbol == "." else "stem" for symbol in self.brackets]
        for stem in self.stems:
            for gap in stem.gaps:
                places[gap.start : gap.stop] = [stem.loop_kind] * len(gap)
        return places

    @cached_property
    def longest_hairpin(self) -> int:
        """The most pairs from a terminal loop out to the first junction, across bulges and interior loops."""
        longest, unbranched = 0, dict[int | None, int]()
        for index, stem in enumerate(self.stems):
            pairs = stem.pairs + unbranched.get(stem.parent, 0)
            if stem.loop_kind == "terminal_loop":
                longest = max(longest, pairs)
            elif stem.loop_kind != "multiloop":
                unbranched[index] = pairs
        return longest

    def _walk_loop(self, opening: int, closing: int) -> tuple[list[range], list[int]]:
        """The unpaired stretches of the loop inside this pair, and where its branches start."""
        gaps, branches, position = [], [], opening + 1
        while (branch := self.brackets.find("(", position, closing)) >= 0:
            gaps.append(range(position, branch))
            branches.append(branch)
            position = self.pairs[branch] + 1
        return [*gaps, range(position, closing)], branches
