"""What the batched solvers are held to: ViennaRNA's folds, and shuffles in plain Python with its own generator."""

from collections import defaultdict
from itertools import pairwise
from random import Random

import RNA

from gpubench.rna.mfe import UNSHUFFLED, Variants, fold_variants, spell_variants

LET_7 = "UGGGAUGAGGUAGUAGGUUGUAUAGUUUUAGGGUCACACCCACCACUGGGAGAUAACUAUACAAUCUACUGUCUUUCCUA"
THREE_STEMS = "GGCGAGGCUUCGGCCANGGGCAACGCCCACGCC"


def vienna_fold(sequence):
    brackets, energy = RNA.fold_compound(sequence).mfe()
    return brackets, round(energy, 2)


def folds_of(device, sequences):
    return fold_variants(device, [Variants(sequence, [UNSHUFFLED]) for sequence in sequences])


def check_folds(device, sequences=(LET_7, THREE_STEMS, "GAAAC", "A"), shuffles=9):
    """The device's shuffles are Python's, and its structures and energies are ViennaRNA's."""
    wanted = [Variants(sequence, range(UNSHUFFLED, shuffles)) for sequence in sequences]
    spelt = [own for sequence in sequences for own in (sequence, *python_shuffles(sequence, shuffles))]
    assert spell_variants(device, wanted) == spelt
    assert fold_variants(device, wanted) == list(map(vienna_fold, spelt))


def python_shuffles(sequence, count):
    return [_shuffle(sequence, Random(f"{sequence} {number}")) for number in range(count)]


def _shuffle(sequence, random):
    followers = defaultdict(list)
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


def _random_tree(followers, root, random):
    steps = {}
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
