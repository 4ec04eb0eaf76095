"""Joining ways of grouping samples."""

import numpy as np
from numpy.typing import NDArray


def linked(count: int, first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.intp]:
    """A number for each of `count` samples, equal where a chain of these pairs joins them."""
    if (first == second).all():  # the usual case, which need not wait for SciPy's import
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def joined(*groupings: NDArray[np.intp]) -> NDArray[np.intp]:
    """Samples that share a number in any of the groupings share one in the result."""
    count, leaders = len(groupings[0]), []
    for numbers in groupings:
        _, first, index = np.unique(numbers, return_index=True, return_inverse=True)
        leaders.append(first[index])
    return linked(count, np.tile(np.arange(count), len(leaders)), np.concatenate(leaders))
