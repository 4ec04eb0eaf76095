"""Start-up, every command, and growth with size. Each figure is a whole process."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
from harness import HERD, HERD_LABELS, HERE, gpubench, print_table, python, simulate

SCRIPT = """
import sys, pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
table = pd.read_csv(sys.argv[1])
grid = [{"svc__gamma": [g / 20], "svc__C": [c / g for c in (0.5, 2, 8)]} for g in (1 / 64, 1 / 16, 1 / 4, 1)]
model = make_pipeline(StandardScaler(), SVC())
model = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=10) if sys.argv[2] == "tuned" else model
splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
pd.DataFrame(cross_validate(model, table.drop(columns="y"), table["y"], cv=splits)).to_csv(sys.argv[3])
"""
QUICK = ("--preset", "noise", "--noise", 0.1, "--repeats", 1, "--inner-folds", 2, "--no-report")


def _fresh_run(scratch, *arguments, **environment):
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return gpubench(*arguments, "--out", scratch / "out", **environment)


def _median(call, times=5):
    return float(np.median([call().seconds for _ in range(times)]))


def small(scratch, options):
    values = np.random.default_rng(0).normal(size=(200, 20))
    table = scratch / "small.csv"
    pd.DataFrame(values).add_prefix("x").assign(y=(values[:, :3].sum(axis=1) > 0).astype(int)).to_csv(
        table, index=False
    )
    command = ["run", table, "--label", "y", "--models", "svm-radial", "--no-report", "--device", options.device]

    def rows():
        for kind, fixed in (("tuned", []), ("fixed", ["--set", "svm-radial.C=1", "--set", "svm-radial.gamma=0.05"])):
            ours = _median(lambda fixed=fixed: _fresh_run(scratch, *command, *fixed))
            peer = _median(lambda kind=kind: python("-c", SCRIPT, table, kind, scratch / "peer.csv"), 3)
            yield f"200 x 20, radial SVM, {kind}, 10 splits", ours, peer
        yield "`--help`", _median(lambda: gpubench("--help")), ""
        for name, smaller in (("noise", QUICK), ("factorial", ("--repeats", 1, "--no-report"))):
            demo = ["demo", name, *smaller, "--device", options.device]
            _fresh_run(scratch, *demo)
            cold = _fresh_run(scratch, *demo, NUMBA_CACHE_DIR=str(scratch / f"empty-{name}"))
            yield (
                f"first run of the {name} models, over a later one",
                cold.seconds - _fresh_run(scratch, *demo).seconds,
                "",
            )

    print_table("Small jobs", ["job", "gpubench, s", "scikit-learn script, s"], rows())


def each(scratch, options):
    demo, device = scratch / "demo", ("--device", options.device)
    many = simulate(scratch, 30_000, 1512)[0]
    many.with_suffix(".bim").write_bytes(HERD.with_suffix(".bim").read_bytes())
    api = f"import gpubench; gpubench.run('{demo}/study.toml', out='{scratch}/api', report=False)"
    jobs = {
        "`demo`, with its report": lambda: gpubench("demo", "--out", demo, *device),
        "the same study from Python, no report": lambda: python("-c", api),
        "the same command again, all done, no report": lambda: gpubench("demo", "--out", demo, "--no-report", *device),
        "`demo --full --dry-run`": lambda: _fresh_run(scratch, "demo", "--full", "--dry-run"),
        "`report`": lambda: gpubench("report", demo),
        "`predict`, 3,116 animals": lambda: gpubench("predict", demo, HERD, scratch / "scores.csv", *device),
        "`predict`, 30,000 animals": lambda: gpubench("predict", demo, many, scratch / "scores.csv", *device),
        "`audit`": lambda: _fresh_run(scratch, "audit", HERD, *HERD_LABELS, *device),
        "`convert`": lambda: gpubench("convert", HERD, scratch / "herd.csv"),
        "`demo factorial`, features not cached": lambda: _fresh_run(
            scratch, "demo", "factorial", *device, GPUBENCH_CACHE=str(scratch / "features")
        ),
        "`doctor`": lambda: gpubench("doctor"),
    }
    print_table(
        "Each command, on the simulated herd", ["command", "s", "peak MB"], ([n, *job()] for n, job in jobs.items())
    )


def loading(scratch, options):
    """In a process of its own, which caps its memory and borrows the tests' writers."""
    print("\nReading each format\n", flush=True)
    subprocess.run([sys.executable, "-m", "benchmarks.loading"], cwd=HERE.parent, check=True)


def growth(scratch, options):
    def rows():
        base = (1000, 1500)
        for name, shape, more in (
            ("base", base, ()),
            ("10x the cells", base, ("--repeats", 10)),
            ("10x the features", (1000, 15_000), ()),
            ("10x the samples", (10_000, 1500), ()),
            ("a whole chip", (3116, 54_000), ()),
        ):
            cost = _fresh_run(scratch, "run", *simulate(scratch, *shape), *QUICK, *more, "--device", options.device)
            models = pd.read_csv(scratch / "out" / "results.csv").groupby("model", sort=False)["seconds"].sum()
            yield f"{name}, {shape[0]:,} x {shape[1]:,}", *models, cost.seconds - models.sum(), cost.peak_mb

    headings = ["input", "lasso", "svm-linear", "svm-radial", "knn", "forest", "all else", "peak MB"]
    print_table("Growth: seconds for one split at 10% noise, 2 inner folds", headings, rows())
