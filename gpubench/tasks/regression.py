"""A continuous trait. Labels and scores are both in the trait's own units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.tasks.metrics import sign_of
from gpubench.tasks.mix_ups import MixUps
from gpubench.tasks.noise_model import LEAST_NOISE, LONGEST_REACH, MOST_NOISE
from gpubench.tasks.trait_metrics import TRAIT_METRICS, trait_metric

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class RegressionTask:
    tuning_metric: str = "rmse"
    """Not the correlation, unless asked: that cannot see predictions that are all far too near the mean."""

    name = "regression"
    n_outputs = n_strata = 1
    score_dtype = "f8"  # a trait's mean may dwarf its spread
    remedies = ("none", "clean")
    main_metric = noise_metric = "pearson"
    metric_names = measure_names = TRAIT_METRICS
    count_names = ("n_test",)
    size_names = tuple(f"{name}_variance" for name in TRAIT_METRICS)  # what intervals rest on

    def strata(self, y: Values) -> NDArray[np.int8]:
        """None, so that the traits of one study have the same splits."""
        return np.zeros(y.shape, "i1")

    def with_noise(self, y: Values, uniform: Values, rate: Values) -> Values:
        """A sample gets the value of the one whose `uniform` is next, so those concerned pass theirs down a chain.

        That is what a row of mixed-up tubes does, and a higher rate only makes the chain longer.
        """
        order, lengths = np.argsort(uniform), np.isfinite(uniform).sum(axis=1, keepdims=True)
        donor = np.empty_like(order)
        np.put_along_axis(donor, order, np.take_along_axis(order, np.arange(1, y.shape[1] + 1) % lengths, 1), 1)
        return np.where(uniform < rate[:, None], np.take_along_axis(y, donor, 1), y)

    def sample_weight(self, y: Values, training: Mask, balanced: Mask) -> NDArray[np.float32]:
        return training.astype("f4")

    def obstacles(self, y: Values, training: Mask) -> dict[str, Mask]:
        lowest, highest = y.min(axis=1, where=training, initial=np.inf), y.max(axis=1, where=training, initial=-np.inf)
        return {"the trait has one value on all the training rows": ~(highest > lowest)}

    def predict(self, scores: NDArray[Any], threshold: Any = None) -> Values:
        return scores[..., 0]

    def tuning_score(self, y: Values, scores: NDArray[Any], threshold: float, counted: Mask) -> Values:
        """What tuning maximises, for `scores` [problems, candidates, rows, 1]."""
        given = y[:, None], scores[..., 0], counted[:, None]
        found = sign_of(self.tuning_metric) * trait_metric(self.tuning_metric, *given).value
        if self.tuning_metric in ("pearson", "spearman"):  # of candidates that rank alike, the nearest to the truth
            found += 1e-6 * trait_metric("r2", *given).value.clip(-1)
        return found

    def test_statistics(self, y: Values, scores: NDArray[Any], predicted: Values, counted: Mask) -> dict[str, Any]:
        found = {name: trait_metric(name, y, predicted, counted) for name in TRAIT_METRICS}
        variances = {f"{name}_variance": own.variance for name, own in found.items()}
        return {"n_test": counted.sum(axis=1), **{name: own.value for name, own in found.items()}, **variances}

    def ranking_skill(self, y: Values, scores: NDArray[Any], counted: Mask) -> Values:
        return trait_metric("pearson", y, scores[..., 0], counted).value

    def metrics(self, statistics: Mapping[str, Any]) -> dict[str, Values]:
        """All are saved as they are."""
        return {}

    def contradicted(self, y: Values, predicted: Values) -> Mask:
        """For one problem: the rows whose value is more likely another sample's than their own.

        Weak predictions fit many mix-ups as well as none, and dropping rows then only cuts off the trait's tails.
        """
        model = MixUps(y, predicted)
        (low,), (high,) = model.interval()
        return (model.wrong() > 0.5) & (LEAST_NOISE < low <= high < min(low + 2 * LONGEST_REACH, MOST_NOISE))
