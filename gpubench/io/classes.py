"""From the text of a label column to two classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.alleles import UNKNOWN, counts_major_allele
from gpubench.io.names import label_key
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS

# The negative class, then the positive.
KNOWN_PAIRS = (("0", "1"), ("1", "2"), ("-1", "1"), ("control", "case"), ("no", "yes"), ("false", "true"))
NO_LABEL = frozenset({*GAP_WORDS, "-9", "-99", "-999", "-9999"})
BESIDE_TWO_CLASSES = frozenset({"99", "999", "9999", "unknown", "missing", "untested"})  # these mean no label too


@dataclass(frozen=True)
class Classes:
    is_positive: NDArray[np.bool_]
    is_labelled: NDArray[np.bool_]
    names: tuple[str, str]
    notes: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()  # as `Dataset` has it


def two_classes(where: str, labels: Sequence[str], source: Source, from_plink: bool) -> Classes:
    """`where` names the column in messages. `from_plink` says that its file follows PLINK's conventions."""
    keys = [label_key(label) for label in labels]
    asked = _asked_for(source.positive, set(keys))
    found = set(keys) - ((NO_LABEL | {label_key(value) for value in source.unlabelled}) - set(asked))
    if len(classes := found - (BESIDE_TWO_CLASSES - set(asked))) >= 2:
        found = classes
    if (from_plink or "-9" in keys) and "2" in found and found <= {"0", "1", "2"} and "0" not in asked:
        found.discard("0")
    spellings = {key: label.strip() for key, label in zip(keys[::-1], labels[::-1], strict=True)}  # the first of each
    names = {key: key if key.lstrip("-").isdigit() else spellings[key] for key in sorted(found)}
    positives = _positive_classes(where, names, asked)
    negatives = [name for key, name in names.items() if key not in positives]
    pooled = len(negatives) > 1
    return Classes(
        is_positive=np.array([key in positives for key in keys]),
        is_labelled=np.array([key in found for key in keys]),
        names=("other" if pooled else negatives[0], " or ".join(names[key] for key in positives)),
        notes=(f"The negative class pools {listed(negatives, most=10)}.",) if pooled else (),
    )


def _asked_for(positive: str | tuple[str, ...] | None, keys: set[str]) -> list[str]:
    """Commas separate values, unless the whole text is a label."""
    if isinstance(positive, str):
        positive = (positive,) if label_key(positive) in keys else tuple(positive.split(","))
    return sorted(set(map(label_key, positive or ())))


def _positive_classes(where: str, names: dict[str, str], asked: list[str]) -> list[str]:
    shown = listed(names.values(), most=10)
    if len(names) < 2:
        found = f"only one class, {shown}," if names else "no labels"
        raise InputError(f"{where} has {found} among the samples read. A study needs two classes: check the column.")
    if asked:
        asked = [{"true": "1", "false": "0"}.get(key, key) for key in asked] if set(names) == {"0", "1"} else asked
        if absent := [key for key in asked if key not in names]:
            raise InputError(f"{where} has no label {absent[0]!r} for --positive. Choose from {shown}.")
        if set(asked) == set(names):
            raise InputError(f"--positive names every class of {where}. Leave out at least one of {shown}.")
        return asked
    for pair in KNOWN_PAIRS:
        if set(pair) == set(names):
            return [pair[1]]
    plink = " If 0 means no label, as in PLINK, add --unlabelled 0." if set(names) == {"0", "1", "2"} else ""
    raise InputError(
        f"{where} has {len(names):,} classes: {shown}. Name the positive one, or several, with --positive.{plink}"
    )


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
    return Classes(
        is_carrier,
        called,
        ("non-carrier", "carrier"),
        (f"Labels are from {where}: carriers of {allele}.",),
        (minor, "other" if other_is_minor else "counted"),
    )


def carriers_like(calls: NDArray[np.float64], alleles: Sequence[str] | None, carried: tuple[str, ...]) -> Classes:
    """Carriers of a study's allele, which need not be the minor one here."""
    letter, side = carried
    is_other = side == "other" if alleles is None or letter == UNKNOWN else alleles[0].upper() != letter.upper()
    return Classes(calls < 2 if is_other else calls > 0, ~np.isnan(calls), ("non-carrier", "carrier"))


def classes_like(where: str, labels: Sequence[str], source: Source, names: tuple[str, str]) -> Classes:
    """In the classes of a study. One of them may be absent."""
    keys, (negative, positive) = np.array([label_key(label) for label in labels]), names
    positives, negatives = {label_key(own) for own in (positive, *positive.split(" or "))}, {label_key(negative)}
    if names in (("negative", "positive"), ("non-carrier", "carrier"), ("False", "True"), ("0", "1")):
        positives, negatives = positives | {"1", "true"}, negatives | {"0", "false"}
    no_label = (
        NO_LABEL
        | BESIDE_TWO_CLASSES
        | set(map(label_key, source.unlabelled))
        | ({"0"} if names == ("1", "2") else set())
    )
    is_labelled = ~np.isin(keys, list(no_label - positives - negatives))
    if negative != "other" and len(odd := np.unique(keys[is_labelled & ~np.isin(keys, list(positives | negatives))])):
        raise InputError(
            f"{where} has the label {listed(odd)}, and the study has {listed(names)}. Use those, or --unlabelled."
        )
    return Classes(np.isin(keys, list(positives)), is_labelled, names)
