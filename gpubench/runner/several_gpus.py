"""A machine with several GPUs: start on one, and call in the others only if there is enough left to do.

Starting Dask-CUDA workers takes longer than most whole studies. So this process sets to work on its own GPU at once,
and times its jobs. If much remains, workers start on the other GPUs in the background, and take jobs from the same
queue when they are ready.
"""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TYPE_CHECKING

import pyarrow as pa

from gpubench.runner.in_process import InProcess, prepared_ahead
from gpubench.runner.jobs import run_job
from gpubench.runner.plan import Cells, Plan
from gpubench.study.hardware import gpu_name, visible_gpus

if TYPE_CHECKING:
    from gpubench.runner.cluster import Cluster

WORTH_A_CLUSTER = 30.0  # seconds of work left for one GPU: about twice what starting and stopping workers takes


class SeveralGpus(InProcess):
    def __init__(self) -> None:
        super().__init__(with_gpu=True)
        self._helpers = 0

    def workers(self) -> int:
        return 1 + self._helpers

    def units(self, plan: Plan, jobs: Iterable[Cells]) -> Iterator[pa.Table]:
        if not plan.uses_gpu:
            yield from super().units(plan, jobs)
            return
        queue, from_helpers = JobQueue(jobs), SimpleQueue[pa.Table | None]()
        helping: Future[None] | None = None
        with ThreadPoolExecutor(1) as background, ExitStack() as clean_up:
            for number, (job, prepared) in enumerate(prepared_ahead(plan, queue)):
                start = time.perf_counter()
                yield from run_job(plan, job, prepared)
                seconds = time.perf_counter() - start
                typical = number > 0 or seconds > WORTH_A_CLUSTER  # the first job also loads the kernels
                if not helping and typical and len(queue) * seconds >= WORTH_A_CLUSTER:
                    starting = background.submit(start_helpers)
                    clean_up.callback(_stop, starting, queue)
                    helping = background.submit(self._help, starting, plan, queue, from_helpers)
                while not from_helpers.empty():
                    yield from_helpers.get()
            if helping:
                helping.add_done_callback(lambda _: from_helpers.put(None))
                while (unit := from_helpers.get()) is not None:
                    yield unit
                helping.result()

    def _help(self, starting: "Future[Cluster | None]", plan: Plan, jobs: "JobQueue", out: SimpleQueue) -> None:
        if cluster := starting.result():
            self._helpers = cluster.workers()
            for unit in cluster.units(plan, jobs):
                out.put(unit)


class JobQueue(Iterator[Cells]):
    """Jobs for several threads to take from."""

    def __init__(self, jobs: Iterable[Cells]) -> None:
        self._waiting = deque(jobs)

    def __next__(self) -> Cells:
        try:
            return self._waiting.popleft()
        except IndexError:
            raise StopIteration from None

    def __len__(self) -> int:
        return len(self._waiting)

    def clear(self) -> None:
        self._waiting.clear()


def start_helpers() -> "Cluster | None":
    """Workers on the other GPUs that work. If there can be none, the study goes on without them."""
    from gpubench.runner.cluster import Cluster

    if not (gpus := other_gpus()):
        return None
    cluster = Cluster(with_gpu=True, gpus=gpus)
    try:
        cluster.retire_workers_without_a_gpu()
    except Exception as error:
        logging.getLogger(__name__).warning("The other GPUs cannot be used: %s", error)
        cluster.close()
        return None
    return cluster


def other_gpus() -> list[str]:
    """Those of the same model as this process's, since results depend on the kind of hardware."""
    import cupy

    own, names = cupy.cuda.Device().id, visible_gpus()
    return [name for number, name in enumerate(names) if number != own and gpu_name(number) == gpu_name(own)]


def _stop(starting: "Future[Cluster | None]", queue: JobQueue) -> None:
    queue.clear()
    if cluster := starting.result():
        cluster.close()
