"""Which values of a trait belong to another sample, given predictions from models that never saw them.

A sample's own value lies around a straight line through its predictions. Another sample's is drawn from the trait's
whole distribution. The errors follow Student's t, may be wider on one side, and may grow with the prediction, so that
a trait with long tails or a skew does not look mixed up.
"""

import numpy as np
from scipy.special import digamma, gammaln

from gpubench.tasks.noise_model import Floats, NoiseModel, standardised

MOST_KERNELS = 1000  # of the density estimate
FREEDOM = (4.0, 200.0)  # fewer degrees would explain any mix-up away
LEAST_ERROR = 1e-3  # of the trait's SD


class MixUps(NoiseModel):
    """The parameters: each model's slope, the intercept, log(error) and its trend, skew, log(freedom), the rate."""

    def __init__(self, y: Floats, predicted: Floats) -> None:
        """`predicted` is [samples, models]."""
        self.y, standard, models = standardised(y), standardised(predicted), predicted.shape[1]
        self.mean, self.sd = y.mean(), y.std()
        self.design = np.column_stack([standard, np.ones(len(y))])
        self.error_design = np.column_stack([np.ones(len(y)), standard.mean(axis=1).clip(-3, 3)])
        self.of_another = _density(self.y)
        slope = float(np.clip(self.y @ standard.mean(axis=1) / len(y), 0, 0.99))
        self.start = [*[slope / models] * models, 0, np.log(1 - slope**2) / 2, 0, 0, np.log(30)]
        # Held-out predictions with no signal lean against their own value, so no slope may be negative.
        self.bounds = [
            *[(0, None)] * models,
            (None, None),
            (np.log(LEAST_ERROR), 1),
            (-1, 1),
            (-3, 3),
            tuple(np.log(FREEDOM)),
        ]

    def likely(self) -> Floats:
        """What each sample's own value most likely is."""
        return self.mean + self.sd * (self.design @ self.best.x[:-5])

    def samples_by_rate(self) -> Floats:
        return np.array([len(self.y)], "f8")

    def wrong(self) -> Floats:
        mixed = self.rates * self.of_another
        return mixed / (mixed + (1 - self.rates) * self._of_own(self.best.x)[0])

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        (own, z, error), freedom, rate = self._of_own(parameters), np.exp(parameters[-2]), parameters[-1]
        likelihood = (1 - rate) * own + rate * self.of_another
        right, pull = (1 - rate) * own / likelihood, (freedom + 1) * z / (freedom + z**2)
        constant = digamma((freedom + 1) / 2) - digamma(freedom / 2)
        by_freedom = (freedom * (constant - np.log1p(z**2 / freedom)) + pull * z - 1) / 2
        gradient = [
            (right * pull / error) @ self.design,
            (right * (pull * z - 1)) @ self.error_design,
            [right @ (pull * np.abs(z) - np.tanh(parameters[-3]))],
            [right @ by_freedom, ((self.of_another - own) / likelihood).sum()],
        ]
        return float(-np.log(likelihood).sum()), -np.concatenate(gradient)

    def _of_own(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The density of each value if it is the sample's own; its residual, in errors; and that error."""
        residual, (skew, log_freedom) = self.y - self.design @ parameters[:-5], parameters[-3:-1]
        size, freedom = np.exp(self.error_design @ parameters[-5:-3]), np.exp(log_freedom)
        z = residual / (error := size * np.exp(skew * np.sign(residual)))
        constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(freedom * np.pi) / 2
        return np.exp(constant - (freedom + 1) / 2 * np.log1p(z**2 / freedom)) / (size * np.cosh(skew)), z, error


def _density(y: Floats) -> Floats:
    """A kernel estimate, at each of the standardised values. None vouches for itself, which would favour mix-ups."""
    rows, width = np.argsort(y)[:: -(-len(y) // MOST_KERNELS)], 0.9 * len(y) ** -0.2
    total = np.zeros(len(y))
    for row in rows:
        centre = y[row] * np.sqrt(1 - width**2)  # so that smoothing leaves the variance at 1
        kernel = np.exp(-(((y - centre) / width) ** 2) / 2)
        kernel[row] = 0
        total += kernel
    return np.maximum(total / (len(rows) * width * np.sqrt(2 * np.pi)), 1e-12)
