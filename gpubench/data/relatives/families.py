"""From copies, the pedigree, kinship and the user's own groups to one group for each sample."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.data.pool import Families, Pool
from gpubench.data.relatives.copies import find_copies
from gpubench.data.relatives.graph import joined
from gpubench.data.relatives.kinship import can_show_kinship, kin_clusters
from gpubench.data.relatives.rows import by_rows
from gpubench.io.dataset import GAP, Dataset

MOST_FEATURES = 4096  # evenly spaced; more would barely sharpen a distance

Clusters = dict[str, NDArray[np.intp]]
"""For each kind of evidence that could be used, a number for each sample. Equal numbers belong together."""


def families_in_table(pool: Pool, with_kinship: bool = True) -> Clusters:
    """Labels play no part, and neither does the order of the rows."""
    table, order = pool.table, np.argsort(pool.sample_keys)
    values = table.values[:, :: -(-len(table.features) // MOST_FEATURES)][pool.rows[order]]
    if table.is_genotypes:
        values = by_rows(lambda calls: np.where(calls == GAP, np.float32(np.nan), calls), values)
    is_markers = _holds_markers(table, values)
    found = {"copies": find_copies(values, is_markers)}
    parents = np.full(len(order), "") if table.parents is None else table.parents[pool.rows[order]]
    if not (unknown := parents == "").all():
        found["pedigree"] = np.where(unknown, -1 - np.arange(len(order)), pd.factorize(parents)[0])
    if with_kinship and is_markers and unknown.any() and can_show_kinship(values):
        found["markers"] = -1 - np.arange(len(order))
        found["markers"][unknown] = kin_clusters(values, unknown, table.ploidy)
    return {evidence: numbers[np.argsort(order)] for evidence, numbers in found.items()}


def _holds_markers(table: Dataset, values: NDArray[Any]) -> bool:
    """Dosages and codings such as -1, 0 and 1 are read as measurements, but span two alleles all the same."""
    if table.is_genotypes or table.alleles is not None:
        return True
    return bool(0.99 < np.nanmax(values, initial=-np.inf) / 2 - np.nanmin(values, initial=np.inf) / 2 <= 1)


def with_families(pool: Pool, clusters: Mapping[str, NDArray[np.intp]]) -> Pool:
    """A family and any of the user's groups that it touches become one group, named after the first of them."""
    family = joined(*clusters.values())
    sizes = np.bincount(family)
    names, own = np.unique(pool.groups, return_inverse=True)
    # Parts that the user fixed stand, so there only the inner folds can keep a family together.
    is_test = np.zeros(len(family), bool) if pool.is_test is None else pool.is_test
    first = pd.Series(own).groupby(joined(own, 2 * family + is_test)).transform("min").to_numpy()
    tested_with_kin = int(np.isin(family[is_test], family[~is_test]).sum())
    found = Families(tuple(clusters), int(sizes[sizes > 1].sum()), int((sizes > 1).sum()), tested_with_kin)
    return replace(pool, groups=names[first], families=found)
