"""What is remembered of the data that a model learnt from: enough to check new samples by, and no sample itself."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks, parallel_map
from gpubench.data.call_rate import failed_markers
from gpubench.io.dataset import Dataset
from gpubench.preprocessing.genotypes import BLOCK, REACH

MOST_CODES = 5  # a table with more values than this holds measurements
SAMPLED_ROWS, NEIGHBOURS = 1000, 24
IQR_OF_NORMAL = 1.349

Floats = NDArray[np.float64]


@storable
class Profile(NamedTuple):
    features: NDArray[np.str_]
    alleles: NDArray[np.str_] | None
    categories: tuple[str, ...]
    ploidy: int
    is_genotypes: bool
    n_samples: int
    failed: NDArray[np.bool_]  # markers with no call in most samples
    codes: dict[float, float]  # each value's share, in a table of a few values; otherwise empty
    lowest: Floats
    highest: Floats
    mean: Floats
    sd: Floats
    least_sd: Floats  # of measurements: within the tightest class or half of a trait, by its quartiles
    neighbours: NDArray[np.int32]  # of markers: [features, NEIGHBOURS], those in strongest LD
    linkage: NDArray[np.int8]  # the correlation with each, in hundredths

    @property
    def reference(self) -> Dataset:
        """A table with these features and no samples."""
        values = np.zeros((0, len(self.features)), "i1" if self.is_genotypes else "f8")
        return Dataset(
            "", np.zeros(0, str), self.features, values, self.alleles, categories=self.categories, ploidy=self.ploidy
        )


def profile_of(table: Dataset) -> Profile:
    """`table` is labelled."""
    assert table.labels is not None
    step, numbers = -(-len(table.samples) // SAMPLED_ROWS), table.take_features(is_number(table))
    sample = table.take_samples(np.arange(0, len(table.samples), step)).with_nan(np.float32)
    codes, counts = np.unique(numbers.values[::step][~numbers.gaps()[::step]], return_counts=True)
    is_coded, nothing = len(codes) <= MOST_CODES, np.zeros(len(table.features))
    with warnings.catch_warnings(action="ignore"):  # a feature may be all gaps, or of extreme size
        whole = sample if is_coded else table.values
        summary = [function(whole, axis=0).astype("f8") for function in (np.nanmin, np.nanmax, np.nanmean, plain_sd)]
        parts = table.labels if table.classes else table.labels > np.median(table.labels)
        least_sd = (
            nothing if is_coded else np.fmin.reduce([quartile_sd(whole[parts == own]) for own in np.unique(parts)])
        )
    shares = dict(zip(codes.tolist(), (counts / counts.sum()).tolist(), strict=True)) if is_coded else {}
    return Profile(
        table.features, table.alleles, table.categories, table.ploidy, table.is_genotypes, len(table.samples),
        failed_markers(table), shares,
        summary[0], summary[1], summary[2], summary[3], least_sd, *_linkage(sample if is_coded else sample[:0]),
    )  # fmt: skip


def is_number(table: Dataset) -> NDArray[np.bool_]:
    """Which features are not the words of a category."""
    return ~np.isin(np.arange(len(table.features)), table.columns_named(table.categories))


def plain_sd(values: NDArray[Any], axis: int = 0) -> Floats:
    """Also in units whose squares would overflow."""
    size = np.fmax(np.nanmax(np.abs(values), axis=axis), np.finfo(values.dtype).tiny)
    return size * np.nanstd(values / size, axis=axis)


def quartile_sd(values: NDArray[Any]) -> Floats:
    return np.ptp(np.nanquantile(values, [0.25, 0.75], axis=0), axis=0) / IQR_OF_NORMAL


def unit_columns(values: NDArray[Any]) -> NDArray[np.float32]:
    """[features, samples], such that the product of two is their correlation. A gap, NaN, counts as the mean."""
    with warnings.catch_warnings(action="ignore"):
        centred = np.nan_to_num((values - np.nanmean(values, axis=0)).T)
        centred /= np.abs(centred).max(axis=1, keepdims=True)  # so that no square overflows
        return np.ascontiguousarray(np.nan_to_num(centred / np.linalg.norm(centred, axis=1, keepdims=True)), "f4")


def _linkage(sample: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    if not len(sample):
        return np.zeros((sample.shape[1], 0), "i4"), np.zeros((sample.shape[1], 0), "i1")
    columns, count = unit_columns(sample), min(NEIGHBOURS, sample.shape[1])

    def strongest(block: slice) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        first = max(block.start - REACH, 0)
        correlations = columns[block] @ columns[first : block.stop + REACH].T
        np.fill_diagonal(correlations[:, block.start - first :], 0)
        chosen = np.sort(np.argpartition(-np.abs(correlations), count - 1)[:, :count])
        return chosen + first, np.take_along_axis(correlations, chosen, axis=1)

    neighbours, linkage = map(np.vstack, zip(*parallel_map(strongest, blocks(len(columns), BLOCK)), strict=True))
    return neighbours.astype("i4"), np.rint(100 * linkage).astype("i1")
