"""Features against ViennaRNA's own routines, against a sum over every structure, and against HuntMi's table."""

import re
from collections import Counter
from random import Random

import numpy as np
import pandas as pd
import pytest
import RNA
from hypothesis import given
from hypothesis import strategies as st

from gpubench.rna import FEATURES, compute_features
from gpubench.rna.features.significance import MEASURES
from tests.rna.references import LET_7, python_shuffles

random_sequences = st.integers().map(lambda seed: "".join(Random(seed).choices("ACGU", k=70)))


def features_of(sequence, shuffles=2):
    return pd.Series(compute_features([sequence], shuffles=shuffles)[0], FEATURES)


def assert_close(found, expected, tolerance):
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=tolerance)


@given(random_sequences)
def test_structures_and_energies_are_viennas(sequence):
    brackets, energy = RNA.fold(sequence)
    elements = Counter(RNA.db_to_element_string(brackets))  # lower case for unpaired bases
    compound = RNA.fold_compound(sequence)
    _, ensemble_energy = compound.pf()
    (centroid, distance), (mea, accuracy) = compound.centroid(), compound.MEA()
    found = features_of(sequence)
    found["two_sided"] = found.bulge_total_size + found.interior_loop_total_size
    expected = {
        "mfe": energy,
        "stem_total_size": brackets.count("("),
        "stem_count": len(RNA.hx_from_ptable(RNA.ptable(brackets))),
        "terminal_loop_count": len(re.findall(r"\(\.+\)", brackets)),
        "terminal_loop_total_size": elements["h"],
        "multiloop_total_size": elements["m"],
        "two_sided": elements["i"],
        "ensemble_energy": ensemble_energy,
        "ensemble_gap_per_nt": (energy - ensemble_energy) / len(sequence),
        "centroid_distance": distance,
        "centroid_energy": RNA.eval_structure_simple(sequence, centroid),
        "centroid_pairs_per_nt": centroid.count(")") / len(sequence),
        "centroid_mfe_distance": RNA.bp_distance(centroid, brackets),
        "mea_energy": RNA.eval_structure_simple(sequence, mea),
        "mea_accuracy_per_nt": accuracy / len(sequence),
        "mea_pairs_per_nt": mea.count(")") / len(sequence),
        "mea_mfe_distance": RNA.bp_distance(mea, brackets),
    }
    assert_close(found, expected, 1e-4)


def test_ensemble_measures_match_a_sum_over_every_structure(monkeypatch):
    # By default the partition function smooths dangling-end energies, and so differs slightly from the sum.
    monkeypatch.setattr(RNA, "fold_compound", lambda bases, make=RNA.fold_compound: make(bases, RNA.md(pf_smooth=0)))
    sequence = "GGCGUAGCUCAGUUGGC"
    structures = sorted(RNA.fold_compound(sequence).subopt(10_000), key=lambda structure: structure.energy)
    thermal_energy = RNA.exp_param().kT / 1000
    weights = np.exp([-structure.energy / thermal_energy for structure in structures])
    partners = np.array([list(RNA.ptable(structure.structure))[1:] for structure in structures])  # 0 if unpaired
    chances = np.array([np.bincount(column, weights, len(sequence) + 1) for column in partners.T]) / weights.sum()
    bits = -chances * np.log2(np.where(chances > 0, chances, 1))
    as_in_mfe, paired = chances[range(len(sequence)), partners[0]], 1 - chances[:, 0]
    expected = {
        "ensemble_energy": -thermal_energy * np.log(weights.sum()),
        "mfe_probability": weights[0] / weights.sum(),
        "diversity": (chances * (1 - chances))[:, 1:].sum(),
        "pair_entropy": bits[:, 1:].sum() / 2,
        "positional_entropy_mean": bits.sum(axis=1).mean(),
        "positional_entropy_max": bits.sum(axis=1).max(),
        "ensemble_defect": 1 - as_in_mfe.mean(),
        "pair_support_mean": as_in_mfe[partners[0] > 0].mean(),
        "pair_support_min": as_in_mfe[partners[0] > 0].min(),
        "paired_probability": paired.mean(),
        "paired_probability_G": paired[[base == "G" for base in sequence]].mean(),
    }
    assert_close(features_of(sequence), expected, 1e-5)


def test_scores_follow_from_the_features_of_the_shuffles():
    shuffles = python_shuffles(LET_7, 10)
    null = pd.DataFrame(compute_features(shuffles, list(MEASURES)), columns=list(MEASURES))
    found = features_of(LET_7, shuffles=10)
    scores = (found[null.columns] - null.mean()) / null.std()
    assert_close(found, scores.add_prefix("z_").to_dict(), 1e-9)
    assert found.z_mfe < -3
    assert found.p_mfe == found.p_longest_hairpin == 1 / 11


@pytest.fixture
def energies_of_1999():
    """The energy model with which HuntMi's table agrees."""
    RNA.params_load_RNA_Turner1999()
    RNA.cvar.dangles = 1
    yield
    RNA.params_load_RNA_Turner2004()
    RNA.cvar.dangles = 2


def huntmi_and_ours(folder, rows):
    lines = (folder / "huntmi_691_xtrclust.arff").read_text().splitlines()
    columns = [line.split()[1] for line in lines if line.startswith("@attribute")]
    theirs = pd.read_csv(
        folder / "huntmi_691_xtrclust.arff", skiprows=lines.index("@data") + 1, names=columns, na_values="undef"
    )
    sequences = (folder / "huntmi_691_xtrclust.fasta").read_text().split()[1::2]
    names = [name for name in FEATURES if not name.startswith(("z_", "p_"))]
    ours = pd.DataFrame(compute_features(sequences[rows], names, map_chunks=map), columns=names)
    per_window = (ours.length - 2) / (ours.length - 1)  # HuntMi divides triplets by length - 1
    shared = {
        "G+C": 100 * ours.gc_content,
        "dG": ours.mfe_per_nt,
        "MFEI1": ours.mfe_index_gc,
        "MFEI4": ours.mfe_per_pair,
        "EAFE": ours.ensemble_energy_per_nt,
        "Diff": ours.ensemble_gap_per_nt,
        "dQ": ours.pair_entropy_per_nt,
        "Diversity": ours.diversity / 2,
        "|A-U|/L": ours.pairs_AU_per_nt,
        "|G-C|/L": ours.pairs_CG_per_nt,
        "|G-U|/L": ours.pairs_GU_per_nt,
        **{f"tri{number}": ours[f"triplet_{base}_ppp"] * per_window for number, base in enumerate("AUGC", start=1)},
    }
    return theirs[rows][list(shared)].reset_index(drop=True), pd.DataFrame(shared)


def test_shared_definitions_reproduce_huntmis_table(public_data, energies_of_1999):
    theirs, ours = huntmi_and_ours(public_data / "features", slice(None, None, 10))
    rounded = {"G+C": 0.0051, "dG": 5.1e-5, "MFEI1": 5e-6}  # as HuntMi prints them
    ensemble = {"EAFE": 4e-4, "Diff": 4e-4, "dQ": 4e-3, "Diversity": 0.11}
    for name in theirs:
        assert ours[name].tolist() == pytest.approx(theirs[name].tolist(), abs=(rounded | ensemble).get(name, 1e-9))
