"""With cuML installed and no GPU: the arguments that it is given are ones that it takes."""

import inspect
from importlib.util import find_spec

import numpy as np
import pytest

from gpubench.engines.fit_by_fit import fold_of
from gpubench.learners import LEARNERS
from tests.support import batch_of, continuous, problem

# Not imported here: that would change CuPy's allocator for every test.
pytestmark = pytest.mark.skipif(not find_spec("cuml"), reason="cuML is not installed")
RETURNS = {
    "decision_function": lambda rows, model: np.zeros(rows),
    "predict_proba": lambda rows, model: np.zeros((rows, 2)),
    "predict_log_proba": lambda rows, model: np.zeros((rows, 2)),
    "kneighbors": lambda rows, model: np.zeros((rows, model.n_neighbors), int),
}


class Checked:
    """A real cuML estimator, whose methods are checked against their signatures and not run."""

    n_iter_ = 1

    def __init__(self, model):
        self.model = model

    def __getattr__(self, name):
        def call(x, *args, **keywords):
            inspect.signature(getattr(self.model, name)).bind(x, *args, **keywords)
            return self if name == "fit" else RETURNS[name](len(x), self.model)

        return call


class CheckedLibrary:
    """cuML or a part of it, whose classes make `Checked` estimators."""

    __name__ = "cuml"

    def __init__(self, part):
        self.part = part

    def __getattr__(self, name):
        return CheckedLibrary(getattr(self.part, name))

    def __call__(self, **arguments):
        return Checked(self.part(**arguments))


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("algorithm", [name for name, learner in LEARNERS.items() if learner.cuml_dtype])
def test_arguments(algorithm, precomputed):
    import cuml

    own = problem(algorithm, *continuous(), balanced=LEARNERS[algorithm].takes_class_weights)
    every_candidate = range(len(own.candidates))
    fold = fold_of(CheckedLibrary(cuml), batch_of([own]), 0, every_candidate, np.zeros((240, 180)), precomputed)
    with cuml.using_output_type("numpy"):
        scores = np.vstack([score(fold.rows(own.test_index)) for score, _ in LEARNERS[algorithm].fit_fold(fold)])
    assert scores.shape == (len(own.candidates), len(own.test_index))
