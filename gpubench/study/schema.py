"""The validated study: every setting that can change a result."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.io.source import Source, source_from
from gpubench.study.layers import GIVEN, NOT_FILES, SHORTHAND, Settings, flatten, listed
from gpubench.study.model import TASK_WORDS, Model
from gpubench.tasks import TASKS, BinaryTask, Task, task_of_labels

MONTE_CARLO, BY_COLUMN, EXTERNAL = "monte-carlo", "column", "external"
FEATURE_RULES = ("all", "fast", "slow", "low-variance")
SET_SIZE = 50
TRAIT_BASELINE = "gblup"
NEED_INNER_FOLDS = ("threshold", "clean")  # the remedies that work from out-of-fold scores
FILE_KEYS = (
    *(name for name, field in Source.model_fields.items() if field.annotation == Path | None),
    "test",
    "test_labels",
)

Level = TypeVar("Level")
Levels = Annotated[
    tuple[Level, ...],
    BeforeValidator(listed),
    AfterValidator(lambda levels: tuple(dict.fromkeys(levels)) or _refuse("needs at least one value")),
]
Rate = Annotated[float, Field(ge=0, lt=1), AfterValidator(abs)]
Remedy = Literal["none", "class-weights", "threshold", "clean"]
FeatureSet = str | tuple[str, ...]
Files = Annotated[tuple[str, ...], BeforeValidator(lambda paths: [str(path) for path in paths]), Field(min_length=1)]


def _refuse(message: str) -> Any:
    raise ValueError(message)


def folds_of(scheme: str) -> int:
    """How many splits one repeat of a scheme gives."""
    return int(scheme.removesuffix("-fold")) if scheme.endswith("-fold") else 1


class Study(Source):
    """Every setting that can change a result. Keywords are the keys of a study file, shorthand included."""

    datasets: dict[str, Source] = Field(default={})
    positives: dict[str, Files] = Field(default={})
    negatives: dict[str, Files] = Field(default={"given": ("given",)}, min_length=1)
    negative_shuffle: Literal["separate", "pooled"] = "separate"
    relatives: Levels[Literal["group", "ignore"]] = ("group",)
    shuffles: int = Field(default=100, ge=2, le=10_000)
    feature_sets: dict[str, FeatureSet] = Field(default={"all": "all"}, min_length=1)
    balance: bool = False

    noise: Levels[Rate] = (0.0,)
    flip: Literal["both", "positives", "negatives"] = "both"
    remedies: Levels[Remedy] = ("none",)

    schemes: Levels[str] = (MONTE_CARLO,)
    repeats: int = Field(default=10, ge=1, le=10_000)
    test_size: float = Field(default=0.3, gt=0, lt=1)
    inner_folds: int = Field(default=10, ge=2, le=1000)
    max_correlation: float = Field(default=0.99, gt=0, le=1)

    test: Path | None = None
    test_labels: Path | None = None
    metric: str | None = None  # by default, the task's own
    importance: Literal["auto", "permutation", "none"] = "auto"

    models: dict[str, Model] = Field(min_length=1)
    engine: Literal["auto", "batched", "cuml", "sklearn"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: int = Field(default=0, ge=0, lt=2**63)
    predictions: bool = True
    _chose_models: bool = True  # or else a trait adds its baseline to the default ones

    def __init__(self, *layers: Mapping[str, Any], **settings: Any) -> None:
        try:
            super().__init__(**flatten(*layers, settings))
        except ValidationError as error:
            raise InputError(_faults(error, [*type(self).model_fields, *SHORTHAND])) from None
        self._chose_models = any(
            layer.get(key) is not None for layer in (*layers, settings) for key in ("models", "preset")
        )

    @classmethod
    def from_file(cls, path: str | Path, **settings: Any) -> Self:
        """Keywords override the file. Paths in the file are relative to it."""
        try:
            written = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
        return cls(_with_paths(written, lambda file: str(Path(path).parent / Path(file).expanduser())), **settings)

    def updated(self, **settings: Any) -> Self:
        """A copy with these settings on top."""
        if not settings:
            return self
        study = type(self)(dict(self), **settings)
        study._chose_models = self._chose_models or any(settings.get(key) is not None for key in ("models", "preset"))
        return study

    def for_task(self, task: str) -> Self:
        """Once the labels are read: with the defaults that depend on them. Settings that do not apply are refused."""
        models: dict[str, Any] = (
            self.models if self._chose_models or task != "regression" else {TRAIT_BASELINE: {}} | self.models
        )
        metric = self.metric or (None if task == "regression" else TASKS[task].main_metric)
        return self.updated(task=task, models=models, metric=metric)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Study) and dict(self) == dict(other)

    def source(self, **changes: Any) -> Source:
        """The study's reading settings, with these on top."""
        return source_from(**self.model_dump(include=set(Source.model_fields)) | changes)

    def to_plain(self) -> Settings:
        """The whole study as a file holds it, with absolute paths."""
        return _with_paths(self.model_dump(mode="json", exclude_none=True), lambda file: str(Path(file).absolute()))

    @property
    def needs_inner_folds(self) -> bool:
        tuned = any(model.candidate_count > 1 for model in self.models.values())
        return tuned or bool(set(NEED_INNER_FOLDS) & set(self.remedies))

    def task_for(self, labels: NDArray[Any], classes: tuple[str, ...]) -> Task:
        return task_of_labels(labels, self.metric, self.flip, len(classes))

    @property
    def repeats_by_scheme(self) -> dict[str, int]:
        """Beside Monte Carlo, a k-fold scheme is repeated until it has as many splits.

        Repeats on a test set differ only by their flips, so without noise there is one.
        """
        repeats = {
            own: -(-self.repeats // (folds_of(own) if MONTE_CARLO in self.schemes else 1)) for own in self.schemes
        }
        return repeats | (
            {EXTERNAL: self.repeats if any(self.noise) else 1} if self.test or EXTERNAL in repeats else {}
        )

    @field_validator("schemes")
    @classmethod
    def _check_schemes(cls, schemes: tuple[str, ...]) -> tuple[str, ...]:
        for scheme in set(schemes) - {MONTE_CARLO, BY_COLUMN, EXTERNAL}:
            if not re.fullmatch(r"[1-9]\d{0,5}-fold", scheme) or folds_of(scheme) < 2:
                raise ValueError(f"{scheme!r} is neither monte-carlo nor K-fold with 2 folds or more, such as 10-fold")
        return schemes

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, metric: str | None, info: ValidationInfo) -> str | None:
        task = info.data.get("task")
        known = dict.fromkeys(name for own in ([TASKS[task]] if task else TASKS.values()) for name in own.metric_names)
        if (name := metric and re.sub(r"[ -]", "_", metric.lower())) not in (None, *known):
            raise ValueError((f"for {TASK_WORDS[task]}, " if task else "") + unknown("metric", metric, known))
        return name

    @field_validator("models")
    @classmethod
    def _give_models_the_task(cls, models: dict[str, Model], info: ValidationInfo) -> dict[str, Model]:
        task = info.data.get("task")
        return {name: model.for_task(task) for name, model in models.items()} if task else models

    @field_validator("feature_sets")
    @classmethod
    def _check_feature_sets(cls, sets: dict[str, FeatureSet]) -> dict[str, FeatureSet]:
        for name, chosen in sets.items():
            if not chosen:
                raise ValueError(f"{name!r} lists no feature")
            if isinstance(chosen, str) and chosen not in FEATURE_RULES:
                raise ValueError(f"{unknown('feature set', chosen, FEATURE_RULES)}, or list features in a study file")
        return sets

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        contradictions = {
            "data, datasets and positives each give the data: keep one": sum(
                map(bool, (self.data, self.datasets, self.positives))
            )
            > 1,
            "the sklearn engine runs on the CPU: leave out device": (self.engine, self.device) == ("sklearn", "cuda"),
            "the cuml engine runs on CUDA: leave out device": (self.engine, self.device) == ("cuml", "cpu"),
            "split_by fixes the parts: leave out schemes": self.split_by
            and set(self.schemes) - {EXTERNAL} != {BY_COLUMN},
            "external is added by test, beside another scheme: name one": self.schemes == (EXTERNAL,),
            "negatives: given, colshuf and rowshuf cannot be joined with other sets": any(
                len(files) > 1 and set(files) & set(NOT_FILES) for files in self.negatives.values()
            ),
            "each of datasets needs its own data": any(source.data is None for source in self.datasets.values()),
        }
        for message in (message for message, holds in contradictions.items() if holds):
            raise ValueError(message)
        return self

    @model_validator(mode="after")
    def _check_against_the_task(self) -> Self:
        if self.task in (None, BinaryTask.name):
            return self
        remedies = TASKS[self.task].remedies
        needless = {
            f"the remedies are {', '.join(remedies)}: leave out the others": set(self.remedies) - set(remedies),
            "there are no positives or negatives to flip: leave out flip": self.flip != "both",
            "there are no positives or negatives: leave out those settings, and the preset factorial": self.positives
            or list(self.negatives.values()) != [(GIVEN,)],
            "there are no classes to balance: leave out balance": self.balance and self.task == "regression",
        }
        for message in (message for message, holds in needless.items() if holds):
            raise ValueError(f"For {TASK_WORDS[self.task]}, {message}")
        return self


