"""The batched solver against ViennaRNA: the same energy, and of the structures that tie, the same one."""

from itertools import product
from random import Random

import pytest
import RNA
from hypothesis import given
from hypothesis import strategies as st

from gpubench._utils.threads import using_threads
from gpubench.rna import mfe, read_fasta
from gpubench.solvers import fold
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.device import no_scratch
from tests.rna.references import LET_7, THREE_STEMS, check_folds, folds_of, vienna_fold
from tests.solvers.lanes import Lanes

ALPHABETS = ["ACGU", "GC", "AU", "GU", "GCA", "ACGU" * 8 + "RYSWKMBDHVN"]  # the poorer, the more structures tie


def random_sequences(seed, lengths, letters="ACGU"):
    random = Random(seed)
    return ["".join(random.choices(letters, k=length)) for length in lengths]


def assert_folds_are_viennas(sequences):
    folds = folds_of(Cpu(), sequences)
    assert folds == list(map(vienna_fold, sequences))
    return [brackets for brackets, _ in folds]


@pytest.mark.parametrize("letters", ALPHABETS)
@given(seed=st.integers(), lengths=st.lists(st.integers(1, 110), min_size=1, max_size=3))
def test_random_sequences(letters, seed, lengths):
    assert_folds_are_viennas(random_sequences(seed, lengths, letters))


def test_real_hairpins_and_their_shuffles(public_data):
    check_folds(Cpu(), read_fasta(public_data / "hairpins" / "mirbase21_hsa.fa").sequences[::100], shuffles=5)


def test_every_special_loop():
    parameters = RNA.param()
    loops = f"{parameters.Triloops} {parameters.Tetraloops} {parameters.Hexaloops}".split()
    masked = [f"{loop[:2]}N{loop[3:]}" for loop in loops]
    assert len(loops) > 20
    assert_folds_are_viennas([f"GGGC{loop}GCCC" for loop in loops + masked])


def test_every_shape_of_loop_up_to_and_past_the_largest():
    shapes = [(left, right) for left, right in product(range(32), repeat=2) if left + right <= 31]
    sequences = [f"GGGCGCC{'A' * left}GCGGCGCGAAAGCGCCGC{'A' * right}GGCGCCC" for left, right in shapes]
    for (left, right), brackets in zip(shapes, assert_folds_are_viennas(sequences), strict=True):
        forced = f"((((((({'.' * left}(((((((....))))))){'.' * right})))))))"
        assert (brackets == forced) == (left + right <= 30)


def test_the_longest_sequences_and_the_lowest_energies():
    assert_folds_are_viennas([*random_sequences(0, [1000]), "G" * 200 + "C" * 200, "GGGGGG" + "A" * 988 + "CCCCCC"])


class Dirty(Cpu):
    """Scratch holds energies that would win if they were read. Memory is short, so one team takes every group."""

    def launch(self, kernel, tasks, batch, scratch=no_scratch):
        def dirty(slots):
            work = scratch(slots)
            for array in (array for part in work for array in part):
                array[:] = -99_999 if array.dtype == "i4" else 77
            return work

        assert tasks == 1
        return super().launch(kernel, tasks, batch, dirty)

    def free_bytes(self):
        return 1


@pytest.mark.parametrize(("device", "threads", "row_cells"), [(Cpu(), 1, 1), (Cpu(), 3, 200), (Dirty(), 2, 768)])
def test_batch_threads_and_memory_change_nothing(device, threads, row_cells, monkeypatch):
    sequences = random_sequences(1, [60] * 11 + [7] * 3 + [90, 60, 33, 33])
    alone = [folds_of(Cpu(), [sequence])[0] for sequence in sequences]
    monkeypatch.setattr(fold, "ROW_CELLS", row_cells)
    with using_threads(threads):
        assert folds_of(device, sequences) == alone


def test_several_lanes_do_not_race():
    check_folds(Lanes(), ["GGCAGCGAAAGCAAGCC"], shuffles=1)


@pytest.fixture
def changed(request):
    """One of ViennaRNA's process-wide settings."""
    name, value = request.param
    usual = getattr(RNA.cvar, name)
    setattr(RNA.cvar, name, value)
    yield
    setattr(RNA.cvar, name, usual)


@pytest.mark.parametrize("changed", [("temperature", 24.0)], indirect=True)
def test_the_solver_takes_viennas_present_parameters(changed, monkeypatch):
    monkeypatch.delattr(mfe, "fold_in_vienna")
    check_folds(Cpu())


def test_the_solver_takes_the_parameters_of_another_file(monkeypatch):
    monkeypatch.delattr(mfe, "fold_in_vienna")
    usual = folds_of(Cpu(), [LET_7])
    RNA.params_load_RNA_Andronescu2007()
    try:
        assert folds_of(Cpu(), [LET_7]) != usual
        assert RNA.param().MLbase != 0  # so that a multiloop's unpaired bases count
        check_folds(Cpu(), random_sequences(2, [150, 150]))
    finally:
        RNA.params_load_RNA_Turner2004()


@pytest.mark.parametrize("changed", [("dangles", 0), ("noLP", 1), ("noGU", 1), ("max_bp_span", 20)], indirect=True)
def test_vienna_folds_under_settings_that_the_recursion_does_not_cover(changed):
    check_folds(Cpu(), [LET_7, THREE_STEMS], shuffles=3)
