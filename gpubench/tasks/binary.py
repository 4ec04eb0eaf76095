"""Two classes. A label is true for the positive class, and a model gives each sample one score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.tasks.metrics import METRICS, OF_RANKING, Confusion, confusion, ranking_metrics, sign_of

Labels = NDArray[np.bool_]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class BinaryTask:
    flip: str = "both"  # whose labels noise may flip
    metric: str = "balanced_accuracy"  # that tuning goes by

    name = "binary"
    score_dtype = "f4"
    remedies = ("none", "class-weights", "threshold", "clean")
    main_metric, noise_metric = "balanced_accuracy", "tpr"
    n_strata = 2
    n_outputs = 1
    metric_names = METRICS
    count_names, measure_names = Confusion._fields, OF_RANKING  # of `test_statistics`
    size_names = ()  # the counts are all that intervals need

    @property
    def tuning_metric(self) -> str:
        return self.metric

    def strata(self, y: Labels) -> NDArray[np.int8]:
        """What splits and folds share out in proportion."""
        return y.view("i1")

    def with_noise(self, y: Labels, uniform: NDArray[np.float64], rate: NDArray[np.float64]) -> Labels:
        """A label that is flipped at some rate is flipped at every higher rate, since its `uniform` is the same.

        That is infinite for padding.
        """
        exposed = True if self.flip == "both" else y == (self.flip == "positives")
        return y ^ ((uniform < rate[:, None]) & exposed)

    def sample_weight(self, y: Labels, training: Mask, balanced: Mask) -> NDArray[np.float32]:
        """0 for a row that is held out. In a `balanced` problem the classes weigh the same, and the mean is 1."""
        weight, y, training = training.astype("f4"), y[balanced], training[balanced]
        with np.errstate(divide="ignore", invalid="ignore"):  # with one class, `obstacles` stops the fit
            share = (y & training).sum(axis=1, keepdims=True) / training.sum(axis=1, keepdims=True)
            weight[balanced] = np.where(training, 0.5 / np.where(y, share, 1 - share), 0)
        return weight

    def obstacles(self, y: Labels, training: Mask) -> dict[str, Mask]:
        """Each reason why nothing can be learnt, and the problems that it stops."""
        has_both: Any = (y & training).any(axis=1) & (~y & training).any(axis=1)
        return {"the training labels are all of one class": ~has_both}

    def predict(self, scores: NDArray[Any], threshold: Any) -> Labels:
        """`threshold` broadcasts against the result."""
        return scores[..., 0] > threshold

    def tuning_score(self, y: Labels, scores: NDArray[Any], threshold: float, counted: Mask) -> NDArray[np.float64]:
        """What tuning maximises, for `scores` [problems, candidates, rows, 1]; NaN where a class has no row."""
        has_both = (y & counted).any(axis=1, keepdims=True) & (~y & counted).any(axis=1, keepdims=True)
        of_calls = confusion(y[:, None], self.predict(scores, threshold), counted[:, None]).metrics()
        if self.metric in OF_RANKING:
            found = np.column_stack(
                [ranking_metrics(y, own, counted)[self.metric] for own in scores[..., 0].swapaxes(0, 1)]
            )
            found += 1e-9 * of_calls["balanced_accuracy"]  # of candidates that rank alike, one may call nobody positive
        else:
            found = of_calls[self.metric]
        return np.where(
            has_both, sign_of(self.metric) * np.nan_to_num(found), np.nan
        )  # no positive call is precision 0

    def test_statistics(self, y: Labels, scores: NDArray[Any], predicted: Labels, counted: Mask) -> dict[str, Any]:
        """What is saved of each problem's test rows. `metrics` makes all the rest from it."""
        return confusion(y, predicted, counted)._asdict() | ranking_metrics(y, scores[..., 0], counted)

    def ranking_skill(self, y: Labels, scores: NDArray[Any], counted: Mask) -> NDArray[np.float64]:
        """How well the scores order the samples, whatever the calls."""
        return ranking_metrics(y, scores[..., 0], counted)["auc"]

    def metrics(self, statistics: Mapping[str, Any]) -> dict[str, NDArray[np.float64]]:
        return Confusion(*(statistics[name] for name in self.count_names)).metrics()

    def best_threshold(self, y: Labels, scores: NDArray[Any], default: float) -> float:
        """For one problem: the cut between two scores with the highest balanced accuracy.

        Of equals, it is the nearest to `default`.
        """
        values = np.unique(scores).astype("f8")
        cuts = np.append((values[:-1] + values[1:]) / 2, default)
        missed, rejected = (np.sort(scores[own, 0]).searchsorted(cuts, "right") for own in (y, ~y))
        merit = rejected * int(y.sum()) - missed * int((~y).sum())
        best = cuts[merit == merit.max()]
        return float(best[np.argmin(np.abs(best - default))])

    def contradicted(self, y: Labels, probabilities: NDArray[np.float64]) -> Mask:
        """For one problem: the rows that look at least as much like the other class as its own rows do on average.

        These are confident learning's per-class thresholds. Where the scores have any signal, each class keeps its
        most typical row; where they have none, no row is contradicted.
        """
        chance = probabilities[:, 0]
        positive_mean, negative_mean = chance[y].mean(), chance[~y].mean()
        if positive_mean - negative_mean < 1e-9:
            return np.zeros(len(y), bool)
        return np.where(y, chance <= negative_mean, chance >= positive_mean)
