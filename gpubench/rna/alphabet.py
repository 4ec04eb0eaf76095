"""What counts as a hairpin's sequence."""

import re

from gpubench._utils.errors import InputError

BASES = "ACGU"
AMBIGUITY_CODES = "RYSWKMBDHVN"
MAX_LENGTH = 1000  # folding time grows with the cube of the length

_FOREIGN = re.compile(f"[^T{BASES}{AMBIGUITY_CODES}]", re.IGNORECASE | re.ASCII)
_AMBIGUOUS = re.compile(f"[{AMBIGUITY_CODES}]")
_PROTEIN_LETTERS = "EFILPQefilpq*"


def as_rna(text: str, where: str) -> str:
    """`text` in upper case with U for T, or an error that starts with `where`."""
    if not text:
        raise InputError(f"{where} has no sequence. Add it, or remove the record.")
    if foreign := _FOREIGN.search(text):
        raise InputError(f"{where} has {foreign[0]!r} at position {foreign.start() + 1}, {_explain(foreign[0])}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{where} is longer than the limit of {MAX_LENGTH:,} nt. Cut the hairpin out, or remove it.")
    sequence = text.upper().replace("T", "U")
    if 2 * len(_AMBIGUOUS.findall(sequence)) > len(sequence):
        raise InputError(
            f"{where} is mostly ambiguity codes, so it is masked or a protein. Give its bases, or remove the record."
        )
    return sequence


def _explain(letter: str) -> str:
    if letter in _PROTEIN_LETTERS:
        return "so it looks like a protein. Give nucleotide sequences."
    if letter in "-.()":
        return "as in an alignment or a structure. Give the sequences alone, with no gaps or brackets."
    return f"which is not a nucleotide. Use A, C, G, T or U, or an ambiguity code ({AMBIGUITY_CODES})."
