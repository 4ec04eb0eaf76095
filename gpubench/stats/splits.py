"""What the splits of one entry say together: their weighted mean, and how uncertain it is.

Two things make a mean uncertain. Results vary from split to split, and the splits overlap, so their number counts
for less than it seems (Nadeau and Bengio, 2003). And the samples are finite: however many splits there are, and
however well they agree, 20 carriers are only 20.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.study import BY_COLUMN, EXTERNAL
from gpubench.tasks import BinaryTask, MulticlassTask, RegressionTask, Task

CONFIDENCE = 0.95
BORROWED_SPLITS = 3  # the variance that test samples alone would give counts for as much as this many splits

Floats = NDArray[np.float64]


class Part(NamedTuple):
    """A metric is the mean of one or two of these."""

    column: str
    weight: str  # the split size by which splits are weighed
    trials: str  # the split size of which it is a share, or behaves as one


def task_of_rows(rows: pd.DataFrame) -> type[Task]:
    """Each task's result rows have counts of their own."""
    return BinaryTask if "tp" in rows else MulticlassTask if "correct" in rows else RegressionTask


def parts_of(metric: str, task: type[Task]) -> list[Part]:
    """For a metric of classes."""
    if task is MulticlassTask:
        return [Part(metric, "rows", "rows" if metric in ("accuracy", "ter") else "balanced")]
    if metric == "balanced_accuracy":
        return parts_of("tpr", task) + parts_of("tnr", task)
    sizes = {
        "tpr": "test_positives",
        "fnr": "test_positives",
        "tnr": "test_negatives",
        "fpr": "test_negatives",
        "real_tnr": "test_negatives",
    }
    if size := (sizes | {"accuracy": "rows", "ter": "rows"}).get(metric):
        return [Part(metric, size, size)]
    return [
        Part(
            metric,
            "rows",
            {"precision": "called", "f1": "involved", "average_precision": "test_positives"}.get(metric, "pairs"),
        )
    ]


def split_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """For each result row: counts of its test samples, and `overlap`, its test rows over its training rows.

    The overlap is 0 where every repeat tests the same samples, which the user fixed.
    """

    def column(name: str) -> Floats:
        return rows[name].to_numpy("f8", na_value=np.nan)

    if (task := task_of_rows(rows)) is BinaryTask:
        sizes = _sizes_of_two_classes(*map(column, BinaryTask.count_names))
    else:
        sizes = {"rows": column("n_test")} | {name.removeprefix("test_"): column(name) for name in task.size_names}
    overlap = np.where(rows["scheme"].isin([BY_COLUMN, EXTERNAL]), 0, sizes["rows"] / column("train_rows"))
    return pd.DataFrame(sizes | {"overlap": overlap}, rows.index)


def _sizes_of_two_classes(tp: Floats, fp: Floats, tn: Floats, fn: Floats) -> dict[str, Floats]:
    positives, negatives, total = tp + fn, tn + fp, tp + fp + tn + fn
    return {
        "test_positives": positives,
        "test_negatives": negatives,
        "rows": total,
        "called": tp + fp,
        "involved": total - tn,
        "pairs": 2 * positives * negatives / total,
        "classes": np.full_like(total, 2),
        "smallest": np.minimum(positives, negatives),
        "largest": np.maximum(positives, negatives),
    }


def as_share(values: Any, metric: str) -> Any:
    """From 0 to 1, as all metrics but MCC already are."""
    return (values + 1) / 2 if metric == "mcc" else values


class Entries:
    """Sums over the splits of each entry. `entry` numbers them from 0, and a split counts only where it is `known`."""

    def __init__(self, entry: NDArray[np.intp], known: NDArray[np.bool_]) -> None:
        self._entry, self._known = entry, known
        self.splits = np.bincount(entry, known).astype("f8")

    def mean(self, values: Any, weights: Any = 1.0) -> Floats:
        return self._sum(values * weights) / self._sum(weights)

    def deviations(self, values: Any, weights: Any) -> Floats:
        """Each split's pull on the weighted mean. With equal weights, it is its distance from the mean."""
        return (values - self.mean(values, weights)[self._entry]) * weights / self.mean(weights)[self._entry]

    def variance(self, deviations: Floats) -> Floats:
        return self._sum(deviations**2) / np.where(self.splits > 1, self.splits - 1, np.nan)

    def _sum(self, values: Any) -> Floats:
        return np.bincount(self._entry, np.where(self._known, values, 0)).astype("f8")


def worth(splits: Floats, overlap: Floats) -> Floats:
    """How many independent test parts the splits are worth. With endless splits, it is all the samples, once."""
    return np.where(overlap > 0, (1 + overlap) / (1 / splits + overlap), 1)


def variance_of_mean(
    entries: Entries, deviations: Floats, of_sampling: Floats, overlap: Floats
) -> tuple[Floats, Floats]:
    """And its degrees of freedom. `of_sampling` is the variance that a test part's own size gives to one split.

    Three splits say little about their variance, and can agree by luck. So it is drawn towards `of_sampling`, by less
    the more splits there are. Repeats on the same test samples do nothing to lessen theirs.
    """
    freedom, between = entries.splits - 1 + BORROWED_SPLITS, entries.variance(deviations)
    steadied = ((entries.splits - 1) * between + BORROWED_SPLITS * of_sampling / (1 + overlap)) / freedom
    on_fixed_samples = of_sampling + np.nan_to_num(between) / entries.splits
    return np.where(overlap > 0, steadied * (1 / entries.splits + overlap), on_fixed_samples), np.where(
        overlap > 0, freedom, np.inf
    )
