"""Where a study's seconds go: python benchmarks/phases.py FOLDER STUDY.toml ...

Each study is a whole `gpubench run`, from its files to its report. A small run first fills the caches of compiled
code and hairpin features. Of three runs after it, the middle one is shown, and kept in FOLDER/0, FOLDER/1 and so on.
"""

import json
import shutil
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from harness import HERE, machine, print_table, python

RUNS = 3
SAMPLE_SECONDS = 0.02


def phases(study, out, *options):
    """Seconds by phase, in the order of a run, and then the whole."""
    clock = out.with_suffix(".json")
    with gpu_busy_seconds() as busy:
        start = time.time()
        whole = python(HERE / "stopwatch.py", clock, "run", study, "--out", out, *options).seconds
    spent = Counter(json.loads(clock.read_text()))
    models = pd.read_parquet(out / "results.parquet").groupby("model", sort=False)["seconds"].sum()
    seconds = {
        "start-up: imports": spent.pop("reading began") - start,
        **{name: spent[name] for name in ("start-up: the device", "reading", "preparation, waited for")},
        **{f"`{name}`": own for name, own in models.items()},
        **{name: spent[name] for name in ("tables", "report")},
    }
    seconds["all else"] = whole - sum(seconds.values())
    seconds["**whole command**"] = whole
    return seconds | ({"the GPU's idle share": f"{1 - sum(busy) / whole:.0%}"} if busy else {})


@contextmanager
def gpu_busy_seconds():
    """Gives a list that sums to the time in which the GPU ran any kernel, by the driver's own utilisation counter."""
    from gpubench.study.hardware import count_gpus

    busy, finished = [], threading.Event()
    if not (count_gpus()[0] and find_spec("pynvml")):
        yield busy
        return
    import cupy
    import pynvml

    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByPciBusId(cupy.cuda.Device(0).pci_bus_id)

    def watch():
        last = time.perf_counter()
        while not finished.wait(SAMPLE_SECONDS):
            earlier, last = last, time.perf_counter()
            busy.append((last - earlier) * pynvml.nvmlDeviceGetUtilizationRates(card).gpu / 100)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield busy
    finally:
        finished.set()
        watcher.join()


def time_study(study, kept):
    trials = [kept.with_name(f"{kept.name}-{number}") for number in range(RUNS + 1)]
    first = phases(study, trials.pop(), "--repeats", 1)
    runs = sorted(((phases(study, out), out) for out in trials), key=lambda run: run[0]["**whole command**"])
    (middle, out), wholes = runs[RUNS // 2], [run["**whole command**"] for run, _ in runs]
    shutil.move(out, kept)
    rows = [
        *middle.items(),
        (f"fastest and slowest of {RUNS}", f"{wholes[0]:.1f}, {wholes[-1]:.1f}"),
        ("one repeat, filling the caches", first["**whole command**"]),
    ]
    print_table(f"{study.name} on {machine(kept)}", ["phase", "s"], rows)


if __name__ == "__main__":
    failed = False
    for number, study in enumerate(map(Path, sys.argv[2:])):
        try:
            time_study(study, Path(sys.argv[1], str(number)))
        except SystemExit as error:  # the other studies go on
            failed = True
            print(f"\n{study.name} failed:\n{error}")
    sys.exit(failed)
