"""One fit at a time: the only loop over fits. It serves scikit-learn, cuML and users' own estimators."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from multiprocessing import current_process
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gpubench._utils.arrays import runs
from gpubench._utils.threads import thread_count
from gpubench.engines.base import Engine, reason_for
from gpubench.learners import Learner
from gpubench.learners.base import Fold
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.learners.svm import gamma_of
from gpubench.learners.user_estimator import UserEstimator
from gpubench.solvers import pairwise
from gpubench.solvers.backends.cuda_memory import keeping_chosen_allocator
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Scaler, Stack

WORTH_A_KERNEL = 100  # features, from which even one fit is faster on a precomputed kernel


class Fitted(NamedTuple):
    scores: NDArray[np.floating]  # [candidates, test rows, outputs]
    converged: NDArray[np.bool_]
    state: tuple[Any, ...]  # if it is to be kept: the last model's scoring function, and any of `Fold.models`
    weights: NDArray[Any]  # its own, if they are wanted


class LibraryModel(NamedTuple):
    engine: "FitByFit"
    scaler: Scaler
    score: Callable[[Array], NDArray[Any]]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        with _returning_host_arrays(self.engine.library):
            scores = self.score(self.engine.device.xp.asarray(self.scaler.transform(X), self.engine.dtype))
        return np.ravel(scores) if np.size(scores) == len(X) else np.reshape(scores, (len(X), -1))


class FitByFit(Engine):
    def __init__(self, learner: Learner, device: Device, library: str) -> None:
        """`library` is a package with scikit-learn's layout and interface."""
        super().__init__(learner, device)
        with keeping_chosen_allocator(device.xp) if device.name == "cuda" else nullcontext():
            self.library = import_module(library)
        self.dtype = learner.cuml_dtype if library == "cuml" else "f8"
        self.at_once = thread_count() if device.name == "cpu" else 1
        self.kernel_seconds = 0.0
        self._last_pairwise: dict[tuple[Stack, int], Array] = {}  # tuning leaves it for the refits

    def predictor(self, batch: Batch, solution: Solution) -> Predictor:
        stack = batch.stack.part(slice(matrix := int(batch.matrix[0]), matrix + 1), batch.stack.device)
        scaler = Scaler(0.0, 1.0) if self._takes_raw_values(batch) else stack.host_scaler(batch.scale)
        score, *models = solution.state
        return (self.learner.exported(models[0], scaler) if models else None) or LibraryModel(self, scaler, score)

    def _solve(self, batch: Batch) -> Solution:
        """In processes, since small fits hold the GIL. A Dask worker may not start any: its cluster has the cores."""
        solution, owners = Solution.blank(batch), list[tuple[int, NDArray[np.intp]]]()
        with parallel_config("loky", inner_max_num_threads=1), threadpool_limits(1, "openmp"):
            parallel = Parallel(1 if current_process().daemon or batch.keep_state else self.at_once)
            fits = (
                delayed(fit_fold)(self.learner, *own, batch.keep_state, batch.explain)
                for own in self._folds(batch, owners)
            )
            results = parallel(fits)
        for (problem, candidates), fitted in zip(owners, results, strict=True):
            if isinstance(fitted, str):
                solution.failure[problem] = fitted
                continue
            solution.scores[problem, candidates, : batch.n_test[problem]] = fitted.scores
            solution.converged[problem, candidates], solution.state = fitted.converged, fitted.state
            solution.weights[problem, : len(fitted.weights)] = fitted.weights
        return solution

    def _folds(self, batch: Batch, owners: list[tuple[int, NDArray[np.intp]]]) -> Iterator[tuple[Fold, Any]]:
        """Each with its rows to score. They are made as they are needed, so that few kernels exist at once.

        Each one's problem and candidates are added to `owners`.
        """
        for run in runs(batch.matrix):
            own = batch.take(run)
            for inputs, precomputed, chosen in self._inputs(own):
                for problem in np.flatnonzero(chosen.any(axis=1)).tolist():
                    owners.append((run.start + problem, candidates := np.flatnonzero(chosen[problem])))
                    fold = fold_of(self.library, own, problem, candidates, inputs, precomputed)
                    yield fold, own.test_index[problem, : own.n_test[problem]]

    def _inputs(self, batch: Batch) -> Iterator[tuple[Array, bool, NDArray[np.bool_]]]:
        """For problems on one matrix: the matrix or each kernel, whether it is one, and the candidates that use it."""
        matrix = int(batch.matrix[0])
        stack = batch.stack.part(slice(matrix, matrix + 1), self.device)
        if not self._wants_kernel(stack, batch):
            X = stack.columns_of(0).T if self._takes_raw_values(batch) else stack.centred(0, batch.scale)
            yield self.device.xp.ascontiguousarray(X, self.dtype), False, batch.is_candidate
            return
        if (key := (batch.stack, matrix)) not in self._last_pairwise:
            self._last_pairwise = {key: self._pairwise(stack, batch.scale)}
        if self.learner.pairwise_kernel == "linear":
            yield self._last_pairwise[key], True, batch.is_candidate
            return
        gammas = gamma_of(batch.params, batch.n_features)
        for gamma in np.unique(gammas[batch.is_candidate]).tolist():
            start, kernel = time.perf_counter(), self.device.xp.exp(-gamma * self._last_pairwise[key])
            self.kernel_seconds += time.perf_counter() - start
            yield kernel, True, batch.is_candidate & (gammas == gamma)

    def _takes_raw_values(self, batch: Batch) -> bool:
        """A user's estimator that is not to be scaled may need the features as they are: counts, say."""
        return isinstance(self.learner, UserEstimator) and not batch.scale

    def _wants_kernel(self, stack: Stack, batch: Batch) -> bool:
        repays = stack.n_features[0] >= WORTH_A_KERNEL or batch.n_candidates[0] > 1
        fits = 8 * (4 + self.at_once) * stack.shape.n_rows * stack.shape.n_train < self.device.free_bytes() / 2
        needs_features = batch.keep_state or (batch.explain and batch.task.name == "multiclass")
        return bool(self.learner.pairwise_kernel and repays and fits and not needs_features)

    def _pairwise(self, stack: Stack, scale: bool) -> Array:
        start, out = time.perf_counter(), self.device.xp.empty((stack.shape.n_rows, stack.shape.n_train))
        finish = pairwise.products if self.learner.pairwise_kernel == "linear" else pairwise.squared_distances
        centred = stack.centred(0, scale)
        pairwise.fill_pairwise(self.device, centred, centred[: stack.shape.n_train], finish, out)
        self.kernel_seconds += time.perf_counter() - start
        return out


