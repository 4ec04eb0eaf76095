"""How often the report's intervals miss the truth, and its tests find a difference where there is none.

    python -m benchmarks.certainty [--datasets 2000]

Each simulated dataset has five blocks of features with the same distribution, and each of five models sees one
block. So the models are equally good, and every rejection is false. A metric's true value is its mean over all the
datasets.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import ttest_rel
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from gpubench.stats.comparisons import compare_models
from gpubench.stats.intervals import FACTORS, summarise
from gpubench.stats.paired import ALPHA
from gpubench.tasks.metrics import METRICS, OF_RANKING, Confusion, ranking_metrics

MODELS, FEATURES = 5, 8
Array = NDArray[Any]
Learner = Callable[[Array, Array, Array], Array]
"""From training values (models x rows x features), their labels and test values, to scores (models x rows)."""


def nearest_mean(train: Array, labels: Array, test: Array) -> Array:
    means = np.stack([train[:, ~labels].mean(axis=1), train[:, labels].mean(axis=1)], axis=1)
    return nearest_neighbour(means, np.array([False, True]), test)


def nearest_neighbour(train: Array, labels: Array, test: Array) -> Array:
    distances = (train**2).sum(axis=2)[:, None] - 2 * test @ train.mT
    return distances[..., ~labels].min(axis=2) - distances[..., labels].min(axis=2)


class Scenario(NamedTuple):
    learner: Learner
    scheme: str
    splits: int
    samples: int = 200
    positives: int = 100
    shift: float = 0.5  # of the positives, in each feature
    shared: float = 0.0  # the share of the features' variance that all models see, so that they err together


SCENARIOS = [
    Scenario(nearest_mean, "monte-carlo", 10),
    Scenario(nearest_mean, "monte-carlo", 3),
    Scenario(nearest_mean, "monte-carlo", 100),
    Scenario(nearest_mean, "monte-carlo", 10, shift=0),
    Scenario(nearest_mean, "monte-carlo", 10, shared=0.9),
    Scenario(nearest_mean, "monte-carlo", 10, samples=1000, positives=40),
    Scenario(nearest_mean, "monte-carlo", 10, samples=500, positives=20, shift=0.8),
    Scenario(nearest_mean, "monte-carlo", 10, shift=1.6),
    Scenario(nearest_mean, "monte-carlo", 10, samples=500, positives=20, shift=1.6),
    Scenario(nearest_mean, "monte-carlo", 3, samples=2500, positives=100, shift=1.6, shared=0.9),
    Scenario(nearest_mean, "10-fold", 10),
    Scenario(nearest_mean, "unequal folds", 3),
    Scenario(nearest_neighbour, "monte-carlo", 10),
    Scenario(nearest_neighbour, "monte-carlo", 3),
    Scenario(nearest_neighbour, "monte-carlo", 10, samples=500, positives=20, shift=1.6),
    Scenario(nearest_neighbour, "10-fold", 10),
]


def splits_of(scenario: Scenario, labels: Array, seed: int) -> Iterator[tuple[Array, Array]]:
    if scenario.scheme == "unequal folds":  # of 70%, 26% and 4%, as three groups of the user's may be
        fold = np.digitize(np.arange(len(labels)) % 50, [35, 48])
        return ((np.flatnonzero(fold != own), np.flatnonzero(fold == own)) for own in range(3))
    if scenario.scheme == "monte-carlo":
        return StratifiedShuffleSplit(scenario.splits, test_size=0.3, random_state=seed).split(labels, labels)
    return StratifiedKFold(scenario.splits, shuffle=True, random_state=seed).split(labels, labels)


def results(scenario: Scenario, seed: int) -> Iterator[Array]:
    """For each split of one dataset: tp, fp, tn, fn, the training rows, AUC and average precision, by model."""
    labels = np.arange(scenario.samples) < scenario.positives
    common, *own = np.random.default_rng(seed).normal(size=(MODELS + 1, len(labels), FEATURES))
    values = (
        scenario.shared**0.5 * common + (1 - scenario.shared) ** 0.5 * np.array(own) + scenario.shift * labels[:, None]
    )
    for train, test in splits_of(scenario, labels, seed):
        scores, true = scenario.learner(values[:, train], labels[train], values[:, test]), labels[test]
        called, areas = scores > 0, ranking_metrics(np.tile(true, (MODELS, 1)), scores, np.ones(scores.shape, bool))
        kinds = (called & true, called & ~true, ~called & ~true, ~called & true)
        yield np.column_stack([*(kind.sum(axis=1) for kind in kinds), np.full(MODELS, len(train)), *areas.values()])


def error_rates(scenario: Scenario, datasets: int) -> dict[str, float]:
    keys = pd.MultiIndex.from_product(
        [range(datasets), range(scenario.splits), range(MODELS)], names=["dataset", "repeat", "model"]
    )
    table = np.concatenate([own for seed in range(datasets) for own in results(scenario, seed)])
    rows = pd.DataFrame(table, keys, [*Confusion._fields, "train_rows", *OF_RANKING]).reset_index()
    rows = rows.assign(**{name: 0 for name in (*FACTORS, "fold") if name not in rows}, status="ok", real_tnr=np.nan)
    rows = rows.assign(**Confusion(*table.T[:4]).metrics())
    tests, cells = compare_models(rows), summarise(rows)
    scores, (first, second) = rows["balanced_accuracy"].to_numpy().reshape(keys.levshape), np.triu_indices(MODELS, 1)
    truth = {name: cells[f"{name}_mean"].mean() for name in METRICS}
    covered = {name: ~((cells[f"{name}_low"] > own) | (cells[f"{name}_high"] < own)) for name, own in truth.items()}
    return {
        "true balanced accuracy": truth["balanced_accuracy"],
        "its interval covers": covered["balanced_accuracy"].mean(),
        "the worst metric's": min(own.mean() for own in covered.values()),
        "a pair is rejected": (tests["p"] < ALPHA).mean(),
        "any, against the leader": (tests.groupby("dataset")["p_leader"].min() < ALPHA).mean(),
        "a pair, by the plain t-test": (
            ttest_rel(scores[..., first], scores[..., second], axis=1).pvalue < ALPHA
        ).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=2000)
    datasets = parser.parse_args().datasets
    for own in SCENARIOS:
        rates = error_rates(own, datasets)
        if own is SCENARIOS[0]:
            print(f"| learner | samples (positives) | splits | {' | '.join(rates)} |\n{'|---' * (3 + len(rates))}|")
        learner = own.learner.__name__.replace("_", " ") + ", erring together" * bool(own.shared)
        shares = " | ".join(f"{share:.1%}" for share in rates.values())
        print(
            f"| {learner} | {own.samples:,} ({own.positives}) | {own.splits} of {own.scheme} | {shares} |", flush=True
        )


if __name__ == "__main__":
    main()
