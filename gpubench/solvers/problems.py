"""What the solvers take and give. A problem is one fit: a matrix, its labels and its training rows."""

from typing import Any, NamedTuple

from gpubench.solvers.backends.team import Array


class Problems(NamedTuple):
    """P problems on a stack of matrices, as device arrays. A matrix's training rows come first."""

    matrix: Array  # int32 [P]: its place in the stack
    n_train: Array  # int32 [P]: that matrix's training rows
    n_rows: Array  # int32 [P]: its training and test rows
    n_features: Array  # int32 [P]
    sign: Array  # float32 [P, training rows]: a row's weight, 0 if held out; negated for the negative of two classes
    test_index: Array  # uint32 [P, test rows]: the rows to score
    n_test: Array  # int32 [P]
    seed: Array  # uint64 [P]
    target: Array  # float32 [P, training rows]: the class's number, or the standardised trait; unused for two classes


class Solved(NamedTuple):
    """With many classes, `scores` has a last axis for them. A trait's scores are standardised, as its `target` is."""

    scores: Array  # float32 [P, steps of a parameter's path, test rows], or with no path [P, test rows]
    converged: Array = None  # bool [P, steps], for a method that may stop short
    state: tuple[Any, ...] = ()  # device arrays that hold the fitted model, after a launch of one fit
    weights: Array = None  # [P, features or rows]: what each problem's last fit makes of them, if that was asked for
