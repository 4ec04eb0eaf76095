import shutil

import numpy as np
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import Herd, counts_of_g, random_herd, write_bed, write_map, write_raw


@pytest.mark.skipif(shutil.which("beagle") is None, reason="beagle is not installed")
def test_beagle_restores_calls_blind_to_labels_and_leaves_quality_control_its_gaps(tmp_path):
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 2, (6, 60))[generator.integers(0, 6, (120, 2))].sum(axis=1)
    herd = Herd(truth.copy())
    herd.positions[20] = herd.positions[19]
    herd.positions[30] = -9
    hidden = np.arange(1, 60), np.arange(1, 60)
    herd.calls[hidden] = -1
    herd.calls[100, 1:20] = herd.calls[60:90, 50] = -1
    stays = np.zeros(truth.shape, bool)
    stays[100, 1:20] = stays[60:90, 50] = stays[50, 50] = stays[30, 30] = True

    dataset = read_labelled(Source(data=write_bed(tmp_path, herd), carriers_of="snp0", impute="beagle"))
    np.testing.assert_array_equal(dataset.values, np.where(stays, -1, truth)[:, 1:])
    assert dataset.notes[-1].startswith("Beagle filled 57 gaps, and left 51")

    herd.calls[:, 0] = generator.permutation(herd.calls[:, 0])
    source = Source(data=write_raw(tmp_path, herd), map=write_map(tmp_path, herd), carriers_of="snp0", impute="beagle")
    np.testing.assert_array_equal(counts_of_g(read_labelled(source)), dataset.values)


def test_beagle_needs_positions(tmp_path):
    with pytest.raises(InputError, match=r"positions.*--map"):
        read(Source(data=write_raw(tmp_path, random_herd()), impute="beagle"))


def test_a_missing_beagle_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install beagle"):
        read(Source(data=write_bed(tmp_path, random_herd(200, 100, gaps=0.01)), impute="beagle"))
