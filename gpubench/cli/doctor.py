"""`gpubench doctor`."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec


def doctor() -> None:
    """Say what is installed, which devices work, and what to install."""
    from gpubench.runner.record import versions

    print("Installed: " + ", ".join(f"{name} {number}" for name, number in versions().items()))
    for part, works, detail in _checks():
        print(f"{'ok' if works else 'no':<3}{part:<16}{detail}", flush=True)


def _checks() -> Iterator[tuple[str, bool, str]]:
    from gpubench.study.hardware import INSTALL, count_gpus, probe

    hardware = probe(with_gpu=True)
    yield _trial("batched", "cpu", f"{hardware.cores} cores, {hardware.host_bytes / 1e9:.0f} GB free")
    yield _trial("sklearn", "cpu", "the reference")
    if hardware.gpu:
        yield _trial("batched", "cuda", f"{count_gpus()[0]} x {hardware.gpu}, {hardware.gpu_bytes / 1e9:.0f} GB free")
    else:
        yield "batched on cuda", False, f"{hardware.no_gpu_because}."
    if hardware.gpu and hardware.has_cuml:
        yield _trial("cuml", "cuda", "one fit at a time")
    else:
        yield (
            "cuml on cuda",
            False,
            "installed, but needs a GPU." if hardware.has_cuml else f"not installed. {INSTALL}.",
        )
    for part, present, use, remedy in (
        ("Dask-CUDA", find_spec("dask_cuda"), "for several GPUs", INSTALL),
        ("ViennaRNA", find_spec("RNA"), "for hairpin features", 'In a checkout, run pip install ".[rna]"'),
        ("Beagle", shutil.which("beagle"), "for --impute beagle", "On Debian or Ubuntu, run apt install beagle"),
    ):
        yield part, bool(present), use if present else f"not installed; it is {use}. {remedy}."


def _trial(engine: str, device: str, detail: str) -> tuple[str, bool, str]:
    """Fit a small SVM, and see that it separates what is separable."""
    from gpubench.engines import Placement, open_engine
    from gpubench.engines.base import reason_for
    from gpubench.engines.warm_up import EASY_LABELS, EASY_TRAINING_ROWS, easy_batch
    from gpubench.learners import LEARNERS

    placement, learner = Placement(engine, device), LEARNERS["svm-linear"]
    try:
        solution = open_engine(placement, learner).solve(easy_batch(learner, device, is_genotypes=False))
        is_right = ((solution.scores.ravel() > 0) == EASY_LABELS[EASY_TRAINING_ROWS:]).all()
        fault = solution.failure[0] or ("" if is_right else "it gave a wrong answer")
    except Exception as error:  # whatever is broken, the point is to name it
        fault = reason_for(error)
    return str(placement), not fault, fault or detail
