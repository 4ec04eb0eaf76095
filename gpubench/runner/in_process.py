"""Running jobs in this process."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pyarrow as pa

from gpubench.engines.warm_up import compile_side_by_side
from gpubench.runner.hardware import Hardware, probe
from gpubench.runner.jobs import Prepared, prepare_job, run_job
from gpubench.runner.plan import Job, Plan
from gpubench.terminal import Terminal


class InProcess:
    map_chunks = None

    def __init__(self, with_gpu: bool) -> None:
        self.with_gpu = with_gpu

    def hardware(self) -> Hardware:
        return probe(self.with_gpu)

    def workers(self) -> int:
        return 1

    def warm_up(self, plan: Plan, terminal: Terminal) -> None:
        compile_side_by_side(plan.placed_algorithms, plan.largest.calls, terminal.say)

    def units(self, plan: Plan, jobs: Iterable[Job]) -> Iterator[pa.Table]:
        ahead = prepared_ahead(plan, jobs) if plan.hardware.gpu else ((job, prepare_job(plan, job)) for job in jobs)
        for job, prepared in ahead:
            yield from run_job(plan, job, prepared)


def prepared_ahead(plan: Plan, jobs: Iterable[Job]) -> Iterator[tuple[Job, Prepared]]:
    """The host prepares the next job while the GPU runs this one."""
    with ThreadPoolExecutor(1) as pool:
        waiting = None
        for job in jobs:
            started = job, pool.submit(copy_context().run, prepare_job, plan, job)
            if waiting:
                yield waiting[0], waiting[1].result()
            waiting = started
        if waiting:
            yield waiting[0], waiting[1].result()
