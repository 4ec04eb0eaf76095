"""How likely each label is to be wrong, given scores from models that never saw it.

The true label follows a regression on the scores, and noise changes it at some rate. Both are fitted together, by
maximum a posteriori; Bayes' rule then gives each label's chance of being wrong.

That works only where the features explain the labels well. Otherwise a wrong label looks just like a hard sample, and
the same data fits no noise as well as much.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.io.dataset import task_name
from gpubench.stats.intervals import binomial_interval
from gpubench.tasks.mix_ups import MixUps
from gpubench.tasks.noise_model import LONGEST_REACH, MOST_NOISE, Floats
from gpubench.tasks.wrong_classes import Flips, Moves

MODELS: dict[str, Any] = {"binary": Flips, "multiclass": Moves, "regression": MixUps}
LEAST_Z = 3.3  # for the scores' ranks. Held-out scores stray further by chance than independent ones do.
NO_SIGNAL = "the features do not predict the labels better than chance"
WEAK_SIGNAL = "the features explain the labels too weakly to tell a wrong label from a sample that is hard to call"


class Mislabelling(NamedTuple):
    """Where it cannot tell, every number is NaN."""

    wrong: Floats  # for each sample
    flip_rates: Floats  # [rates, estimate low and high]: of the true negatives and positives, or else one for all
    cannot_tell: str = ""  # why
    likely: NDArray[Any] | None = None  # with many classes, each sample's likeliest; for a trait, its expected value


def estimate_mislabelling(labels: NDArray[Any], scores: Floats, groups: NDArray[Any]) -> Mislabelling:
    """`scores` is [samples, models], with a last axis for many classes. Samples of one group are not independent."""
    model: Flips | Moves | MixUps = MODELS[task_name(labels)](labels, scores)
    unknown = np.full(len(labels), np.nan), np.full((model.n_rates, 3), np.nan)
    if max(_z_of_ranks(labels, own, groups) for own in scores.swapaxes(0, 1)) < LEAST_Z:
        return Mislabelling(*unknown, NO_SIGNAL)
    rates, (low, high) = model.rates, model.interval()
    reach = np.maximum(LONGEST_REACH, np.ptp(binomial_interval(rates, model.samples_by_rate()), axis=0))
    # Where the samples fall into two clusters, a gentle slope fits as well as noise does, but noise is the likelier.
    has_gap = isinstance(model, Flips) and model.has_gap()
    is_vague = (high - rates > 1.5 * reach if has_gap else np.maximum(high - rates, rates - low) > reach).any()
    if is_vague or (high == MOST_NOISE).any() or rates.sum() > MOST_NOISE:
        return Mislabelling(*unknown, WEAK_SIGNAL)
    likely = None if isinstance(model, Flips) else model.likely()
    return Mislabelling(model.wrong(), np.column_stack([rates, low, high]), likely=likely)


def _z_of_ranks(labels: NDArray[Any], scores: Floats, groups: NDArray[Any]) -> float:
    """The rank-sum test, with the larger of the variance between samples and that between groups."""
    ranks = pd.DataFrame(scores).rank()
    truth = labels[:, None] == np.arange(scores.shape[1]) if scores.ndim > 1 else pd.DataFrame(labels).rank().to_numpy()
    ranks, sides = (ranks - ranks.mean()).to_numpy(), truth - truth.mean(axis=0)
    terms = pd.Series((ranks * sides).sum(axis=1))
    by_sample = ((ranks.T @ ranks) * (sides.T @ sides)).sum() / (len(labels) - 1)
    variance = max(by_sample, ((terms - terms.mean()).groupby(groups).sum() ** 2).sum())
    return float(terms.sum() / np.sqrt(variance)) if variance else 0.0
