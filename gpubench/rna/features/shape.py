"""Features of the MFE structure: its stems and loops, and which bases lie where."""

from functools import partial
from itertools import product

import numpy as np

from gpubench.rna.alphabet import BASES
from gpubench.rna.features.hairpin import Feature, Hairpin, ratio, words
from gpubench.rna.features.structure import ELEMENTS, PLACES

PAIR_TYPES = ("AU", "CG", "GU")
DIRECTED_PAIRS = ("AU", "UA", "CG", "GC", "GU", "UG")


def measure(name: str, hairpin: Hairpin) -> float:
    return hairpin.structure.measures[name]


def pairs(hairpin: Hairpin) -> int:
    return len(hairpin.structure.pairs)


def stems(hairpin: Hairpin) -> int:
    return int(measure("stem_count", hairpin))


def tail_lengths(hairpin: Hairpin) -> tuple[int, int]:
    """The unpaired bases at the 5' and the 3' end."""
    brackets = hairpin.structure.brackets
    return len(brackets) - len(brackets.lstrip(".")), len(brackets) - len(brackets.rstrip("."))


def compactness(hairpin: Hairpin) -> float:
    """The second eigenvalue of the Laplacian of the tree whose vertices are loops and whose edges are stems."""
    if not stems(hairpin):
        return np.nan
    incidence = np.eye(stems(hairpin), stems(hairpin) + 1)  # the last vertex is the exterior
    incidence[range(stems(hairpin)), hairpin.structure.stem_parents] = -1
    return round(np.linalg.eigvalsh(incidence.T @ incidence)[1], 9)  # so that equal trees tie on any BLAS


def element_features(kind: str) -> dict[str, Feature]:
    count, total_size = partial(measure, f"{kind}_count"), partial(measure, f"{kind}_total_size")
    return {
        f"{kind}_count": count,
        f"{kind}_count_per_nt": lambda hairpin: count(hairpin) / hairpin.length,
        f"{kind}_total_size": total_size,
        f"{kind}_total_size_per_nt": lambda hairpin: total_size(hairpin) / hairpin.length,
        f"{kind}_mean_size": lambda hairpin: total_size(hairpin) / max(count(hairpin), 1),
        f"{kind}_max_size": partial(measure, f"{kind}_max_size"),
    }


def pair_features(pair: str) -> dict[str, Feature]:
    return {
        f"pairs_{pair}": lambda hairpin: hairpin.pair_types[pair],
        f"pairs_{pair}_per_nt": lambda hairpin: hairpin.pair_types[pair] / hairpin.length,
        f"pairs_{pair}_share": lambda hairpin: ratio(hairpin.pair_types[pair], pairs(hairpin)),
        f"pairs_{pair}_per_stem": lambda hairpin: ratio(hairpin.pair_types[pair], stems(hairpin)),
    }


def triplet(base: str, states: str, hairpin: Hairpin) -> float:
    return ratio(hairpin.triplets[base, states], max(hairpin.length - 2, 0))


def stack(outer: str, inner: str, hairpin: Hairpin) -> float:
    return ratio(hairpin.stacks[outer, inner], pairs(hairpin) - stems(hairpin))


def placed(base: str, place: str, hairpin: Hairpin) -> float:
    return hairpin.placed_bases[base, place] / hairpin.length


SHAPE: dict[str, Feature] = {
    **{f"triplet_{base}_{states}": partial(triplet, base, states) for base, states in product(BASES, words("pu", 3))},
    **{name: feature for kind in ELEMENTS for name, feature in element_features(kind).items()},
    "longest_hairpin": partial(measure, "longest_hairpin"),
    "tail_5p": lambda hairpin: tail_lengths(hairpin)[0],
    "tail_3p": lambda hairpin: tail_lengths(hairpin)[1],
    "symmetric_loop_count": lambda hairpin: hairpin.structure.asymmetries.count(0),
    "total_asymmetry": lambda hairpin: sum(hairpin.structure.asymmetries),
    "max_asymmetry": lambda hairpin: max(hairpin.structure.asymmetries, default=0),
    "compactness": compactness,
    **{name: feature for pair in PAIR_TYPES for name, feature in pair_features(pair).items()},
    **{f"stack_{outer}_{inner}": partial(stack, outer, inner) for outer, inner in product(DIRECTED_PAIRS, repeat=2)},
    **{f"{base}_in_{place}": partial(placed, base, place) for place, base in product(PLACES, BASES)},
}
