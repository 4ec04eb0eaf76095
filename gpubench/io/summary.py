"""One line on what was read."""

from gpubench._utils.wording import counted
from gpubench.io.dataset import Dataset


def describe(dataset: Dataset) -> str:
    samples, features = dataset.values.shape
    gaps = int(dataset.gaps().sum())
    shape = f"{counted(samples, 'sample')} x {counted(features, 'variant' if dataset.is_genotypes else 'feature')}"
    share = f" ({100 * gaps / dataset.values.size:.2g}%)" if gaps else ""
    line = f"Read {dataset.name}: {shape}, {counted(gaps, 'gap')}{share}"
    if dataset.labels is None:
        return line + "."
    positives, (negative, positive) = int(dataset.labels.sum()), dataset.classes
    return f"{line}; {positives:,} {positive!r} (positive) and {samples - positives:,} {negative!r}."
