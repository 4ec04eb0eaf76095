"""Gaussian naive Bayes, in closed form and float64, as scikit-learn defines it.

Each class has its own mean and population variance for each feature, to which SMOOTHING times the largest
variance of any standardised feature is added. Standardising changes only that smoothing, so it is applied there, and
the columns are read as they are. The score is the log-odds, or with many classes the log of each one's probability.

The rows are first grouped by class, so a feature is read once however many classes there are.
"""

import math
from typing import NamedTuple

from numpy import float32, float64, int64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    WARP,
    Array,
    Scalar,
    count_before,
    lane,
    lanes,
    largest,
    mine,
    sync,
    total,
    within,
)
from gpubench.solvers.problems import Problems, Solved

SMOOTHING = 1e-9
BLOCK = 4  # features that share a pass over the rows


class Classifiers(NamedTuple):
    problems: Problems
    columns: Array  # int8 or float64 [matrices, features, all rows]
    scores: Array  # float32 [P, test rows, outputs]


class Model(NamedTuple):
    """The groups are the classes, and last the held-out rows. As scratch, each array has a first axis for the slots."""

    rows: Array  # uint32 [training rows], group by group
    starts: Array  # int64 [groups + 1]: where each begins among them
    mean: Array  # float64 [groups, features]
    variance: Array
    unit: Array  # float64 [features]: the variance of all training rows
    tested: Array  # float64 [BLOCK, test rows]: one block's values
    evidence: Array  # float64 [classes, test rows]: log-likelihoods, with the prior


def bayes_scores(device: Device, problems: Problems, columns: Array, n_outputs: int) -> Solved:
    """The state is the means and the smoothed variances [classes, features]."""
    xp, classes, features = device.xp, max(n_outputs, 2), columns.shape[1] + BLOCK
    batch = Classifiers(problems, columns, xp.zeros((*problems.test_index.shape, n_outputs), "f4"))

    def scratch(slots: int) -> Model:
        return Model(
            xp.empty((slots, problems.sign.shape[1]), "u4"),
            xp.empty((slots, classes + 2), "i8"),
            xp.empty((slots, classes + 1, features)),
            xp.empty((slots, classes + 1, features)),
            xp.empty((slots, features)),
            xp.empty((slots, BLOCK, problems.test_index.shape[1])),
            xp.empty((slots, classes, problems.test_index.shape[1])),
        )

    model = device.launch(KERNEL, len(problems.sign), batch, scratch)
    return Solved(batch.scores, state=(model.mean[0, :classes], model.variance[0, :classes]))


def classify(task: int, slot: int, batch: Classifiers, scratch: Model) -> None:
    problems = batch.problems
    model = Model(
        scratch.rows[slot], scratch.starts[slot], scratch.mean[slot], scratch.variance[slot], scratch.unit[slot],
        scratch.tested[slot], scratch.evidence[slot],
    )  # fmt: skip
    columns = batch.columns[problems.matrix[task], : problems.n_features[task]]
    test_index = problems.test_index[task, : problems.n_test[task]]
    group_rows(model, problems.sign[task, : problems.n_train[task]], problems.target[task], batch.scores[task])
    for first in range(0, len(columns), BLOCK):
        measure_groups(model, block_at(columns, first), first)
    smooth(model, len(columns))
    for first in range(0, len(columns), BLOCK):
        add_evidence(model, block_at(columns, first), first, len(columns) - first, test_index)
    score(model.evidence, batch.scores[task, : len(test_index)])


def block_at(columns: Array, f: Scalar) -> tuple:
    """Past the end, the last column is repeated."""
    last = len(columns) - 1
    return columns[f], columns[min(f + 1, last)], columns[min(f + 2, last)], columns[min(f + 3, last)]


def group_rows(model: Model, sign: Array, target: Array, scores: Array) -> None:
    """Fill `rows` and `starts`, and start each class's evidence from its prior."""
    classes, filled = len(model.evidence), 0
    for group in range(classes + 1):
        weight = 0.0
        if lane() == 0:
            model.starts[group], model.starts[classes + 1] = filled, len(sign)
        for first in range(0, len(sign), lanes()):
            row = min(first + lane(), len(sign) - 1)
            label = target[row] if scores.shape[1] > 1 else float32(sign[row] > 0)
            is_member = within(first + lane(), len(sign)) & ((label if sign[row] != 0 else classes) == group)
            before, members = count_before(is_member)
            if is_member:
                model.rows[filled + before] = row
                weight += abs(sign[row])
            filled += members
        if group < classes:
            prior = math.log(total(weight))
            for q in mine(len(scores)):
                model.evidence[group, q] = prior
    sync()


