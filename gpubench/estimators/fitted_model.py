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

Scored = tuple[NDArray[np.str_], NDArray[np.floating]]
"""Samples, and their scores."""


@storable
class Contents(NamedTuple):
    """All that a model file holds."""

    name: str
    classes: tuple[str, ...]  # of two, the negative first; none for a trait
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
        """As numbers or truth values, if that is what the labels were. Of two, the negative is first."""
        names = np.array(self.contents.classes, str)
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
        """Each sample's class, or its value of the trait."""
        called = self.calls(*self._scores(data, reading))["predicted"]
        if not self.contents.classes:
            return called.to_numpy()
        classes = self.classes_[called.fillna(0).to_numpy(int)]
        return np.where(called.isna(), np.array(None), classes) if called.isna().any() else classes

    def predict_proba(self, data: Any, **reading: Any) -> NDArray[np.float64]:
        """[samples, `classes_`], calibrated for samples among which each class is as common as in the study."""
        return self.contents.scorer.probabilities(self.decision_function(data, **reading))

    def decision_function(self, data: Any, **reading: Any) -> NDArray[np.floating]:
        """The model's own scores, as in a study. With many classes they are [samples, `classes_`]."""
        return self._scores(data, reading)[1]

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

    def score_tables(self, tables: Iterator[Dataset], say: Callable[[str], None]) -> Scored:
        """Only one table's values are held at a time."""
        own, samples, scores = self.contents, [], []
        for table in tables:
            X, usable = in_line(table, own.profile, own.scorer.reliance, own.min_call_rate, say)
            samples.append(table.samples)
            scores.append(own.scorer.no_scores(len(X)))
            scores[-1][usable] = own.scorer.scores(X if usable.all() else X[usable])
        return np.concatenate(samples), np.concatenate(scores)

    def calls(self, samples: NDArray[np.str_], scores: NDArray[np.floating]) -> pd.DataFrame:
        """`sample, score, predicted`; and unless it is a trait, `class` and `probability`."""
        scorer, classes = self.contents.scorer, self.contents.classes
        frame = pd.DataFrame({"sample": samples, "score": scores.reshape(len(samples), -1).max(axis=1)})
        if not classes:
            return frame.assign(predicted=scores)
        called, unscored = scorer.decide(scores), frame["score"].isna()
        frame["predicted"] = pd.Series(called, dtype="Int8" if len(classes) == 2 else "Int16").mask(unscored)
        frame["class"] = pd.Series(classes).take(called).reset_index(drop=True).mask(unscored)
        shown = 1 if len(classes) == 2 else called
        return frame.assign(probability=scorer.probabilities(scores)[np.arange(len(frame)), shown])

    def _scores(self, data: Any, reading: dict[str, Any]) -> Scored:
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
