from itertools import combinations
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from gpubench.rna import relative_groups

GENOME = "".join(Random(0).choices("ACGU", k=200))


def groups_by_comparing_every_pair(sequences):
    words = [{s[i : i + 20] for i in range(len(s) - 19) if "N" not in s[i : i + 20]} for s in sequences]
    groups = list(range(len(sequences)))
    for a, b in combinations(range(len(sequences)), 2):
        if words[a] & words[b]:
            groups = [groups[a] if group == groups[b] else group for group in groups]
    return [list(dict.fromkeys(groups)).index(group) for group in groups]


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(1, 60)), max_size=15))
def test_groups_match_a_comparison_of_every_pair(spans):
    genome = GENOME[:100] + "N" + GENOME[100:]
    sequences = [genome[start : start + length] for start, length in spans]
    assert relative_groups(sequences).tolist() == groups_by_comparing_every_pair(sequences)


def test_twenty_shared_bases_join_and_nineteen_do_not():
    assert relative_groups([GENOME[:40], GENOME[20:60]]).tolist() == [0, 0]
    assert relative_groups([GENOME[:40], GENOME[21:60]]).tolist() == [0, 1]


def test_a_third_sequence_can_join_two_strangers():
    assert relative_groups([GENOME[:40], GENOME[150:], GENOME[50:90], GENOME[15:75]]).tolist() == [0, 1, 0, 0]


def test_words_do_not_span_records_or_ambiguity_codes():
    assert relative_groups([GENOME[:10], GENOME[10:20], GENOME[:20], "N" * 30, "N" * 31]).tolist() == [0, 1, 2, 3, 4]
