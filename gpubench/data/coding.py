"""Whether new samples are coded as a study's were, where no alleles say so."""

import warnings

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.dataset import GAP, Dataset

A_BATCH = 10  # samples: enough to judge a feature by
MOST_CODES = 5  # a table with more values than this holds measurements
ENOUGH_CELLS = 200  # to be sure that a common code would have shown


def check_same_coding(new: Dataset, known: Dataset) -> None:
    """Both have the same features."""
    if known.categories:  # a batch may well lack a word
        numbers = np.delete(np.arange(len(known.features)), known.columns_named(known.categories))
        new, known = new.take_features(numbers), known.take_features(numbers)
    if known.is_genotypes:
        _check_orientation(new, known)
    elif len(np.unique(known.values[:100][~known.gaps()[:100]])) > MOST_CODES:
        _check_ranges(new, known)
        return
    _check_codes(new, known)


def _check_codes(new: Dataset, known: Dataset) -> None:
    """-1/0/1 against 0/1/2 shows as values beyond the study's, or as the lack of one that it is full of."""
    expected, found = known.values[~known.gaps()], new.values[~new.gaps()]
    if not len(found) or len(codes := np.unique(expected)) > MOST_CODES:
        return
    beyond = np.mean((found < codes[0]) | (found > codes[-1])) > 0.02 + 3 / len(expected)
    lacking = len(found) >= ENOUGH_CELLS and len(new.samples) >= A_BATCH and not known.is_genotypes
    lacking = lacking and any(np.mean(expected == code) > 0.2 and code not in found for code in codes)
    if beyond or lacking:
        own, theirs = (", ".join(f"{code:g}" for code in np.unique(side)[:8]) for side in (found, codes))
        raise InputError(
            f"{new.name} is coded {own}, and the study learnt from {theirs}. Code it the same way, or say what each "
            "of its values stands for, as in --codes 0=-1,1=0,2=1."
        )


def _check_ranges(new: Dataset, known: Dataset) -> None:
    """A feature is far off if most new values are further outside the study's range than that range is wide."""
    with warnings.catch_warnings(action="ignore"):  # a feature may be all gaps
        lowest, highest, middle = np.nanmin(known.values, 0), np.nanmax(known.values, 0), np.nanmedian(new.values, 0)
        far = (np.maximum(lowest - middle, middle - highest) > highest - lowest) & (highest > lowest)
    if far.any() and (len(new.samples) >= A_BATCH or far.mean() > 0.5):
        first = int(far.argmax())
        raise InputError(
            f"{new.name} has {listed(known.features[far])} far outside the study's range: about {middle[first]:.3g}, "
            f"where it saw {lowest[first]:.3g} to {highest[first]:.3g}. Use the same units, or leave it out "
            "with --ignore."
        )


def _check_orientation(new: Dataset, known: Dataset) -> None:
    """Without alleles to compare, a file that counts the other ones shows in its frequencies."""
    expected, found = _mean_calls(known) - 1, _mean_calls(new) - 1
    telling = (np.abs(expected) > 0.4) & ~np.isnan(found)
    if not telling.any():
        return
    mirrored = np.mean(found[telling] * np.sign(expected[telling]) < -0.4)
    # A few samples are often homozygous for a rare allele by chance, as the study's own samples are.
    by_chance = np.mean(known.values[:, telling] == np.where(expected[telling] > 0, 0, 2)) / len(new.samples)
    if mirrored > 0.02 + 3 * by_chance + 3 / telling.sum():
        raise InputError(
            f"{new.name} seems to count the other allele at {mirrored:.0%} of the markers that can tell, and one of "
            "the files names no alleles to align them by. Use PLINK or VCF files for both, or count the same alleles."
        )


def _mean_calls(table: Dataset) -> NDArray[np.float64]:
    called = table.values != GAP
    with np.errstate(invalid="ignore"):
        return (table.values * called).sum(axis=0) / called.sum(axis=0)
