"""Shuffles that keep every dinucleotide count, and so the stacking energy that composition alone explains."""

from collections import defaultdict
from itertools import pairwise
from random import Random


def shuffle_dinucleotides(sequence: str, random: Random) -> str:
    """A uniform draw from the sequences with the same dinucleotide counts and the same first and last base.

    Such a sequence is an Eulerian path in the graph that has an edge for each dinucleotide. A walk uses up all the
    edges exactly when the edges by which it last leaves each base form a tree that leads to the final base.
    """
    followers: dict[str, list[str]] = defaultdict(list)
    for base, follower in pairwise(sequence):
        followers[base].append(follower)
    last_exits = _random_tree(followers, sequence[-1], random)
    for base, exits in followers.items():
        reserved = [exits.pop(exits.index(last_exits[base]))] if base in last_exits else []
        random.shuffle(exits)
        exits[:0] = reserved  # the walk takes exits from the end
    walk = [sequence[0]]
    while exits := followers[walk[-1]]:
        walk.append(exits.pop())
    return "".join(walk)


def _random_tree(followers: dict[str, list[str]], root: str, random: Random) -> dict[str, str]:
    """Each base's next step towards `root`, by loop-erased random walks, which make all trees equally likely."""
    steps: dict[str, str] = {}
    in_tree = {root}
    for start in followers:
        base = start
        while base not in in_tree:
            steps[base] = random.choice(followers[base])
            base = steps[base]
        base = start
        while base not in in_tree:
            in_tree.add(base)
            base = steps[base]
    return steps
