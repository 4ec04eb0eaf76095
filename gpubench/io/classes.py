"""From the text of a label column to two classes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpubench.errors import InputError
from gpubench.io.alleles import UNKNOWN, counts_major_allele
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS
from gpubench.io.wording import listed

# The negative class, then the positive.
KNOWN_PAIRS = (("0", "1"), ("1", "2"), ("-1", "1"), ("control", "case"), ("no", "yes"), ("false", "true"))
NO_LABEL = frozenset({*GAP_WORDS, "-9"})


@dataclass(frozen=True)
class Classes:
    is_positive: NDArray[np.bool_]
    is_labelled: NDArray[np.bool_]
    names: tuple[str, str]
    notes: tuple[str, ...] = ()


def label_key(text: str) -> str:
    """What is the same for ` Case` and `case`, and for `1.0` and `1`."""
    return re.sub(r"^\+?(-?\d+)([.,]0*)?$", r"\1", unicodedata.normalize("NFKC", text).strip().casefold())


def two_classes(where: str, labels: Sequence[str], source: Source, from_plink: bool) -> Classes:
    """`where` names the column in messages. `from_plink` says that its file follows PLINK's conventions."""
    keys = [label_key(label) for label in labels]
    positive = None if source.positive is None else label_key(source.positive)
    missing = (NO_LABEL | {label_key(value) for value in source.unlabelled}) - {positive}
    found = set(keys) - missing
    if (from_plink or "-9" in keys) and "2" in found and found <= {"0", "1", "2"} and positive != "0":
        found.discard("0")
    spellings = {key: label.strip() for key, label in zip(keys[::-1], labels[::-1], strict=True)}  # the first of each
    names = {key: key if key.lstrip("-").isdigit() else spellings[key] for key in sorted(found)}
    positive = _positive_class(where, names, positive)
    negatives = [name for key, name in names.items() if key != positive]
    pooled = len(negatives) > 1
    return Classes(
        is_positive=np.array([key == positive for key in keys]),
        is_labelled=np.array([key in found for key in keys]),
        names=("other" if pooled else negatives[0], names[positive]),
        notes=(f"The negative class pools {listed(negatives, most=10)}.",) if pooled else (),
    )


def _positive_class(where: str, names: dict[str, str], asked: str | None) -> str:
    shown = listed(names.values(), most=10)
    if len(names) < 2:
        found = f"only one class, {shown}," if names else "no labels"
        raise InputError(f"{where} has {found} among the samples read. A study needs two classes: check the column.")
    if asked is not None:
        asked = {"true": "1", "false": "0"}.get(asked, asked) if set(names) == {"0", "1"} else asked
        if asked not in names:
            raise InputError(f"{where} has no label {asked!r} for --positive. Choose from {shown}.")
        return asked
    for pair in KNOWN_PAIRS:
        if set(pair) == set(names):
            return pair[1]
    plink = " If 0 means no label, as in PLINK, add --unlabelled 0." if set(names) == {"0", "1", "2"} else ""
    raise InputError(f"{where} has {len(names):,} classes: {shown}. Name the positive one with --positive.{plink}")


def carriers(where: str, calls: NDArray[np.float64], alleles: Sequence[str] | None) -> Classes:
    """Carriers of the minor allele, from calls with NaN for a gap."""
    called, other_is_minor = ~np.isnan(calls), bool(counts_major_allele(calls))
    is_carrier = calls < 2 if other_is_minor else calls > 0
    if len(set(is_carrier[called].tolist())) < 2:
        raise InputError(
            f"{where} gives only one class: {is_carrier.sum():,} of {called.sum():,} called samples are carriers. "
            "Choose another variant."
        )
    minor = UNKNOWN if alleles is None else alleles[other_is_minor]
    allele = "its minor allele" if minor == UNKNOWN else f"its minor allele, {minor}"
    return Classes(is_carrier, called, ("non-carrier", "carrier"), (f"Labels are from {where}: carriers of {allele}.",))
