"""The CUDA device, with the stand-in for CuPy and a PTX executor for the GPU.

The executor lies beside the checkout, in ../shared/tools/ptx. It runs a kernel's real PTX on the CPU, and reports
stray accesses and races.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from unittest.mock import patch

import pytest

from tests.cuda.stand_in import Namespace, from_device

TOOLS = Path(__file__).parents[3] / "shared" / "tools"


def emulated_cuda(multiprocessors=1, idle_kernel=None):
    """One multiprocessor has fewer blocks than there are tasks, so scratch is used again. `idle_kernel` is not run."""
    if not (TOOLS / "ptx").is_dir():
        pytest.skip("the PTX executor is not in ../shared/tools/ptx")
    if not (find_spec("numba_cuda") and which("gcc")):
        pytest.skip("the PTX executor needs gcc and the extra cuda-compiler")
    with patch.object(sys, "path", [str(TOOLS), *sys.path]), patch.object(sys, "dont_write_bytecode", True):
        from ptx.executor import Fault, Options, execute
        from ptx.numba_front import build, flattened

    from gpubench.solvers.backends import cuda

    class Launcher:
        """Takes the place of a compiled kernel: `launcher[grid](*arguments)`."""

        def __init__(self, kernel):
            self.name, self.dispatcher = kernel.name, compile_for_cuda(kernel)

        def __getitem__(self, grid):
            self.blocks, self.threads, _, self.shared_bytes = grid
            return self

        def __call__(self, *arguments):
            if self.name == idle_kernel:
                return
            arguments, options = from_device(arguments), Options(seed=multiprocessors, budget=2 * 10**9)
            ptx = build(self.dispatcher, arguments).ptx()
            try:
                run = execute(ptx, self.blocks, self.threads, self.shared_bytes, flattened(arguments), options)
            except Fault as fault:
                raise AssertionError(f"{self.name} faults: {fault}") from None
            assert not run.races()

    class Emulated(cuda.Cuda):
        def __init__(self):
            self.xp, self._threads = Namespace(), cuda.RESIDENT * multiprocessors

        def launch(self, *arguments):
            with patch.object(cuda, "compiled", Launcher):
                return super().launch(*arguments)

        def use_in_this_thread(self):
            pass

        def can_compile_ahead(self, kernel):
            return False

        def to_host(self, array):
            return from_device(array)

        def free_bytes(self):
            return 4 * 10**9

        def release_memory(self):
            pass

    compile_for_cuda = cuda.compiled
    return Emulated()
