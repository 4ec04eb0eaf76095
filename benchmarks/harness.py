"""What the benchmarks share: running the command, simulating genotypes, and printing tables."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bed_reader import to_bed

from gpubench._utils.wording import counted
from gpubench.timing.peak_memory import watching_memory

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent
PUBLIC_DATA = ROOT.parent / "shared" / "data"
HERD = ROOT / "gpubench" / "demo" / "simulated-herd.bed"
HERD_LABELS = ("--labels", HERD.with_suffix(".csv"), "--label", "carrier")


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_seconds: float


def python(*arguments, **environment):
    """The cost of a whole process, from start to exit."""
    start, cpu_before = time.perf_counter(), cpu_seconds()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
    )
    with watching_memory(pid=process.pid) as peak:
        _, messages = process.communicate()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(messages.decode())
    return Cost(seconds, peak.host_bytes / 1e6, cpu_seconds() - cpu_before)


def cpu_seconds():
    """Of the processes that have ended."""
    return (spent := os.times()).children_user + spent.children_system


def checkout_environment(checkout):
    """In which `python -P` imports that checkout's gpubench, whichever is installed."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, (str(checkout), os.environ.get("PYTHONPATH"))))}


def gpubench(*arguments, checkout=ROOT, **environment):
    return python("-P", "-m", "gpubench", *arguments, **checkout_environment(checkout) | environment)


def machine(run):
    """What a finished run ran on."""
    hardware = json.loads((run / "run.json").read_text())["hardware"]
    return " and ".join(
        filter(None, (hardware["gpu"], f"{counted(hardware['cores'], 'core')} of {hardware['processor']}"))
    )


def simulate(folder, samples, markers):
    """Mosaics of 30 founders with 0.3% gaps, and 4% carriers of one founder's haplotype. Returns `run`'s arguments."""
    rng, path = np.random.default_rng(0), Path(folder, f"simulated-{samples}x{markers}.bed")
    founders = (rng.random((30, markers)) < rng.uniform(0.1, 0.5, markers)).astype("i1")
    calls, parents = np.empty((samples, markers), "i1"), rng.integers(30, size=(2, samples))
    carriers = (parents == 0).any(axis=0) & (rng.random(samples) < 0.95)
    for start in range(0, markers, 25):
        block = founders[:, start : start + 25][parents].sum(axis=0)
        calls[:, start : start + 25] = np.where(rng.random(block.shape) < 0.003, -127, block)
        parents = np.where(rng.random(parents.shape) < 0.3, rng.integers(30, size=parents.shape), parents)
    to_bed(path, calls, {"iid": [f"s{row}" for row in range(samples)]})
    path.with_suffix(".csv").write_text(
        "sample,carrier\n" + "".join(f"s{r},{int(c)}\n" for r, c in enumerate(carriers))
    )
    return path, "--labels", path.with_suffix(".csv"), "--label", "carrier"


def factorial_study(options):
    return HERD.with_name("factorial.toml") if options.tiny else HERE / "factorial-paper.toml"


def print_table(title, headings, rows):
    """Markdown, a row at a time as each is measured."""
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(figure, row))} |", flush=True)


def figure(value):
    """A measurement gets two significant digits, since a third would be noise."""
    if not isinstance(value, float) or not np.isfinite(value):
        return str(value)
    digits = 1 - int(f"{value:.1e}".partition("e")[2])
    return f"{round(value, digits):,.{max(digits, 0)}f}"
