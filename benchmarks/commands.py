"""Start-up, every command, and growth with size. Each figure is a whole process."""

import shutil
import subprocess
import sys
from statistics import median

import numpy as np
import pandas as pd
from harness import HERD, HERD_LABELS, ROOT, gpubench, machine, print_table, python, simulate

SCRIPT = """
import sys, pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
path, kind, splits, jobs, out = sys.argv[1:]
table, metric = pd.read_csv(path), "balanced_accuracy"
grid = [{"gamma": [g / 20], "C": [c / g for c in (0.5, 2, 8)]} for g in (1 / 64, 1 / 16, 1 / 4, 1)]
model = make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, scoring=metric, cv=10) if kind == "tuned" else SVC())
splits = StratifiedShuffleSplit(int(splits), test_size=0.3, random_state=0)
X, y = table.drop(columns="y").values, table["y"].values
found = cross_validate(model, X, y, cv=splits, scoring=metric, n_jobs=int(jobs))
pd.DataFrame(found).to_csv(out)
"""
QUICK = ("--preset", "noise", "--noise", 0.1, "--repeats", 1, "--inner-folds", 2, "--no-report")


def _fresh_run(scratch, *arguments, **environment):
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return gpubench(*arguments, "--out", scratch / "out", **environment)


def _median_seconds(options, command, *arguments):
    return median(command(*arguments).seconds for _ in range(1 if options.tiny else 3))


def small(scratch, options):
    """The script gets the better of one process and all cores. Its splits are its own."""
    values, table, peer = np.random.default_rng(0).normal(size=(200, 20)), scratch / "small.csv", scratch / "peer.csv"
    pd.DataFrame(values).add_prefix("x").assign(y=(values[:, :3].sum(axis=1) > 0) * 1).to_csv(table, index=False)
    splits = 2 if options.tiny else 10
    command = ["run", table, "--label", "y", "--models", "svm-radial", "--repeats", splits, "--no-report"]

    def row(kind, *fixed):
        ours = _median_seconds(options, _fresh_run, scratch, *command, *fixed, "--device", options.device)
        script = min(_median_seconds(options, python, "-c", SCRIPT, table, kind, splits, n, peer) for n in (1, -1))
        scores = pd.read_csv(scratch / "out" / "results.csv")["balanced_accuracy"], pd.read_csv(peer)["test_score"]
        return kind, ours, script, script / ours, *(f"{own.mean():.2f}" for own in scores)

    rows = row("tuned"), row("fixed", "--set", "svm-radial.C=1", "--set", "svm-radial.gamma=0.05")
    headings = ["parameters", "gpubench, s", "scikit-learn script, s", "ratio", "balanced accuracy", "the script's"]
    print_table(f"A radial SVM on 200 x 20, {splits} splits, on {machine(scratch / 'out')}", headings, rows)


def each(scratch, options):
    demo, device = scratch / "demo", ("--device", options.device)
    noise = ("demo", *device, *(*QUICK[2:-1], "--models", "lasso") * options.tiny)
    less, audited = (
        ("--repeats", 1) * options.tiny,
        simulate(scratch, 400, 100) if options.tiny else (HERD, *HERD_LABELS),
    )
    gpubench(*noise, *QUICK[2:], "--out", scratch / "compiling")
    jobs = {
        "`--help`": lambda: gpubench("--help"),
        "`demo`, with its report": lambda: gpubench(*noise, "--out", demo),
        "the same command again, all done, no report": lambda: gpubench(*noise, "--out", demo, "--no-report"),
        "`report`": lambda: gpubench("report", demo),
        "`fit`": lambda: gpubench("fit", demo, scratch / "demo.model"),
        "`predict`, 3,116 animals": lambda: gpubench("predict", scratch / "demo.model", HERD, scratch / "scores.csv"),
        "`audit`": lambda: _fresh_run(scratch, "audit", *audited, *device),
        "`convert`": lambda: gpubench("convert", HERD, scratch / "herd.csv"),
        "`demo --full --dry-run`": lambda: _fresh_run(scratch, "demo", "--full", "--dry-run"),
        "`demo factorial`, features not cached": lambda: _fresh_run(
            scratch, "demo", "factorial", *device, *less, GPUBENCH_CACHE=str(scratch / "features")
        ),
        "`demo traits`": lambda: _fresh_run(
            scratch, "demo", "traits", *device, *less, *("--models", "gblup") * options.tiny
        ),
        "`doctor`": lambda: gpubench("doctor"),
    }
    rows = ([name, *job()[:2]] for name, job in jobs.items())
    print_table(f"Each command, on {machine(scratch / 'compiling')}", ["command", "s", "peak MB"], rows)


def compiling(scratch, options):
    def row(name, *smaller):
        demo = ["demo", name, *smaller, "--repeats", 1, "--no-report", "--device", options.device]
        demo += ["--models", "naive-bayes" if name == "factorial" else "knn"] * options.tiny
        _fresh_run(scratch, *demo)  # caches any features
        first, later = (_fresh_run(scratch, *demo, NUMBA_CACHE_DIR=str(scratch / name)).seconds for _ in range(2))
        return name, first - later

    rows = row("noise", *QUICK[2:]), row("factorial")
    print_table("What compiling adds to a first run", ["the models of", "s"], rows)


def predicting(scratch, options):
    trained, *sizes = (300, 500) if options.tiny else (3000, 100_000, 400_000)
    herds = {size: simulate(scratch, size, 1500)[0] for size in sizes}
    study = ["--models", "lasso,forest", "--repeats", 1, "--inner-folds", 3, "--device", options.device, "--no-report"]
    gpubench("run", *simulate(scratch, trained, 1500), *study, "--out", run := scratch / "run")

    def rows():
        for model in ("lasso", "forest"):
            gpubench("fit", run, file := scratch / f"{model}.model", "--model", model)
            for size, data in herds.items():
                cost = gpubench("predict", file, data, scratch / "out.csv")
                yield f"`{model}`", file.stat().st_size / 1e6, f"{size:,}", cost.seconds, cost.peak_mb

    headings = ["model", "its file, MB", "samples", "s", "peak MB"]
    print_table(f"`predict`, for a .bed file of 1,500 markers, on {machine(run)}", headings, rows())


def loading(scratch, options):
    """In a process of its own, which caps its memory and borrows the tests' writers."""
    print("\nReading each format\n", flush=True)
    tiny = ["--samples", "20", "--variants", "20", "--formats", "bed"] * options.tiny
    subprocess.run([sys.executable, "-m", "benchmarks.loading", *tiny], cwd=ROOT, check=True)


def growth(scratch, options):
    def rows():
        base = (1000, 1500)
        inputs = (
            ("to start with", base, ()),
            ("10 times the splits", base, ("--repeats", 10)),
            ("10 times the features", (1000, 15_000), ()),
            ("10 times the samples", (10_000, 1500), ()),
            ("a whole chip", (3116, 54_000), ()),
        )
        for name, shape, more in inputs[:1] if options.tiny else inputs:
            cost = _fresh_run(scratch, "run", *simulate(scratch, *shape), *QUICK, *more, "--device", options.device)
            models = pd.read_csv(scratch / "out" / "results.csv").groupby("model", sort=False)["seconds"].sum()
            yield f"{name}, {shape[0]:,} x {shape[1]:,}", *models, cost.seconds - models.sum(), cost.peak_mb

    headings = ["input", "lasso", "svm-linear", "svm-radial", "knn", "forest", "all else", "peak MB"]
    print_table("Growth: seconds for one split at 10% noise, 2 inner folds", headings, rows())
