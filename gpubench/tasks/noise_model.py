"""What the models of wrong labels share: a rate that is fitted with the rest, and its profile-likelihood interval."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

PRIOR_CLEAN = 2.0  # imagined correct labels, which settle a tie in favour of no noise
LEAST_NOISE, MOST_NOISE = 1e-9, 0.5
STARTING_RATES = (0.01, 0.2)
LONGEST_REACH = 0.1  # of a rate's interval, to one side, if the data can tell wrong labels from hard samples
PROFILE_DROP = 3.84 / 2  # of the log-likelihood, at the ends of a 95% interval

Floats = NDArray[np.float64]


def standardised(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


class NoiseModel(ABC):
    """Labels as the work of a model of the truth and of noise. The last `n_rates` parameters are rates of noise."""

    n_rates = 1
    start: list[float]  # the other parameters
    bounds: list[tuple[float | None, float | None]]

    @abstractmethod
    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus the log-likelihood, with any penalty on the model of the truth; and its gradient."""

    @abstractmethod
    def wrong(self) -> Floats:
        """Each label's chance of being wrong."""

    @abstractmethod
    def samples_by_rate(self) -> Floats:
        """How many samples each rate acts on."""

    @cached_property
    def best(self) -> Any:
        starts = (np.array([*self.start, *[rate] * self.n_rates]) for rate in STARTING_RATES)
        return min(map(self._fit, starts), key=lambda fit: fit.fun)

    @property
    def rates(self) -> Floats:
        return self.best.x[-self.n_rates :]

    def interval(self) -> tuple[Floats, Floats]:
        places = range(-self.n_rates, 0)
        low, high = (np.array([self._limit(place, end) for place in places]) for end in (LEAST_NOISE, MOST_NOISE))
        return low, high

    def gentler(self, parameters: Floats) -> Floats:
        """A second start for a fit at another rate. With little noise allowed, a confident model is a hopeless one."""
        return np.append(self.start, parameters[-self.n_rates :])

    def _fit(self, start: Floats, fixed: int | None = None) -> Any:
        from scipy.optimize import minimize

        bounds = self.bounds + [(LEAST_NOISE, MOST_NOISE)] * self.n_rates
        if fixed is not None:
            bounds[fixed] = (start[fixed], start[fixed])
        return minimize(self._with_prior, start, jac=True, bounds=bounds)

    def _with_prior(self, parameters: Floats) -> tuple[float, Floats]:
        (loss, gradient), rates = self.loss(parameters), parameters[-self.n_rates :]
        gradient[-self.n_rates :] += PRIOR_CLEAN / (1 - rates)
        return loss - PRIOR_CLEAN * np.log1p(-rates).sum(), gradient

    def _limit(self, place: int, end: float) -> float:
        """How far towards `end` one rate can go, with all else fitted again, before the fit is clearly worse."""
        from scipy.optimize import brentq

        def excess(rate: float) -> float:
            start = self.best.x.copy()
            start[place] = rate
            worse = min(self._fit(own, place).fun for own in (start, self.gentler(start))) - self.best.fun
            return float(worse - PROFILE_DROP)

        return end if excess(end) <= 0 else float(brentq(excess, self.best.x[place], end, xtol=2e-4))
