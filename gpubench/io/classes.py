"""From the text of a label column to classes: two, or many."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.alleles import UNKNOWN, counts_major_allele
from gpubench.io.label_column import Column, Labels
from gpubench.io.names import label_key
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS

# The negative class, then the positive.
KNOWN_PAIRS = (("0", "1"), ("1", "2"), ("-1", "1"), ("control", "case"), ("no", "yes"), ("false", "true"))
NO_LABEL = frozenset({*GAP_WORDS, "-9", "-99", "-999", "-9999"})
BESIDE_TWO_CLASSES = frozenset({"99", "999", "9999", "unknown", "missing", "untested"})  # these mean no label too
MOST_CLASSES = 1000


def class_names(column: Column, source: Source, asked: Sequence[str] = ()) -> dict[str, str]:
    """Under each class's key, its first spelling. What means no label is left out, unless it is `asked` for."""
    keys = [label_key(word) for word in column.words]
    found = set(keys) - ((NO_LABEL | {label_key(value) for value in source.unlabelled}) - set(asked))
    if len(classes := found - (BESIDE_TWO_CLASSES - set(asked))) >= 2:
        found = classes | (found & {"99"} if "98" in found else set())  # the classes may be numbered that far
    if (column.from_plink or "-9" in keys) and "2" in found and found <= {"0", "1", "2"} and "0" not in asked:
        found -= {"0"} if source.task in (None, "binary") else set()
    spellings = {key: word.strip() for key, word in zip(keys[::-1], column.words[::-1], strict=True)}
    return {key: key if key.lstrip("-").isdigit() else spellings[key] for key in sorted(found)}


def two_classes(column: Column, source: Source) -> Labels:
    keys = [label_key(word) for word in column.words]
    names = class_names(column, source, asked := _asked_for(source.positive, set(keys)))
    positives = _positive_classes(column.where, names, asked)
    negatives = [name for key, name in names.items() if key not in positives]
    pooled = len(negatives) > 1
    return Labels(
        values=np.array([key in positives for key in keys]),
        is_labelled=np.array([key in names for key in keys]),
        classes=("other" if pooled else negatives[0], " or ".join(names[key] for key in positives)),
        notes=(f"The negative class pools {listed(negatives, most=10)}.",) if pooled else (),
    )


def many_classes(column: Column, source: Source) -> Labels:
    """In the order of their names, or of their numbers."""
    names = list(class_names(column, source).values())
    if len(names) < 3:
        raise InputError(
            f"{column.where} has {listed(names)}: too few classes for --task multiclass. Leave --task out."
        )
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"{column.where} has {len(names):,} different labels ({listed(names, most=3)}), and the limit is "
            f"{MOST_CLASSES:,} classes. Check the column: a trait must be numbers alone."
        )
    is_numbered = all(name.removeprefix("-").isdecimal() for name in names)
    return _among(column, tuple(sorted(names, key=int) if is_numbered else names))


def _among(column: Column, classes: tuple[str, ...]) -> Labels:
    number_of = {label_key(name): number for number, name in enumerate(classes)}
    numbers = np.array([number_of.get(label_key(word), -1) for word in column.words], "i2")
    return Labels(numbers.clip(0), numbers >= 0, classes)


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


def carriers(where: str, calls: NDArray[np.float64], alleles: Sequence[str] | None) -> Labels:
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
    return Labels(
        is_carrier,
        called,
        ("non-carrier", "carrier"),
        (f"Labels are from {where}: carriers of {allele}.",),
        (minor, "other" if other_is_minor else "counted"),
    )


def carriers_like(calls: NDArray[np.float64], alleles: Sequence[str] | None, carried: tuple[str, ...]) -> Labels:
    """Carriers of a study's allele, which need not be the minor one here."""
    letter, side = carried
    is_other = side == "other" if alleles is None or letter == UNKNOWN else alleles[0].upper() != letter.upper()
    return Labels(calls < 2 if is_other else calls > 0, ~np.isnan(calls), ("non-carrier", "carrier"))


def classes_like(column: Column, source: Source, names: tuple[str, ...]) -> Labels:
    """In the classes of a study. Some of them may be absent."""
    keys, known = np.array([label_key(word) for word in column.words]), set(map(label_key, names))
    positives = {label_key(own) for own in (names[-1], *names[-1].split(" or "))}
    if names in (("negative", "positive"), ("non-carrier", "carrier"), ("False", "True"), ("0", "1")):
        positives, known = positives | {"1", "true"}, known | {"0", "false"}
    known |= positives if len(names) == 2 else set()
    no_label = NO_LABEL | BESIDE_TWO_CLASSES | set(map(label_key, source.unlabelled))
    is_labelled = ~np.isin(keys, list((no_label | ({"0"} if names == ("1", "2") else set())) - known))
    takes_any = len(names) == 2 and names[0] == "other"
    if not takes_any and len(odd := np.unique(keys[is_labelled & ~np.isin(keys, list(known))])):
        raise InputError(
            f"{column.where} has the label {listed(odd)}, and the study has {listed(names)}. "
            "Use those, or --unlabelled."
        )
    return Labels(np.isin(keys, list(positives)), is_labelled, names) if len(names) == 2 else _among(column, names)
