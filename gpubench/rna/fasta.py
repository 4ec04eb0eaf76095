"""Hairpins from a FASTA file."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.rna.alphabet import MAX_LENGTH, as_rna

SUFFIXES = (".fa", ".fas", ".fasta", ".fna", ".fsa")
GENOMIC = 100_000  # nt: a longer record shows that the file holds no hairpins
_LONGEST_READ = 1_000_000  # characters, so that a chromosome on one line is refused without being loaded


@dataclass(frozen=True)
class Hairpins:
    """Distinct sequences in upper case with U, in the file's order, each under a name of its own."""

    names: list[str]
    sequences: list[str]
    duplicates: int  # records dropped for repeating an earlier sequence
    too_long: list[str]  # the names of records that were left out for their length


def is_fasta(path: str | Path) -> bool:
    return Path(path).name.lower().removesuffix(".gz").endswith(SUFFIXES)


def read_fasta(path: str | Path) -> Hairpins:
    """A record is named by the first word of its header. Different sequences that share one are numbered."""
    records = read_records(Path(path))
    names: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for name, sequence in records:
        if sequence and sequence not in names:
            uses[name] += 1
            names[sequence] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    too_long = [name for name, sequence in records if not sequence]
    return Hairpins(list(names.values()), list(names), len(records) - len(names) - len(too_long), too_long)


def note_on_too_long(names: list[str]) -> str:
    return f"Left out {counted(len(names), 'record')} over the limit of {MAX_LENGTH:,} nt: {listed(names, most=20)}."


def read_records(path: Path) -> list[tuple[str, str]]:
    """Every record's name and sequence, repeats included. The sequence is empty if it is too long to fold."""
    if not (records := _parse(path)):
        raise InputError(f"{path} has no records. Each needs a line that starts with '>', then its sequence.")
    if not any(sequence for _, sequence in records):
        raise InputError(
            f"{path}: record 1 ({records[0][0]}) is longer than the limit of {MAX_LENGTH:,} nt, and none is shorter. "
            "Cut the hairpins out."
        )
    return records


def _parse(path: Path) -> list[tuple[str, str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return [
                (name, "" if MAX_LENGTH < len(text) <= GENOMIC else as_rna(text, f"{path}: record {number} ({name})"))
                for number, (name, text) in enumerate(_split_records(file, path), start=1)
            ]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or end its name in .gz if gzipped.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a whole gzip file. Copy it again, or take .gz off its name.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _split_records(file: TextIO, path: Path) -> Iterator[tuple[str, str]]:
    """Each record's name and letters. Stops at the first that is of genomic length, which `as_rna` refuses."""
    name, text = None, ""
    for number, line in enumerate(map(str.strip, iter(partial(file.readline, _LONGEST_READ), "")), start=1):
        if line.startswith(">"):
            if name is not None:
                yield name, text
            if line == ">":
                raise InputError(f"{path}: the record on line {number} has no name. Put one after the '>'.")
            name, text = line[1:].split()[0], ""
        elif line and not line.startswith(";"):
            if name is None:
                raise InputError(f"{path} is not FASTA: line {number} comes before any '>name' line. Add one above it.")
            text += "".join(line.split())
            if len(text) > GENOMIC:
                break
    if name is not None:
        yield name, text
