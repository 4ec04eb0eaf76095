import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from gpubench.errors import InputError
from gpubench.io import Source, limits, read
from tests.io.writers import GENOTYPE_WRITERS, random_herd


def grow(path, size):
    """A sparse file: it takes no room on disk."""
    with path.open("ab") as file:
        file.truncate(size)
    return path


def npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|i1", "fortran_order": False, "shape": shape})
    return header.getvalue()


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "x.csv").write_text("id,x\n" + "a,1\n" * 100)
    with pytest.raises(InputError, match="limit of 8,589,934,592 bytes"):
        read(Source(data=grow(tmp_path / "x.csv", limits.MAX_TABLE_BYTES + 1)))


def test_arrays_past_the_limit_are_refused_from_their_headers(tmp_path):
    header = npy_header((50_000, 50_000))
    (tmp_path / "x.npy").write_bytes(header)
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("X.npy", header)
    for path in (grow(tmp_path / "x.npy", len(header) + 50_000**2), tmp_path / "x.npz"):
        with pytest.raises(InputError, match="limit of 1,000,000,000 values"):
            read(Source(data=path))


def sparse_bed(folder, side):
    (folder / "x.fam").write_text("".join(f"0 {i} 0 0 0 -9\n" for i in range(side)))
    (folder / "x.bim").write_text("".join(f"1 rs{i} 0 {i} A G\n" for i in range(side)))
    (folder / "x.bed").write_bytes(b"\x6c\x1b\x01")
    return grow(folder / "x.bed", 3 + side * side // 4)


def test_a_bed_past_the_limit_is_refused_from_its_shape(tmp_path):
    with pytest.raises(InputError, match=r"limit of 8,000,000,000 values.*--region"):
        read(Source(data=sparse_bed(tmp_path, 90_000)))


@pytest.mark.parametrize("form", GENOTYPE_WRITERS)
def test_each_format_checks_its_size(tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 23)
    with pytest.raises(InputError, match="limit of 23 samples"):
        read(Source(data=GENOTYPE_WRITERS[form](tmp_path, random_herd(samples=24))))


def test_an_endless_line_is_refused(read_text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(InputError, match="line past the limit"):
        read_text("0," * 100)


@pytest.mark.parametrize(("region", "bytes_a_call"), [(None, 1.3), ("1:1-10", 0.3)])
def test_a_bed_takes_about_a_byte_for_each_chosen_call(tmp_path, region, bytes_a_call):
    source = Source(data=sparse_bed(tmp_path, 8000), region=region)
    tracemalloc.start()
    read(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_a_call * 8000**2
