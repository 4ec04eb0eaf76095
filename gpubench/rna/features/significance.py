"""How far a hairpin's MFE structure stands out from those of its dinucleotide-preserving shuffles."""

from functools import partial
from math import fsum, nan, sqrt

from gpubench.rna.features.hairpin import Feature, Hairpin

LOW, HIGH = -1, 1

# Each measure has the tail in which one long, clean, stable stem falls. A shuffle has the hairpin's length and
# composition, so a measure divided by either would only repeat its scores.
MEASURES = {
    "mfe": LOW,
    "stem_total_size": HIGH,
    "stem_count": LOW,
    "stem_max_size": HIGH,
    "longest_hairpin": HIGH,
    "terminal_loop_count": LOW,
    "terminal_loop_total_size": LOW,
    "bulge_count": LOW,
    "bulge_total_size": LOW,
    "interior_loop_count": LOW,
    "interior_loop_total_size": LOW,
}


def z_score(measure: str, hairpin: Hairpin) -> float:
    null, own = hairpin.shuffled_measures[measure], hairpin.structure.measures[measure]
    if min(null) == max(null):  # tested exactly, since rounding leaves equal energies a tiny spread
        return nan
    mean = fsum(null) / len(null)
    return (own - mean) / sqrt(fsum((value - mean) ** 2 for value in null) / (len(null) - 1))


def p_value(measure: str, tail: int, hairpin: Hairpin) -> float:
    """The share that is at least as extreme, of the shuffles and the hairpin itself."""
    null, own = hairpin.shuffled_measures[measure], hairpin.structure.measures[measure]
    return (1 + sum(tail * value >= tail * own for value in null)) / (1 + len(null))


SIGNIFICANCE: dict[str, Feature] = {
    **{f"z_{name}": partial(z_score, name) for name in MEASURES},
    **{f"p_{name}": partial(p_value, name, tail) for name, tail in MEASURES.items()},
}
