"""Each entry's mean over splits, with its interval."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from gpubench.stats.splits import (
    CONFIDENCE,
    Entries,
    Floats,
    as_share,
    parts_of,
    split_sizes,
    task_of_rows,
    variance_of_mean,
    worth,
)
from gpubench.tasks import BinaryTask, RegressionTask
from gpubench.tasks.trait_metrics import LIMITS

FACTORS = ["dataset", "negatives", "relatives", "feature_set", "noise", "remedy", "scheme", "model"]
BOUNDARY = 6  # a rare sample pins a boundary between normal classes about as well as this many test samples judge it
TAIL = (1 - CONFIDENCE) / 2


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each entry: for each metric its mean, interval, and the number of defined values that they rest on."""
    entries = rows.assign(failed=rows["status"] == "failed").groupby(FACTORS, sort=False)
    columns = {"splits": entries.size(), "failed": entries["failed"].sum()}
    entry, sizes = entries.ngroup().to_numpy(), split_sizes(rows)
    task = task_of_rows(rows)
    interval = _interval_for_a_trait if task is RegressionTask else _interval
    with np.errstate(divide="ignore", invalid="ignore"):
        for metric in (*task.metric_names, *["real_tnr"] * (task is BinaryTask)):
            own = Entries(entry, rows[metric].notna().to_numpy())
            ends = dict(zip(("mean", "low", "high"), interval(own, rows, sizes, metric), strict=True))
            columns |= {f"{metric}_{end}": 2 * share - 1 if metric == "mcc" else share for end, share in ends.items()}
            columns[f"{metric}_count"] = own.splits.astype(int)
    return pd.DataFrame(columns).reset_index()


def _interval(entries: Entries, rows: pd.DataFrame, sizes: pd.DataFrame, metric: str) -> tuple[Floats, Floats, Floats]:
    """On each side, the further of a t interval over the splits and a binomial interval over the samples."""
    overlap, parts, deviations = entries.mean(sizes["overlap"].to_numpy()), parts_of(metric, task_of_rows(rows)), []
    means, trials = (np.empty((len(parts), len(overlap))) for _ in range(2))
    for place, part in enumerate(parts):
        values, weights = as_share(rows[part.column].to_numpy("f8"), metric), sizes[part.weight].to_numpy()
        means[place], trials[place] = (
            entries.mean(values, weights).clip(0, 1),
            entries.mean(sizes[part.trials].to_numpy()),
        )
        deviations.append(entries.deviations(values, weights))
    of_sampling = (means * (1 - means) / trials).sum(axis=0) / len(parts) ** 2
    variance, freedom = variance_of_mean(entries, np.mean(deviations, axis=0), of_sampling, overlap)
    margin = stdtrit(freedom, 1 - TAIL) * np.sqrt(variance)
    smaller = entries.mean(sizes["balanced" if "balanced" in sizes else "smallest"].to_numpy())
    ends = binomial_interval(means, _allowing_for_training(trials, smaller) * worth(entries.splits, overlap))
    below, above = (np.maximum(margin, np.linalg.norm(end - means, axis=0) / len(parts)) for end in ends)
    mean = means.mean(axis=0)
    return mean, (mean - below).clip(0, 1), (mean + above).clip(0, 1)


def _interval_for_a_trait(
    entries: Entries, rows: pd.DataFrame, sizes: pd.DataFrame, metric: str
) -> tuple[Floats, Floats, Floats]:
    """The wider of a t interval over the splits and a normal interval over the samples."""
    values, weights, overlap = (
        rows[metric].to_numpy("f8"),
        sizes["rows"].to_numpy(),
        entries.mean(sizes["overlap"].to_numpy()),
    )
    mean, of_sampling = entries.mean(values, weights), entries.mean(sizes[f"{metric}_variance"].to_numpy(), weights)
    variance, freedom = variance_of_mean(entries, entries.deviations(values, weights), of_sampling, overlap)
    over_samples = ndtri(1 - TAIL) * np.sqrt(of_sampling / worth(entries.splits, overlap))
    margin = np.maximum(stdtrit(freedom, 1 - TAIL) * np.sqrt(variance), over_samples)
    return mean, (mean - margin).clip(*LIMITS[metric]), (mean + margin).clip(*LIMITS[metric])


def _allowing_for_training(trials: Floats, smaller_class: Floats) -> Floats:
    """TNR among 1,000 negatives also depends on the 40 carriers that placed the boundary, which all splits share."""
    return np.where(
        trials > smaller_class, 1 / (1 / trials + (1 / smaller_class.clip(1) - 1 / trials) / BOUNDARY), trials
    )


def binomial_interval(share: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Clopper and Pearson's, which needs no whole numbers."""
    hits, misses = share * trials, (1 - share) * trials
    low, high = betaincinv(hits, misses + 1, TAIL), betaincinv(hits + 1, misses, 1 - TAIL)
    return np.where(hits > 0, low, 0), np.where(misses > 0, high, 1)
