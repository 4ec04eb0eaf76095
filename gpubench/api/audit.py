"""`gpubench.audit`: ranking a user's own samples by how likely their label is to be wrong."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
    """The most doubtful first: `sample, label, probability_wrong, suspect`, then each model's mean held-out score.

    With many classes, `likely_class` comes before the scores, which are those of the labelled class. For a trait,
    `expected` does.
    """
    noise: pd.DataFrame
    """For each class: how many have its label, how many of those are expected to be wrong, and its flip rate.

    Many classes share one rate, and a trait has one row.
    """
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
    if results.predictions.empty:
        raise InputError(f"No model could be fitted: {results.failed['message'].iloc[0]}.")
    names, models, scores = _mean_scores(results.predictions)
    members, classes = pd.Index(pool.samples).get_indexer(names), np.array(pool.classes)
    labels, is_many = pool.labels[members], len(classes) > 2
    found = estimate_mislabelling(labels, scores if is_many else scores[..., 0], pool.group_codes[members])
    number = labels.astype(int) if len(classes) else np.zeros(len(labels), int)  # of its class; a trait is as one
    samples = pd.DataFrame({"sample": names, "label": classes[number] if len(classes) else labels})
    samples = samples.assign(probability_wrong=found.wrong, suspect=found.wrong > 0.5)
    if is_many:
        samples["likely_class"] = None if found.likely is None else classes[found.likely]
    elif not len(classes):
        samples["expected"] = np.nan if found.likely is None else found.likely
    samples[[f"score_{model}" for model in models]] = scores[np.arange(len(labels)), :, number * is_many]
    noise = pd.DataFrame({"class": pool.classes or ["all"]})
    noise["labelled"], noise["expected_wrong"] = (np.bincount(number, own, len(noise)) for own in (None, found.wrong))
    noise[["flip_rate", "flip_rate_low", "flip_rate_high"]] = np.broadcast_to(
        found.flip_rates.round(6), (len(noise), 3)
    )
    ranked = samples.sort_values("probability_wrong", ascending=False, kind="stable", ignore_index=True)
    return Audit(ranked, noise, results, found.cannot_tell)


def _mean_scores(predictions: pd.DataFrame) -> tuple[pd.Index, pd.Index, NDArray[np.float64]]:
    """The samples, the models, and their scores [samples, models, outputs]. A failed fit's are the model's mean."""
    (sample, samples), (model, models) = (pd.factorize(predictions[name]) for name in ("sample", "model"))
    each = np.stack(predictions["scores"].tolist()) if "scores" in predictions else predictions[["score"]].to_numpy()
    means = pd.DataFrame(each, dtype="f8").groupby([sample, model]).mean().unstack()
    return samples, models, means.fillna(means.mean()).to_numpy().reshape(len(samples), -1, len(models)).swapaxes(1, 2)
