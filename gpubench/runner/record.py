"""What a folder says about its run: `run.json` and `study.toml`."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from gpubench._utils.errors import InputError
from gpubench._utils.files import write_text
from gpubench._utils.version import __version__
from gpubench.data.loading import Inputs
from gpubench.data.pool import Pool
from gpubench.io import Source
from gpubench.preprocessing.preprocessor import FEATURE_COUNTS
from gpubench.runner.plan import Plan
from gpubench.store.datasets import table_files
from gpubench.store.folder import STUDY, RunFolder
from gpubench.study import Study, folds_of

CORE_PACKAGES = ("numpy", "numba", "scipy", "pandas", "pyarrow", "scikit-learn", "distributed")
GPU_PACKAGES = (
    "numba-cuda",
    "dask-cuda",
    *(name.format(n) for n in (12, 13) for name in ("cupy-cuda{}x", "cudf-cu{}", "cuml-cu{}")),
)


def versions(packages: Iterable[str] = (*CORE_PACKAGES, "viennarna", *GPU_PACKAGES)) -> dict[str, str]:
    found = {"python": platform.python_version(), "gpubench": __version__}
    for package in packages:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def run_record(plan: Plan, inputs: Inputs, workers: int) -> dict[str, Any]:
    hardware = asdict(plan.hardware)
    return {
        "complete": False,
        "study": plan.study.to_plain(),
        "last_turns": [(own, repeats, folds_of(own)) for own, repeats in plan.study.repeats_by_scheme.items()],
        "methods": plan.methods,
        "inputs": [_input(pool) for pool in plan.pools],
        "hairpin_features": {"shuffles": plan.study.shuffles} if plan.of_hairpins else None,
        "notes": inputs.notes,
        "engines": {name: placement._asdict() for name, placement in plan.placements.items()},
        "skipped": [{"model": model, "remedy": remedy} for model, remedy in plan.skipped],
        "versions": versions(),
        "hardware": {name: hardware[name] for name in ("processor", "cores", "gpu")} | {"workers": workers},
        "qc": {"samples_dropped": inputs.dropped_samples},
    }


def _input(pool: Pool) -> dict[str, Any]:
    return {
        **pool.levels,
        "sha256": pool.fingerprint,
        "samples": len(pool.samples),
        **_label_facts(pool),
        "label": pool.label_column,
        "features": len(pool.table.features),
        "kind": "genotypes" if pool.table.is_genotypes else "continuous",
        "classes": pool.classes,
        "has_groups": pool.table.groups is not None,
        "test": pool.external
        and {
            "sha256": pool.external.fingerprint,
            "samples": len(pool.external.samples),
            **_label_facts(pool.external),
            "left_out": pool.external.left_out,
        },
        "families": pool.families and pool.families._asdict(),
    }


def _label_facts(pool: Pool) -> dict[str, Any]:
    if len(pool.classes) == 2:
        return {"positives": int(pool.labels.sum())}
    if pool.classes:
        return {"class_sizes": np.bincount(pool.labels, minlength=len(pool.classes)).tolist()}
    return {"mean": float(pool.labels.mean()), "sd": float(pool.labels.std())}


def feature_qc(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """For each dataset and feature set, the fewest and most features that any split lost to each rule, and kept."""
    keys, columns = ["dataset", "negatives", "feature_set"], [f"features_{name}" for name in FEATURE_COUNTS]
    ends = rows[keys + columns].dropna().groupby(keys, sort=False).agg(["min", "max"])
    spans = ends.to_numpy(int).reshape(-1, len(columns), 2).tolist()
    return [
        dict(zip([*keys, *FEATURE_COUNTS], [*key, *own], strict=True))
        for key, own in zip(ends.index, spans, strict=True)
    ]


def write_study_file(folder: RunFolder, plan: Plan) -> None:
    """One that already says the same stays as it is, with any comments: it may be the file that this run read."""
    path, text = folder.path / STUDY, _study_file(plan)
    with suppress(InputError):
        if Study.from_file(path).for_task(str(plan.study.task)).to_plain() == plan.study.to_plain():
            return
    write_text(path, text)


def _study_file(plan: Plan) -> str:
    """Data that came from Python is named by its copy in the folder, which needs no reading settings."""
    study, plain = plan.study, plan.study.to_plain()
    if not (study.data or study.datasets or study.positives):
        own = {
            name: value for name, value in plain.items() if name not in Source.model_fields or name == "min_call_rate"
        }
        plain = {"data": next(iter(table_files(plan.pools).values())), **own}
    return tomli_w.dumps({name: value for name, value in plain.items() if value not in ([], {})})
