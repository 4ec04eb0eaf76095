"""Hairpin sequences and their features. ViennaRNA is imported only when features are computed."""

from gpubench.rna.alphabet import MAX_LENGTH
from gpubench.rna.compute import MapChunks, compute_features
from gpubench.rna.costs import cheapest, dearest, feature_costs
from gpubench.rna.fasta import Hairpins, is_fasta, read_fasta
from gpubench.rna.features import FEATURES
from gpubench.rna.relatives import relative_groups

__all__ = [
    "FEATURES",
    "MAX_LENGTH",
    "Hairpins",
    "MapChunks",
    "cheapest",
    "compute_features",
    "dearest",
    "feature_costs",
    "is_fasta",
    "read_fasta",
    "relative_groups",
]
