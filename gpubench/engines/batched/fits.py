"""From each algorithm's candidates to its solver's arrays, and back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from gpubench.engines.base import Problem, Scores
from gpubench.engines.batched.memory import kernel_on_demand
from gpubench.engines.batched.stack import Stack
from gpubench.models import Candidate, gamma_of
from gpubench.solvers.bayes import bayes_scores
from gpubench.solvers.device import Problems
from gpubench.solvers.forest import Settings, forest_scores
from gpubench.solvers.gram import Gram
from gpubench.solvers.knn import knn_scores
from gpubench.solvers.lasso import lasso_paths
from gpubench.solvers.mlp import mlp_scores
from gpubench.solvers.projector import Projector, ThinProjector, is_thin
from gpubench.solvers.svm import one_class_scores, svm_paths
from gpubench.solvers.team import Array
from gpubench.threads import blocks

Fit = Callable[[Stack, Sequence[Problem]], list[Scores]]
PathSolver = Callable[[Problems, Array], tuple[Array, Array]]


def _along_path(
    stack: Stack, problems: Sequence[Problem], parameter: str, solver: PathSolver, falling: bool = False
) -> list[Scores]:
    """Solve each problem's values of `parameter` in the order that keeps every start warm."""
    steps = np.zeros((len(problems), max(len(problem.candidates) for problem in problems)))
    places = []
    for path, problem in zip(steps, problems, strict=True):
        values = np.array([candidate[parameter] for candidate in problem.candidates])
        order = np.argsort(-values if falling else values)
        path[: len(values)] = values[order]
        places.append(np.argsort(order))
    scores, converged = map(stack.device.to_host, solver(stack.pack(problems), stack.xp.asarray(steps)))
    return [
        Scores(scores[row, place, : len(problem.asked)], converged[row, place])
        for row, (problem, place) in enumerate(zip(problems, places, strict=True))
    ]


def _side_by_side(
    stack: Stack, problems: Sequence[Problem], settings: Callable[[Problem, Candidate], tuple], solver: Callable
) -> list[Scores]:
    """Solve every candidate of every problem at once. `solver` gets a column for the problem, then each setting."""
    rows = [(row, *settings(problem, each)) for row, problem in enumerate(problems) for each in problem.candidates]
    columns = map(stack.xp.asarray, np.array(rows, "i4").T.copy())
    scores = stack.device.to_host(solver(stack.pack(problems), *columns))
    parts = np.split(scores, np.cumsum([len(problem.candidates) for problem in problems])[:-1])
    return [Scores(own[:, : len(p.asked)], np.ones(len(own), bool)) for p, own in zip(problems, parts, strict=True)]


