import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from random import Random

import numpy as np
import pytest
import RNA
from numpy.testing import assert_array_equal

from gpubench._utils.errors import InputError
from gpubench.rna import FEATURES, cache, compute, compute_features, folding

SEQUENCES = ["".join(Random(seed).choices("ACGU", k=30)) for seed in range(6)]


@pytest.fixture(autouse=True)
def a_chunk_for_each_sequence(monkeypatch):
    monkeypatch.setattr(compute, "CHUNK_NUCLEOTIDES", 1)


def in_process(sequences=SEQUENCES, names=FEATURES, shuffles=3, map_chunks=map, **options):
    return compute_features(sequences, names, shuffles=shuffles, map_chunks=map_chunks, **options)


@pytest.fixture
def expected(cache_folder):
    """The whole table, leaving no cache behind."""
    table = in_process()
    shutil.rmtree(cache_folder)
    return table


def test_all_cores_give_the_same_table(expected):
    assert_array_equal(compute_features(SEQUENCES, shuffles=3), expected)


def test_results_may_arrive_in_any_order(expected):
    assert_array_equal(in_process(map_chunks=lambda function, chunks: map(function, chunks[::-1])), expected)


def test_a_value_depends_on_its_sequence_and_name_alone(expected):
    rows, columns = [4, 1, 4], [-1, 0, 150]
    sequences = [SEQUENCES[row].lower().replace("u", "t") for row in rows]
    assert_array_equal(in_process(sequences, [FEATURES[c] for c in columns]), expected[np.ix_(rows, columns)])


def test_each_request_folds_only_what_no_earlier_one_did(expected, folded):
    requests = [
        (["freq_ACG"], 3, []),
        (["mfe"], 3, ["mfe"]),
        (["stem_count", "diversity"], 3, ["ensemble"]),
        (["z_mfe"], 2, ["mfe", "mfe"]),
        (["z_mfe"], 5, ["mfe", "mfe", "mfe"]),
        (FEATURES, 3, []),
    ]
    for names, shuffles, calls in requests:
        folded.clear()
        table = in_process([SEQUENCES[0]] * 2, names, shuffles)
        assert folded == calls
    assert_array_equal(table, expected[[0, 0]])


def test_a_chunk_is_folded_in_one_batch(expected, monkeypatch):
    batches, fold_variants = [], folding.fold_variants
    monkeypatch.setattr(folding, "fold_variants", lambda *given: batches.append(given) or fold_variants(*given))
    monkeypatch.setattr(compute, "CHUNK_NUCLEOTIDES", 1000)
    assert_array_equal(in_process(), expected)
    assert len(batches) == 1


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gpubench.solvers.backends.cuda", None)
    with pytest.raises(InputError, match="CUDA cannot be used"):
        compute_features(SEQUENCES, device="cuda")


def test_a_full_cache_starts_no_workers(expected):
    in_process()
    assert_array_equal(in_process(map_chunks=lambda *_: pytest.fail("nothing is missing")), expected)


def test_an_interrupted_run_resumes(expected):
    def interrupted(function, chunks):
        yield from islice(map(function, chunks), 4)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_process(map_chunks=interrupted)
    progress = []
    assert_array_equal(in_process(on_progress=lambda *step: progress.append(step)), expected)
    assert progress == [(4, 6), (5, 6), (6, 6)]


def test_two_processes_can_fill_one_cache(expected, folded):
    code = f"import gpubench.rna as rna; rna.compute_features({SEQUENCES}, shuffles=3, map_chunks=map)"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(subprocess.call, [[sys.executable, "-c", code]] * 2)) == [0, 0]
    assert_array_equal(in_process(), expected)
    assert folded == []


def test_a_run_that_knows_fewer_folds_does_not_erase_more(folded):
    def overtaken(function, chunks):
        in_process(SEQUENCES[:1], shuffles=5)
        return map(function, chunks)

    in_process(SEQUENCES[:1], ["mfe"], map_chunks=overtaken)
    folded.clear()
    in_process(SEQUENCES[:1], shuffles=4)
    assert folded == []


def test_another_vienna_release_refolds(folded, monkeypatch):
    in_process(SEQUENCES[:1], ["mfe"])
    monkeypatch.setattr(RNA, "__version__", "99")
    in_process(SEQUENCES[:1], ["mfe"])
    assert folded == ["mfe", "mfe"]


@pytest.mark.parametrize(("version", "folds"), [("FOLDS_VERSION", 2), ("FEATURES_VERSION", 1)])
def test_a_new_version_is_recomputed(folded, monkeypatch, version, folds):
    in_process(SEQUENCES[:1], ["mfe"])
    monkeypatch.setattr(cache, version, 99)
    monkeypatch.setitem(compute.DEFINITIONS, "mfe", lambda hairpin: len(hairpin.structure.brackets))
    assert in_process(SEQUENCES[:1], ["mfe"]) == 30
    assert len(folded) == folds


def test_a_worker_with_another_vienna_release_is_refused(monkeypatch):
    def elsewhere(function, chunks):
        monkeypatch.setattr(RNA, "__version__", "99")
        return map(function, chunks)

    with pytest.raises(InputError, match="Install the same on every machine"):
        in_process(map_chunks=elsewhere)


def test_vienna_is_needed_only_for_folding(monkeypatch):
    monkeypatch.setitem(sys.modules, "RNA", None)
    assert in_process(["ACGU"], ["gc_content"]) == 0.5
    with pytest.raises(InputError, match=r"pip install '\.\[rna\]'"):
        in_process(["ACGU"], ["mfe"])


def test_importing_does_not_load_vienna():
    assert subprocess.call([sys.executable, "-c", "import sys, gpubench.rna; sys.exit('RNA' in sys.modules)"]) == 0


def test_a_damaged_cache_is_named(cache_folder):
    in_process(names=["length"])
    for path in cache_folder.rglob("*.sqlite"):
        path.write_text("not a database" * 100)
    with pytest.raises(InputError, match=r"\.sqlite cannot be used.*GPUBENCH_CACHE"):
        in_process()


def test_no_sequences_give_an_empty_table():
    assert in_process([], ["mfe", "length"]).shape == (0, 2)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"names": ["z_mef"]}, "'z_mef'. Close names: z_mfe"),
        ({"shuffles": 1}, "at least 2"),
        ({"device": "gpu"}, "must be cpu or cuda"),
        ({"sequences": ["ACGU", "A" * 1001]}, "Sequence 2 is longer"),
    ],
)
def test_bad_requests_are_refused(request_, message):
    with pytest.raises(InputError, match=message):
        in_process(**request_)
