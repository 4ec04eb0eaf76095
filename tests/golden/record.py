"""Small results of all that has a version: `python -m tests.golden.record` saves those of new versions."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gpubench
from gpubench.learners import LEARNERS, LEARNERS_BY_TASK
from gpubench.resampling import PROTOCOL_VERSION
from gpubench.rna import cache, compute_features
from tests.support import FOR_OTHER_TASKS, LABELS_OF, awkward, continuous, flipped, genotypes, problem, solve

VALUES = Path(__file__).with_name("values.json")
HAIRPIN = "UGGGAUGAGGUAGUAGGUUGUAUAGUUUUAGGGUCACACCCACCACUGGGAGAUAACUAUACAAUCUACUGUCUUUCCUA"  # hsa-let-7a-1


def of_learner(name):
    """The default grid's scores of three rows. RProp gets few steps, since it would magnify a machine's rounding."""
    grid = {"steps": (5,)} if name == "mlp" else {}
    data = [(X, flipped(y, 0.1)) for X, y in (genotypes(90, 12), continuous(90, 5))]
    return np.concatenate([solve(name, problem(name, *own, **grid)).values[:, :3].ravel() for own in data])


def of_learner_for(task, name):
    grid = {"mlp": {"steps": (5,)}, "forest": {"trees": (20,)}, "boosting": {"trees": (5,)}}.get(name, {})
    data = [(X, LABELS_OF[task](X)) for X, _ in (genotypes(90, 12), continuous(90, 5))]
    found = [solve(name, problem(name, X, y / 12 if task == "regression" else y, **grid)).values for X, y in data]
    return np.concatenate([own[:: -(-len(own) // 4), :2].ravel() for own in found])


def of_protocol_for(task):
    """GBLUP has no tuning and no draws of its own."""
    values = continuous(240, 8)[0]
    study = {"models": "gblup", "repeats": 1, "inner_folds": 3, "noise": 0.2, "remedies": "none,clean", "device": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        results = gpubench.run(
            values, LABELS_OF[task](values), task=task, **study, report=False, quiet=True, out=folder
        )
        noisy = results.splits[["noisy_label", "inner_fold"]].astype(float).fillna(0)
        return np.append(results.rows[results.metric], np.arange(len(noisy)) @ noisy)


def of_protocol():
    """Naive Bayes is in closed form, so its scores show any change in what it was given."""
    study = {"models": "naive-bayes", "repeats": 1, "inner_folds": 3, "noise": 0.2, "schemes": "monte-carlo,2-fold"}
    study |= {"remedies": "none,class-weights,threshold,clean", "negatives": "given,rowshuf", "balance": True}
    study |= {"feature_sets": "all,low-variance", "min_call_rate": 0.8, "device": "cpu", "report": False, "quiet": True}
    values, labels = [], np.arange(90) % 3 == 0
    for X in (awkward("calls", 0, features=30), continuous(90, 60)[0]):
        with tempfile.TemporaryDirectory() as folder:
            results = gpubench.run(X, labels, **study, out=folder)
            values += [results.rows.groupby("remedy")[["tp", "fp", "auc"]].sum().to_numpy("f8").ravel()]
            values += [np.arange(len(results.splits)) @ results.splits[["noisy_label", "inner_fold"]].fillna(0) % 997]
    return np.concatenate(values)


def of_hairpin_features():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, GPUBENCH_CACHE=folder):
        return compute_features([HAIRPIN], shuffles=5)[0]


VERSIONED = {
    **{f"{name} {learner.version}": partial(of_learner, name) for name, learner in LEARNERS.items()},
    **{
        f"{name} {LEARNERS_BY_TASK[task][name].version}, {task}": partial(of_learner_for, task, name)
        for task, name in FOR_OTHER_TASKS
    },
    f"protocol {PROTOCOL_VERSION}": of_protocol,
    **{f"protocol {PROTOCOL_VERSION}, {task}": partial(of_protocol_for, task) for task in LABELS_OF},
    f"hairpin features {cache.FOLDS_VERSION}.{cache.FEATURES_VERSION}": of_hairpin_features,
}

if __name__ == "__main__":
    saved = json.loads(VALUES.read_text())
    lines = {key: saved.get(key) or [float(f"{value:.6g}") for value in make()] for key, make in VERSIONED.items()}
    VALUES.write_text(
        "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(own)}" for key, own in lines.items()) + "\n}\n"
    )
