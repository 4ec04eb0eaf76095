"""Features that nearly separate the classes on their own, or nearly give a trait."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.data.pool import Pool
from gpubench.data.profile import unit_columns
from gpubench.io.dataset import GAP
from gpubench.tasks.metrics import auc

NEARLY_SEPARATES = 0.95  # AUC or correlation, in either direction
SCREEN_PAIRS, SCREEN_AUC = 400, 0.85  # 0.85 is over six standard errors below 0.95, even with half the pairs lost


def separating_features(pool: Pool) -> dict[str, float]:
    """Each one's AUC, the highest first. A feature must be known in at least half of each class."""
    found = {}
    for column in _promising(pool):
        values = pool.table.values[pool.rows, column]
        known = _known(values)
        if min(known[pool.labels].mean(), known[~pool.labels].mean()) >= 0.5:
            area = auc(pool.labels[None], values[None], known[None]).item()
            found[str(pool.table.features[column])] = 0.5 + abs(area - 0.5)
    return {name: area for name, area in sorted(found.items(), key=lambda item: -item[1]) if area >= NEARLY_SEPARATES}


def following_features(pool: Pool) -> dict[str, float]:
    """For a trait: each one's correlation with it, judged on a sample of the rows."""
    rows = np.arange(0, len(pool.rows), -(-len(pool.rows) // SCREEN_PAIRS))
    values = pool.table.take_samples(pool.rows[rows]).with_nan(np.float32)
    correlations = unit_columns(values) @ unit_columns(pool.labels[rows, None])[0]
    close = np.abs(correlations) >= NEARLY_SEPARATES
    return dict(zip(pool.table.features[close].tolist(), correlations[close].tolist(), strict=True))


def _promising(pool: Pool) -> NDArray[np.intp]:
    """Judged on a few pairs of a positive and a negative, which spares sorting every column."""
    draw = np.random.default_rng(0).choice
    first, second = (pool.table.values[draw(pool.rows[own], SCREEN_PAIRS)] for own in (pool.labels, ~pool.labels))
    known = _known(first) & _known(second)
    lead = ((first > second) & known).sum(axis=0) - ((first < second) & known).sum(axis=0)
    return np.flatnonzero(np.abs(lead) > (2 * SCREEN_AUC - 1) * known.sum(axis=0))


def _known(values: NDArray[Any]) -> NDArray[np.bool_]:
    return values != GAP if values.dtype == np.int8 else ~np.isnan(values)
