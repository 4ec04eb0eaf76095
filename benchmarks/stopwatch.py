"""The gpubench command, with its phases timed: python benchmarks/stopwatch.py CLOCK.json ARGUMENTS...

It imports only what a run does, so that the whole command's time stays true.
"""

import atexit
import gc
import json
import sys
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

PHASES = [
    ("reading", "gpubench.runner.run", "read_inputs"),
    ("reading", "gpubench.data.loading", "Inputs.fill"),
    ("start-up: the device", "gpubench.runner.in_process", "InProcess.hardware"),
    ("start-up: the device", "gpubench.runner.in_process", "InProcess.warm_up"),
    ("tables", "gpubench.runner.run", "write_tables"),
    ("report", "gpubench.report", "Report.write"),
]
spent = Counter()


def timed(phase, function):
    def call(*arguments, **keywords):
        start = time.time()
        spent.setdefault(f"{phase} began", start)
        try:
            return function(*arguments, **keywords)
        finally:
            spent[phase] += time.time() - start

    return call


def time_the_phases():
    for phase, module, path in PHASES:
        owner, _, name = path.rpartition(".")
        owner = getattr(import_module(module), owner) if owner else import_module(module)
        setattr(owner, name, timed(phase, getattr(owner, name)))
    in_process = import_module("gpubench.runner.in_process")
    jobs = in_process.prepared_ahead
    in_process.prepared_ahead = lambda *own: iter(timed("preparation, waited for", jobs(*own).__next__), None)


if __name__ == "__main__":
    from gpubench.cli import GC_THRESHOLD, main

    gc.set_threshold(GC_THRESHOLD)
    clock = Path(sys.argv.pop(1))
    atexit.register(lambda: clock.write_text(json.dumps(spent)))
    time_the_phases()
    main()
