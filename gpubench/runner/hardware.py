"""What a machine has, and which engine and device each model gets on it."""

import platform
from dataclasses import dataclass
from importlib.util import find_spec

import psutil

from gpubench.engines import NOT_IN_CUML, Placement, open_device
from gpubench.engines.batched import memory
from gpubench.errors import InputError
from gpubench.models import ESTIMATOR
from gpubench.study import Model, Study
from gpubench.threads import thread_count

INSTALL = 'In a checkout, run pip install ".[cuda13]", or ".[cuda12]" for a CUDA 12 driver'


@dataclass(frozen=True)
class Hardware:
    """One worker's."""

    processor: str
    cores: int
    host_bytes: int
    gpu: str | None
    gpu_bytes: int
    no_gpu_because: str
    has_cuml: bool


def wants_gpu(study: Study) -> bool:
    return study.device != "cpu" and study.engine != "sklearn"


def count_gpus() -> tuple[int, str]:
    """How many can be used, or why none can. Makes no CUDA context, which would pin a cluster's workers to one GPU."""
    if missing := [name for name in ("cupy", "numba_cuda") if find_spec(name) is None]:
        return 0, f"{' and '.join(missing)} {'is' if len(missing) == 1 else 'are'} not installed. {INSTALL}"
    try:
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount()), "no GPU is visible. Check CUDA_VISIBLE_DEVICES"
    except (ImportError, RuntimeError) as error:
        return 0, f"CUDA does not start ({error}). Check with nvidia-smi that there is a GPU with a driver"


def probe(with_gpu: bool) -> Hardware:
    gpus, reason = count_gpus() if with_gpu else (0, "none was looked for")
    name, free = None, 0
    if gpus:
        device = open_device("cuda")
        name = device.xp.cuda.runtime.getDeviceProperties(device.xp.cuda.Device().id)["name"].decode()
        free = device.free_bytes()
    has_cuml = all(find_spec(package) for package in ("cuml", "cudf"))
    return Hardware(platform.machine(), thread_count(), psutil.virtual_memory().available, name, free, reason, has_cuml)


def place(study: Study, name: str, model: Model, shape: memory.Shape, hardware: Hardware) -> Placement:
    """`auto` takes the batched engine wherever one split fits in memory, since it is the fastest."""
    if not hardware.gpu and (study.device == "cuda" or study.engine == "cuml"):
        raise InputError(
            f"CUDA cannot be used: {hardware.no_gpu_because}. Or run on the CPU, with --device cpu --engine auto."
        )
    if study.engine == "cuml" and not hardware.has_cuml:
        raise InputError(f"The cuml engine needs cuML and cuDF. {INSTALL}.")
    if study.engine == "sklearn" or model.algorithm == ESTIMATOR:
        return Placement("sklearn", "cpu")
    on_gpu = bool(hardware.gpu) and study.device != "cpu"
    in_cuml = on_gpu and hardware.has_cuml and model.algorithm not in NOT_IN_CUML
    if study.engine == "cuml" and in_cuml:
        return Placement("cuml", "cuda")
    device, free = ("cuda", hardware.gpu_bytes) if on_gpu else ("cpu", hardware.host_bytes)
    needed = memory.batch_bytes(model.algorithm, shape, model.candidate_count)
    if needed <= memory.USABLE * free:
        return Placement("batched", device)
    if study.engine == "auto" and in_cuml:
        return Placement("cuml", "cuda")
    if study.engine == "auto" and study.device != "cuda":
        return Placement("sklearn", "cpu")
    raise InputError(
        f"{name} needs {needed / memory.USABLE / 1e9:.1f} GB on the batched engine, and {device} has "
        f"{free / 1e9:.1f} GB free. Leave --engine and --device at auto, or leave that model out."
    )
