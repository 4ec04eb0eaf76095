"""What a folder says about its run: `run.json` and `study.toml`."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pandas as pd
import tomli_w

from gpubench import __version__
from gpubench.destination import write_text
from gpubench.errors import InputError
from gpubench.io import Source
from gpubench.protocol.pool import Pool
from gpubench.protocol.preparation import FeatureCounts
from gpubench.protocol.splits import turns
from gpubench.runner.folder import STUDY, RunFolder
from gpubench.runner.inputs import Inputs
from gpubench.runner.plan import Plan
from gpubench.runner.saved_data import table_files
from gpubench.study import Study

CORE_PACKAGES = ("numpy", "numba", "scipy", "pandas", "pyarrow", "scikit-learn", "distributed")
GPU_PACKAGES = (
    "numba-cuda",
    "dask-cuda",
    *(name.format(n) for n in (12, 13) for name in ("cupy-cuda{}x", "cudf-cu{}", "cuml-cu{}")),
)


def versions(packages: Iterable[str] = (*CORE_PACKAGES, "viennarna", *GPU_PACKAGES)) -> dict[str, str]:
    found = {"python": platform.python_version(), "gpubench": __version__}  # a checkout need not be installed
    for package in packages:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def run_record(plan: Plan, inputs: Inputs, hairpins: dict[str, Any] | None, workers: int) -> dict[str, Any]:
    hardware = asdict(plan.hardware)
    return {
        "complete": False,
        "study": plan.study.to_plain(),
        "last_turns": list({turn.scheme: turn for turn in turns(plan.study)}.values()),
        "inputs": [_input(pool) for pool in plan.pools.values()],
        "hairpin_features": hairpins,
        "notes": inputs.notes,
        "engines": {name: placement._asdict() for name, placement in plan.placements.items()},
        "skipped": [{"model": model, "remedy": remedy} for model, remedy in plan.skipped],
        "versions": versions(),
        "hardware": {name: hardware[name] for name in ("processor", "cores", "gpu")} | {"workers": workers},
        "qc": {"samples_dropped": inputs.dropped_samples},
    }


def _input(pool: Pool) -> dict[str, Any]:
    return {
        "dataset": pool.dataset,
        "negatives": pool.negatives,
        "sha256": pool.fingerprint,
        "samples": len(pool.samples),
        "positives": int(pool.labels.sum()),
        "features": len(pool.table.features),
        "kind": "genotypes" if pool.table.is_genotypes else "continuous",
        "classes": pool.table.classes,
    }


def feature_qc(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """For each dataset and feature set, the fewest and most features that any split lost to each rule, and kept."""
    keys = ["dataset", "negatives", "feature_set"]
    return [
        dict(zip(keys, key, strict=True))
        | {
            name: [int(own[f"features_{name}"].min()), int(own[f"features_{name}"].max())]
            for name in FeatureCounts._fields
        }
        for key, own in rows.dropna(subset="features_kept").groupby(keys, sort=False)
    ]


def write_study_file(folder: RunFolder, plan: Plan) -> None:
    """One that already says the same stays as it is, with any comments: it may be the file that this run read."""
    path, text = folder.path / STUDY, _study_file(plan)
    with suppress(InputError):
        if Study.from_file(path).to_plain() == plan.study.to_plain():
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
