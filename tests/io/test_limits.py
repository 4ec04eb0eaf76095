import tracemalloc

import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, limits, read
from tests.io.writers import GENOTYPE_WRITERS, oversized_files, random_herd, write_sparse_bed


def test_files_past_a_limit_are_refused_from_their_size_or_header(tmp_path):
    for path in oversized_files(tmp_path):
        with pytest.raises(InputError, match=f"{path.name} .* limit of "):
            read(Source(data=path))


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
    source = Source(data=write_sparse_bed(tmp_path, 8000), region=region)
    tracemalloc.start()
    read(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_a_call * 8000**2