def fold_of(
    library: Any, batch: Batch, problem: int, candidates: Iterable[int], inputs: Array, precomputed: bool
) -> Fold:
    train_index, every_candidate = np.flatnonzero(batch.weight[problem]), batch.candidates_of(problem)
    weight = batch.weight[problem, train_index].astype("f8")
    return Fold(
        task=batch.task,
        library=library,
        inputs=inputs,
        precomputed=precomputed,
        train_index=train_index,
        y=batch.y[problem, train_index].astype("f8" if batch.task.name == "regression" else "i4"),
        fit_params={"sample_weight": weight} if np.ptp(weight) else {},
        n_features=int(batch.n_features[problem, 0]),
        seed=int(batch.seed[problem]) % 2**31,
        candidates=[every_candidate[place] for place in candidates],
    )


def fit_fold(
    learner: Learner, fold: Fold, test_index: NDArray[np.integer], keep: bool, explain: bool = False
) -> Fitted | str:
    """Or else why it failed: one bad fit must not end the study."""
    scores, converged = [], []
    try:
        # Learners report convergence themselves.
        with warnings.catch_warnings(action="ignore"), _returning_host_arrays(fold.library):
            X_test = fold.rows(test_index)
            for score, has_converged in learner.fit_fold(fold):
                scores += list(lines := np.reshape(score(X_test), (-1, len(test_index), fold.task.n_outputs)))
                converged += [has_converged] * len(lines)
            weights = learner.weights_of(fold.models[0], fold) if explain else np.zeros(0)
    except Exception as error:
        return reason_for(error)
    return Fitted(
        np.array(scores, fold.task.score_dtype), np.array(converged), (score, *fold.models) if keep else (), weights
    )


def _returning_host_arrays(library: Any) -> Any:
    return library.using_output_type("numpy") if library.__name__ == "cuml" else nullcontext()
