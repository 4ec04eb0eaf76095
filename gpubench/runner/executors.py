"""Where jobs run: in this process, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

import pyarrow as pa

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench.rna import MapChunks
from gpubench.runner.in_process import InProcess
from gpubench.runner.plan import Cells, Plan
from gpubench.runner.several_gpus import SeveralGpus
from gpubench.study.hardware import Hardware, visible_gpus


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

    def units(self, plan: Plan, jobs: Iterable[Cells]) -> Iterator[pa.Table]:
        """In any order."""


@contextmanager
def open_executor(resources: Resources, with_gpu: bool, *, in_process: bool = False) -> Iterator[Executor]:
    gpus = visible_gpus() if with_gpu and not (in_process or resources.scheduler) else []
    with using_threads(resources.threads):
        if resources.scheduler or resources.workers:
            from gpubench.runner.cluster import Cluster

            with Cluster(with_gpu, gpus, resources.workers, resources.scheduler, resources.threads) as cluster:
                yield cluster
        elif len(gpus) > 1 and find_spec("dask_cuda"):
            yield SeveralGpus()
        else:
            yield InProcess(with_gpu)
