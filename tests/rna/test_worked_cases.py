"""Features of small cases, with the values counted out here."""

import json
from math import log2, nan, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.rna import FEATURES, compute_features
from gpubench.rna.features import DEFINITIONS
from gpubench.rna.features.hairpin import Hairpin
from gpubench.rna.folding import Folds


def check(expected, sequence, **folds):
    hairpin = Hairpin(Folds(sequence, json.dumps(folds).encode()), shuffles=len(folds.get("shuffled", [])))
    assert {name: DEFINITIONS[name](hairpin) for name in expected} == pytest.approx(expected, nan_ok=True)


def test_composition():
    expected = {
        "length": 8,
        "gc_content": 4 / 8,
        "purine_content": 6 / 8,
        "gc_skew": (3 - 1) / 4,
        "au_skew": (3 - 1) / 4,
        "freq_A": 3 / 8,
        "freq_AA": 2 / 7,
        "freq_GCG": 1 / 6,
        "freq_UUU": 0,
        "odds_AA": (2 / 7) / (3 / 8) ** 2,
        "odds_CG": (1 / 7) / (1 / 8 * 3 / 8),
        "entropy_1mer": -2 * (3 / 8 * log2(3 / 8) + 1 / 8 * log2(1 / 8)),
        "entropy_3mer": log2(6),
        "longest_run_A": 3,
        "longest_run_G": 2,
    }
    check(expected, "AAAGGCGU")


def test_words_with_an_ambiguity_code_are_left_out():
    expected = {"length": 6, "gc_content": 2 / 5, "freq_A": 3 / 5, "freq_AA": 1 / 3, "freq_AAG": 1, "odds_UA": nan}
    check(expected, "AAGNCA")


def test_a_hairpin_with_a_bulge_and_an_interior_loop():
    sequence = "AGGUAGCAGUGAAAACCCGCGCCAA"
    brackets = ".(((.((.((....))..))))).."
    expected = {
        "stem_count": 3,
        "stem_count_per_nt": 3 / 25,
        "stem_total_size": 7,
        "stem_total_size_per_nt": 7 / 25,
        "stem_mean_size": 7 / 3,
        "stem_max_size": 3,
        "terminal_loop_max_size": 4,
        "bulge_total_size": 1,
        "interior_loop_total_size": 3,
        "multiloop_count": 0,
        "multiloop_mean_size": 0,
        "longest_hairpin": 7,
        "tail_5p": 1,
        "tail_3p": 2,
        "symmetric_loop_count": 0,
        "total_asymmetry": 2,
        "max_asymmetry": 1,
        "compactness": 2 - sqrt(2),  # a path of four vertices
        "pairs_CG": 5,
        "pairs_AU_per_nt": 1 / 25,
        "pairs_GU_share": 1 / 7,
        "pairs_CG_per_stem": 5 / 3,
        "stack_GC_GC": 1 / 4,
        "stack_GC_UG": 1 / 4,
        "stack_GC_CG": 1 / 4,
        "stack_GC_UA": 1 / 4,
        "triplet_G_upp": 4 / 23,
        "triplet_A_pup": 2 / 23,
        "triplet_C_ppp": 2 / 23,
        "A_in_bulge": 1 / 25,
        "C_in_interior_loop": 2 / 25,
        "A_in_terminal_loop": 3 / 25,
        "A_in_exterior": 3 / 25,
        "U_in_stem": 2 / 25,
        "mfe_per_nt": -5 / 25,
        "mfe_index_gc": -5 / 25 / 56,
        "mfe_index_stems": -5 / 25 / 3,
        "mfe_index_hairpins": -5 / 25,
        "mfe_per_pair": -5 / 7,
    }
    check(expected, sequence, mfe=[brackets, -5])


def test_a_junction_ends_a_hairpin():
    brackets = "((((.((...))..(.((....)).).))))"
    sequence = brackets.translate(str.maketrans("().", "GCA"))
    expected = {
        "stem_count": 4,
        "multiloop_count": 1,
        "multiloop_total_size": 4,
        "terminal_loop_mean_size": 3.5,
        "symmetric_loop_count": 1,
        "longest_hairpin": 3,
        "compactness": 0.518805696,  # the least positive root of x^3 - 7x^2 + 13x - 5, for a fork of five vertices
    }
    check(expected, sequence, mfe=[brackets, -1])


def test_an_open_chain():
    expected = {"stem_count": 0, "tail_5p": 6, "mfe_per_pair": nan, "compactness": nan, "mfe_index_gc": nan}
    check(expected | {"pair_support_min": nan, "mfe_probability": 1}, "AAAAAA")


def test_scores_against_shuffles():
    shuffled = [["(((...)))", -4], ["((.....))", -2], ["(.......)", 0]]
    expected = {
        "z_mfe": (-4 + 2) / 2,
        "p_mfe": 2 / 4,  # a tie counts against the hairpin
        "z_stem_total_size": (3 - 2) / 1,
        "p_stem_total_size": 2 / 4,
        "z_terminal_loop_total_size": (3 - 5) / 2,
        "z_stem_count": nan,
        "p_stem_count": 1,
    }
    check(expected, "GGGAAACCC", mfe=["(((...)))", -4], shuffled=shuffled)


def test_equal_shuffles_give_no_z_score_whatever_the_rounding():
    check({"z_mfe": nan}, "GGGAAACCC", mfe=["(((...)))", -4], shuffled=[["(((...)))", -0.1]] * 3)


@given(st.text("ACGU", min_size=1, max_size=60))
def test_features_are_never_infinite_and_shares_add_up(sequence):
    values = dict(zip(FEATURES, compute_features([sequence], shuffles=2)[0], strict=True))
    assert not np.isinf(list(values.values())).any()
    for mark, whole in [("freq_", 3), ("triplet_", 1), ("stack_", 1), ("_in_", 1), ("_share", 1)]:
        total = sum(value for name, value in values.items() if mark in name)
        assert total == pytest.approx(whole) or (np.isnan(total) and values["stem_max_size"] < 2)
