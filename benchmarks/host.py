"""The work that neither a GPU nor more cores shorten: what the main thread does in a whole command.

Jobs are of a GPU's size, and only the solvers' kernel launches are skipped. Array code that is shared among threads
is a GPU's work too, so it counts with the other threads. The wait for the last tables counts as serial.
"""

import atexit
import gc
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
from harness import HERD, HERD_LABELS, factorial_study, gpubench, print_table, python, simulate

RUNS = 3
SOLVERS = ("lasso", "smo", "admm", "knn", "neighbours", "forest", "bayes", "mlp")  # how their kernels' names start


def host_work(scratch, options):
    studies = {
        "noise": [HERD, *HERD_LABELS, "--preset", "noise"],
        "factorial": [factorial_study(options)],
    }

    def row(name):
        clock, laps = scratch / "clock.txt", []
        for run in range(1 if options.tiny else RUNS):
            where = ["--device", "cpu", "--threads", 2, "--no-report", "--out", scratch / f"{name}-{run}"]
            python(__file__, clock, "run", *studies[name], *where, *["--repeats", 1] * options.tiny)
            laps.append(list(map(float, clock.read_text().split())))
        imports, main, others = np.median(laps, axis=0).tolist()
        return name, main, imports, others

    headings = ["study", "serial, s", "of which imports", "other threads, CPU s"]
    print_table(f"Host work, the median of {RUNS} runs", headings, map(row, studies))


def many_cells(scratch, options):
    """Whole commands in which the fits cost next to nothing."""
    values = np.random.default_rng(0).normal(size=(240, 12))
    table = np.column_stack([values, values[:, :3].sum(axis=1) > 0.4])
    np.savetxt(small := scratch / "small.csv", table, "%g", ",", header=",".join("abcdefghijkly"), comments="")
    small = [small, "--label", "y", "--models", "naive-bayes", "--repeats", 4000, "--noise", _rates(30)]
    chip = [*simulate(scratch, 3116, 100 if options.tiny else 54_000), "--models", "naive-bayes", "--repeats", 2]
    commands = {
        "120,000 cells of 240 x 12, `naive-bayes`, all tables": small,
        "`--dry-run` of 2 million cells": [HERD, *HERD_LABELS, "--repeats", 10_000, "--noise", _rates(40), "--dry-run"],
        "two splits of a chip, 3,116 x 54,000, `naive-bayes`": chip,
    }

    def row(number, name):
        command = ["run", *commands[name], "--device", options.device, "--no-report", *["--repeats", 2] * options.tiny]
        costs = [gpubench(*command, "--out", scratch / f"{number}-{run}") for run in range(1 if options.tiny else RUNS)]
        return name, median(own.seconds for own in costs), median(own.peak_mb for own in costs)

    print_table(f"The median of {RUNS} runs", ["command", "s", "peak MB"], map(row, range(len(commands)), commands))


def _rates(count):
    return ",".join(f"{rate / 100:g}" for rate in range(count))


def _run_without_solvers(clock):
    from gpubench.cli import GC_THRESHOLD, main

    gc.set_threshold(GC_THRESHOLD)
    from gpubench.cli import closing  # noqa: F401  # the rest of what a run imports
    from gpubench.runner import plan, run
    from gpubench.solvers.backends.cpu import Cpu

    def launch(device, kernel, tasks, batch, *scratch, launch=Cpu.launch):
        if not kernel.name.startswith(SOLVERS):
            return launch(device, kernel, tasks, batch, *scratch)
        if kernel.name in ("smo", "lasso"):  # or every dual would count as hard, and go on to ADMM
            (batch[0] if kernel.name == "smo" else batch).converged[:] = True
        return scratch[0](1) if scratch else None

    def write_tables(*arguments, write=run.write_tables):
        start = time.perf_counter() - time.thread_time()
        rows = write(*arguments)
        waits.append(time.perf_counter() - time.thread_time() - start)
        return rows

    def stop(imports):
        serial = time.thread_time() + sum(waits)
        clock.write_text(f"{imports} {serial} {time.process_time() - serial}")

    waits, run.write_tables = [], write_tables
    Cpu.launch, Cpu.ample_bytes, Cpu.can_compile_ahead = launch, lambda _: np.inf, lambda *_: False
    plan.CPU_PROBLEMS = plan.GPU_PROBLEMS
    atexit.register(stop, time.thread_time())
    main()


if __name__ == "__main__":
    _run_without_solvers(Path(sys.argv.pop(1)))
