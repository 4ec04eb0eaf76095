"""Fitting one of a finished run's models on all its labelled data, once."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.data.draws import key_of
from gpubench.data.pool import POOL_FACTORS
from gpubench.data.profile import profile_of
from gpubench.estimators.fitted_model import Contents, FittedModel, load_model
from gpubench.estimators.fitting import fit_on_all
from gpubench.resampling import PROTOCOL_VERSION
from gpubench.stats.run_tables import RunTables
from gpubench.store.datasets import load_pools
from gpubench.store.folder import RunFolder
from gpubench.study import EXTERNAL, Study
from gpubench.tasks.metrics import sign_of

LEVELS = (*POOL_FACTORS, "feature_set", "remedy", "model")


def choose_levels(run: RunTables, given: dict[str, str | None]) -> dict[str, str]:
    """A level for each of LEVELS: the one given, or the only sensible one."""
    summary, chosen = run.summary[run.summary["scheme"] != EXTERNAL], {}
    preferred = {"negatives": run.real_negatives, "relatives": ["group"], "remedy": ["none"]}
    for factor in LEVELS:
        known, wanted = summary[factor].unique().tolist(), given.get(factor)
        if wanted is not None and wanted not in known:
            raise InputError(f"In this run {unknown(factor.replace('_', ' '), wanted, known)}.")
        if wanted is None and factor == "model" and len(known) > 1:
            wanted = _best_model(summary, run.metric)
        choices = [wanted] if wanted else [own for own in known if own in preferred.get(factor, ())] or known
        if len(choices) > 1:
            raise InputError(f"The run has several: choose with --{factor.replace('_', '-')}: {', '.join(known)}.")
        chosen[factor] = choices[0]
        summary = summary[summary[factor] == chosen[factor]]
    return chosen


def _best_model(summary: pd.DataFrame, metric: str) -> str:
    """A model that learnt from shuffled negatives is judged on real ones, where the run has them."""
    merit = sign_of(metric) * summary[f"{metric}_mean"]
    if "real_tnr_mean" in summary:
        merit = ((summary["tpr_mean"] + summary["real_tnr_mean"]) / 2).fillna(merit)
    clean = merit[summary["noise"] == 0].groupby(summary["model"], sort=False).mean().dropna()
    if clean.empty:
        raise InputError(
            f"The run has no {metric.replace('_', ' ')} at noise 0 to choose a model by. Name one with --model."
        )
    return str(clean.idxmax())


def refit(run: RunTables, levels: dict[str, str], cautions: list[str], estimator: Any, device: str) -> FittedModel:
    """The folder keeps the model for next time, if it can be written."""
    study, folder = _study(run.info["study"], levels, estimator, device), RunFolder(run.folder)
    methods = PROTOCOL_VERSION, study.models[levels["model"]].method()
    of_run, of_levels = (f"{key_of(json.dumps(own)):016x}" for own in (run.info, (levels, methods)))
    path, is_ours = run.folder / "models" / f"{of_run}{of_levels}.model", not (run.folder / "models").is_symlink()
    if is_ours and estimator is None:
        with suppress(InputError):  # absent or damaged
            return load_model(path)
    model = _fit(run, study, levels, cautions)
    if is_ours and model.can_be_saved:
        with suppress(OSError):
            model.save(path)
            for stale in (own for own in folder.own_files("models") if not own.name.startswith(of_run)):
                stale.unlink()
    return model


def _fit(run: RunTables, study: Study, levels: dict[str, str], cautions: list[str]) -> FittedModel:
    pool = next(load_pools(run.folder, **{name: levels[name] for name in POOL_FACTORS}))
    scorer, columns = fit_on_all(study, pool)
    # Shuffled negatives are like no real sample, so new ones are held against all the real rows that the run has.
    rows = np.arange(len(pool.table.samples)) if pool.shuffle else pool.rows
    labels = np.isin(rows, pool.rows[pool.labels]) if pool.shuffle else pool.labels
    profile = profile_of(
        replace(pool.table.take_samples(rows), labels=labels, classes=pool.classes).take_features(columns)
    )
    reading = {"dosages": study.dosages, "codes": study.codes, "categories": profile.categories}
    version = run.info.get("methods", {}).get("hairpin features", "1.1").rpartition("-v")[2]  # without ViennaRNA's
    hairpins = run.info["hairpin_features"] and run.info["hairpin_features"] | {"version": version}
    facts = reading, study.min_call_rate, hairpins, tuple(cautions)
    return FittedModel(Contents(levels["model"], pool.classes, scorer, profile, *facts))


def _study(saved: dict[str, Any], levels: dict[str, str], estimator: Any, device: str) -> Study:
    """The run's study, cut down to these levels, on whatever this machine has."""
    model = saved["models"][levels["model"]] | ({} if estimator is None else {"estimator": estimator})
    feature_sets = {levels["feature_set"]: saved["feature_sets"][levels["feature_set"]]}
    changes = {"models": {levels["model"]: model}, "feature_sets": feature_sets, "remedies": [levels["remedy"]]}
    return Study(saved | changes | {"negative_shuffle": "separate", "engine": "auto", "device": device})
