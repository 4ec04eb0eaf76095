"""A change of behaviour needs a new version number, and a new number keeps old rows and new apart."""

import json

import numpy as np
import pytest

import gpubench
from gpubench import InputError
from gpubench.learners import LEARNERS
from gpubench.rna import cache
from gpubench.runner import plan
from tests.golden.record import VALUES, VERSIONED
from tests.support import continuous

STUDY = {"models": "knn", "repeats": 1, "inner_folds": 2, "report": False, "quiet": True}


@pytest.mark.parametrize("key", VERSIONED)
def test_behaviour_is_that_of_its_version(key):
    saved = json.loads(VALUES.read_text())
    assert key in saved, "a new version needs its values: python -m tests.golden.record"
    tolerance = 5e-3 if key.startswith(("lasso", "svm", "one-class")) else 1e-4  # solvers stop within a tolerance
    np.testing.assert_allclose(
        VERSIONED[key](), saved[key], 1e-5, tolerance, err_msg="if this is meant, raise the version"
    )


@pytest.mark.parametrize(
    ("target", "name", "value", "reason"),
    [
        (LEARNERS["knn"], "version", 99, r"for knn, the version is \d+ there, and 99 here"),
        (LEARNERS["knn"], "default_grid", {"k": (1, 2)}, r"for knn, the grid is .*25.* there"),
        (plan, "PROTOCOL_VERSION", 99, r"the version of the protocol is \d+ there"),
    ],
)
def test_a_folder_is_not_extended_by_other_methods(tmp_path, monkeypatch, target, name, value, reason):
    gpubench.run(*continuous(), **STUDY, out=tmp_path)
    monkeypatch.setattr(target, name, value)
    with pytest.raises(InputError, match=reason):
        gpubench.run(*continuous(), **STUDY | {"repeats": 2}, out=tmp_path)
    assert len(gpubench.Results(tmp_path).rows) == 1
    (tmp_path / "run.json").unlink()  # the stamps alone must show it too
    with pytest.raises(InputError, match="damaged or lost"):
        gpubench.run(*continuous(), **STUDY, out=tmp_path)


def test_nor_by_other_hairpin_features(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path))
    sequences = np.random.default_rng(0).choice(list("ACGU"), (12, 30))
    (tmp_path / "in.fa").write_text("".join(f">h{n}\n{''.join(own)}\n" for n, own in enumerate(sequences)))
    study = STUDY | {
        "data": tmp_path / "in.fa",
        "negatives": "colshuf",
        "feature_sets": "fast",
        "out": tmp_path / "run",
    }
    gpubench.run(**study)
    monkeypatch.setattr(cache, "FEATURES_VERSION", 99)
    with pytest.raises(InputError, match="the version of the hairpin features is"):
        gpubench.run(**study)
