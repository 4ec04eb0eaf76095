"""k nearest neighbours, by Euclidean distance. The model is its training samples."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Params, Solution
from gpubench.learners.launching import along_path
from gpubench.solvers import neighbours, pairwise
from gpubench.solvers.backends.device import LARGEST_TILE, SORT_BYTES
from gpubench.solvers.backends.team import Array
from gpubench.solvers.knn import knn_scores
from gpubench.solvers.stack import Shape

DEEPEST = 256  # neighbours that are listed for every row
FEATURES_A_NEIGHBOUR = 40  # so that keeping a list costs less than its distances do


class NearestNeighbours(Learner):
    name, description, version = "knn", "k-nearest neighbours", 1
    tasks = ("binary", "multiclass", "regression")
    source = "Cover and Hart (1967). Nearest neighbor pattern classification. IEEE Trans Inf Theory 13."
    parameters = (Parameter("k", int, 10**6, simpler_when_larger=True, most_for_rows=lambda rows: rows),)
    default_grid = {"k": (1, 3, 5, 7, 9, 15, 25)}
    threshold = 0.5
    takes_class_weights = False
    cuml_dtype = "f4"

    def resolve(self, params: Params, batch: Batch) -> Params:
        """A k over the training rows is dropped, by making it a repeat of the least."""
        return {"k": np.where(params["k"] <= batch.stack.n_train[batch.matrix, None], params["k"], params["k"].min())}

    def solve(self, batch: Batch) -> Solution:
        lists, task = _neighbour_lists(batch), batch.task
        solver = partial(knn_scores, batch.stack, batch.scale, lists, task.name == "binary", task.n_outputs)
        return along_path(batch, batch.params["k"].astype("i4"), solver)

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        sorting = SORT_BYTES * min(pairwise.TILE_ROWS, shape.n_rows) * shape.n_train
        working = 24 * shape.n_rows * shape.n_features + max(sorting, 12 * min(LARGEST_TILE, shape.n_train**2))
        per_problem = super().memory(shape, n_candidates, n_outputs).per_problem
        return Memory(8 * shape.n_rows * min(DEEPEST, shape.n_train), per_problem, working)

    def fit_fold(self, fold: Fold) -> Fits:
        """One search serves every k."""
        ks, options = [own["k"] for own in fold.candidates], {"algorithm": "brute"} if fold.on_cuml else {}
        search = fold.library.neighbors.NearestNeighbors(n_neighbors=min(max(ks), len(fold.y)), **options).fit(fold.X)

        def score(X: Array) -> NDArray[Any]:
            labels = fold.y[search.kneighbors(X, return_distance=False)]
            if fold.task.name == "regression":
                return np.array([labels[:, :k].mean(axis=1) for k in ks])
            shares = np.array([_shares(labels[:, :k], max(fold.task.n_outputs, 2)) for k in ks])
            return shares[..., 1] if fold.task.name == "binary" else shares

        yield score, True


def _neighbour_lists(batch: Batch) -> Array:
    """Deep enough that few run out, though some rows are held out. Those made for tuning also serve the refits."""
    n_train = batch.stack.n_train[batch.matrix]
    thinning = (n_train / np.count_nonzero(batch.weight, axis=1)).max()
    needed = thinning * batch.params["k"].max()
    spread = np.sqrt((needed + 4) * (thinning - 1))  # of that number, if rows are held out at random
    # Relatives are held out together, which empties lists. With many features, deeper ones cost less than refilling.
    depth = int(min(max(needed + 6 * spread, batch.n_features.max() / FEATURES_A_NEIGHBOUR), DEEPEST, n_train.max()))
    is_asked = is_filled(batch.n_test, batch.test_index.shape[1])
    of_training_rows = bool((is_asked & (batch.test_index < n_train[:, None])).any())
    lists, had_training_rows = batch.layouts.get(neighbours.nearest, (None, False))
    if lists is None or lists.shape[2] < depth or had_training_rows < of_training_rows:
        lists = neighbours.nearest(batch.stack, batch.scale, depth, of_training_rows)
        batch.layouts[neighbours.nearest] = lists, of_training_rows
    return lists


def _shares(labels: NDArray[np.integer], n_classes: int) -> NDArray[np.float32]:
    """[rows, classes], from the neighbours' labels, nearest first. Of classes that tie, the nearest's is raised."""
    rows = np.arange(len(labels))
    counts = np.bincount((n_classes * rows[:, None] + labels).ravel(), minlength=n_classes * len(rows))
    shares = (counts.reshape(-1, n_classes) / labels.shape[1]).astype("f4")
    winner = rows, labels[rows, np.take_along_axis(shares, labels, axis=1).argmax(axis=1)]
    is_tied = (shares == shares[winner][:, None]).sum(axis=1) > 1
    shares[winner] = np.where(is_tied, np.nextafter(shares[winner], 1), shares[winner])
    return shares
