import gzip
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench._utils.errors import InputError
from gpubench.rna import MAX_LENGTH, Hairpins, is_fasta, read_fasta


def read(folder, content, name="set.fa"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_fasta(path)


@given(
    sequences=st.lists(st.text("ACGU", min_size=2).map(lambda bases: bases + "N"), min_size=1, unique=True),
    width=st.integers(1, 80),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    case=st.sampled_from([str.upper, str.lower]),
    uracil=st.sampled_from("TU"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    zipped=st.booleans(),
)
def test_every_way_of_saving_reads_the_same(
    tmp_path_factory, sequences, width, newline, case, uracil, encoding, zipped
):
    names = [f"mir-é{number}" for number in range(len(sequences))]
    lines = [";a comment"]
    for name, sequence in zip(names, sequences, strict=True):
        lines += [f">{name} a description", *textwrap.wrap(case(sequence.replace("U", uracil)), width)]
    content = newline.join(lines).encode(encoding)
    saved = (gzip.compress(content), "set.fa.gz") if zipped else (content, "set.fa")
    assert read(tmp_path_factory.mktemp("fasta"), *saved) == Hairpins(names, sequences, 0, [])


def test_a_repeated_sequence_counts_once_under_its_first_name(tmp_path):
    assert read(tmp_path, ">a\nACGU\n>b\nGG CC\n>c\nacgt\n>a\nACGU\n") == Hairpins(["a", "b"], ["ACGU", "GGCC"], 2, [])


def test_different_sequences_never_share_a_name(tmp_path):
    assert read(tmp_path, ">a x\nAA\n> a y\nCC\n>a (2)\nGG\n").names == ["a", "a (2)", "a (3)"]


def test_the_length_limit_is_inclusive(tmp_path):
    assert read(tmp_path, ">a\n" + "A\n" * MAX_LENGTH).sequences == ["A" * MAX_LENGTH]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no records"),
        ("\n \n", "has no records"),
        ("id,label\n1,0\n", "not FASTA: line 1"),
        (">a\nACGU\n>\nACGU\n", "line 3 has no name"),
        (">a\n>b\nACGU\n", r"record 1 \(a\) has no sequence"),
        (">a\nACGU\n>b\n", r"record 2 \(b\) has no sequence"),
        (">a\nACGU\n>insulin\nMALWMRLLPL\n", r"record 2 \(insulin\) has 'L' at position 3, so it looks like a protein"),
        (">peptide\nMKVDAHGSR\n", r"record 1 \(peptide\) is mostly ambiguity codes"),
        (">a\nAC--GU\n", r"record 1 \(a\) has '-' at position 3, as in an alignment"),
        (">a\nGGGAAACCC\n(((...))) (-1.20)\n", "or a structure"),
        (">a\nAC7GU\n", "'7' at position 3, which is not a nucleotide"),
        (">a\nAC\N{LATIN SMALL LETTER LONG S}GU\n", "not a nucleotide"),
        pytest.param(">long\n" + "A\n" * (MAX_LENGTH + 1), r"record 1 \(long\) is longer than .* 1,000 nt", id="long"),
        (">a\nACGU\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b">a\nACGU\n", mtime=0), "end its name in .gz"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"set\.fa.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("content", [b">a\nACGU\n", gzip.compress(b">a\nACGU\n", mtime=0)[:-9]])
def test_a_broken_gzip_file_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"set\.fa\.gz is not a whole gzip"):
        read(tmp_path, content, "set.fa.gz")


def test_a_chromosome_is_refused_before_its_end_is_read(tmp_path):
    with pytest.raises(InputError, match="longer than the limit"):
        read(tmp_path, b">chr1\n" + b"ACGT" * 600_000 + b"\xff")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.fa cannot be read"):
        read_fasta(tmp_path / "absent.fa")


def test_fasta_is_known_by_its_suffix():
    assert all(map(is_fasta, ["a.fa", "a.b.FASTA", "a.fas", "folder/a.fna.gz"]))
    assert not any(map(is_fasta, ["a.fam", "a.vcf.gz", "fa", "a.fa.csv"]))


def test_mirbase_is_read_whole(public_data):
    hairpins = read_fasta(public_data / "hairpins" / "mirbase21_hsa.fa")
    assert len(hairpins.sequences) + hairpins.duplicates == 1881
    assert hairpins.names[0] == "hsa-let-7a-1"
