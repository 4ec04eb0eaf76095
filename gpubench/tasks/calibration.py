"""From a model's scores to probabilities, learnt on scores of samples that the model had not seen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logit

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


@storable
class ClassCalibration(NamedTuple):
    """For many classes: one rising curve turns each class's score into its log-odds, which have an offset each."""

    curve: Calibration
    offsets: Floats
    accuracy: float  # out of fold

    def log_probabilities(self, scores: NDArray[Any]) -> Floats:
        return log_softmax(self.curve.log_odds(_against_the_best(scores)) + self.offsets, axis=1)


@storable
class PredictionError(NamedTuple):
    """For a trait, out of fold."""

    rmse: float
    pearson: float


def fit_calibration(scores: NDArray[Any], y: NDArray[np.bool_], prevalence: float | None = None) -> Calibration:
    """For samples among which the share `prevalence` is positive; by default, as among these."""
    from scipy.optimize import minimize

    scores, positives, negatives = scores.astype("f8"), y.sum(), (~y).sum()
    places = np.linspace(0, 1, np.clip(round(min(positives, negatives) ** 0.5 / 2), 2, MOST_KNOTS))
    knots = np.unique(np.quantile(scores, places, weights=np.where(y, negatives, positives), method="inverted_cdf"))
    ramps = np.column_stack([np.ones(len(y)), _ramps(scores, knots)])
    targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))  # Platt's, which never reach 0 or 1

    def loss(rises: Floats) -> tuple[float, Floats]:
        odds, penalty = ramps @ rises, RIDGE * np.append(0, rises[1:])
        return (np.logaddexp(0, odds) - targets * odds).sum() + penalty @ rises / 2, (
            expit(odds) - targets
        ) @ ramps + penalty

    bounds = [(None, None)] + [(0, None)] * (len(knots) - 1)
    heights = minimize(loss, np.zeros(len(knots)), jac=True, bounds=bounds).x.cumsum()
    return Calibration(knots, heights + (0 if prevalence is None else logit(prevalence) - logit(y.mean())))


def fit_class_calibration(scores: NDArray[Any], y: NDArray[np.integer], as_if_equal: bool) -> ClassCalibration:
    """For samples among which the classes are as common as among these, or else `as_if_equal`."""
    from scipy.optimize import minimize

    gaps, is_true = _against_the_best(scores), y[:, None] == np.arange(scores.shape[1])
    places = np.linspace(0, 1, np.clip(round(len(y) ** 0.5 / 4), 2, MOST_KNOTS) + 1)
    of_errors = gaps[is_true & (gaps < 0)]  # these show how fast the odds fall
    knots = np.unique([gaps.min(), *(np.quantile(of_errors, places) if len(of_errors) > 20 else ()), 0])
    ramps, targets = _ramps(gaps, knots), (is_true * len(y) + 1 / scores.shape[1]) / (len(y) + 1)  # never 0 or 1
    ridge = np.append(np.full(len(knots) - 1, RIDGE), np.ones(scores.shape[1]))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(ramps @ weights[: len(knots) - 1] + weights[len(knots) - 1 :], axis=1)
        excess = np.exp(logs) - targets
        gradient = np.append(np.tensordot(excess, ramps, 2), excess.sum(axis=0)) + ridge * weights
        return -(targets * logs).sum() + ridge @ weights**2 / 2, gradient

    bounds = [(0, None)] * (len(knots) - 1) + [(None, None)] * scores.shape[1]
    rises, offsets = np.split(minimize(loss, np.zeros(len(ridge)), jac=True, bounds=bounds).x, [len(knots) - 1])
    offsets -= np.log(is_true.mean(axis=0)) * as_if_equal
    return ClassCalibration(Calibration(knots, np.append(0, rises.cumsum())), offsets, np.mean(scores.argmax(1) == y))


def _against_the_best(scores: NDArray[Any]) -> Floats:
    return scores.astype("f8") - scores.max(axis=1, keepdims=True)


def _ramps(scores: Floats, knots: Floats) -> Floats:
    """[..., pieces]: how much of each piece lies below a score."""
    return ((scores[..., None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
