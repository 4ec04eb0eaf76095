"""A fitted model is a fitted preprocessor and a solver's state."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.threads import blocks
from gpubench.engines.base import Engine
from gpubench.learners.batch import Predictor
from gpubench.preprocessing.preprocessor import Preprocessor
from gpubench.resampling.evaluation import Cells, plan_refits
from gpubench.resampling.matrices import Matrices
from gpubench.solvers.backends.device import Device
from gpubench.solvers.stack import Stack
from gpubench.tasks import Task

VALUES_AT_ONCE = 2**22  # of new samples, or of their distances from the training samples


@dataclass(frozen=True, eq=False)
class FittedModel:
    task: Task
    device: Device  # that preprocesses
    preprocessor: Preprocessor
    predictor: Predictor
    params: dict[str, Any]  # the winning candidate, and what a remedy decided
    threshold: float
    n_train: int
    converged: bool

    def decision_function(self, X: NDArray[Any]) -> NDArray[np.float32]:
        """`X` has the features that the model was given, before any was dropped. It may have gaps."""
        scores = np.zeros((len(X), self.task.n_outputs), "f4")
        for block in blocks(len(X), -(-VALUES_AT_ONCE // max(X.shape[1], self.n_train))):
            prepared = self.preprocessor.transform(Stack.of(self.device, [X[block]], [0]))
            scores[block, 0] = self.predictor.decision_function(self.device.to_host(prepared.columns_of(0)).T)
        return scores

    def decide(self, scores: NDArray[np.float32]) -> NDArray[Any]:
        return self.task.predict(scores, np.float64(self.threshold))


def fit_model(engine: Engine, matrices: Matrices, name: str, remedy: str) -> FittedModel:
    """On the training rows of the only matrix, which was prepared `for_new_samples`."""
    refits = plan_refits(engine, matrices, name, Cells(np.zeros(1, np.intp), np.zeros(1), np.array([remedy])))
    # A solver must have a row to score. Any will do.
    batch = replace(refits.batch, keep_state=True, test_index=np.zeros((1, 1), "i4"), n_test=np.ones(1, "i4"))
    solution = engine.solve(batch)
    if reason := refits.tuning.failure[0] or solution.failure[0]:
        raise InputError(f"{name} cannot be refitted: {reason}. Name another with --model.")
    return FittedModel(
        task=batch.task,
        device=matrices.stack.device,
        preprocessor=matrices.preprocessor,
        predictor=engine.predictor(batch, solution),
        params=batch.candidates_of(0)[0] | refits.settled.get(0, {}),
        threshold=float(refits.threshold[0]),
        n_train=int(matrices.stack.n_train[0]),
        converged=bool(solution.converged.all()),
    )
