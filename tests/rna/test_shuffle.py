from collections import Counter
from itertools import pairwise, permutations
from random import Random

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import chisquare

from gpubench.rna.mfe import Variants, spell_variants
from gpubench.solvers import twister
from gpubench.solvers.backends.cpu import Cpu
from tests.rna.references import python_shuffles

sequences = st.text("ACGUACGUNRY", min_size=1, max_size=120)


def shuffles_of(sequence, numbers):
    return spell_variants(Cpu(), [Variants(sequence, numbers)])


@given(sequences, st.integers(0, 10**6))
def test_ends_and_dinucleotide_counts_are_kept(sequence, number):
    (shuffled,) = shuffles_of(sequence, [number])
    assert (shuffled[0], shuffled[-1]) == (sequence[0], sequence[-1])
    assert Counter(pairwise(shuffled)) == Counter(pairwise(sequence))


def test_every_possible_shuffle_is_equally_likely():
    sequence = "AACAGACGGC"
    orders = {f"A{''.join(inner)}C" for inner in set(permutations(sequence[1:-1]))}
    possible = {order for order in orders if Counter(pairwise(order)) == Counter(pairwise(sequence))}
    drawn = Counter(shuffles_of(sequence, range(10_000)))
    assert len(possible) > 20
    assert drawn.keys() == possible
    assert chisquare(list(drawn.values())).pvalue > 0.001


@given(st.lists(sequences, min_size=1, max_size=4))
@example(["".join(Random(0).choices("ACGU", k=1000)), "A" * 300 + "C", "ACGURYSWKMBDHVN" * 3])
def test_shuffles_are_pythons_in_any_company(batch):
    expected = [shuffled for sequence in batch for shuffled in python_shuffles(sequence, 12)]
    assert spell_variants(Cpu(), [Variants(sequence, range(12)) for sequence in batch]) == expected


def test_the_generator_is_pythons_past_the_end_of_its_state():
    state, random = [0] * twister.STATE_WORDS, Random("a seed")
    twister.seed(state, twister.keys_of_texts([b"a seed", b"a longer seed"])[0].astype(np.int64).tolist())
    assert [twister.draw_word(state) for _ in range(1500)] == [random.getrandbits(32) for _ in range(1500)]
