"""Steps for genotype calls: the call rate, counting the minor allele, and filling gaps from linked markers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks
from gpubench.io.dataset import GAP, is_well_called
from gpubench.preprocessing.correlation import Correlations
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Stack

PARTNERS = 32
REACH = 1024  # markers on either side of a block; LD fades long before, and time stays linear in the markers
BLOCK = 256
RIDGE = 0.02


def well_called_markers(stack: Stack, min_call_rate: float) -> NDArray[np.bool_]:
    return is_well_called(stack.count_calls(GAP), stack.n_train[:, None], min_call_rate)


@storable
class MinorAlleles(NamedTuple):
    swapped: NDArray[np.bool_]  # [matrices, markers]: where the file counts the major allele

    def transform(self, stack: Stack) -> Stack:
        columns = stack.device.xp.asarray(np.flatnonzero(self.swapped))

        def swap(tile: slice) -> None:
            calls = stack.all_columns[columns[tile]]
            stack.all_columns[columns[tile]] = calls ^ ((~calls & 1) * 2)  # exchanges the even codes, 0 and 2

        stack.device.each(swap, stack.tiles(len(columns)))
        return replace(stack)


def fit_minor_alleles(stack: Stack) -> MinorAlleles:
    """At a frequency of one half, the minor allele is the one that the first homozygote lacks."""
    twos, zeros = stack.count_calls(2), stack.count_calls(0)
    swapped, tied = twos > zeros, (twos == zeros) & (twos > 0)
    if tied.any():
        calls = stack.all_columns[stack.device.xp.asarray(np.flatnonzero(tied))]
        swapped[tied] = stack.device.to_host((calls == 2).argmax(axis=1) < (calls == 0).argmax(axis=1))
    return MinorAlleles(swapped)


@storable
class LdModel(NamedTuple):
    """For each marker of one matrix, a ridge regression on the markers in strongest LD with it. Device arrays."""

    commonest: Array  # int8 [markers, 1]
    partners: Array  # [markers, PARTNERS]
    slopes: Array
    intercepts: Array

    def fill(self, device: Device, calls: Array) -> None:
        """Gaps at the partners start as the commonest call, and a second pass uses what the first made of them."""
        xp, partners, slopes = device.xp, self.partners, self.slopes
        marker, row = xp.nonzero(calls == GAP)
        calls[marker, row] = self.commonest[marker, 0]

        def predict(part: slice) -> Array:
            known = calls[partners[marker[part]], row[part, None]]
            expected = self.intercepts[marker[part]] + (known * slopes[marker[part]]).sum(axis=1)
            return xp.rint(expected).clip(0, 2).astype("i1")

        parts = blocks(len(row), device.tile // 8)
        for _ in range(2):
            for part, filled in zip(parts, device.each(predict, parts), strict=True):
                calls[marker[part], row[part]] = filled


@storable
class LdImputer(NamedTuple):
    models: dict[int, LdModel]  # by matrix

    def transform(self, stack: Stack) -> Stack:
        stack.device.each(lambda matrix: self.models[matrix].fill(stack.device, stack.columns_of(matrix)), self.models)
        return replace(stack)

    def on_host(self, device: Device) -> "LdImputer":
        return LdImputer({matrix: LdModel(*map(device.to_host, own)) for matrix, own in self.models.items()})


def fit_ld_imputer(stack: Stack, every_matrix: bool) -> LdImputer:
    device, xp = stack.device, stack.device.xp
    has_gaps = np.fmin(*(part.lowest for part in stack.ranges)) == GAP
    matrices = np.flatnonzero(((has_gaps | every_matrix) & (stack.feature_index >= 0)).any(axis=1)).tolist()
    if not matrices:
        return LdImputer({})
    commonest = xp.asarray(np.argmax([stack.count_calls(call) for call in range(3)], axis=0).astype("i1"))

    def fit(matrix: int) -> LdModel:
        training = stack.columns_of(matrix)[:, : stack.n_train[matrix]]
        start = commonest[matrix, : len(training), None]
        correlations = Correlations(xp, xp.where(training == GAP, start, training))
        parts = device.each(lambda block: _regress(xp, correlations, block), blocks(len(training), BLOCK))
        partners, slopes = map(xp.concatenate, zip(*parts, strict=True))
        return LdModel(start, partners, slopes, correlations.mean - (slopes * correlations.mean[partners]).sum(axis=1))

    return LdImputer(dict(zip(matrices, device.each(fit, matrices), strict=True)))


def _regress(xp: Any, correlations: Correlations, block: slice) -> tuple[Array, Array]:
    """For each marker of the block: its partners, and its slope on each."""
    reach = slice(max(block.start - REACH, 0), min(block.stop + REACH, len(correlations.mean)))
    with_others = correlations.between(block, reach)
    own = xp.arange(block.start, block.stop)
    with_others[own - block.start, own - reach.start] = 0
    count = min(PARTNERS, with_others.shape[1])
    chosen = xp.sort(xp.argpartition(-xp.abs(with_others), count - 1, axis=1)[:, :count], axis=1)
    partners = chosen + reach.start
    is_other = partners != own[:, None]  # among very few markers, one's own place is chosen too
    used = xp.unique(partners)
    place = xp.searchsorted(used, partners)
    among = correlations.between(used, used)[place[:, :, None], place[:, None, :]]
    among = among * is_other[:, :, None] * is_other[:, None, :] + RIDGE * xp.eye(count)
    weights = xp.linalg.solve(among, xp.take_along_axis(with_others, chosen, axis=1)[..., None])[..., 0]
    return partners, weights * correlations.sd[own, None] * correlations.inverse_sd[partners]
