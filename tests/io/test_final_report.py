import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read
from gpubench.io.formats import long_report
from tests.io.writers import random_herd, write_long_report


@pytest.mark.parametrize(
    ("name", "samples", "calls"),
    [
        ("bovine_snp50_long.txt", ["1", "2", "3"], [[0, 2, 2, 2, 2, 1], [0, 2, 1, 1, 0, 2], [0, 2, 1, 1, 0, 1]]),
        ("smarter_long_AB.txt", ["1", "2"], [[0, 2], [1, -1]]),
        ("snpchimp_matrix.csv", ["MATRIX-1", "MATRIX-2"], [[1, 1, 0, 0, 1, 0, -1, 1], [2, 1, 0, 0, 0, -1, 1, 2]]),
        (
            "snpchimp_long_top.txt",
            ["ROW-38", "ROW-39"],
            [[1, 2, 2, 0, 2, 1, 1, 0, 2, 1], [0, 2, 2, 2, 1, 0, 1, 2, 1, 0]],
        ),
    ],
)
def test_public_reports(public_data, name, samples, calls):
    dataset = read(Source(data=public_data / "formats/finalreport" / name))
    assert (dataset.samples.tolist(), dataset.values.tolist()) == (samples, calls)


def test_lines_may_come_in_any_order_and_with_no_header(tmp_path, monkeypatch):
    monkeypatch.setattr(long_report, "BLOCK_BYTES", 100)
    path = write_long_report(tmp_path, herd := random_herd(samples=5, variants=6))
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([lines[4], *sorted(lines[5:])]))
    assert read(Source(data=path)).values.tolist() == herd.calls.tolist()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-3], "lacks lines for some SNPs of 'cow23'"),
        (lambda lines: [*lines, "snp0\tcow0\tA"], "herd.txt .* truncated.*Expected 5 columns, got 3"),
        (lambda lines: [*lines, "snp0\tcow0\tA\tA\t1", "snp0\tcow0\tB\tB\t1"], "different calls .* 'cow0' at 'snp0'"),
        (lambda lines: lines[:3], r"no \[Data\] section"),
    ],
)
def test_a_damaged_report_is_refused(tmp_path, edit, message):
    path = write_long_report(tmp_path, random_herd())
    path.write_text("\n".join(edit(path.read_text().splitlines())))
    with pytest.raises(InputError, match=message):
        read(Source(data=path))


def test_fewer_samples_than_the_header_states_are_noted(tmp_path):
    path = write_long_report(tmp_path, random_herd())
    path.write_text(path.read_text().replace("[Data]", "Num Samples\t96\n[Data]"))
    assert "states 96 samples, and it holds 24" in read(Source(data=path)).notes[-1]
