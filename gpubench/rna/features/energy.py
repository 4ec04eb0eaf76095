"""The minimum free energy with its indices, and measures of the whole ensemble of structures."""

from functools import partial
from math import fsum, nan

from gpubench.rna.alphabet import BASES
from gpubench.rna.features.composition import content
from gpubench.rna.features.hairpin import Feature, Hairpin, ratio
from gpubench.rna.features.shape import measure, pairs, stems
from gpubench.rna.features.structure import Structure


def mfe_per_nt(hairpin: Hairpin) -> float:
    return hairpin.structure.energy / hairpin.length


def mean(values: list[float]) -> float:
    return ratio(fsum(values), len(values))


def with_per_nt(name: str, feature: Feature) -> dict[str, Feature]:
    return {name: feature, f"{name}_per_nt": lambda hairpin: feature(hairpin) / hairpin.length}


def distance_from_mfe(brackets: str, hairpin: Hairpin) -> int:
    """The pairs that are in one of the two structures only."""
    return len(Structure(brackets, nan).pairs.items() ^ hairpin.structure.pairs.items())


def pairing_probability(base: str, hairpin: Hairpin) -> float:
    return mean([p for letter, p in zip(hairpin.sequence, hairpin.ensemble.paired, strict=True) if letter == base])


MFE: dict[str, Feature] = {
    "mfe": lambda hairpin: hairpin.structure.energy,
    "mfe_per_nt": mfe_per_nt,
    "mfe_index_gc": lambda hairpin: ratio(mfe_per_nt(hairpin), 100 * content("GC", hairpin)),
    "mfe_index_stems": lambda hairpin: ratio(mfe_per_nt(hairpin), stems(hairpin)),
    "mfe_index_hairpins": lambda hairpin: ratio(mfe_per_nt(hairpin), measure("terminal_loop_count", hairpin)),
    "mfe_per_pair": lambda hairpin: ratio(hairpin.structure.energy, pairs(hairpin)),
}

ENSEMBLE: dict[str, Feature] = {
    **with_per_nt("ensemble_energy", lambda hairpin: hairpin.ensemble.energy),
    **with_per_nt("ensemble_gap", lambda hairpin: hairpin.structure.energy - hairpin.ensemble.energy),
    **with_per_nt("diversity", lambda hairpin: hairpin.ensemble.diversity),
    **with_per_nt("pair_entropy", lambda hairpin: hairpin.ensemble.pair_entropy),
    "mfe_probability": lambda hairpin: hairpin.ensemble.mfe_probability,
    "ensemble_defect": lambda hairpin: hairpin.ensemble.defect,
    "positional_entropy_mean": lambda hairpin: mean(hairpin.ensemble.entropies),
    "positional_entropy_max": lambda hairpin: max(hairpin.ensemble.entropies),
    "pair_support_mean": lambda hairpin: mean(hairpin.ensemble.support),
    "pair_support_min": lambda hairpin: min(hairpin.ensemble.support, default=nan),
    "paired_probability": lambda hairpin: mean(hairpin.ensemble.paired),
    **{f"paired_probability_{base}": partial(pairing_probability, base) for base in BASES},
    **with_per_nt("centroid_energy", lambda hairpin: hairpin.ensemble.centroid_energy),
    **with_per_nt("centroid_distance", lambda hairpin: hairpin.ensemble.centroid_distance),
    "centroid_pairs_per_nt": lambda hairpin: hairpin.ensemble.centroid.count("(") / hairpin.length,
    "centroid_mfe_distance": lambda hairpin: distance_from_mfe(hairpin.ensemble.centroid, hairpin),
    **with_per_nt("mea_energy", lambda hairpin: hairpin.ensemble.mea_energy),
    "mea_accuracy_per_nt": lambda hairpin: hairpin.ensemble.mea_accuracy / hairpin.length,
    "mea_pairs_per_nt": lambda hairpin: hairpin.ensemble.mea.count("(") / hairpin.length,
    "mea_mfe_distance": lambda hairpin: distance_from_mfe(hairpin.ensemble.mea, hairpin),
}
