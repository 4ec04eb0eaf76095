"""The two back ends, CPU and CUDA, that compile and run the same solver source. Start reading at `team`."""

from gpubench.solvers.backends.device import Device


def open_device(name: str) -> Device:
    """Only "cuda" imports anything of CUDA's."""
    if name == "cuda":
        from gpubench.solvers.backends.cuda import Cuda

        return Cuda()
    from gpubench.solvers.backends.cpu import Cpu

    return Cpu()
