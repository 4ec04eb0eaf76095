"""Refitting one of a study's models on all its labelled data, to score new samples."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.engines import open_engine
from gpubench.engines.base import Failure
from gpubench.engines.batched.memory import Shape
from gpubench.errors import InputError
from gpubench.io.source import source_from
from gpubench.protocol.evaluation import Cell, Outcome, evaluate
from gpubench.protocol.features import columns_of, prepare_splits
from gpubench.protocol.pool import Pool
from gpubench.protocol.splits import Partition, whole_pool
from gpubench.results import Results
from gpubench.runner.hardware import place, probe, wants_gpu
from gpubench.runner.saved_data import load_pool
from gpubench.study import Study
from gpubench.study.model import plain
from gpubench.study.wording import unknown
from gpubench.terminal import Terminal
from gpubench.threads import using_threads
from gpubench.use.new_samples import in_line, read_new

ASKED_FOR = ("dataset", "negatives", "feature_set")


def predict(run: Results | str | Path, data: Any, *, quiet: bool = False, **settings: Any) -> pd.DataFrame:
    """The columns `sample`, `score` and `predicted` for each sample of `data`: a path, or a table as for `run`.

    `model` names one of the run's models; by default it is the one with the highest balanced accuracy at noise 0.
    `dataset`, `negatives` and `feature_set` choose among the run's levels, and are needed where it has several.
    `remedy`, `device` and `threads` may be given too, and `estimator` must be for a model that was one.
    Other keywords say how to read `data`.
    """
    results, terminal = run if isinstance(run, Results) else Results(run), Terminal(quiet)
    cell = _choose(results.summary, {name: settings.pop(name, None) for name in (*ASKED_FOR, "remedy", "model")})
    study = _study(results.info["study"], cell, settings.pop("estimator", None), settings.pop("device", "auto"))
    with using_threads(settings.pop("threads", None)):
        training = whole_pool(study, load_pool(results.folder, cell["dataset"], cell["negatives"]))
        table, columns = training.pool.table, columns_of(study.feature_sets[cell["feature_set"]], training)
        known, is_path = table.take_features(columns), isinstance(data, str | PathLike)
        as_in_the_study = {"dosages": study.dosages, "codes": study.codes, "categories": known.categories}
        source = source_from(**as_in_the_study | {"data": data if is_path else None} | settings)
        new = read_new(source, None if is_path else data, known, results.info["hairpin_features"], terminal)
        values, usable = in_line(new, known, study.min_call_rate, terminal.say)
        rows = np.zeros((int(usable.sum()), len(table.features)), table.values.dtype)
        rows[:, columns] = values[usable]
        outcome = _refit(_with_test_rows(training, rows), cell)
    params = json.dumps({name: plain(value) for name, value in outcome.params.items()})
    terminal.say(
        f"Refitted {cell['model']} {params} on {len(training.train):,} samples"
        f"{', sampled 1:1 as in the study' * study.balance}. A prediction of 1 means {table.classes[1]!r}."
        f"{'' if outcome.converged else ' The fit reached its step limit.'}"
    )
    scored = pd.DataFrame(
        {"score": outcome.scores, "predicted": pd.array(outcome.predicted, "Int8")}, np.flatnonzero(usable)
    )
    return pd.DataFrame({"sample": new.samples}).join(scored)


def _choose(summary: pd.DataFrame, given: dict[str, str | None]) -> dict[str, str]:
    chosen = {}
    for factor, wanted in given.items():
        levels = summary[factor].unique().tolist()
        if (
            wanted is None
            and len(levels) > 1
            and (factor in ASKED_FOR or (factor == "remedy" and "none" not in levels))
        ):
            raise InputError(f"The run has several: choose with --{factor.replace('_', '-')}: {', '.join(levels)}.")
        if wanted is not None and wanted not in levels:
            raise InputError(f"In this run {unknown(factor.replace('_', ' '), wanted, levels)}.")
        if wanted is None and factor == "model" and len(levels) > 1:
            wanted = _best_model(summary)
        chosen[factor] = wanted or ("none" if factor == "remedy" and "none" in levels else levels[0])
        summary = summary[summary[factor] == chosen[factor]]
    return chosen


def _best_model(summary: pd.DataFrame) -> str:
    clean = summary[summary["noise"] == 0].groupby("model", sort=False)["balanced_accuracy_mean"].mean().dropna()
    if clean.empty:
        raise InputError("The run has no balanced accuracy at noise 0 to choose a model by. Name one with --model.")
    return str(clean.idxmax())


def _study(saved: dict[str, Any], cell: dict[str, str], estimator: Any, device: str) -> Study:
    """The run's study, cut down to one cell, on whatever this machine has."""
    model = saved["models"][cell["model"]] | ({} if estimator is None else {"estimator": estimator})
    feature_sets = {cell["feature_set"]: saved["feature_sets"][cell["feature_set"]]}
    changes = {"models": {cell["model"]: model}, "feature_sets": feature_sets, "negative_shuffle": "separate"}
    return Study(saved | changes | {"engine": "auto", "device": device})


def _with_test_rows(training: Partition, rows: NDArray[Any]) -> Partition:
    """The new rows join the pool as positives, which no step of the protocol alters."""
    pool, count = training.pool, len(rows)
    names = np.char.add("\0new ", np.arange(count).astype(str))
    table = replace(pool.table, values=np.concatenate([pool.table.values, rows]))
    extended: Pool = replace(
        pool,
        table=table,
        rows=np.concatenate([pool.rows, len(pool.table.values) + np.arange(count)]),
        samples=np.concatenate([pool.samples, names]),
        labels=np.concatenate([pool.labels, np.ones(count, bool)]),
        groups=np.concatenate([pool.groups, names]),
    )
    return replace(training, pool=extended, test=len(pool.rows) + np.arange(count))


def _refit(partition: Partition, cell: dict[str, str]) -> Outcome:
    study, name = partition.study, cell["model"]
    model, (split,) = study.models[name], prepare_splits(partition, [cell["feature_set"]])
    placement = place(study, name, model, Shape.of(split.matrix), probe(wants_gpu(study)))
    engine = open_engine(placement, model.algorithm, model.scale, model.estimator)
    (outcome,) = evaluate(engine, name, model, [Cell(split, 0.0, cell["remedy"])])
    if isinstance(outcome, Failure):
        raise InputError(f"{name} cannot be refitted: {outcome.reason}. Name another with --model.")
    return outcome
