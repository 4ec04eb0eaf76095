from collections import Counter
from itertools import pairwise, permutations
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from gpubench.rna.shuffle import shuffle_dinucleotides


@given(st.text("ACGUNR", min_size=1, max_size=120), st.integers())
def test_ends_and_dinucleotide_counts_are_kept(sequence, seed):
    shuffled = shuffle_dinucleotides(sequence, Random(seed))
    assert (shuffled[0], shuffled[-1]) == (sequence[0], sequence[-1])
    assert Counter(pairwise(shuffled)) == Counter(pairwise(sequence))


def test_every_possible_shuffle_is_equally_likely():
    sequence, random = "AACAGACGGC", Random(0)
    orders = {f"A{''.join(inner)}C" for inner in set(permutations(sequence[1:-1]))}
    possible = {order for order in orders if Counter(pairwise(order)) == Counter(pairwise(sequence))}
    drawn = Counter(shuffle_dinucleotides(sequence, random) for _ in range(10_000))
    assert len(possible) > 20
    assert drawn.keys() == possible
    assert chisquare(list(drawn.values())).pvalue > 0.001
