"""Families of related hairpins, which must not straddle a split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpubench.rna.alphabet import BASES

SHARED_LENGTH = 20


def relative_groups(sequences: Sequence[str]) -> NDArray[np.int64]:
    """A group number for each sequence, from 0 in order of appearance.

    Two sequences, in upper case with U, are in one group if a chain of shared 20-mers joins them. A 20-mer with an
    ambiguity code joins nothing.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    words, owners = _words(sequences)
    order = np.argsort(words)
    words, owners = words[order], owners[order]
    shared = words[1:] == words[:-1]
    links = owners[1:][shared], owners[:-1][shared]
    graph = coo_array((np.ones(shared.sum()), links), shape=(len(sequences), len(sequences)))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def _words(sequences: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every 20-mer as a number of two bits a base, and the sequence that it is from."""
    codes = np.full(256, -1, dtype=np.int8)
    codes[list(BASES.encode())] = range(len(BASES))
    joined = "".join(f"{sequence}N" for sequence in sequences)
    bases = codes[np.frombuffer((joined + "N" * SHARED_LENGTH).encode(), dtype=np.uint8)]
    words = np.zeros(len(joined), dtype=np.int64)
    for offset in range(SHARED_LENGTH):
        words <<= 2
        words |= bases[offset : offset + len(joined)]  # a -1 leaves the word negative for good
    owners = np.repeat(np.arange(len(sequences)), [len(sequence) + 1 for sequence in sequences])
    return words[words >= 0], owners[words >= 0]
