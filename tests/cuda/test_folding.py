"""Shuffles and folds on CUDA, against Python's and ViennaRNA's: on a GPU, or through the PTX executor."""

from random import Random

import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import gpubench
from gpubench.cli import app
from gpubench.rna import compute, compute_features
from gpubench.solvers.backends import open_device
from tests.cuda.test_studies import cuda  # noqa: F401
from tests.rna.references import LET_7, THREE_STEMS, check_folds

pytestmark = pytest.mark.usefixtures("cuda")


@pytest.fixture
def launched(cuda, monkeypatch):  # noqa: F811
    """The kernels that run on CUDA."""
    names, kind = [], type(open_device("cuda"))
    launch = kind.launch
    monkeypatch.setattr(
        kind, "launch", lambda self, kernel, *own: names.append(kernel.name) or launch(self, kernel, *own)
    )
    return names


def test_hairpins_and_their_shuffles():
    check_folds(open_device("cuda"))


def test_more_shuffles_and_groups_than_there_are_teams():
    check_folds(open_device("cuda"), ["GGCAGCGAAAGCAAGCC"], shuffles=600)


def test_a_long_sequence_and_many_ties():
    random = Random(0)
    sequences = ["".join(random.choices(letters, k=length)) for letters, length in (("ACGU", 400), ("GC", 70))]
    check_folds(open_device("cuda"), sequences, shuffles=1)


@pytest.mark.parametrize("map_chunks", [None, map])
def test_features_are_the_cpus(map_chunks, launched, tmp_path, monkeypatch):
    monkeypatch.setattr(compute, "CHUNK_NUCLEOTIDES", 1)
    monkeypatch.setattr(compute, "GPU_BATCH_NUCLEOTIDES", 1)
    tables = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / device))
        tables.append(compute_features([THREE_STEMS, LET_7, "ACGU"], shuffles=3, device=device, map_chunks=map_chunks))
    assert_array_equal(*tables)
    assert launched == ["shuffle", "fold"] * 3


def test_the_command_takes_the_gpu(launched, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path))
    (tmp_path / "in.fa").write_text(f">a\n{THREE_STEMS}\n")
    arguments = ["features", tmp_path / "in.fa", tmp_path / "out.csv", "--shuffles", 2]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert launched[-2:] == ["shuffle", "fold"]


def test_a_study_folds_on_its_device(launched, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path))
    random = Random(0)
    (tmp_path / "in.fa").write_text("".join(f">h{n}\n{''.join(random.choices('ACGU', k=30))}\n" for n in range(12)))
    study = {"negatives": "colshuf", "shuffles": 2, "models": "naive-bayes", "repeats": 1, "device": "cuda"}
    gpubench.run(tmp_path / "in.fa", **study, report=False, quiet=True, out=tmp_path / "run")
    assert {"shuffle", "fold"} <= set(launched)
