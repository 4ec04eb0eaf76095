"""Running jobs on a Dask cluster: one that is started here, or one that is joined."""

import logging
import signal
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from distributed import Client, Future, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker, secede

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import one_blas_thread, using_threads
from gpubench.engines.warm_up import compile_side_by_side
from gpubench.runner.jobs import prepare_job, run_job
from gpubench.runner.plan import Cells, Plan
from gpubench.runner.same_software import check_estimators_can_travel, check_same_gpubench
from gpubench.runner.units import failed_unit
from gpubench.study import ESTIMATOR
from gpubench.study.hardware import INSTALL, Hardware, probe

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
QUEUED_PER_WORKER = 2
CONNECT_SECONDS = 15


class Cluster(ExitStack):
    """It starts when first needed, so bad input is refused without waiting for it."""

    def __init__(
        self,
        with_gpu: bool,
        gpus: Sequence[str] = (),
        workers: int | None = None,
        scheduler: Any = None,
        threads: int | None = None,
    ) -> None:
        """Joins `scheduler`, or else starts `workers`: by default, one for each of `gpus`."""
        super().__init__()
        self._with_gpu, self._gpus, self._scheduler, self._threads = with_gpu, gpus, scheduler, threads
        self._wanted = workers or len(gpus)

    @cached_property
    def client(self) -> Client:
        client = self._join() if self._scheduler else self._start()
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s", client.scheduler.address)
        client.wait_for_workers(1)
        if self._scheduler:
            check_same_gpubench(client)
        return client

    def hardware(self) -> Hardware:
        """The least of the workers', with each host's cores and memory shared among the tasks that it runs."""
        found = self.client.run(probe, self._with_gpu)
        hosts = {address: _host_of(address) for address in found}
        threads, slots = self.client.nthreads(), Counter[str]()
        for address, host in hosts.items():
            slots[host] += threads.get(address, 1)
        least = min(found.values(), key=lambda own: (own.gpu_bytes, own.has_cuml))
        cores = min(max(own.cores // slots[hosts[address]], 1) for address, own in found.items())
        host_bytes = min(own.host_bytes // slots[hosts[address]] for address, own in found.items())
        return replace(least, cores=self._threads or cores, host_bytes=host_bytes)

    def workers(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def warm_up(self, plan: Plan, terminal: Terminal) -> None:
        """One worker on each machine compiles, and the others find the result on disk."""
        if any(model.algorithm == ESTIMATOR for model in plan.study.models.values()):
            check_estimators_can_travel(self.client)
        one_on_each = {_host_of(address): address for address in self.client.nthreads()}
        task = partial(compile_side_by_side, plan.placed_algorithms, plan.largest.is_genotypes, task=plan.task.name)
        futures = [
            self.client.submit(task, workers=[address], allow_other_workers=True, pure=False)
            for address in one_on_each.values()
        ]
        self.client.gather(futures)

    def retire_workers_without_a_gpu(self) -> None:
        found = self.client.run(probe, True)
        if unfit := [address for address, hardware in found.items() if not hardware.gpu]:
            if len(unfit) == len(found):
                raise InputError(found[unfit[0]].no_gpu_because)
            self.client.retire_workers(unfit)

    def map_chunks(self, function: Callable[[Any], Any], chunks: list[Any]) -> Iterator[Any]:
        return (future.result() for _, future in self._as_completed(function, chunks))

    def units(self, plan: Plan, jobs: Iterable[Cells]) -> Iterator[pa.Table]:
        name = f"gpubench-{uuid.uuid4().hex}"
        self.client.register_plugin(_PlanHolder(plan), name=name)
        self.callback(self._forget, name)
        for job, future in self._as_completed(partial(_run_on_worker, name), jobs):
            try:
                yield from future.result()
            except KilledWorker:
                reason = "every worker that tried this cell died, which is usually for lack of memory"
                yield failed_unit(plan, job, reason)

    def _as_completed(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[tuple[Any, Future]]:
        """Only a few are queued at a time, so memory does not grow with their number."""
        waiting, finished = iter(items), as_completed(loop=self.client.loop)
        running: dict[Future, Any] = {}

        def top_up() -> None:
            for item in islice(waiting, max(QUEUED_PER_WORKER * self.workers() - len(running), 0)):
                # A partial keeps Dask from searching the item for tasks.
                future = self.client.submit(partial(function, item), key=f"gpubench-{uuid.uuid4().hex}")
                running[future] = item
                finished.add(future)

        top_up()
        for future in finished:
            if future.cancelled():
                raise ConnectionError("the cluster went away")
            item = running.pop(future)
            top_up()
            yield item, future

    def _forget(self, name: str) -> None:
        if self.client.status == "running":
            with suppress(OSError):
                self.client.unregister_worker_plugin(name)

    def _join(self) -> Client:
        if isinstance(scheduler := self._scheduler, Client):
            return scheduler
        where = {"scheduler_file" if Path(scheduler).is_file() else "address": str(scheduler)}
        try:
            return self.enter_context(Client(**where, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}: {error}. Check the address, and that it runs."
            ) from None

    def _start(self) -> Client:
        options = {"n_workers": self._wanted, "threads_per_worker": 1, "silence_logs": logging.CRITICAL, **LOOPBACK}
        options["memory_limit"] = 0  # jobs are sized from free memory, and Dask would pause a worker mid-job
        cluster = self._cuda_cluster(options) if self._gpus else LocalCluster(**options)
        client = self.enter_context(Client(self.enter_context(cluster), set_as_default=False))
        client.run(_leave_ctrl_c_to_the_client)
        return client

    def _cuda_cluster(self, options: dict[str, Any]) -> Any:
        if find_spec("dask_cuda") is None:
            raise InputError(f"Workers on GPUs need Dask-CUDA. {INSTALL}. Or add --device cpu.")
        if self._wanted > len(self._gpus):
            raise InputError(
                f"Each worker takes a GPU, and there are {len(self._gpus)}. Lower --workers, or add --device cpu."
            )
        from dask_cuda import LocalCUDACluster

        return LocalCUDACluster(CUDA_VISIBLE_DEVICES=",".join(self._gpus), **options)


class _PlanHolder(WorkerPlugin):
    """Takes the data to each worker once, those that join or restart later too."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def setup(self, worker: Any) -> None:
        self.gpu_in_use = threading.Lock()
        self._held = ExitStack()
        self._held.enter_context(one_blas_thread())  # for the whole run: tasks that overlap would undo each other's

    def teardown(self, worker: Any) -> None:
        self._held.close()


def _leave_ctrl_c_to_the_client() -> None:
    """It reaches every process of the terminal, and a worker would answer with a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _host_of(address: str) -> str:
    return address.rpartition(":")[0]


def _run_on_worker(name: str, job: Cells) -> list[pa.Table]:
    holder = get_worker().plugins[name]
    with using_threads(holder.plan.hardware.cores):
        prepared = prepare_job(holder.plan, job)
        if not holder.plan.hardware.gpu:
            return list(run_job(holder.plan, job, prepared))
        with holder.gpu_in_use:
            secede()  # the worker now starts its next task, which prepares its splits while the GPU runs this one
            return list(run_job(holder.plan, job, prepared))
