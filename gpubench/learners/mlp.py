"""A perceptron with one hidden layer, trained for a fixed number of steps."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Grid, Learner, Memory, Parameter, positive_probability
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.learners.launching import along_path
from gpubench.solvers import mlp
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Scaler, Shape

STEP_PATH = {"hidden": (10,), "steps": (10, 20, 40, 80)}  # stopping early is the network's only regulariser
FIRST_SHIFT = 5.0  # summed over a unit's weights; a larger first step saturates it when there are many features


@storable
class Network(NamedTuple):
    scaler: Scaler
    hidden: NDArray[np.float32]  # [units, features + 1]: a unit's last weight is its bias
    output: NDArray[np.float32]  # [1, units + 1]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return _logistic(_outputs(self.scaler.transform(X), self.hidden, self.output))[:, 0]


@storable
class SoftmaxNetwork(NamedTuple):
    scaler: Scaler
    hidden: NDArray[np.float32]
    output: NDArray[np.float32]  # [classes, units + 1]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        outputs = _outputs(self.scaler.transform(X), self.hidden, self.output)
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@storable
class TraitNetwork(NamedTuple):
    scaler: Scaler
    hidden: NDArray[np.float32]
    output: NDArray[np.float64]  # [1, units + 1], in the trait's own units

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return _outputs(self.scaler.transform(X), self.hidden, self.output)[:, 0]


def _outputs(X: NDArray[Any], hidden: NDArray[Any], output: NDArray[Any]) -> NDArray[Any]:
    return _logistic(X @ hidden[:, :-1].T + hidden[:, -1]) @ output[:, :-1].T + output[:, -1]


def _logistic(x: NDArray[Any]) -> NDArray[Any]:
    return (1 + np.tanh(x / 2)) / 2


class Perceptron(Learner):
    name, description, version = "mlp", "multilayer perceptron", 1
    source = (
        "Riedmiller and Braun (1993). A direct adaptive method for faster backpropagation learning: the RPROP "
        "algorithm. IEEE International Conference on Neural Networks."
    )
    parameters = (Parameter("hidden", int, 1000), Parameter("steps", int, 10**6))
    default_grid: ClassVar[Grid] = {"hidden": (10,), "steps": (100,)}
    threshold = 0.5
    first_shift = np.inf

    def solve(self, batch: Batch) -> Solution:
        """The numbers of steps are a path, so one run serves them all."""
        device, columns, task = batch.stack.device, batch.stack.standardised(batch.scale), batch.task
        solution, sizes, steps = Solution.blank(batch), batch.params["hidden"], batch.params["steps"].astype("i8")
        first_steps = np.minimum(mlp.FIRST_STEP, self.first_shift / batch.stack.n_features.clip(1)).astype("f4")

        def solver(design: mlp.Design, problems: Problems, path: Array) -> Solved:
            first_step = device.xp.asarray(first_steps)[problems.matrix]
            return mlp.mlp_paths(device, problems, design, columns, first_step, path)

        for hidden in np.unique(sizes[batch.is_candidate]).tolist():
            design = mlp.Design(hidden, task.n_outputs, task.name == "regression")
            along_path(batch, steps, partial(solver, design), only=batch.is_candidate & (sizes == hidden), out=solution)
        return solution

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        return Network(*_layers(batch, *state))

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        usual = super().memory(shape, n_candidates, n_outputs)
        scratch = mlp.scratch_bytes(shape.n_features, self.default_grid["hidden"][-1], n_outputs)
        return usual._replace(per_problem=usual.per_problem + scratch)

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return mlp.KERNEL

    def fit_fold(self, fold: Fold) -> Fits:
        """scikit-learn has no RProp. The step count is the model's definition, so reaching it is no failure."""
        options = {"activation": "logistic", "solver": "lbfgs", "alpha": 0, "random_state": fold.seed}
        for own in fold.candidates:
            yield self.fitted(fold, hidden_layer_sizes=(own["hidden"],), max_iter=own["steps"], **options), True

    def fitted(self, fold: Fold, **options: Any) -> Callable[[Array], NDArray[Any]]:
        model = fold.library.neural_network.MLPClassifier(**options).fit(fold.X, fold.y, **fold.fit_params)
        return partial(positive_probability, model) if fold.task.name == "binary" else model.predict_proba


class SoftmaxPerceptron(Perceptron):
    tasks = ("multiclass",)
    description, version = "multilayer perceptron with a softmax output", 1
    default_grid, first_shift = STEP_PATH, FIRST_SHIFT

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        return SoftmaxNetwork(*_layers(batch, *state))


class TraitPerceptron(Perceptron):
    """It learns the standardised trait, so its units change nothing."""

    tasks = ("regression",)
    description, version = "multilayer perceptron with a linear output, fitted by least squares", 1
    default_grid, first_shift = STEP_PATH, FIRST_SHIFT
    threshold = 0.0

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (scaler, hidden, output), (mean, sd) = _layers(batch, *state), batch.trait_scaler
        in_own_units = sd * output
        in_own_units[:, -1:] += mean
        return TraitNetwork(scaler, hidden, in_own_units)

    def fitted(self, fold: Fold, **options: Any) -> Callable[[Array], NDArray[Any]]:
        mean, sd = fold.y.mean(), fold.y.std()
        model = fold.library.neural_network.MLPRegressor(**options).fit(fold.X, (fold.y - mean) / sd)
        return lambda X: mean + sd * model.predict(X)


def _layers(batch: Batch, hidden: NDArray[np.float32], output: NDArray[np.float32]) -> tuple[Scaler, Any, Any]:
    """The solver's weights without their padding, and with each bias moved from first to last."""
    units, features = batch.params["hidden"].item(), batch.n_features.item()
    hidden, output = hidden[:units, : features + 1], output[: batch.task.n_outputs, : units + 1]
    return batch.stack.host_scaler(batch.scale), np.roll(hidden, -1, axis=1), np.roll(output, -1, axis=1)
