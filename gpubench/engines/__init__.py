"""Two ways to solve a batch: all at once with gpubench's solvers, or fit by fit with scikit-learn or cuML."""

from typing import NamedTuple

from gpubench.engines.base import Engine
from gpubench.engines.batched import Batched
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.learners import Learner
from gpubench.solvers.backends import open_device

__all__ = ["Engine", "Placement", "open_engine"]


class Placement(NamedTuple):
    """Where a model runs."""

    engine: str  # batched, sklearn or cuml
    device: str

    def __str__(self) -> str:
        return f"{self.engine} on {self.device}"


def open_engine(placement: Placement, learner: Learner) -> Engine:
    device = open_device(placement.device)
    return Batched(learner, device) if placement.engine == "batched" else FitByFit(learner, device, placement.engine)