def measure_groups(model: Model, block: tuple, first: Scalar) -> None:
    """Sums are of distances from a value that the group holds, so one pass is accurate, and a constant gives 0."""
    a, b, c, d = block
    for group in range(len(model.mean)):
        rows = model.rows[model.starts[group] : model.starts[group + 1]]
        origin = rows[0] if len(rows) else model.rows[0]
        a0, b0, c0, d0 = origins = float64(a[origin]), float64(b[origin]), float64(c[origin]), float64(d[origin])
        sa = sb = sc = sd = aa = bb = cc = dd = 0.0
        for place in mine(len(rows)):
            row = rows[place]
            xa, xb, xc, xd = a[row] - a0, b[row] - b0, c[row] - c0, d[row] - d0
            sa, sb, sc, sd = sa + xa, sb + xb, sc + xc, sd + xd
            aa, bb, cc, dd = aa + xa * xa, bb + xb * xb, cc + xc * xc, dd + xd * xd
        sums, squares, share = (sa, sb, sc, sd), (aa, bb, cc, dd), 1 / max(len(rows), 1)
        for j in range(BLOCK):
            shift, square = total(sums[j]) * share, total(squares[j]) * share
            if lane() == 0:
                model.mean[group, first + j] = origins[j] + shift
                model.variance[group, first + j] = max(square - shift * shift, 0.0)


def pooled_variance(model: Model, f: Scalar, groups: Scalar) -> Scalar:
    """Of the rows of the first `groups` together."""
    origin, shift, square = model.mean[0, f], 0.0, 0.0
    for group in range(groups):
        share = (model.starts[group + 1] - model.starts[group]) / model.starts[groups]
        gap = model.mean[group, f] - origin
        shift, square = shift + share * gap, square + share * (model.variance[group, f] + gap * gap)
    return square - shift * shift


def smooth(model: Model, features: Scalar) -> None:
    classes, widest = len(model.evidence), 0.0
    sync()
    for f in mine(features):
        model.unit[f] = pooled_variance(model, f, classes + 1)
        widest = max(widest, pooled_variance(model, f, classes) / model.unit[f])
    widest = int64(largest(float64(widest).view(int64))).view(float64)  # positive floats sort as their bits do
    for k in range(classes):
        for f in mine(features):
            model.variance[k, f] += max(SMOOTHING * widest * model.unit[f], 1e-300)
    sync()


def add_evidence(model: Model, block: tuple, first: Scalar, features_left: Scalar, test_index: Array) -> None:
    """The rows to score are copied side by side, so that each class reads them as vectors."""
    a, b, c, d = model.tested[0], model.tested[1], model.tested[2], model.tested[3]
    for q in mine(len(test_index)):
        row = test_index[q]
        a[q], b[q], c[q], d[q] = block[0][row], block[1][row], block[2][row], block[3][row]
    for k in range(len(model.evidence)):
        mean, variance, evidence, shared = model.mean[k, first:], model.variance[k, first:], model.evidence[k], 0.0
        for j in range(min(BLOCK, features_left)):
            shared += math.log(variance[j]) / 2
        ma, mb, mc, md = mean[0], mean[1], mean[2], mean[3]
        wa, wb = 0.5 / variance[0], 0.5 / variance[1] if features_left > 1 else 0.0
        wc, wd = 0.5 / variance[2] if features_left > 2 else 0.0, 0.5 / variance[3] if features_left > 3 else 0.0
        for q in mine(len(test_index)):
            xa, xb, xc, xd = a[q] - ma, b[q] - mb, c[q] - mc, d[q] - md
            evidence[q] -= shared + wa * xa * xa + wb * xb * xb + wc * xc * xc + wd * xd * xd


def score(evidence: Array, scores: Array) -> None:
    for q in mine(len(scores)):
        if scores.shape[1] == 1:
            scores[q, 0] = evidence[1, q] - evidence[0, q]
            continue
        best, summed = -math.inf, 0.0
        for k in range(len(evidence)):
            best = max(best, evidence[k, q])
        for k in range(len(evidence)):
            summed += math.exp(evidence[k, q] - best)
        for k in range(len(evidence)):
            scores[q, k] = evidence[k, q] - best - math.log(summed)


KERNEL = Kernel("bayes", classify, WARP)
