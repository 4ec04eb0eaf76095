"""Running jobs in this process."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pyarrow as pa

from gpubench._utils.terminal import Terminal
from gpubench.engines.warm_up import compile_side_by_side
from gpubench.runner.jobs import Prepared, prepare_job, run_job
from gpubench.runner.plan import Cells, Plan
from gpubench.solvers.backends import open_device
from gpubench.study.hardware import Hardware, probe


class InProcess:
    map_chunks = None

    def __init__(self, with_gpu: bool) -> None:
        self.with_gpu = with_gpu

    def hardware(self) -> Hardware:
        return probe(self.with_gpu)

    def workers(self) -> int:
        return 1

    def warm_up(self, plan: Plan, terminal: Terminal) -> None:
        compile_side_by_side(plan.placed_algorithms, plan.largest.is_genotypes, terminal.say, plan.task.name)

    def units(self, plan: Plan, jobs: Iterable[Cells]) -> Iterator[pa.Table]:
        overlap = plan.hardware.gpu or plan.hardware.cores > 1
        ahead = prepared_ahead(plan, jobs) if overlap else ((job, prepare_job(plan, job)) for job in jobs)
        for job, prepared in ahead:
            yield from run_job(plan, job, prepared)


def prepared_ahead(plan: Plan, jobs: Iterable[Cells]) -> Iterator[tuple[Cells, Prepared]]:
    """Another thread prepares the next job while the solvers run this one."""
    with ThreadPoolExecutor(1, initializer=open_device(plan.preparing_device).use_in_this_thread) as pool:
        waiting = None
        for job in jobs:
            started = job, pool.submit(copy_context().run, prepare_job, plan, job)
            if waiting:
                yield waiting[0], waiting[1].result()
            waiting = started
        if waiting:
            yield waiting[0], waiting[1].result()
