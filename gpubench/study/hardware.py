"""What a machine has, and which engine and device each model gets on it."""

import atexit
import os
import platform
import re
import shutil
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_name

from gpubench._utils.errors import InputError
from gpubench._utils.files import can_write_in
from gpubench._utils.host_memory import available_bytes
from gpubench._utils.threads import thread_count
from gpubench.engines import Placement
from gpubench.engines.batched import USABLE
from gpubench.solvers.backends import open_device
from gpubench.solvers.backends.cuda_memory import is_out_of_memory
from gpubench.solvers.stack import Shape, Stack
from gpubench.study import Study

INSTALL = 'In a checkout, run pip install ".[cuda13]", or ".[cuda12]" for a CUDA 12 driver'
LEAST_GPU_BYTES = 2**28  # with less, cuBLAS and the solvers' scratch leave no room for data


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
    _give_cupy_a_cache()
    try:
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount()), "no GPU is visible. Check CUDA_VISIBLE_DEVICES"
    except (ImportError, OSError, RuntimeError) as error:
        return 0, f"CUDA does not start ({error}). Check with nvidia-smi that there is a GPU with a driver"


def _give_cupy_a_cache() -> None:
    """CuPy cannot be imported without a folder for its compiled code, which it wants in the home folder."""
    if "CUPY_CACHE_DIR" not in os.environ and not can_write_in(Path("~/.cupy").expanduser()):
        os.environ["CUPY_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="gpubench-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


def visible_gpus() -> list[str]:
    """Their names for CUDA_VISIBLE_DEVICES."""
    count, chosen = count_gpus()[0], os.environ.get("CUDA_VISIBLE_DEVICES")
    return chosen.split(",")[:count] if chosen else [str(number) for number in range(count)]


def probe(with_gpu: bool) -> Hardware:
    gpus, reason = count_gpus() if with_gpu else (0, "none was looked for")
    name, free = None, 0
    if gpus:
        try:
            name, free = _try_gpu()
        except Exception as error:  # too old for this CUDA, held by another program, a broken install...
            reason = f"the GPU does not work ({_first_line(error)}). {_remedy(error)}"
    has_cuml = all(find_spec(package) for package in ("cuml", "cudf"))
    return Hardware(processor_name(), thread_count(), available_bytes(), name, free, reason, has_cuml)


def processor_name() -> str:
    """With its generation as LLVM knows it, which a virtual machine may leave out: "AMD EPYC (znver3)"."""
    listing = Path("/proc/cpuinfo")  # on Linux, `platform` gives only the architecture
    named = re.search(r"^model name\s*: (.+)", listing.read_text(), re.MULTILINE) if listing.exists() else None
    return f"{named[1] if named else platform.machine()} ({get_host_cpu_name()})"


def gpu_name(number: int) -> str:
    import cupy

    return cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()


def _try_gpu() -> tuple[str, int]:
    """The GPU's name and free bytes, once it has run some of CuPy's code and one of our kernels."""
    device = open_device("cuda")
    if (free := device.free_bytes()) < LEAST_GPU_BYTES:
        raise MemoryError(f"only {free / 1e6:.0f} MB of its memory is free")
    if device.to_host(Stack.of(device, [np.array([[1.0], [5.0]])], [2]).centred(0, True)).tolist() != [[-1], [1]]:
        raise ArithmeticError("it gave a wrong answer")
    return gpu_name(device.xp.cuda.Device().id), free


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _remedy(error: Exception) -> str:
    if is_out_of_memory(error) or "unavailable" in str(error).lower():
        return "Another program holds it: wait, or choose another with CUDA_VISIBLE_DEVICES"
    return 'Check that the install fits the card: one older than 2018 needs pip install ".[cuda12]"'


def preparing_device(study: Study, needed_bytes: float, hardware: Hardware) -> str:
    """The models have no say, so that no cell's matrix depends on which other cells run."""
    return "cuda" if wants_gpu(study) and hardware.gpu and needed_bytes <= USABLE * hardware.gpu_bytes else "cpu"


def place(study: Study, name: str, shape: Shape, hardware: Hardware, n_outputs: int = 1) -> Placement:
    """`auto` takes the batched engine wherever one split fits in memory, since it is the fastest."""
    model = study.models[name]
    if not hardware.gpu and (study.device == "cuda" or study.engine == "cuml"):
        raise InputError(
            f"CUDA cannot be used: {hardware.no_gpu_because}. Or run on the CPU, with --device cpu --engine auto."
        )
    if study.engine == "cuml" and not hardware.has_cuml:
        raise InputError(f"The cuml engine needs cuML and cuDF. {INSTALL}.")
    if study.engine == "sklearn" or not model.learner.is_batched:
        return Placement("sklearn", "cpu")
    on_gpu = bool(hardware.gpu) and study.device != "cpu"
    in_cuml = on_gpu and hardware.has_cuml and model.learner.cuml_dtype
    if study.engine == "cuml" and in_cuml:
        return Placement("cuml", "cuda")
    device, free = ("cuda", hardware.gpu_bytes) if on_gpu else ("cpu", hardware.host_bytes)
    sizes = shape, model.candidate_count, n_outputs
    needed = sum(model.learner.within(USABLE * free, *sizes).memory(*sizes))
    if needed <= USABLE * free:
        return Placement("batched", device)
    if study.engine == "auto" and in_cuml:
        return Placement("cuml", "cuda")
    if study.device != "cuda" and needed <= USABLE * hardware.host_bytes:
        return Placement("batched", "cpu")
    if study.engine == "auto" and study.device != "cuda":
        return Placement("sklearn", "cpu")
    raise InputError(
        f"{name} needs {needed / USABLE / 1e9:.1f} GB on the batched engine, and {device} has "
        f"{free / 1e9:.1f} GB free. Leave --engine and --device at auto, or leave that model out."
    )
