"""A perceptron with one hidden layer, trained for a fixed number of steps."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Learner, Parameter, positive_probability
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.learners.launching import side_by_side
from gpubench.solvers import mlp
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.stack import Scaler


@storable
class Network(NamedTuple):
    scaler: Scaler
    hidden: NDArray[np.float32]  # [units, features + 1]: a unit's last weight is its bias
    output: NDArray[np.float32]  # [1, units + 1]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        active = self.scaler.transform(X)
        for layer in (self.hidden, self.output):
            active = (1 + np.tanh((active @ layer[:, :-1].T + layer[:, -1]) / 2)) / 2
        return active[:, 0]


class Perceptron(Learner):
    name, description, version = "mlp", "multilayer perceptron", 1
    source = (
        "Riedmiller and Braun (1993). A direct adaptive method for faster backpropagation learning: the RPROP "
        "algorithm. IEEE International Conference on Neural Networks."
    )
    parameters = (Parameter("hidden", int, 1000), Parameter("steps", int, 10**6))
    default_grid = {"hidden": (10,), "steps": (100,)}
    threshold = 0.5

    def solve(self, batch: Batch) -> Solution:
        device, columns = batch.stack.device, batch.stack.standardised(batch.scale)
        settings = [batch.params["hidden"], batch.params["steps"]]
        return side_by_side(batch, settings, lambda problems, *fits: mlp.mlp_scores(device, problems, columns, *fits))

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (weights,), units, features = state, batch.params["hidden"].item(), batch.n_features.item()
        layers = weights[:units, : features + 1], weights[units:, : units + 1]
        return Network(batch.stack.host_scaler(batch.scale), *layers)

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return mlp.KERNEL

    def fit_fold(self, fold: Fold) -> Fits:
        """scikit-learn has no RProp. The step count is the model's definition, so reaching it is no failure."""
        options = {"activation": "logistic", "solver": "lbfgs", "alpha": 0, "random_state": fold.seed}
        for own in fold.candidates:
            model = fold.library.neural_network.MLPClassifier((own["hidden"],), max_iter=own["steps"], **options)
            yield partial(positive_probability, model.fit(fold.X, fold.y, **fold.fit_params)), True
