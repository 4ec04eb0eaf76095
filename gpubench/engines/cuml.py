"""cuML's models, one fit at a time, on matrices that stay on the GPU."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import cupy

from gpubench.engines.base import Failure, Scores
from gpubench.engines.fit_by_fit import FitByFit, Fold, fit_fold
from gpubench.engines.recipes import Library
from gpubench.matrix import Matrix
from gpubench.solvers.cuda import Cuda
from gpubench.solvers.cuda_memory import keeping_chosen_allocator
from gpubench.solvers.team import Array

with keeping_chosen_allocator(cupy):
    from cuml.ensemble import RandomForestClassifier
    from cuml.linear_model import LogisticRegression
    from cuml.naive_bayes import GaussianNB
    from cuml.neighbors import NearestNeighbors
    from cuml.svm import SVC

# In float32 naive Bayes loses its smoothing, and the Lasso and the SVMs stall, which cuML reports as converged.
IN_FLOAT64 = ("naive-bayes", "lasso", "svm-linear", "svm-radial")


class Cuml(FitByFit):
    name = "cuml"

    def __init__(self, algorithm: str, scale: bool) -> None:
        super().__init__(algorithm, scale, Cuda(), LIBRARY.recipes()[algorithm])
        self._uploaded: dict[Matrix, Array] = {}

    def _inputs(self, matrix: Matrix) -> Array:
        """Kept from tuning for the refits, while there is room."""
        if matrix not in self._uploaded:
            if 32 * matrix.values.size > self.device.free_bytes():
                self._uploaded.clear()
            dtype = "f8" if self.algorithm in IN_FLOAT64 else "f4"
            self._uploaded[matrix] = matrix.centred(self.scale, self.device.xp).astype(dtype, copy=False)
        return self._uploaded[matrix]

    def _map(self, folds: Iterator[Fold]) -> Iterable[Scores | Failure]:
        return (fit_fold(self.recipe, fold) for fold in folds)


def _logistic(random_state: int, **arguments: Any) -> LogisticRegression:
    return LogisticRegression(penalty="l1", tol=1e-6, output_type="numpy", **arguments)


_forest = partial(RandomForestClassifier, max_depth=None, output_type="numpy")

LIBRARY = Library(
    logistic=_logistic,
    svc=partial(SVC, output_type="numpy"),
    neighbours=partial(NearestNeighbors, algorithm="brute", output_type="numpy"),
    forest=_forest,
    tree=partial(_forest, n_estimators=1, bootstrap=False, max_features=1.0),
    bayes=partial(GaussianNB, output_type="numpy"),
    vote_share=lambda forest, x: forest.predict_proba(x)[:, 1],  # cuML gives no single trees' votes
)
