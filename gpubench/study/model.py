"""One of a study's models: an algorithm, and the values that the user gave for its parameters."""

import math
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_serializer, model_validator

from gpubench._utils.wording import unknown
from gpubench.learners import LEARNERS, LEARNERS_BY_TASK, Learner
from gpubench.learners.base import LARGEST_NUMBER, Parameter
from gpubench.learners.user_estimator import UserEstimator

ESTIMATOR = "estimator"
"""The algorithm of a model that wraps the user's own scikit-learn-compatible estimator."""

TASK_WORDS = {"binary": "two classes", "multiclass": "many classes", "regression": "a continuous trait"}


class Model(BaseModel):
    """Written flat, as in `{algorithm = "knn", k = [1, 3]}`. One value fixes a parameter; several are tuned."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    algorithm: str
    scale: bool = True  # but false for a user's estimator, which may have steps of its own, or need counts
    estimator: Any = None  # a scikit-learn-compatible estimator; in a file, only its description
    grid: dict[str, tuple[Any, ...]] = {}
    _task: str = "binary"  # the study sets it, once its labels are read

    @property
    def learner(self) -> Learner:
        if self.algorithm == ESTIMATOR:
            return UserEstimator(self.estimator)
        return LEARNERS_BY_TASK[self._task][self.algorithm]

    def for_task(self, task: str) -> Self:
        if self.algorithm == ESTIMATOR:
            _check_kind_of_estimator(self.estimator, task)
        elif self.algorithm not in (learners := LEARNERS_BY_TASK[task]):
            raise ValueError(
                f"{self.algorithm} cannot predict {TASK_WORDS[task]}. Choose --models from "
                f"{', '.join(sorted(learners))}"
            )
        else:
            parameters = {parameter.name: parameter for parameter in learners[self.algorithm].parameters}
            for name, values in self.grid.items():
                if name not in parameters:
                    raise ValueError(f"for {TASK_WORDS[task]}, {self.algorithm} has no parameter {name}. Leave it out")
                _number(parameters[name], max(values))
        (model := self.model_copy())._task = task
        return model

    @property
    def candidate_count(self) -> int:
        """At most: on a small matrix some candidates may coincide."""
        return self.learner.count_candidates(self.grid)

    def method(self) -> dict[str, Any]:
        """What decides its results besides the user's settings: the learner's version, and the grid really used."""
        grid = self.learner.grid(self.grid)
        # Rounded, since the last digit of a default may differ between machines.
        rounded = {name: [float(f"{v:.12g}") if type(v) is float else plain(v) for v in grid[name]] for name in grid}
        return {"version": self.learner.version, "grid": rounded}

    def settings(self) -> dict[str, Any]:
        """The flat form, with the estimator itself."""
        own = {"algorithm": self.algorithm, "scale": self.scale, "estimator": self.estimator}
        return {name: value for name, value in own.items() if value is not None} | self.grid

    @model_serializer(when_used="json")
    def _as_plain_data(self) -> dict[str, Any]:
        flat = self.settings() | {name: list(map(plain, values)) for name, values in self.grid.items()}
        return flat | ({"estimator": _describe(self.estimator)} if self.algorithm == ESTIMATOR else {})

    @model_validator(mode="before")
    @classmethod
    def _gather_grid(cls, settings: dict[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in settings.items() if name in cls.model_fields}
        grid = {**own.get("grid", {}), **{name: value for name, value in settings.items() if name not in own}}
        algorithm = own.get("algorithm")
        if algorithm == ESTIMATOR:
            return {"scale": False} | own | {"grid": {name: _listed(values) for name, values in grid.items()}}
        if not isinstance(algorithm, str) or algorithm not in LEARNERS:
            raise ValueError(unknown("algorithm", algorithm, sorted(LEARNERS)))
        return own | {"grid": {name: _numbers(algorithm, name, grid[name]) for name in sorted(grid)}}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.algorithm == ESTIMATOR) != (self.estimator is not None):
            raise ValueError("give either an algorithm or an estimator")
        if self.algorithm == ESTIMATOR:
            _check_estimator(self.estimator, self.grid)
        elif both := self.learner.replaced_by(self.grid) & self.grid.keys():
            raise ValueError(f"{' and '.join(sorted(both))} set the same thing: keep one")
        return self


def plain(value: Any) -> Any:
    """A parameter's value as TOML and JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str) else repr(value)


def _describe(estimator: Any) -> str:
    """Every parameter, since `repr` shortens long lists of them."""
    kind, parameters = type(estimator), sorted(estimator.get_params().items())
    return (
        f"{kind.__module__}.{kind.__qualname__}({', '.join(f'{name}={_stable(value)}' for name, value in parameters)})"
    )


def _stable(value: Any) -> str:
    return getattr(value, "__qualname__", None) or " ".join(repr(value).split())


def _listed(values: Any) -> tuple[Any, ...]:
    listed = tuple(values) if isinstance(values, list | tuple | range | np.ndarray) else (values,)
    if not listed:
        raise ValueError("a parameter needs at least one value")
    return listed


def _numbers(algorithm: str, name: str, values: Any) -> tuple[float, ...]:
    learners = [own[algorithm] for own in LEARNERS_BY_TASK.values() if algorithm in own]
    parameters = {parameter.name: parameter for learner in learners for parameter in learner.parameters}
    parameters |= {parameter.name: parameter for parameter in LEARNERS[algorithm].parameters}  # the widest limits
    if name not in parameters:
        raise ValueError(unknown(f"{algorithm} parameter", name, (*parameters, "scale")))
    return tuple(sorted({_number(parameters[name], value) for value in _listed(values)}))


def _number(parameter: Parameter, value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    name, largest = parameter.name, parameter.largest
    if parameter.kind is int:
        if number.is_integer() and 1 <= number <= largest:
            return int(number)
        raise ValueError(f"{name} must be a whole number from 1 to {largest:,}, but is {value!r}")
    if 1 / LARGEST_NUMBER <= number < largest:
        return number
    raise ValueError(
        f"{name} must be a number above 0 ({1 / LARGEST_NUMBER:g} at least) and below {largest:g}, but is {value!r}"
    )


def _check_estimator(estimator: Any, grid: dict[str, Any]) -> None:
    if isinstance(estimator, str):
        raise ValueError("a file only describes an estimator. Pass the estimator itself, from Python")
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise ValueError(f"{estimator!r} is not an instance of a scikit-learn-compatible estimator")
    for name in grid.keys() - estimator.get_params():
        raise ValueError(unknown(f"{type(estimator).__name__} parameter", name, estimator.get_params()))


def _check_kind_of_estimator(estimator: Any, task: str) -> None:
    kind = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind == {"multiclass": "regressor", "regression": "classifier"}.get(task, "none"):
        raise ValueError(f"{type(estimator).__name__} is a {kind}, and cannot predict {TASK_WORDS[task]}")
