"""How much each factor matters: rank sums of its levels, and its share of the variance."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.threads import one_blas_thread
from gpubench.stats.intervals import FACTORS

ACCURACIES = ("accuracy", "balanced_accuracy")
HIGHER_ORDER, SPLITS = "higher-order", "splits"
PAIR = " x "


def _metrics_of(rows: pd.DataFrame) -> tuple[str, ...]:
    """Errors are in each trait's own units, so only a correlation can be compared across them."""
    return ("pearson",) if "pearson" in rows else ACCURACIES


def varying(rows: pd.DataFrame) -> list[str]:
    return [factor for factor in FACTORS if rows[factor].nunique() > 1]


def on_shared_entries(rows: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Only where every level of `factor` has results. A remedy that skips the worst model must not gain by it."""
    others = [name for name in FACTORS if name != factor]
    return rows[rows.groupby(others, sort=False)[factor].transform("nunique") == rows[factor].nunique()]


def rank_sums(rows: pd.DataFrame) -> pd.DataFrame:
    """For each factor, the results that its levels share are ranked together: 1 for the best, and equals at their mean.

    `relative` is a rank sum over what as many results drawn at random would have, so it suits levels of any size.
    """
    records = []
    for metric in _metrics_of(rows):
        scored = rows[[*FACTORS, metric]].dropna()
        entry = scored.groupby(FACTORS, sort=False).ngroup()
        entries = scored.assign(entry=entry).drop_duplicates("entry")
        for factor in varying(entries):
            shared = scored[entry.isin(on_shared_entries(entries, factor)["entry"])]
            ranks = shared[metric].round(12).rank(ascending=False)
            sums = ranks.groupby(shared[factor], sort=False).agg(["count", "sum", "mean"])
            records += [(metric, factor, *own, own[-1] / ranks.mean()) for own in sums.itertuples()]
    return pd.DataFrame(records, columns=["metric", "factor", "level", "results", "rank_sum", "mean_rank", "relative"])


def variance_shares(rows: pd.DataFrame) -> pd.DataFrame:
    """Each term's sum of squares over the total: factors, their pairs, all higher orders, and splits within an entry.

    Terms enter in that order, so shares add up to 1 even where failed or skipped entries unbalance the design.
    """
    with one_blas_thread():  # the matrices are small, and threads would only wait for each other
        records = [
            (name, *term) for name in _metrics_of(rows) for term in _shares(rows[[*FACTORS, name]].dropna(), name)
        ]
    return pd.DataFrame(records, columns=["metric", "term", "share"])


def _shares(rows: pd.DataFrame, metric: str) -> Iterator[tuple[str, float]]:
    factors, centred = varying(rows), rows[metric] - rows[metric].mean()
    if not factors or (total := (centred**2).sum()) < 1e-20:
        return
    entries = rows.assign(centred=centred).groupby(factors)["centred"].agg(["mean", "count"]).reset_index()
    weights = np.sqrt(entries["count"].to_numpy())
    means, basis = weights * entries["mean"].to_numpy(), (weights / np.linalg.norm(weights))[:, None]
    for term in [*combinations(factors, 1), *combinations(factors, 2)]:
        levels = entries.groupby(list(term)).ngroup().to_numpy()
        added = _beyond(basis, weights[:, None] * (levels[:, None] == np.arange(levels.max() + 1)))
        basis = np.hstack([basis, added])
        yield PAIR.join(term), ((means @ added) ** 2).sum() / total
    if len(factors) > 2:
        yield HIGHER_ORDER, ((means - basis @ (means @ basis)) ** 2).sum() / total
    yield SPLITS, max(1 - means @ means / total, 0)


def _beyond(basis: NDArray[np.float64], columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """An orthonormal basis of what `columns` span and `basis` does not."""
    rest = columns - basis @ (basis.T @ columns)
    sizes, directions = np.linalg.eigh(rest.T @ rest)
    kept = sizes > 1e-6
    return rest @ (directions[:, kept] / np.sqrt(sizes[kept]))
