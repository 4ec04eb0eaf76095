"""k nearest neighbours, by Euclidean distance. The model is its training samples."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Params, Solution
from gpubench.learners.launching import along_path
from gpubench.solvers import pairwise
from gpubench.solvers.backends.device import SORT_BYTES
from gpubench.solvers.backends.team import Array
from gpubench.solvers.knn import JUST_OVER_HALF, knn_scores
from gpubench.solvers.stack import Shape

_rankings = partial(pairwise.pairwise_of, finish=pairwise.rankings, dtype="u4", by_training_row=False)


class NearestNeighbours(Learner):
    name, description, version = "knn", "k-nearest neighbours", 1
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
        device, rankings = batch.stack.device, batch.layout(_rankings)
        ks = batch.params["k"].astype("i4")
        return along_path(batch, ks, lambda problems, path: knn_scores(device, problems, rankings, path))

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        sorting = SORT_BYTES * min(pairwise.TILE_ROWS, shape.n_rows) * shape.n_train
        per_problem = super().memory(shape, n_candidates, n_outputs).per_problem
        return Memory(4 * shape.n_rows * shape.n_train, per_problem, 24 * shape.n_rows * shape.n_features + sorting)

    def fit_fold(self, fold: Fold) -> Fits:
        """One search serves every k."""
        ks, options = [own["k"] for own in fold.candidates], {"algorithm": "brute"} if fold.on_cuml else {}
        search = fold.library.neighbors.NearestNeighbors(n_neighbors=min(max(ks), len(fold.y)), **options).fit(fold.X)

        def score(X: Array) -> NDArray[Any]:
            votes = fold.y[search.kneighbors(X, return_distance=False)]
            shares = np.array([votes[:, :k].mean(axis=1) for k in ks])
            return np.where((shares == 0.5) & (votes[:, 0] == 1), JUST_OVER_HALF, shares)

        yield score, True
