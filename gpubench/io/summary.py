"""One line on what was read."""

import numpy as np

from gpubench._utils.wording import counted, listed
from gpubench.io.dataset import Dataset


def describe(dataset: Dataset) -> str:
    samples, features = dataset.values.shape
    gaps = int(dataset.gaps().sum())
    shape = f"{counted(samples, 'sample')} x {counted(features, 'variant' if dataset.is_genotypes else 'feature')}"
    share = f" ({100 * gaps / dataset.values.size:.2g}%)" if gaps else ""
    line = f"Read {dataset.name}: {shape}, {counted(gaps, 'gap')}{share}"
    if dataset.labels is None:
        return line + "."
    labels, classes = dataset.labels, dataset.classes
    if not classes:
        return f"{line}; a trait from {labels.min():g} to {labels.max():g}, so the task is regression."
    if len(classes) > 2:
        sizes = np.bincount(labels)
        each = " to ".join(dict.fromkeys(f"{size:,}" for size in (sizes.min(), sizes.max())))
        return f"{line}; {len(classes):,} classes of {each} samples ({listed(classes)}), so the task is multiclass."
    positives, (negative, positive) = int(labels.sum()), classes
    return f"{line}; {positives:,} {positive!r} (positive) and {samples - positives:,} {negative!r}."
