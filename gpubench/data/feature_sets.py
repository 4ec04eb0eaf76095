"""Which features a feature set has, as far as that is known before any split."""

from collections.abc import Sequence

from gpubench import rna
from gpubench.io.dataset import Dataset
from gpubench.study import SET_SIZE, FeatureSet


def names_in(feature_set: FeatureSet) -> Sequence[str]:
    """The features that a set needs by name."""
    if feature_set in ("fast", "slow"):
        return rna.cheapest(SET_SIZE) if feature_set == "fast" else rna.dearest(SET_SIZE)
    return () if isinstance(feature_set, str) else feature_set


def feature_count(feature_set: FeatureSet, table: Dataset) -> int:
    """At most, before any is dropped as constant or collinear."""
    if feature_set in ("all", "low-variance"):
        return len(table.features) if feature_set == "all" else min(len(table.features), SET_SIZE)
    return len(table.columns_named(names_in(feature_set)))
