"""Faults in a VCF that htslib reads past, or refuses without naming the cause."""

import re
from codecs import BOM_UTF8, BOM_UTF16_LE
from itertools import islice
from pathlib import Path

from gpubench._utils.errors import InputError
from gpubench.io.files import lines_of, suffix_of
from gpubench.io.names import require_unique

BGZF_MARK = b"BC\x02\x00"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
FIXED_COLUMNS = 9


def check_vcf(path: Path) -> None:
    _check_ends(path)
    if suffix_of(path) == ".vcf":
        _check_samples(path)


def _check_ends(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(16)
        file.seek(max(0, path.stat().st_size - len(BGZF_END)))
        end = file.read()
    if start.startswith((BOM_UTF8, BOM_UTF16_LE)):
        raise InputError(f"{path} starts with a byte-order mark, which VCF forbids. Save it as UTF-8 without one.")
    if start[12:] == BGZF_MARK and end != BGZF_END:
        raise InputError(f"{path} is truncated: it lacks bgzip's end marker. Copy it again.")
    if start.startswith(b"##") and re.search(rb"[/|].\t\d?\Z", end):
        raise InputError(f"{path} looks truncated: it ends in half a call, with no line end. Copy it again.")
    if start.startswith(b"##") and re.search(rb"(\r?\n){3}\Z", end):
        raise InputError(f"{path} ends in blank lines, which VCF forbids. Remove them.")


def _check_samples(path: Path) -> None:
    """htslib drops calls past the last named sample, so a name lost from the header would shift the others."""
    rows = [line.split("\t") for line in islice((line.strip() for line in lines_of(path) if line[:2] != "##"), 2)]
    if len(rows) == 2 and len(rows[1]) > len(rows[0]):
        raise InputError(
            f"{path} has {len(rows[1]):,} columns, but its header names {len(rows[0]):,}. Export it again."
        )
    for header in rows[:1]:
        require_unique(path, header[FIXED_COLUMNS:], "sample id")
