"""A whole study beside its fastest peers, and beside another commit: python benchmarks/studies.py STUDY

gpubench runs the whole command. The peers are timed on a sample of the same fits, which is scaled to all of them.
docs/performance.md gives the rules.
"""

import argparse
import os
import tempfile
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd
import tomli_w
from baseline import Baseline
from harness import HERE, PUBLIC_DATA, ROOT, Cost, figure, gpubench, machine, print_table, simulate
from peers.race import NoPeerError, race
from peers.roster import describe_libraries
from sampling import Sample

from gpubench import InputError, Study
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import thread_count, using_threads
from gpubench.rna import compute_features, is_fasta
from gpubench.runner.run import Request, planned
from gpubench.study.schema import files_named_in

STUDIES = {path.stem: path for folder in (ROOT / "gpubench" / "demo", HERE) for path in sorted(folder.glob("*.toml"))}
SETTINGS = ("repeats", "noise", "inner_folds", "relatives", "models", "set", "device")
SMALLEST = ("--repeats", 1, "--noise", 0.1, "--inner-folds", 2)


class Side(NamedTuple):
    study_file: Path
    checkout: Path
    cache: str  # of hairpins' features; blank for the user's own


class Timed(NamedTuple):
    folder: Path
    cost: Cost
    by_model: pd.Series  # seconds
    accuracy: pd.Series

    @classmethod
    def run(cls, side, folder, *options):
        command = "run", side.study_file, *options, "--no-report", "--out", folder
        cost = gpubench(*command, checkout=side.checkout, GPUBENCH_CACHE=side.cache)
        rows = pd.read_parquet(folder / "results.parquet")
        models, metric = rows.groupby("model", sort=False), "pearson" if "pearson" in rows else "balanced_accuracy"
        return cls(folder, cost, models["seconds"].sum(), models[metric].mean())


class Folding(NamedTuple):
    """Seconds to make the hairpins' features."""

    ours: float
    vienna: float


