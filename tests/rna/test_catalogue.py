"""What ships beside the code: the cost table, the manual and the simulated hairpins."""

import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from gpubench.rna import FEATURES, cheapest, compute_features, dearest, feature_costs, read_fasta
from gpubench.rna.features import COMPOSITION, ENSEMBLE, MFE, SHAPE, SIGNIFICANCE

ROOT = Path(__file__).parents[2]
DEMO = sorted((ROOT / "gpubench" / "demo").glob("simulated-*.fa.gz"))


def test_no_two_families_share_a_name():
    assert sum(map(len, [COMPOSITION, SHAPE, MFE, ENSEMBLE, SIGNIFICANCE])) == len(FEATURES) >= 300


def test_every_feature_has_a_cost_that_includes_its_folds():
    costs = feature_costs()
    assert tuple(costs) == FEATURES
    tiers = [[costs[name] for name in tier] for tier in (COMPOSITION, SHAPE | MFE, ENSEMBLE, SIGNIFICANCE)]
    assert np.all(np.diff([0, *(end(tier) for tier in tiers for end in (min, max))]) > 0)


def test_fast_needs_no_fold_and_slow_needs_more_than_one():
    assert len(set(cheapest(50)) & COMPOSITION.keys()) == 50
    assert len(set(dearest(50)) & (ENSEMBLE | SIGNIFICANCE).keys()) == 50


def test_the_manual_defines_exactly_the_features_that_exist():
    manual = (ROOT / "docs" / "hairpin-features.md").read_text(encoding="utf-8")
    section = manual.split("\n## The features\n")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    placeholders = {
        "B": "ACGU",
        "P": ["AU", "UA", "CG", "GC", "GU", "UG"],
        "S": "pu",
        "kind": ["stem", "terminal_loop", "bulge", "interior_loop", "multiloop"],
    }
    documented = set()
    for pattern in re.findall("`(.*?)`", first_cells):
        parts = re.split("[{}]", pattern)
        choices = [placeholders.get(part, part.split(",")) if i % 2 else [part] for i, part in enumerate(parts)]
        documented |= set(map("".join, product(*choices)))
    assert documented == set(FEATURES)


def test_the_script_writes_the_packaged_hairpins(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "simulate-hairpins", tmp_path], check=True)
    assert len(DEMO) == 3
    assert [read_fasta(path) for path in sorted(tmp_path.glob("*.fa.gz"))] == [read_fasta(path) for path in DEMO]


def test_simulated_kinds_overlap_and_length_does_not_tell_them_apart():
    *kinds, pseudo = (
        compute_features(read_fasta(path).sequences, ["length", "mfe_index_gc"], map_chunks=map) for path in DEMO
    )
    for kind in kinds:
        is_pseudo = [False] * len(kind) + [True] * len(pseudo)
        by_length, by_energy = (roc_auc_score(is_pseudo, column) for column in np.vstack([kind, pseudo]).T)
        assert 0.35 < by_length < 0.65
        assert 0.7 < by_energy < 0.99
