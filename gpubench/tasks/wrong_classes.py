"""Which class labels are wrong, given scores from models that never saw them.

Held-out scores with no signal lean against their own label, so no slope may be negative: it would find false structure.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from gpubench.tasks.noise_model import Floats, NoiseModel, standardised

RIDGE = 0.01  # on standardised scores: enough to keep a perfect separation finite


class Flips(NoiseModel):
    """Two classes. The true one follows a logistic regression, and each is flipped at a rate of its own."""

    n_rates = 2

    def __init__(self, labels: NDArray[np.bool_], scores: Floats) -> None:
        """`scores` is [samples, models]."""
        self.labels, models = labels, scores.shape[1]
        self.design = np.column_stack([standardised(scores), np.ones(len(labels))])
        self.start = [*[1 / models] * models, np.log(labels.mean() / (1 - labels.mean()))]
        self.bounds = [*[(0, None)] * models, (None, None)]

    def wrong(self) -> Floats:
        negative, positive, _ = self._joint(self.best.x)
        return np.where(self.labels, negative, positive) / (negative + positive)

    def samples_by_rate(self) -> Floats:
        chance = self._joint(self.best.x)[2]
        return np.array([(1 - chance).sum(), chance.sum()])

    def has_gap(self) -> bool:
        """Whether hardly any sample lies near the boundary."""
        odds = self.design @ self.best.x[:-2]
        return bool(np.mean(np.abs(odds) < odds.std() / 4) < 0.05)

    def gentler(self, parameters: Floats) -> Floats:
        return np.append(parameters[:-2] / max(float(np.linalg.norm(parameters[:-3])), 1), parameters[-2:])

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        negative, positive, chance = self._joint(parameters)
        likelihood, slopes, sign = negative + positive, parameters[:-3], np.where(self.labels, 1, -1)
        by_odds = (chance - positive / likelihood) @ self.design + np.append(RIDGE * slopes, 0)
        by_rates = [-(sign * (1 - chance) / likelihood).sum(), (sign * chance / likelihood).sum()]
        return float(-np.log(likelihood).sum() + RIDGE * (slopes @ slopes) / 2), np.concatenate([by_odds, by_rates])

    def _joint(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The chance of each sample's label together with a negative truth, and a positive one; and of the latter."""
        odds, (up, down), labels = self.design @ parameters[:-2], parameters[-2:], self.labels
        chance = expit(odds)
        return expit(-odds) * np.where(labels, up, 1 - up), chance * np.where(labels, 1 - down, down), chance


class Moves(NoiseModel):
    """Many classes. The true one follows a softmax, and at one rate a label is that of any other class alike."""

    def __init__(self, labels: NDArray[np.int16], scores: Floats) -> None:
        """`scores` is [samples, models, classes]. Shares, such as votes, also enter by their logarithm."""
        _, models, classes = scores.shape
        shares = scores[:, (scores.min(axis=(0, 2)) >= 0) & (scores.max(axis=(0, 2)) <= 1)]
        design = np.hstack([scores, np.log(shares + 0.1 / classes)]).swapaxes(1, 2)
        design = design - design.mean(axis=1, keepdims=True)
        self.design = standardised(design.reshape(-1, design.shape[2])).reshape(design.shape)
        self.is_label, self.slopes = labels[:, None] == np.arange(classes), design.shape[2]
        self.start = [*[1 / models] * self.slopes, *[0.0] * classes]
        self.bounds = [*[(0, None)] * self.slopes, *[(None, None)] * classes]

    def wrong(self) -> Floats:
        return (self._posterior() * ~self.is_label).sum(axis=1)

    def likely(self) -> NDArray[np.intp]:
        return self._posterior().argmax(axis=1)

    def samples_by_rate(self) -> Floats:
        return np.array([len(self.design)], "f8")

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        (joint, chance), weights = self._joint(parameters), parameters[:-1]
        likelihood, own = joint.sum(axis=1), chance[self.is_label]
        by_odds = chance - joint / likelihood[:, None]
        by_weights = np.append(np.tensordot(by_odds, self.design, 2), by_odds.sum(axis=0)) + RIDGE * weights
        by_rate = ((own - (1 - own) / (chance.shape[1] - 1)) / likelihood).sum()
        return float(-np.log(likelihood).sum() + RIDGE * (weights @ weights) / 2), np.append(by_weights, by_rate)

    def _posterior(self) -> Floats:
        joint = self._joint(self.best.x)[0]
        return joint / joint.sum(axis=1, keepdims=True)

    def _joint(self, parameters: Floats) -> tuple[Floats, Floats]:
        """[samples, classes]: the chance of each true class together with the sample's label; and of the class."""
        chance = softmax(self.design @ parameters[: self.slopes] + parameters[self.slopes : -1], axis=1)
        return chance * np.where(self.is_label, 1 - parameters[-1], parameters[-1] / (chance.shape[1] - 1)), chance
