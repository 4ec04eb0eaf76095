"""Where jobs run: in this process, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

import pyarrow as pa

from gpubench.engines.warm_up import compile_side_by_side
from gpubench.errors import InputError
from gpubench.rna import MapChunks
from gpubench.runner.hardware import Hardware, count_gpus, probe
from gpubench.runner.jobs import Prepared, prepare_job, run_job
from gpubench.runner.plan import Job, Plan
from gpubench.terminal import Terminal
from gpubench.threads import using_threads


@dataclass(frozen=True)
class Resources:
    """What a run may use. None of it changes a result."""

    threads: int | None = None
    workers: int | None = None
    scheduler: Any = None  # an address, a scheduler file or a `distributed.Client`

    def __post_init__(self) -> None:
        for name, count in (("threads", self.threads), ("workers", self.workers)):
            if count is not None and not (isinstance(count, int) and 1 <= count <= 4096):
                raise InputError(f"{name} must be a whole number from 1 to 4,096, but is {count!r}.")
        if self.workers and self.scheduler:
            raise InputError("workers starts a cluster and scheduler joins one: keep one.")


class Executor(Protocol):
    @property
    def map_chunks(self) -> MapChunks | None: ...

    def hardware(self) -> Hardware: ...

    def workers(self) -> int: ...

    def warm_up(self, plan: Plan, terminal: Terminal) -> None: ...

    def units(self, plan: Plan, jobs: Iterable[Job]) -> Iterator[pa.Table]:
        """In any order."""


@contextmanager
def open_executor(resources: Resources, with_gpu: bool, *, in_process: bool = False) -> Iterator[Executor]:
    gpus = count_gpus()[0] if with_gpu and not (in_process or resources.scheduler) else 0
    with using_threads(resources.threads):
        if resources.scheduler or resources.workers or (gpus > 1 and find_spec("dask_cuda")):
            from gpubench.runner.cluster import Cluster

            with Cluster(resources, with_gpu, gpus) as cluster:
                yield cluster
        else:
            yield InProcess(with_gpu)


@dataclass(frozen=True)
class InProcess:
    with_gpu: bool
    map_chunks = None

    def hardware(self) -> Hardware:
        return probe(self.with_gpu)

    def workers(self) -> int:
        return 1

    def warm_up(self, plan: Plan, terminal: Terminal) -> None:
        placed = [(model.algorithm, plan.placements[name]) for name, model in plan.study.models.items()]
        compile_side_by_side(placed, plan.largest.calls, terminal.say)

    def units(self, plan: Plan, jobs: Iterable[Job]) -> Iterator[pa.Table]:
        ahead = _prepared_ahead(plan, jobs) if plan.hardware.gpu else ((job, prepare_job(plan, job)) for job in jobs)
        for job, prepared in ahead:
            yield from run_job(plan, job, prepared)


def _prepared_ahead(plan: Plan, jobs: Iterable[Job]) -> Iterator[tuple[Job, Prepared]]:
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
