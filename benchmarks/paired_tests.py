"""How often the report's paired tests find a difference where there is none, beside the plain paired t-test.

    python -m benchmarks.paired_tests [--datasets 2000]

Each simulated dataset has five blocks of features with the same distribution, and each of five models sees one
block. So the models are equally good, and every rejection is false. They are compared by `compare_models`.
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
from gpubench.stats.intervals import FACTORS
from gpubench.stats.paired import ALPHA
from gpubench.tasks.metrics import Confusion

MODELS, FEATURES, SHIFT = 5, 8, 0.5
Array = NDArray[Any]
Learner = Callable[[Array, Array, Array], Array]
"""From training values (models x rows x features), their labels and test values, to predictions (models x rows)."""


def nearest_mean(train: Array, labels: Array, test: Array) -> Array:
    means = np.stack([train[:, ~labels].mean(axis=1), train[:, labels].mean(axis=1)], axis=1)
    return nearest_neighbour(means, np.array([False, True]), test)


def nearest_neighbour(train: Array, labels: Array, test: Array) -> Array:
    return labels[((train**2).sum(axis=2)[:, None] - 2 * test @ train.mT).argmin(axis=2)]


class Scenario(NamedTuple):
    learner: Learner
    scheme: str
    splits: int
    samples: int = 200
    positives: int = 100


SCENARIOS = [
    Scenario(nearest_mean, "monte-carlo", 10),
    Scenario(nearest_mean, "monte-carlo", 3),
    Scenario(nearest_mean, "monte-carlo", 100),
    Scenario(nearest_mean, "monte-carlo", 10, samples=1000, positives=40),
    Scenario(nearest_mean, "10-fold", 10),
    Scenario(nearest_neighbour, "monte-carlo", 10),
    Scenario(nearest_neighbour, "10-fold", 10),
]


def counts(scenario: Scenario, seed: int) -> Iterator[Array]:
    """For each split of one dataset: tp, fp, tn, fn and the training rows, by model."""
    labels = np.arange(scenario.samples) < scenario.positives
    values = np.random.default_rng(seed).normal(size=(MODELS, len(labels), FEATURES)) + SHIFT * labels[:, None]
    splitter = (
        StratifiedShuffleSplit(scenario.splits, test_size=0.3, random_state=seed)
        if scenario.scheme == "monte-carlo"
        else StratifiedKFold(scenario.splits, shuffle=True, random_state=seed)
    )
    for train, test in splitter.split(labels, labels):
        called, true = scenario.learner(values[:, train], labels[train], values[:, test]), labels[test]
        kinds = (called & true, called & ~true, ~called & ~true, ~called & true)
        yield np.column_stack([*(kind.sum(axis=1) for kind in kinds), np.full(MODELS, len(train))])


def false_rejections(scenario: Scenario, datasets: int) -> dict[str, float]:
    """For one pair of models, by both tests; and for any of the ten pairs, after Holm's correction."""
    keys = pd.MultiIndex.from_product(
        [range(datasets), range(scenario.splits), range(MODELS)], names=["dataset", "repeat", "model"]
    )
    table = np.concatenate([own for seed in range(datasets) for own in counts(scenario, seed)])
    rows = pd.DataFrame(table, keys, [*Confusion._fields, "train_rows"]).reset_index()
    rows = rows.assign(**{name: 0 for name in (*FACTORS, "fold") if name not in rows})
    rows["balanced_accuracy"] = Confusion(*table.T[:4]).metrics()["balanced_accuracy"]
    tests = compare_models(rows)
    scores = rows["balanced_accuracy"].to_numpy().reshape(keys.levshape)
    first, second = np.triu_indices(MODELS, 1)
    return {
        "corrected": (tests["p"] < ALPHA).mean(),
        "plain": (ttest_rel(scores[..., first], scores[..., second], axis=1).pvalue < ALPHA).mean(),
        "holm": (tests.groupby("dataset")["p_holm"].min() < ALPHA).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=2000)
    datasets = parser.parse_args().datasets
    print("| learner | samples (positives) | splits | corrected | plain t-test | any of 10 pairs, Holm |")
    print("|---|---|---|---|---|---|")
    for own in SCENARIOS:
        rates = " | ".join(f"{share:.1%}" for share in false_rejections(own, datasets).values())
        learner, splits = own.learner.__name__.replace("_", " "), f"{own.splits} of {own.scheme}"
        print(f"| {learner} | {own.samples:,} ({own.positives}) | {splits} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