def benchmark(study, title, scratch, options):
    """Prints the tables. Of `options`, it needs budget, runs, before and features_cached."""
    if study.remedies != ("none",):
        raise SystemExit("The peers are not timed with remedies. Leave them out of the study.")
    (study_file := scratch / "study.toml").write_text(tomli_w.dumps(study.to_plain()))
    baseline = Baseline(options.before, study, scratch) if options.before else None
    fastas = [] if options.features_cached else list(filter(is_fasta, files_named_in(study.to_plain())))
    usual_cache = os.environ.get("GPUBENCH_CACHE", "")
    sides = [Side(study_file, ROOT, str(scratch / "features") if fastas else usual_cache)]
    sides += [Side(baseline.study_file, baseline.checkout, usual_cache)] if baseline else []
    with patch.dict(os.environ, GPUBENCH_CACHE=sides[0].cache):
        folding = _time_folding(study, fastas) if fastas else None
        ours, *theirs = _runs_in_turn(sides, options.runs, scratch)
        _print_conditions(title, ours, middle := options.runs // 2)
        if baseline:
            baseline.print_comparison(ours[middle], theirs[0][middle])
        if options.budget:
            _print_beside_peers(ours[middle], folding, options.budget)


def _runs_in_turn(sides, count, scratch):
    """Each side's, from the fastest to the slowest. A small run first fills its caches."""
    for number, side in enumerate(sides):
        Timed.run(side, scratch / f"first-{number}", *SMALLEST)
    laps = [[Timed.run(own, scratch / f"run-{lap}-{n}") for n, own in enumerate(sides)] for lap in range(count)]
    return [sorted(runs, key=lambda run: run.cost.seconds) for runs in zip(*laps, strict=True)]


def _print_conditions(title, runs, middle):
    least, most, cost = figure(runs[0].cost.seconds), figure(runs[-1].cost.seconds), runs[middle].cost
    which = f"The median of {len(runs)} runs ({least} to {most} s)" if len(runs) > 1 else "One run"
    print(f"\n{title}, on {machine(runs[0].folder)}.")
    print(f"{which}, with {figure(cost.cpu_seconds)} s of CPU time and {figure(cost.peak_mb)} MB at the peak.")


def _time_folding(study, fastas):
    """Into an empty cache, as a first run does before its first fit."""
    from hairpins import vienna_seconds

    quiet = Terminal(quiet=True)
    with planned(Request(study), quiet, in_process=True) as ready:
        device = ready.plan.preparing_device
        compute_features(["GGGGAAACCCC"], shuffles=2, device=device)  # compiles
        start = time.perf_counter()
        ready.inputs.fill(quiet, None, device)
        seconds = time.perf_counter() - start
    return Folding(seconds, vienna_seconds(fastas, study.shuffles) / thread_count())


def _print_beside_peers(run, folding, budget):
    sample, cores = Sample(run.folder), thread_count()
    models, metric = sample.plan.study.models, sample.plan.task.main_metric
    timed, notes = _races(sample, budget)
    rows = []

    def add(name, ours, theirs, *rest):
        rows.append([name, ours, theirs, theirs / ours, *rest, *[""] * (4 - len(rest))])

    for name, own in timed.items():
        accuracies = f"{own.our_accuracy:.3f}", f"{own.its_accuracy:.3f}"
        sampled = f"{own.folds} + {own.refits}" if own.folds else own.refits
        add(f"`{name}`", run.by_model[name], own.core_seconds / cores, own.peer, *accuracies, sampled)
    rest, preparation = run.cost.seconds - run.by_model.sum(), sample.preparation_seconds() / cores
    rows.append(["all else", rest, preparation, "", "preparation only", "", "", ""])
    whole = rest + run.by_model[list(timed)].sum(), sum(row[2] for row in rows)
    add("**whole command**" + ", features cached" * sample.plan.of_hairpins, *whole)
    if folding:
        add("features", *folding, "ViennaRNA")
        add("**whole command**, from FASTA", whole[0] + folding.ours, whole[1] + folding.vienna)
    accuracy = {"pearson": "correlation", "balanced_accuracy": "balanced accuracy"}[metric]
    headings = ["model", "gpubench, s", "fastest peer, s", "ratio", "which", accuracy, "the peer's", "fits timed"]
    print_table(f"Peers: {describe_libraries(model.algorithm for model in models.values())}.", headings, rows)
    print("", *notes, sep="\n")


def _races(sample, budget):
    """The result of each model that has a peer, and notes on the rest."""
    timed, notes = {}, []
    for name in sample.plan.study.models:
        try:
            timed[name] = race(sample, name, budget)
        except NoPeerError as reason:
            notes.append(f"- `{name}` is left out of the whole, since it has no peer: {reason}.")
        else:
            if others := "; ".join(map(", ".join, timed[name].others.items())):
                notes.append(f"- Other peers of `{name}`: {others}.")
    return timed, notes


def large(scratch, options):
    """Meant for a GPU: hours on a small CPU."""
    sizes = {"A whole chip": (3116, 54_000), "A large herd": (30_000, 1500)}
    cuts = {"repeats": 1, "noise": 0.1, "inner_folds": 2, "models": "lasso"} if options.tiny else {}
    for name, shape in ({"A tiny herd": (300, 100)} if options.tiny else sizes).items():
        (folder := scratch / name).mkdir()
        data, _, labels, _, label = simulate(folder, *shape)
        settings = {"repeats": 2, "noise": "0,0.1,0.2", "device": options.device} | cuts
        study = Study(preset="noise", data=data, labels=labels, label=label, **settings)
        benchmark(study, f"{name}, {shape[0]:,} x {shape[1]:,}", folder, parser_of_options().parse_args([name]))


def _study_of(options, scratch):
    """The files in benchmarks/ look for the public data beside the checkout, unless --data says where it is."""
    path = STUDIES.get(options.study, Path(options.study))
    if options.data and path.parent == HERE:
        text = path.read_text().replace(os.path.relpath(PUBLIC_DATA, HERE), options.data.absolute().as_posix())
        (path := scratch / path.name).write_text(text)
    changes = {name: value for name in SETTINGS if (value := getattr(options, name))}
    cut = "".join(f", {name} {' '.join(own) if name == 'set' else own}" for name, own in changes.items())
    return Study.from_file(path, **changes), f"The study `{path.stem}`{cut}"


def parser_of_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", help=f"a study file, or one of {', '.join(STUDIES)}")
    parser.add_argument("--budget", type=float, default=30, help="seconds for each model's peers (30); 0 for none")
    parser.add_argument("--before", metavar="COMMIT", help="also run the study at this commit, or in this checkout")
    parser.add_argument("--runs", type=int, default=1, help="of the whole command; the median is shown (1)")
    parser.add_argument("--data", type=Path, help="the folder of public data (../shared/data)")
    parser.add_argument("--features-cached", action="store_true", help="do not time the hairpins' features")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    cuts = parser.add_argument_group("settings of `gpubench run`, which apply to every side")
    for name in SETTINGS:
        cuts.add_argument(f"--{name.replace('_', '-')}", action="append" if name == "set" else "store")
    return parser


if __name__ == "__main__":
    arguments = parser_of_options().parse_args()
    warnings.simplefilter("ignore")
    with ExitStack() as stack:
        folder = (arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(using_threads(None))
        try:
            benchmark(*_study_of(arguments, folder), folder, arguments)
        except InputError as error:
            raise SystemExit(str(error)) from None