def _faults(error: ValidationError, keys: Iterable[str]) -> str:
    """One message for all that is wrong."""
    lines = []
    for fault in error.errors():
        place = ".".join(part for part in fault["loc"] if isinstance(part, str) and "[" not in part)
        if fault["type"] == "extra_forbidden":
            lines.append(unknown("setting", place, sorted(keys)))
        elif fault["type"] == "value_error":
            lines.append(f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, "))
        else:
            lines.append(f"{place}: {fault['msg'].replace('Input should', 'should', 1)}, but is {fault['input']!r}")
    return "\n".join(f"{line}." for line in dict.fromkeys(lines))


def files_named_in(settings: Settings) -> list[Path]:
    """Every file that a study reads by name, from its plain form."""
    files: list[str] = []

    def note(file: str) -> str:
        files.append(file)
        return file

    _with_paths(settings, note)
    return [Path(file) for file in files]


def _with_paths(settings: Settings, change: Callable[[str], str]) -> Settings:
    """A copy with `change` applied to each path. Anything of the wrong type is left for validation to name."""

    def files(value: Any, names: Any = ()) -> Any:
        if isinstance(value, dict):
            return {name: files(each, list(value)[:place]) for place, (name, each) in enumerate(value.items())}
        if isinstance(value, list):
            return [files(each, names) for each in value]
        return change(value) if isinstance(value, str) and value not in (*NOT_FILES, *names) else value

    changed = {key: files(settings[key]) for key in (*FILE_KEYS, "positives", "negatives") if key in settings}
    if isinstance(datasets := settings.get("datasets"), dict):
        changed["datasets"] = {
            n: _with_paths(own, change) if isinstance(own, dict) else own for n, own in datasets.items()
        }
    return settings | changed
