"""How far a hairpin's MFE structure stands out from those of its dinucleotide-preserving shuffles."""

from collections.abc import Callable
from functools import partial
from math import fsum, nan, sqrt

from gpubench.rna.features.hairpin import Feature, Hairpin
from gpubench.rna.features.structure import Structure

Measure = Callable[[Structure], float]

LOW, HIGH = -1, 1

# Each measure has the tail in which one long, clean, stable stem falls. A shuffle has the hairpin's length and
# composition, so a measure divided by either would only repeat its scores.
MEASURES: dict[str, tuple[Measure, int]] = {
    "mfe": (lambda structure: structure.energy, LOW),
    "stem_total_size": (lambda structure: len(structure.pairs), HIGH),
    "stem_count": (lambda structure: len(structure.stems), LOW),
    "stem_max_size": (lambda structure: max(structure.sizes["stem"], default=0), HIGH),
    "longest_hairpin": (lambda structure: structure.longest_hairpin, HIGH),
    "terminal_loop_count": (lambda structure: len(structure.sizes["terminal_loop"]), LOW),
    "terminal_loop_total_size": (lambda structure: sum(structure.sizes["terminal_loop"]), LOW),
    "bulge_count": (lambda structure: len(structure.sizes["bulge"]), LOW),
    "bulge_total_size": (lambda structure: sum(structure.sizes["bulge"]), LOW),
    "interior_loop_count": (lambda structure: len(structure.sizes["interior_loop"]), LOW),
    "interior_loop_total_size": (lambda structure: sum(structure.sizes["interior_loop"]), LOW),
}


def z_score(measure: Measure, hairpin: Hairpin) -> float:
    null = [measure(structure) for structure in hairpin.shuffled]
    if min(null) == max(null):  # tested exactly, since rounding leaves equal energies a tiny spread
        return nan
    mean = fsum(null) / len(null)
    return (measure(hairpin.structure) - mean) / sqrt(fsum((value - mean) ** 2 for value in null) / (len(null) - 1))


def p_value(measure: Measure, tail: int, hairpin: Hairpin) -> float:
    """The share that is at least as extreme, of the shuffles and the hairpin itself."""
    own = tail * measure(hairpin.structure)
    return (1 + sum(tail * measure(structure) >= own for structure in hairpin.shuffled)) / (1 + len(hairpin.shuffled))


SIGNIFICANCE: dict[str, Feature] = {
    **{f"z_{name}": partial(z_score, measure) for name, (measure, _) in MEASURES.items()},
    **{f"p_{name}": partial(p_value, measure, tail) for name, (measure, tail) in MEASURES.items()},
}
