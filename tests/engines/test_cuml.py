"""With cuML installed and no GPU: the arguments that it is given are ones that it takes."""

import inspect
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from gpubench.engines import NOT_IN_CUML
from gpubench.engines.fit_by_fit import fold_of
from gpubench.models import ALGORITHMS
from tests.support import continuous, problem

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
        assert model.output_type == "numpy"
        self.model = model

    def __getattr__(self, name):
        def call(x, *args, **keywords):
            inspect.signature(getattr(self.model, name)).bind(x, *args, **keywords)
            return self if name == "fit" else RETURNS[name](len(x), self.model)

        return call


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name not in NOT_IN_CUML])
def test_arguments(algorithm, precomputed):
    from gpubench.engines.cuml import LIBRARY

    makers = {name: make for name, make in vars(LIBRARY).items() if name != "vote_share"}
    library = replace(LIBRARY, **{name: lambda make=make, **own: Checked(make(**own)) for name, make in makers.items()})
    own = problem(algorithm, *continuous(), balanced=ALGORITHMS[algorithm].takes_class_weights)
    fold = fold_of(own, range(len(own.candidates)), np.zeros((240, 180)), precomputed)
    fits = list(library.recipes()[algorithm](fold))
    assert [scores.shape for scores, _ in fits] == [own.asked.shape] * len(own.candidates)