def lasso(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def solver(packed: Problems, lambdas: Array) -> tuple[Array, Array]:
        paths = lasso_paths(stack.device, packed, *stack.lasso_inputs, lambdas)
        return paths.scores, paths.converged

    return _along_path(stack, problems, "lambda", solver, falling=True)


def knn(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def solver(packed: Problems, ks: Array) -> tuple[Array, Array]:
        return knn_scores(stack.device, packed, stack.rankings, ks.astype("i4")), ks > 0

    return _along_path(stack, problems, "k", solver)


def svm_linear(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def projector_of(gram: Gram, place: int) -> Projector:
        matrix = stack.matrices[place]
        if is_thin(matrix.train_rows, matrix.features):
            return ThinProjector(stack.device, matrix.centred(stack.scale, stack.xp)[: matrix.train_rows])
        return _projector(stack, gram, place)

    patience = stack.device.smo_patience // 3  # one projector serves the whole grid, where each gamma needs its own
    solver = partial(svm_paths, projector_of, patience, stack.device, _stored(stack, stack.products))
    return _along_path(stack, problems, "C", solver)


def svm_radial(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    return _radial("C", partial(svm_paths, partial(_projector, stack), stack.device.smo_patience), stack, problems)


def _projector(stack: Stack, gram: Gram, place: int) -> Projector:
    rows = stack.matrices[place].train_rows
    return Projector(stack.device, gram.values[place, :rows, :rows])


def _radial(parameter: str, solver: Callable, stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    results = [Scores.blank(problem) for problem in problems]
    on_demand = kernel_on_demand(problems[0].matrix.features, len(problems[0].candidates))
    stored = None if on_demand else stack.device.aligned(stack.squared_distances.shape, "f4")
    for gammas, chosen in _by_gamma(stack, problems):
        gram = _on_demand(stack, gammas) if on_demand else _stored(stack, _exponentiate(stack, gammas, stored))
        parts = [
            replace(problems[row], candidates=[problems[row].candidates[c] for c in cs]) for row, cs in chosen.items()
        ]
        solved = _along_path(stack, parts, parameter, partial(solver, stack.device, gram))
        for (row, candidates), scores in zip(chosen.items(), solved, strict=True):
            results[row].values[candidates], results[row].converged[candidates] = scores.values, scores.converged
    return results


def _stored(stack: Stack, kernels: Array) -> Gram:
    return Gram(kernels, stack.xp.zeros(len(kernels), "f4"), False)


def _on_demand(stack: Stack, gammas: dict[int, float]) -> Gram:
    each = np.array([gammas.get(place, 0) for place in range(len(stack.matrices))], "f4")
    return Gram(stack.columns32, stack.xp.asarray(each), True)


def _exponentiate(stack: Stack, gammas: dict[int, float], out: Array) -> Array:
    def fill(part: tuple[int, slice]) -> None:
        stack.xp.multiply(stack.squared_distances[part], np.float32(-gammas[part[0]]), out=out[part])
        stack.xp.exp(out[part], out=out[part])

    stack.device.each(fill, product(gammas, blocks(stack.train_rows, stack.device.share(stack.train_rows))))
    return out


def _by_gamma(stack: Stack, problems: Sequence[Problem]) -> Iterator[tuple[dict[int, float], dict[int, list[int]]]]:
    """Rounds in which each matrix has one gamma: those gammas, and the candidates of each problem that use them."""
    turns: dict[int, dict[float, int]] = defaultdict(dict)
    rounds: dict[int, tuple[dict, dict]] = defaultdict(lambda: ({}, defaultdict(list)))
    for row, problem in enumerate(problems):
        place = stack.place[problem.matrix]
        for index, candidate in enumerate(problem.candidates):
            gamma = gamma_of(candidate, problem.matrix.features)
            gammas, chosen = rounds[turns[place].setdefault(gamma, len(turns[place]))]
            gammas[place] = gamma
            chosen[row].append(index)
    return iter(rounds.values())


def _trees(bagged: bool, stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def settings(problem: Problem, candidate: Candidate) -> tuple:
        return candidate.get("trees", 1), candidate.get("mtry", problem.matrix.features), candidate.get("min_leaf", 1)

    def solver(packed: Problems, *columns: Array) -> Array:
        return forest_scores(stack.device, packed, stack.tree_table, Settings(*columns), bagged)

    return _side_by_side(stack, problems, settings, solver)


def naive_bayes(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def solver(packed: Problems, _: Array) -> Array:
        return bayes_scores(stack.device, packed, stack.shared.columns.values)

    return _side_by_side(stack, problems, lambda *_: (), solver)


def mlp(stack: Stack, problems: Sequence[Problem]) -> list[Scores]:
    def solver(packed: Problems, *columns: Array) -> Array:
        return mlp_scores(stack.device, packed, stack.columns32, *columns)

    return _side_by_side(stack, problems, lambda _, candidate: (candidate["hidden"], candidate["steps"]), solver)


FITS: dict[str, Fit] = {
    "lasso": lasso,
    "svm-linear": svm_linear,
    "svm-radial": svm_radial,
    "knn": knn,
    "forest": partial(_trees, True),
    "tree": partial(_trees, False),
    "naive-bayes": naive_bayes,
    "mlp": mlp,
    "one-class": partial(_radial, "nu", one_class_scores),
}
