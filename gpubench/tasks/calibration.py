"""From a model's scores to probabilities, learnt on scores of samples that the model had not seen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from gpubench._utils.storable import storable

MOST_KNOTS = 8
RIDGE = 0.01  # on each piece's rise in log-odds
LEAST_SLOPE = 1e-6  # keeps the scores' order, also beyond the knots

Floats = NDArray[np.float64]


@storable
class Calibration(NamedTuple):
    """Log-odds rise with the score, in straight pieces. One sigmoid would not suit votes, and steps would be coarse."""

    knots: Floats
    heights: Floats

    def log_odds(self, scores: NDArray[Any]) -> Floats:
        return np.interp(scores, self.knots, self.heights) + LEAST_SLOPE * np.arcsinh(scores, dtype="f8")

    def probability(self, scores: NDArray[Any]) -> Floats:
        return expit(self.log_odds(scores))


def fit_calibration(scores: NDArray[Any], y: NDArray[np.bool_], prevalence: float | None = None) -> Calibration:
    """For samples among which the share `prevalence` is positive; by default, as among these."""
    from scipy.optimize import minimize

    scores, positives, negatives = scores.astype("f8"), y.sum(), (~y).sum()
    places = np.linspace(0, 1, np.clip(round(min(positives, negatives) ** 0.5 / 2), 2, MOST_KNOTS))
    knots = np.unique(np.quantile(scores, places, weights=np.where(y, negatives, positives), method="inverted_cdf"))
    ramps = np.column_stack([np.ones(len(y)), ((scores[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)])
    targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))  # Platt's, which never reach 0 or 1

    def loss(rises: Floats) -> tuple[float, Floats]:
        odds, penalty = ramps @ rises, RIDGE * np.append(0, rises[1:])
        return (np.logaddexp(0, odds) - targets * odds).sum() + penalty @ rises / 2, (
            expit(odds) - targets
        ) @ ramps + penalty

    bounds = [(None, None)] + [(0, None)] * (len(knots) - 1)
    heights = minimize(loss, np.zeros(len(knots)), jac=True, bounds=bounds).x.cumsum()
    return Calibration(knots, heights + (0 if prevalence is None else logit(prevalence) - logit(y.mean())))
