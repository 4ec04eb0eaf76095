"""Features of the sequence alone, which need no folding."""

import re
from functools import partial
from math import log2, nan

from gpubench.rna.alphabet import BASES
from gpubench.rna.features.hairpin import Feature, Hairpin, ratio, words

KMER_LENGTHS = (1, 2, 3)


def content(bases: str, hairpin: Hairpin) -> float:
    return ratio(sum(map(hairpin.sequence.count, bases)), sum(map(hairpin.sequence.count, BASES)))


def skew(base: str, partner: str, hairpin: Hairpin) -> float:
    first, second = hairpin.sequence.count(base), hairpin.sequence.count(partner)
    return ratio(first - second, first + second)


def frequency(word: str, hairpin: Hairpin) -> float:
    return hairpin.kmers(len(word)).share(word)


def odds(word: str, hairpin: Hairpin) -> float:
    """A dinucleotide's frequency over what independent bases would give."""
    return ratio(frequency(word, hairpin), frequency(word[0], hairpin) * frequency(word[1], hairpin))


def entropy(k: int, hairpin: Hairpin) -> float:
    kmers = hairpin.kmers(k)
    return sum(count * log2(kmers.total / count) for count in kmers.counts.values()) / (kmers.total or nan)


def longest_run(base: str, hairpin: Hairpin) -> float:
    return max(map(len, re.findall(f"{base}+", hairpin.sequence)), default=0)


COMPOSITION: dict[str, Feature] = {
    "length": lambda hairpin: hairpin.length,
    "gc_content": partial(content, "GC"),
    "purine_content": partial(content, "AG"),
    "gc_skew": partial(skew, "G", "C"),
    "au_skew": partial(skew, "A", "U"),
    **{f"freq_{word}": partial(frequency, word) for k in KMER_LENGTHS for word in words(BASES, k)},
    **{f"odds_{word}": partial(odds, word) for word in words(BASES, 2)},
    **{f"entropy_{k}mer": partial(entropy, k) for k in KMER_LENGTHS},
    **{f"longest_run_{base}": partial(longest_run, base) for base in BASES},
}
