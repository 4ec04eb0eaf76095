"""The work that no GPU shortens: each study's whole command, in jobs of a GPU's size, with the solvers skipped."""

import sys
import time
from pathlib import Path

import numpy as np
from harness import HERD, HERD_LABELS, HERE, large_studies, print_table, python


def host_work(scratch, options):
    studies = {
        "noise": [HERD, *HERD_LABELS, "--preset", "noise"],
        "factorial": [HERE / "factorial-paper.toml"],
        **dict(large_studies(scratch)),
    }

    def rows():
        for name, arguments in studies.items():
            clock = scratch / "preparation.txt"
            whole = python(
                __file__, clock, "run", *arguments, "--device", "cpu", "--no-report", "--out", scratch / name
            )
            preparation = sum(map(float, clock.read_text().split()))
            yield name, preparation, whole.seconds - preparation

    print_table("Host work", ["study", "preparation, on all cores, s", "all else, on one, s"], rows())


def _run_without_solvers(clock):
    from gpubench.cli import main
    from gpubench.engines.base import Scores
    from gpubench.engines.batched import FITS
    from gpubench.runner import in_process, plan

    def skip(stack, problems):
        stack.pack(problems)
        return [
            Scores(np.zeros((len(p.candidates), len(p.asked)), "f4"), np.ones(len(p.candidates), bool))
            for p in problems
        ]

    def timed(*arguments, prepare=in_process.prepare_job):
        start = time.perf_counter()
        prepared = prepare(*arguments)
        print(time.perf_counter() - start, file=clock)
        return prepared

    FITS.update(dict.fromkeys(FITS, skip))
    plan.CPU_PROBLEMS, in_process.prepare_job = plan.GPU_PROBLEMS, timed
    in_process.InProcess.warm_up = lambda *_: None
    main()


if __name__ == "__main__":
    with Path(sys.argv.pop(1)).open("w") as file:
        _run_without_solvers(file)
