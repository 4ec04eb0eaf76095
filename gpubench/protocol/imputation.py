"""Filling missing calls from the markers in strongest linkage disequilibrium."""

import numpy as np
from numpy.typing import NDArray

from gpubench.dataset import GAP
from gpubench.protocol.correlation import Correlations
from gpubench.threads import blocks, parallel_map

PARTNERS = 32
REACH = 1024  # markers on either side of a block; LD fades long before, and time stays linear in the markers
BLOCK = 256
RIDGE = 0.02

Calls = NDArray[np.int8]


def fill_from_ld(genotypes: Calls, train_rows: int) -> Calls:
    """A copy with each gap set to the whole call that a ridge regression on the marker's partners predicts.

    Partners and coefficients come from the first `train_rows` rows alone. Gaps at the partners start as the
    commonest call, and a second pass uses what the first made of them.
    """
    gaps = genotypes == GAP
    if not gaps.any():
        return genotypes.copy()
    counts = [(genotypes[:train_rows] == call).sum(axis=0) for call in range(3)]
    by_marker = np.where(gaps, np.argmax(counts, axis=0).astype("i1"), genotypes).T.copy()
    correlations = Correlations(by_marker[:, :train_rows])
    models = parallel_map(lambda block: _regress(correlations, block), blocks(len(by_marker), BLOCK))
    partners, slopes = map(np.concatenate, zip(*models, strict=True))
    intercepts = correlations.mean - (slopes * correlations.mean[partners]).sum(axis=1)
    marker, row = np.nonzero(gaps.T)

    def predict(part: slice) -> Calls:
        known = by_marker[partners[marker[part]], row[part, None]]
        return np.rint(intercepts[marker[part]] + (known * slopes[marker[part]]).sum(axis=1)).clip(0, 2).astype("i1")

    for _ in range(2):
        by_marker[marker, row] = np.concatenate(parallel_map(predict, blocks(len(row), 2**14)))
    return by_marker.T.copy()


def _regress(correlations: Correlations, block: slice) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each marker of the block: its partners, and its slope on each."""
    reach = slice(max(block.start - REACH, 0), min(block.stop + REACH, len(correlations.mean)))
    with_others = correlations.between(block, reach)
    own = np.arange(block.start, block.stop)
    with_others[own - block.start, own - reach.start] = 0
    count = min(PARTNERS, with_others.shape[1])
    chosen = np.sort(np.argpartition(-np.abs(with_others), count - 1, axis=1)[:, :count], axis=1)
    partners = chosen + reach.start
    is_other = partners != own[:, None]  # among very few markers, one's own place is chosen too
    used, place = np.unique(partners, return_inverse=True)
    among = correlations.between(used, used)[place[:, :, None], place[:, None, :]]
    among = among * is_other[:, :, None] * is_other[:, None, :] + RIDGE * np.eye(count)
    weights = np.linalg.solve(among, np.take_along_axis(with_others, chosen, axis=1)[..., None])[..., 0]
    return partners, weights * correlations.sd[own, None] * correlations.inverse_sd[partners]
