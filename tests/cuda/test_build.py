"""Every kernel compiles for CUDA, with the arguments that the engine really passes. No GPU is needed."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.cuda_team import cuda_team
from gpubench.solvers.backends.device import no_scratch
from tests.cuda.agreement import SMALL, check_lambdas, check_preparation
from tests.rna.references import check_folds
from tests.support import BATCHED, KERNELS, classes_of, continuous, genotypes, problem, solve, trait_of

pytest.importorskip("numba_cuda")
HOPPER = (9, 0)


class Recorder(Cpu):
    def __init__(self):
        self.launches = {name: [] for name in KERNELS}

    def launch(self, kernel, tasks, batch, scratch=no_scratch):
        self.launches[kernel.name].append((tasks, np.zeros(1, "i8"), batch, scratch(1)))
        return super().launch(kernel, tasks, batch, scratch)


@pytest.fixture(scope="module")
def launches():
    recorder = Recorder()
    recorder.smo_patience = 0  # so that ADMM is needed
    for algorithm in BATCHED:
        for data in (genotypes(60, 20), continuous(60)):
            solve(algorithm, problem(algorithm, *data), device=recorder)
    for values in (genotypes(60, 20)[0], continuous(60)[0]):
        for labels in (classes_of(values), trait_of(values)):
            solve("tree", problem("tree", values, labels), device=recorder)
    for kind in ("calls", "numbers"):
        check_preparation(kind, recorder, SMALL)
    check_lambdas(genotypes, recorder, SMALL)
    check_folds(recorder)
    return recorder.launches


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_compiles_for_cuda(name, launches, monkeypatch):
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    from gpubench.solvers.backends.cuda import compiled, launch_bounds

    # Device functions ask for the current device only to learn its compute capability.
    for module in [module for key, module in sys.modules.items() if key.startswith("numba.cuda")]:
        if "get_current_device" in vars(module):
            monkeypatch.setattr(module, "get_current_device", lambda: SimpleNamespace(compute_capability=HOPPER))
    signatures = {tuple(map(typeof, arguments)) for arguments in launches[name]}
    assert signatures
    kernel = KERNELS[name]
    for signature in signatures:
        ptx, _ = cuda.compile_ptx(compiled(kernel).py_func, signature, cc=HOPPER, launch_bounds=launch_bounds(kernel))
        assert ".entry" in ptx
        assert "bar.sync" in ptx
        assert "call.uni" not in ptx, "a device function was not inlined"
        assert "NRT_" not in ptx, "a solver allocates"


def test_no_word_of_a_team_is_a_lambda():
    """numba-cuda crashes on one when asked for line numbers, so no profiler could name a line."""
    jitted = []
    words = cuda_team(SimpleNamespace(jit=lambda **_: jitted.append), 32)
    assert jitted
    assert "<lambda>" not in [function.__name__ for function in (*jitted, *words.values())]
