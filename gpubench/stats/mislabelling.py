"""How likely each label is to be wrong, given scores from models that never saw it.

The true class follows a logistic regression on the scores, and each class's labels are flipped at a rate of its
own. Both are fitted together, by maximum a posteriori; Bayes' rule then gives each label's chance of being wrong.

That works only where the features explain the class well. Otherwise a wrong label looks just like a hard sample, and
the same data fits no noise as well as much.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize
from scipy.special import expit

from gpubench.stats.intervals import binomial_interval

RIDGE = 0.01  # on standardised scores: enough to keep a perfect separation finite
PRIOR_CLEAN = 2.0  # imagined correct labels in each class, which settle a tie in favour of no noise
LEAST_NOISE, MOST_NOISE = 1e-9, 0.5
STARTING_RATES = (0.01, 0.2)
LEAST_Z = 3.3  # for the scores' AUC. Held-out scores stray further by chance than independent ones do.
PROFILE_DROP = 3.84 / 2  # of the log-likelihood, at the ends of a 95% interval
LONGEST_REACH = 0.1  # of a rate's interval, to one side; or twice as far as if the truth were known
NO_SIGNAL = "the features do not predict the labels better than chance"
WEAK_SIGNAL = "the features explain the labels too weakly to tell a wrong label from a sample that is hard to call"

Floats = NDArray[np.float64]


class Mislabelling(NamedTuple):
    """Where it cannot tell, every number is NaN."""

    wrong: Floats  # for each sample
    flip_rates: Floats  # [of the true negatives and of the true positives, estimate low and high]
    cannot_tell: str = ""  # why


def estimate_mislabelling(labels: NDArray[np.bool_], scores: Floats, groups: NDArray[Any]) -> Mislabelling:
    """`scores` is samples x models, and a higher score is more positive. Samples of one group are not independent."""
    spread, unknown = scores.std(axis=0), (np.full(len(labels), np.nan), np.full((2, 3), np.nan))
    design = np.column_stack([(scores - scores.mean(axis=0)) / np.where(spread > 0, spread, 1), np.ones(len(labels))])
    if max(_z_of_auc(labels, column, groups) for column in design.T[:-1]) < LEAST_Z:
        return Mislabelling(*unknown, NO_SIGNAL)
    start = [*np.full(scores.shape[1], 1 / scores.shape[1]), np.log(labels.mean() / (1 - labels.mean()))]
    best = min(
        (_fit(np.array([*start, rate, rate]), design, labels) for rate in STARTING_RATES), key=lambda fit: fit.fun
    )
    rates, (negative, positive, chance) = best.x[-2:], _joint(best.x, design, labels)
    low, high = (
        np.array([_limit(best, own, end, design, labels) for own in (-2, -1)]) for end in (LEAST_NOISE, MOST_NOISE)
    )
    counting = np.ptp(binomial_interval(rates, np.array([(1 - chance).sum(), chance.sum()])), axis=0)
    reach, odds = np.maximum(LONGEST_REACH, counting), design @ best.x[:-2]
    # Where the samples fall into two clusters, a gentle slope fits as well as noise does, but noise is the likelier.
    has_gap = np.mean(np.abs(odds) < odds.std() / 4) < 0.05
    is_vague = (high - rates > 1.5 * reach if has_gap else np.maximum(high - rates, rates - low) > reach).any()
    if is_vague or (high == MOST_NOISE).any() or rates.sum() > MOST_NOISE:
        return Mislabelling(*unknown, WEAK_SIGNAL)
    return Mislabelling(
        np.where(labels, negative, positive) / (negative + positive), np.column_stack([rates, low, high])
    )


def _z_of_auc(labels: NDArray[np.bool_], scores: Floats, groups: NDArray[Any]) -> float:
    """The rank-sum test, with the larger of the variance between samples and that between groups."""
    ranks, sides = pd.Series(scores).rank(), labels - labels.mean()
    terms = (ranks - ranks.mean()) * sides
    variance = max(ranks.var() * (sides @ sides), ((terms - terms.mean()).groupby(groups).sum() ** 2).sum())
    return float(terms.sum() / np.sqrt(variance)) if variance else 0.0


def _fit(start: Floats, design: Floats, labels: NDArray[np.bool_], fixed: int | None = None) -> Any:
    # Held-out scores with no signal lean against their own label, so a negative slope would find false structure.
    bounds: list[Any] = [(0, None)] * (design.shape[1] - 1) + [(None, None)] + [(LEAST_NOISE, MOST_NOISE)] * 2
    if fixed is not None:
        bounds[fixed] = (start[fixed], start[fixed])
    return minimize(_loss, start, (design, labels), jac=True, bounds=bounds)


def _limit(best: Any, place: int, end: float, design: Floats, labels: NDArray[np.bool_]) -> float:
    """How far towards `end` one rate can go, with all else fitted again, before the fit is clearly worse."""

    def excess(rate: float) -> float:
        start = best.x.copy()
        start[place] = rate
        # With no noise allowed, steep slopes are a hopeless start.
        starts = start, np.append(start[:-2] / max(np.linalg.norm(start[:-3]), 1), start[-2:])
        return float(min(_fit(own, design, labels, place).fun for own in starts) - best.fun - PROFILE_DROP)

    return end if excess(end) <= 0 else float(brentq(excess, best.x[place], end, xtol=2e-4))


def _joint(parameters: Floats, design: Floats, labels: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """The chance of each sample's label together with a negative truth, and a positive one; and of the latter."""
    odds, (up, down) = design @ parameters[:-2], parameters[-2:]
    return expit(-odds) * np.where(labels, up, 1 - up), expit(odds) * np.where(labels, 1 - down, down), expit(odds)


def _loss(parameters: Floats, design: Floats, labels: NDArray[np.bool_]) -> tuple[float, Floats]:
    negative, positive, chance = _joint(parameters, design, labels)
    likelihood, slopes, rates, sign = negative + positive, parameters[:-3], parameters[-2:], np.where(labels, 1, -1)
    loss = -np.log(likelihood).sum() + RIDGE * (slopes @ slopes) / 2 - PRIOR_CLEAN * np.log1p(-rates).sum()
    by_odds = (chance - positive / likelihood) @ design + np.append(RIDGE * slopes, 0)
    by_rates = np.array([-(sign * (1 - chance) / likelihood).sum(), (sign * chance / likelihood).sum()])
    return float(loss), np.concatenate([by_odds, by_rates + PRIOR_CLEAN / (1 - rates)])
