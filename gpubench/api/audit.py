"""`gpubench.audit`: ranking a user's own samples by how likely their label is to be wrong."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically
from gpubench._utils.spreadsheet import write_csv
from gpubench._utils.terminal import Terminal
from gpubench.api.keywords import AuditKeywords, with_keywords
from gpubench.api.results import Results
from gpubench.api.run import request_for
from gpubench.data.pool import Pool
from gpubench.runner.run import carry_out, planned
from gpubench.stats.mislabelling import estimate_mislabelling
from gpubench.study import Study

MODELS = {"lasso": {}, "svm-radial": {}, "forest": {"relative_mtry": 1}}
FOLDS, REPEATS, INNER_FOLDS = 5, 3, 3
EVERY_LABEL_ONCE = {"noise": 0, "remedies": "none", "balance": False, "predictions": True, "importance": "none"}


@dataclass(frozen=True)
class Audit:
    samples: pd.DataFrame
    """The most doubtful first: `sample, label, probability_wrong, suspect`, then each model's mean held-out score."""
    noise: pd.DataFrame
    """For each class: how many have its label, how many of those are expected to be wrong, and its flip rate."""
    results: Results
    cannot_tell: str = ""
    """Why the data cannot show which labels are wrong, if so. No sample is then a suspect, and the rates are empty."""


@with_keywords
def audit(data: Any, labels: Any = None, *, quiet: bool = False, **settings: Unpack[AuditKeywords]) -> Audit:
    """Score every sample by repeated cross-validation, and weigh its label against the scores.

    The run folder also gets `audit.csv` and `audit-noise.csv`.

    Args:
        data: The path of data or of a study file, or a NumPy, CuPy, pandas or cuDF table.
        labels: An array, a Series, or the path of a labels file.
        quiet: Print nothing.
    """
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    folds, repeats = given.pop("folds", FOLDS), given.pop("repeats", REPEATS)
    request, terminal = request_for(data, labels, **given), Terminal(quiet)
    request = replace(request, study=_cross_validated(request.study, folds, repeats, given))
    with planned(request, terminal) as ready:
        pools = ready.plan.pools
        if len(pools) > 1 or pools[0].shuffle or len(request.study.feature_sets) > 1:
            raise InputError(
                "An audit is of one labelled dataset, with its own negatives, one feature set and one rule for "
                "relatives. Name just that."
            )
        results = Results(carry_out(request, ready, terminal))
    found = _weigh(results, pools[0])
    if found.cannot_tell:
        terminal.say(f"The audit cannot tell which labels are wrong, or how many: {found.cannot_tell}.")
    for name, table in (("audit", found.samples), ("audit-noise", found.noise)):
        with atomically(Path(results.folder, f"{name}.csv")) as partial:
            write_csv(table, partial)
    return found


def _cross_validated(study: Study, folds: int, repeats: int, given: dict[str, Any]) -> Study:
    """Models and inner folds that were left at a study's defaults give way to the audit's quicker ones."""
    if study.split_by:
        raise InputError("An audit tests every sample in turn: leave out split_by.")
    plain = Study()
    quicker: dict[str, Any] = {}
    if study.models == plain.models and "models" not in given:
        quicker["models"] = MODELS
    if study.inner_folds == plain.inner_folds and "inner_folds" not in given:
        quicker["inner_folds"] = INNER_FOLDS
    return study.updated(folds=folds, repeats=repeats, **EVERY_LABEL_ONCE, **quicker)


def _weigh(results: Results, pool: Pool) -> Audit:
    predictions, classes = results.predictions, pool.table.classes
    if predictions.empty:
        raise InputError(f"No model could be fitted: {results.failed['message'].iloc[0]}.")
    scores = predictions.pivot_table("score", "sample", "model", sort=False).astype("f8")
    labels = predictions.groupby("sample")["label"].first().reindex(scores.index).to_numpy(bool)
    groups = pd.Series(pool.group_codes, pool.samples)[scores.index].to_numpy()
    found = estimate_mislabelling(labels, scores.fillna(scores.mean()).to_numpy(), groups)
    names = np.array(classes)[labels.astype(int)]
    samples = pd.DataFrame(
        {"sample": scores.index, "label": names, "probability_wrong": found.wrong, "suspect": found.wrong > 0.5}
    )
    samples = samples.join(scores.add_prefix("score_"), on="sample")
    noise = pd.DataFrame(
        {
            "class": classes,
            "labelled": [np.sum(labels == label) for label in (False, True)],
            "expected_wrong": [found.wrong[labels == label].sum() for label in (False, True)],
            **dict(zip(("flip_rate", "flip_rate_low", "flip_rate_high"), found.flip_rates.T.round(6), strict=True)),
        }
    )
    ranked = samples.sort_values("probability_wrong", ascending=False, kind="stable", ignore_index=True)
    return Audit(ranked, noise, results, found.cannot_tell)
