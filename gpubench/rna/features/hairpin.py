"""What features are computed from. Each part is worked out when first needed, and shared by the rest."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import product
from math import nan

from gpubench.rna.alphabet import BASES
from gpubench.rna.features.structure import Structure, Structures
from gpubench.rna.folding import Ensemble, Folds


def words(letters: str, length: int) -> list[str]:
    return ["".join(word) for word in product(letters, repeat=length)]


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else nan


class Kmers:
    """The overlapping words of one length, leaving out those with an ambiguity code."""

    def __init__(self, sequence: str, k: int) -> None:
        every = Counter(sequence[start : start + k] for start in range(len(sequence) - k + 1))
        self.counts = Counter({word: count for word, count in every.items() if not word.strip(BASES)})
        self.total = self.counts.total()

    def share(self, word: str) -> float:
        return ratio(self.counts[word], self.total)


class Hairpin:
    def __init__(self, folds: Folds, shuffles: int) -> None:
        self.sequence = folds.sequence
        self.length = len(folds.sequence)
        self._folds = folds
        self._shuffles = shuffles
        self._kmers: dict[int, Kmers] = {}

    def kmers(self, k: int) -> Kmers:
        if k not in self._kmers:
            self._kmers[k] = Kmers(self.sequence, k)
        return self._kmers[k]

    @cached_property
    def structure(self) -> Structure:
        return Structure(*self._folds.mfe())

    @cached_property
    def ensemble(self) -> Ensemble:
        return self._folds.ensemble()

    @cached_property
    def shuffled_measures(self) -> dict[str, list[float]]:
        """As `structure.measures`, with a value for each shuffle."""
        brackets, energies = zip(*self._folds.shuffled(self._shuffles), strict=True)
        return {name: values.tolist() for name, values in Structures(brackets).measures.items()} | {
            "mfe": list(energies)
        }

    @cached_property
    def pair_types(self) -> Counter[str]:
        """Pairs by their two bases, in alphabetical order: AU, CG or GU."""
        return Counter("".join(sorted(self.sequence[i] + self.sequence[j])) for i, j in self.structure.pairs.items())

    @cached_property
    def stacks(self) -> Counter[tuple[str, str]]:
        """Neighbouring pairs, the outer then the inner, each with its 5' base first."""
        bases, pairs = self.sequence, self.structure.pairs
        stacked = [(i, j) for i, j in pairs.items() if pairs.get(i + 1) == j - 1]
        return Counter((bases[i] + bases[j], bases[i + 1] + bases[j - 1]) for i, j in stacked)

    @cached_property
    def triplets(self) -> Counter[tuple[str, str]]:
        """Each inner base, with whether it and its two neighbours are paired (p) or unpaired (u)."""
        states = self.structure.brackets.translate(str.maketrans("().", "ppu"))
        return Counter((self.sequence[i], states[i - 1 : i + 2]) for i in range(1, self.length - 1))

    @cached_property
    def placed_bases(self) -> Counter[tuple[str, str]]:
        return Counter(zip(self.sequence, self.structure.places, strict=True))


Feature = Callable[[Hairpin], float]
