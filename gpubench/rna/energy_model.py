"""The folding solver's tables, filled by asking ViennaRNA for the energies of single loops."""

from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.rna.alphabet import BASES, MAX_LENGTH
from gpubench.rna.vienna import vienna
from gpubench.solvers.fold_tables import (
    BASE_CODES,
    IMPOSSIBLE,
    LARGE_KINDS,
    LARGEST_LOOP,
    LEAST_SPAN,
    NO_BASE,
    SMALL_LOOPS,
    EnergyModel,
)

# The settings that the solver's recursion assumes, which are ViennaRNA's defaults.
ASSUMED = {"dangles": 2, "special_hp": 1, "min_loop_size": 3, "max_bp_span": -1, "salt": 1.021, "backtrack_type": "F"}
ASSUMED |= dict.fromkeys(("noLP", "noGU", "noGUclosure", "circ", "gquad", "energy_set"), 0) | {"nonstandards": ""}
PAIRS = ("CG", "GC", "GU", "UG", "AU", "UA")  # ViennaRNA numbers them from 1
LEAST_LARGE_SIZE = (2, 4, 6)  # of each of the LARGE_KINDS
PLAIN_LOOP = "N" * 8  # no special loop


class Face(NamedTuple):
    pair: int
    after: int  # the base that follows the pair's first
    before: int  # the base that precedes its second


# Those of plain bases come first, so that they share cache lines.
FACES = [Face(pair, *sides) for sides in product((1, 2, 3, 4, 0, NO_BASE), repeat=2) for pair in range(1, 7)]
FACES.sort(key=lambda face: bool({face.after, face.before} & {0, NO_BASE}))
ANY_FACE = FACES[0]


def energy_model() -> EnergyModel | None:
    """For ViennaRNA's present parameters; None if a program has changed a setting that the recursion assumes."""
    settings = vienna().md()
    if any(getattr(settings, name) != value for name, value in ASSUMED.items()):
        return None
    return _energy_model(settings.temperature, vienna().last_parameter_file())


@lru_cache(1)
def _energy_model(temperature: float, parameter_file: str | None) -> EnergyModel:
    """The arguments only tell one set of parameters from another."""
    library = vienna()
    parameters = library.param(library.md())

    def terminal(size: int, face: Face) -> int:
        return int(library.E_Hairpin(size, *_inside(face), PLAIN_LOOP, parameters))

    def two_sided(left: int, right: int, inward: Face = ANY_FACE, outward: Face = ANY_FACE) -> int:
        sides = inward.after, inward.before, outward.before, outward.after
        return int(library.E_IntLoop(left, right, inward.pair, outward.pair, *sides, parameters))

    def branch(energy: Callable[..., int], face: Face) -> int:
        """ViennaRNA sees a branch from its other end, and writes -1 for no base."""
        pair = PAIRS.index(PAIRS[face.pair - 1][::-1]) + 1
        return energy(pair, *(-1 if base == NO_BASE else base for base in (face.before, face.after)), parameters)

    def terminal_face(size: int) -> NDArray[np.int32]:
        return _by_face(lambda face: terminal(size, face) - terminal(size, ANY_FACE))

    def large_face(kind: int) -> NDArray[np.int32]:
        return _by_face(lambda face: two_sided(kind, 10, _inside(face)) - two_sided(kind, 10))

    # ViennaRNA gives whole loops. A face's term is what it changes from ANY_FACE, and the size's term is the rest.
    asymmetry = [min(library.MAX_NINIO, difference * parameters.ninio[2]) for difference in range(LARGEST_LOOP + 1)]
    large_size = np.full((LARGE_KINDS, LARGEST_LOOP + 1), IMPOSSIBLE, np.int32)
    for kind, least in enumerate(LEAST_LARGE_SIZE):
        for size in range(least, LARGEST_LOOP + 1):
            large_size[kind, size] = two_sided(kind, size - kind) - (asymmetry[size - 2 * kind] if kind else 0)
    small_index = np.full((LARGEST_LOOP + 1, LARGEST_LOOP + 1), -1, np.int32)
    small_index[tuple(zip(*SMALL_LOOPS, strict=True))] = range(len(SMALL_LOOPS))
    special = _special_loops(parameters)
    multi_branch = _by_face(lambda face: branch(library.E_MLstem, face))
    return EnergyModel(
        base_of_letter=np.array([_base(chr(letter)) for letter in range(256)], np.uint8),
        faces=_face_numbers(),
        terminal_size=np.array([terminal(max(size, LEAST_SPAN - 1), ANY_FACE) for size in range(MAX_LENGTH)], np.int32),
        terminal_face=np.stack([terminal_face(3), terminal_face(4)]),
        special_words=np.array([_word(loop) for loop in special], np.int32),
        special_energies=np.array(list(special.values()), np.int32),
        small_index=small_index,
        small=np.stack([_small_loops(two_sided, *shape) for shape in SMALL_LOOPS]),
        large_face=np.stack([large_face(kind) for kind in range(LARGE_KINDS)]),
        large_size=large_size,
        asymmetry=np.array(asymmetry, np.int32),
        multi_closing=multi_branch + np.int32(parameters.MLclosing),
        multi_branch=multi_branch,
        multi_unpaired=parameters.MLbase,
        exterior_branch=_by_face(lambda face: branch(library.E_ExtLoop, face)),
    )


def _base(letter: str) -> int:
    return BASES.find(letter) + 1


def _word(loop: str) -> int:
    return reduce(lambda word, letter: word * BASE_CODES + _base(letter), loop, 1)


def _inside(face: Face) -> Face:
    """Only the exterior loop meets a sequence's ends, so for the others any base can stand in."""
    return Face(face.pair, face.after % NO_BASE, face.before % NO_BASE)


def _by_face(energy: Callable[[Face], int]) -> NDArray[np.int32]:
    return np.array([0, *map(energy, FACES)], np.int32)


def _face_numbers() -> NDArray[np.uint8]:
    numbers = np.zeros((BASE_CODES,) * 4, np.uint8)
    for number, face in enumerate(FACES, start=1):
        first, second = map(_base, PAIRS[face.pair - 1])
        numbers[first, face.after, second, face.before] = number
    return numbers.reshape(BASE_CODES**2, -1)


def _special_loops(parameters: Any) -> dict[str, int]:
    lists = (
        (parameters.Triloops, parameters.Triloop_E),
        (parameters.Tetraloops, parameters.Tetraloop_E),
        (parameters.Hexaloops, parameters.Hexaloop_E),
    )
    return {loop: energy for loops, energies in lists for loop, energy in zip(loops.split(), energies, strict=False)}


def _small_loops(two_sided: Callable[..., int], left: int, right: int) -> NDArray[np.int16]:
    """Asks once for each case that can differ: a stack or a bulge of one base depends on its pairs alone."""
    seen = [_inside(face) if left and right else Face(face.pair, 0, 0) for face in FACES]
    distinct, index = np.unique([seen[0], *seen], axis=0, return_inverse=True)
    faces = [Face(*face) for face in distinct.tolist()]
    energies = np.array([[two_sided(left, right, inward, outward) for outward in faces] for inward in faces], np.int16)
    return energies[np.ix_(index.ravel(), index.ravel())]
