"""RAPIDS as its users know it: each split's matrix in a cuDF frame on the device, and models from cuML."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import cudf
import rmm
from cuml.ensemble import RandomForestClassifier
from cuml.linear_model import LogisticRegression
from cuml.naive_bayes import GaussianNB
from cuml.neighbors import NearestNeighbors
from cuml.svm import SVC

from gpubench.engines.base import Failure, Scores
from gpubench.engines.fit_by_fit import FitByFit, Fold, fit_fold
from gpubench.engines.recipes import Library
from gpubench.matrix import Matrix
from gpubench.solvers.cuda import Cuda

FIRST_POOL = 2**28  # bytes; it grows as needed, which leaves room for other workers on the same GPU


class Cuml(FitByFit):
    name = "cuml"

    def __init__(self, algorithm: str, scale: bool) -> None:
        _use_memory_pool()
        super().__init__(algorithm, scale, Cuda(), LIBRARY.recipes()[algorithm])
        self._frames: dict[Matrix, cudf.DataFrame] = {}

    def _inputs(self, matrix: Matrix) -> cudf.DataFrame:
        """Kept from tuning for the refits, while there is room."""
        if matrix not in self._frames:
            if 32 * matrix.values.size > self.device.free_bytes():
                self._frames.clear()
            dtype = "f8" if self.algorithm == "naive-bayes" else "f4"  # its smoothing is below float32's resolution
            self._frames[matrix] = cudf.DataFrame(matrix.centred(self.scale, self.device.xp).astype(dtype, order="F"))
        return self._frames[matrix]

    def _map(self, folds: Iterator[Fold]) -> Iterable[Scores | Failure]:
        return (fit_fold(self.recipe, fold) for fold in folds)


@cache
def _use_memory_pool() -> None:
    """cuML allocates inside its loops. A pool that the user or Dask-CUDA set up stays, as do frames already made."""
    current = rmm.mr.get_current_device_resource()
    if isinstance(current, rmm.mr.CudaMemoryResource):
        rmm.mr.set_current_device_resource(rmm.mr.PoolMemoryResource(current, initial_pool_size=FIRST_POOL))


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
