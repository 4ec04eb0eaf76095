"""A model to keep: it reads new samples, checks them, and calls them, on the CPU and with no run folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.storable import storable
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench.data.new_samples import in_line, read_new
from gpubench.data.profile import Profile
from gpubench.engines.fit_by_fit import LibraryModel
from gpubench.estimators.scorer import Scorer
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.files import blaming
from gpubench.io.source import Source, source_from
from gpubench.store.model_files import WHAT, read_model, write_model

Rows = NDArray[np.bool_]


@storable
class Contents(NamedTuple):
    """All that a model file holds."""

    name: str
    classes: tuple[str, str]  # the negative, then the positive
    scorer: Scorer
    profile: Profile
    reading: dict[str, Any]  # the study's settings that new files are read with
    min_call_rate: float
    hairpins: dict[str, Any] | None  # how their features were computed
    cautions: tuple[str, ...]  # the run's, which every prediction repeats


@dataclass(frozen=True, eq=False)
class FittedModel:
    """From `Results.fit` or `gpubench.load_model`.

    Data is a path or a table, whose features are matched by name and allele. Keywords say how to read it, as for
    `gpubench.load`. A sample with too many gaps gets NaN, or None for its class.
    """

    contents: Contents

    @property
    def classes_(self) -> NDArray[Any]:
        """The negative class, then the positive: as numbers or truth values, if that is what the labels were."""
        names = np.array(self.contents.classes)
        if names.tolist() == ["False", "True"]:
            return names == "True"
        return names.astype(int) if all(name.removeprefix("-").isdecimal() for name in names) else names.astype(object)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.contents.profile.features.astype(object)

    @property
    def params_(self) -> dict[str, Any]:
        """The values that tuning chose, and what a remedy decided."""
        return dict(self.contents.scorer.params)

    def predict(self, data: Any, **reading: Any) -> NDArray[Any]:
        """Each sample's class."""
        called = self._calls(data, reading)["predicted"]
        classes = self.classes_[called.fillna(0).to_numpy(int)]
        return np.where(called.isna(), np.array(None), classes) if called.isna().any() else classes

    def predict_proba(self, data: Any, **reading: Any) -> NDArray[np.float64]:
        """[samples, `classes_`], calibrated for samples among which positives are as common as in the study."""
        positive = self._calls(data, reading)["probability"].to_numpy()
        return np.column_stack([1 - positive, positive])

    def decision_function(self, data: Any, **reading: Any) -> NDArray[np.float32]:
        """The model's own scores, as in a study."""
        return self._calls(data, reading)["score"].to_numpy()

    def save(self, path: str | PathLike[str]) -> None:
        if not self.can_be_saved:
            raise InputError(
                f"{self.contents.name} was fitted by scikit-learn or cuML, as your own estimators are, and models too "
                "large for the batched engine. Only a pickle could hold it. Use predict on the run."
            )
        write_model(Path(path), self.contents)

    @property
    def can_be_saved(self) -> bool:
        return not isinstance(self.contents.scorer.predictor, LibraryModel)

    def source_for(self, data: Any, reading: dict[str, Any]) -> Source:
        return source_from(
            **self.contents.reading | {"data": data if isinstance(data, str | PathLike) else None} | reading
        )

    def score_tables(self, tables: Iterator[Dataset], say: Callable[[str], None]) -> pd.DataFrame:
        """`sample, score, predicted, class, probability`. Only one table's values are held at a time."""
        own, parts = self.contents, []
        for table in tables:
            X, usable = in_line(table, own.profile, own.scorer.reliance, own.min_call_rate, say)
            scores = np.full(len(X), np.nan, "f4")
            scores[usable] = own.scorer.scores(X if usable.all() else X[usable])
            parts.append(pd.DataFrame({"sample": table.samples, "score": scores}))
        frame = pd.concat(parts, ignore_index=True)
        scores, unscored = frame["score"].to_numpy(), frame["score"].isna()
        called = own.scorer.decide(scores)
        frame["predicted"] = pd.Series(called, dtype="Int8").mask(unscored)
        frame["class"] = pd.Series(own.classes).take(called.view("i1")).reset_index(drop=True).mask(unscored)
        return frame.assign(probability=own.scorer.calibration.probability(scores))

    def _calls(self, data: Any, reading: dict[str, Any]) -> pd.DataFrame:
        source, silent = self.source_for(data, reading), Terminal(quiet=True)
        with using_threads(None):
            tables = read_new(
                source, None if source.data else data, self.contents.profile, self.contents.hairpins, silent
            )
            return self.score_tables(tables, silent.say)

    def __repr__(self) -> str:
        return f"FittedModel({self.contents.name!r}, {self.params_})"


def load_model(path: str | PathLike[str]) -> FittedModel:
    """Open a file that `gpubench fit` or `FittedModel.save` wrote. Nothing in it is run as code."""
    contents = read_model(Path(path))
    with blaming(Path(path), WHAT):  # parts that do not fit together fail here, and not half-way through a batch
        kind, gap = ("i1", GAP) if contents.profile.is_genotypes else ("f8", np.nan)
        contents.scorer.scores(np.full((1, len(contents.profile.features)), gap, kind))
    return FittedModel(contents)
