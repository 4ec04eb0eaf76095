"""Whether new samples are coded as a study's were, where no alleles say so."""

import warnings

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.data.profile import (
    SAMPLED_ROWS,
    Floats,
    Profile,
    is_number,
    plain_sd,
    quartile_sd,
    unit_columns,
)
from gpubench.io.dataset import Dataset

A_BATCH = 10  # samples: enough to judge a feature by
ENOUGH_CELLS = 200  # to be sure that a common code would have shown
LEAST_RELIANCE = 0.02  # on features whose units or alleles look wrong
CLEAR_LD = 0.35  # a correlation whose sign holds in any part of a population
MOST_REVERSED = 0.02  # of the pairs in clear LD
SAME_ALLELES = (
    "one of the files names no alleles to align them by. Use PLINK or VCF files for both, or count the same alleles."
)


def check_same_coding(new: Dataset, known: Profile, reliance: Floats) -> None:
    """Both have the same features. A batch may well lack a word, so categories are not judged."""
    sample = new.take_samples(np.arange(0, len(new.samples), -(-len(new.samples) // SAMPLED_ROWS)))
    values = sample.with_nan(np.float32)
    values[:, ~is_number(known.reference)] = np.nan
    with warnings.catch_warnings(action="ignore"):  # a feature may be all gaps
        if not known.codes:
            _check_ranges(new.name, values, known, reliance)
            return
        _check_codes(new.name, values, known)
        if known.is_genotypes:
            _check_frequencies(new.name, values, known)
        _check_linkage(new.name, values, known, reliance)


def _check_codes(name: str, values: Floats, known: Profile) -> None:
    """-1/0/1 against 0/1/2 shows as values beyond the study's, or as the lack of one that it is full of."""
    if not len(found := values[~np.isnan(values)]):
        return
    cells = known.n_samples * len(known.features)
    beyond = np.mean((found < min(known.codes)) | (found > max(known.codes))) > 0.02 + 3 / cells
    lacking = len(found) >= ENOUGH_CELLS and len(values) >= A_BATCH and not known.is_genotypes
    if beyond or (lacking and any(share > 0.2 and code not in found for code, share in known.codes.items())):
        own, theirs = (", ".join(f"{code:g}" for code in side[:8]) for side in (np.unique(found), list(known.codes)))
        raise InputError(
            f"{name} is coded {own}, and the study learnt from {theirs}. Code it the same way, or say what each "
            "of its values stands for, as in --codes 0=-1,1=0,2=1."
        )


def _check_ranges(name: str, values: Floats, known: Profile, reliance: Floats) -> None:
    """A batch may be all of one class, so it may be as tight as a class is, and lie anywhere in the study's range."""
    middle, counts = np.nanmedian(values, axis=0), (~np.isnan(values)).sum(axis=0)
    outside, width = np.maximum(known.lowest - middle, middle - known.highest), known.highest - known.lowest
    is_far, is_judged = (outside > width) & (width > 0), (counts >= A_BATCH) & (width > 0)
    shrunk, swollen = known.least_sd / plain_sd(values), quartile_sd(values) / known.sd
    chance = np.exp(4 / np.sqrt(counts - 1))  # how far the ratio of two SDs strays, at the very most
    is_odd = is_judged & ((outside > 0) | (np.fmax(shrunk, swollen) > 2 * chance))
    for ratio in (
        known.least_sd / quartile_sd(values),
        swollen,
    ):  # a whole table in other units needs less proof for each feature
        is_known = is_judged & np.isfinite(ratio) & (ratio > 0)
        if is_known.sum() >= 5 and np.median(ratio[is_known]) > 1.35 * np.median(chance[is_judged]) ** 0.25:
            is_odd |= is_known & (ratio > 1.35)
    if is_far.any() and (len(values) >= A_BATCH or is_far.mean() > 0.5):
        _refuse_units(name, values, known, is_far, "far outside the study's range")
    if reliance[is_odd].sum() > LEAST_RELIANCE:
        _refuse_units(name, values, known, is_odd, "in another range than the study's")


def _refuse_units(name: str, values: Floats, known: Profile, which: NDArray[np.bool_], how: str) -> None:
    own = values[:, first := int(which.argmax())]
    raise InputError(
        f"{name} has {listed(known.features[which])} {how}: {np.nanmin(own):.3g} to {np.nanmax(own):.3g}, where it saw "
        f"{known.lowest[first]:.3g} to {known.highest[first]:.3g}. Use the same units, or leave it out with --ignore."
    )


def _check_frequencies(name: str, values: Floats, known: Profile) -> None:
    """A file that counts the other allele throughout shows in its frequencies. Inbred lines may be coded 0 and 1."""
    half = max(max(known.codes), 1) / 2
    expected, found = known.mean / half - 1, np.nanmean(values, axis=0) / half - 1
    telling = (np.abs(expected) > 0.4) & ~np.isnan(found)
    if not telling.any():
        return
    mirrored = np.mean(found[telling] * np.sign(expected[telling]) < -0.4)
    # A few samples are often homozygous for a rare allele by chance, as the study's own samples are.
    rare_homozygotes = ((known.sd / half) ** 2 + expected**2 - np.abs(expected)) / 2
    if mirrored > 0.02 + 3 * rare_homozygotes[telling].mean() / len(values) + 3 / telling.sum():
        raise InputError(
            f"{name} seems to count the other allele at {mirrored:.0%} of the markers that can tell, and {SAME_ALLELES}"
        )


def _check_linkage(name: str, values: Floats, known: Profile, reliance: Floats) -> None:
    """Where a batch counts its own minor allele, the markers that flip have their LD with the others reversed."""
    columns, expected = unit_columns(values), known.linkage / 100
    found = np.column_stack([np.einsum("ij,ij->i", columns, columns[own]) for own in known.neighbours.T])
    least_then, least_now = (max(CLEAR_LD, 3.5 / count**0.5) for count in (known.n_samples, len(values)))
    is_clear = (np.abs(expected) > least_then) & (np.abs(found) > least_now)
    reversed_ = is_clear & (found * expected < 0)
    flipped = (reversed_.sum(axis=1) >= 2) & (2 * reversed_.sum(axis=1) > is_clear.sum(axis=1))
    is_widespread = reversed_.sum() > 4 + MOST_REVERSED * is_clear.sum()
    if flipped.any() and (is_widespread or reliance[reversed_.sum(axis=1) >= 3].sum() > LEAST_RELIANCE):
        worst = known.features[np.argsort(-reversed_.sum(axis=1) * flipped, kind="stable")]
        raise InputError(
            f"{name} seems to count the other allele at {counted(int(flipped.sum()), 'marker')} or more, such as "
            f"{listed(worst[: min(3, flipped.sum())])}: their LD with their neighbours is reversed, and {SAME_ALLELES}"
        )
