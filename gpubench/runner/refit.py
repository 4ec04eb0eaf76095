"""Fitting one of a finished run's models on all its labelled data."""

from typing import Any

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.data.pool import POOL_FACTORS
from gpubench.engines import open_engine
from gpubench.estimators.fitted_model import FittedModel, fit_model
from gpubench.io.dataset import Dataset
from gpubench.resampling.matrices import prepare_matrices
from gpubench.resampling.splits import whole_pool
from gpubench.runner.hardware import place, probe, wants_gpu
from gpubench.runner.plan import Plan
from gpubench.solvers.backends import open_device
from gpubench.stats.run_tables import RunTables
from gpubench.store.datasets import load_pools
from gpubench.study import Study

LEVELS = (*POOL_FACTORS, "feature_set", "remedy", "model")


class Refit:
    """The slow step, `fit`, can wait until the new samples have been checked against `training_data`."""

    def __init__(self, run: RunTables, levels: dict[str, str | None], estimator: Any, device: str) -> None:
        self.cell = cell = _choose(run, levels)
        self.study = study = _study(run.info["study"], cell, estimator, device)
        self.warning = _on_shuffled_negatives(run, cell)
        pool = next(load_pools(run.folder, **{name: cell[name] for name in POOL_FACTORS}))
        self._plan = plan = Plan(study, [pool], probe(wants_gpu(study)))
        only = np.zeros(1, np.intp), np.array([cell["feature_set"]])
        self._matrices = prepare_matrices(open_device(plan.preparing_device), whole_pool(study, pool), *only, True)

    @property
    def training_data(self) -> Dataset:
        """With the features that the model is given."""
        (features,) = self._matrices.raw_features
        return self._plan.pools[0].table.take_features(features[features >= 0])

    def fit(self) -> FittedModel:
        name, learner = self.cell["model"], self.study.models[self.cell["model"]].learner
        engine = open_engine(place(self.study, name, self._matrices.stack.shape, self._plan.hardware), learner)
        return fit_model(engine, self._matrices, name, self.cell["remedy"])


def _choose(run: RunTables, given: dict[str, str | None]) -> dict[str, str]:
    summary, chosen = run.summary, {}
    preferred = {"negatives": run.real_negatives, "relatives": ["group"], "remedy": ["none"]}
    for factor, wanted in given.items():
        levels = summary[factor].unique().tolist()
        if wanted is not None and wanted not in levels:
            raise InputError(f"In this run {unknown(factor.replace('_', ' '), wanted, levels)}.")
        if wanted is None and factor == "model" and len(levels) > 1:
            wanted = _best_model(summary)
        choices = [wanted] if wanted else [own for own in levels if own in preferred.get(factor, ())] or levels
        if len(choices) > 1:
            raise InputError(f"The run has several: choose with --{factor.replace('_', '-')}: {', '.join(levels)}.")
        chosen[factor] = choices[0]
        summary = summary[summary[factor] == chosen[factor]]
    return chosen


def _on_shuffled_negatives(run: RunTables, cell: dict[str, str]) -> str:
    if cell["negatives"] not in run.shuffled_negatives:
        return ""
    own = run.summary.merge(pd.DataFrame([cell])).nsmallest(1, "noise").iloc[0]
    start = f"This model learnt from shuffled negatives ({cell['negatives']})"
    if pd.isna(own["real_tnr_mean"]):
        return f"{start}, and was never tested on real ones. It may call most real negatives positive."
    return f"{start}. In the study it called {1 - own['real_tnr_mean']:.0%} of real negatives positive."


def _best_model(summary: pd.DataFrame) -> str:
    """A model that learnt from shuffled negatives is judged on real ones, where the run has them."""
    merit = ((summary["tpr_mean"] + summary["real_tnr_mean"]) / 2).fillna(summary["balanced_accuracy_mean"])
    clean = merit[summary["noise"] == 0].groupby(summary["model"], sort=False).mean().dropna()
    if clean.empty:
        raise InputError("The run has no balanced accuracy at noise 0 to choose a model by. Name one with --model.")
    return str(clean.idxmax())


def _study(saved: dict[str, Any], cell: dict[str, str], estimator: Any, device: str) -> Study:
    """The run's study, cut down to one cell, on whatever this machine has."""
    model = saved["models"][cell["model"]] | ({} if estimator is None else {"estimator": estimator})
    feature_sets = {cell["feature_set"]: saved["feature_sets"][cell["feature_set"]]}
    changes = {"models": {cell["model"]: model}, "feature_sets": feature_sets, "negative_shuffle": "separate"}
    return Study(saved | changes | {"engine": "auto", "device": device})
