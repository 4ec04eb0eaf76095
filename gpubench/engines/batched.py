"""The fast engine: thousands of fits to a launch, on CUDA or on all CPU cores, in parts that fit in memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.threads import blocks
from gpubench.engines.base import Engine
from gpubench.learners import Learner
from gpubench.learners.base import Memory
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.solvers.backends.cuda_memory import is_out_of_memory
from gpubench.solvers.backends.device import Device

USABLE = 0.7  # of free memory; the rest is for the teams' scratch, and for fragmentation


class Batched(Engine):
    def __init__(self, learner: Learner, device: Device) -> None:
        super().__init__(learner, device)
        self._budget = USABLE * device.free_bytes()
        self._last: dict[tuple, dict] = {}  # a part's stack and layouts, which tuning leaves for the refits

    def predictor(self, batch: Batch, solution: Solution) -> Predictor:
        return self.learner.predictor(self._on_device(batch), *solution.state)

    def _solve(self, batch: Batch) -> Solution:
        sizes = batch.stack.shape, int(batch.n_candidates.max()), batch.task.n_outputs
        learner = self.learner.within(self._budget, *sizes)
        return self._solve_parts(learner, batch, list(self._parts(batch, learner.memory(*sizes))))

    def _solve_parts(self, learner: Learner, batch: Batch, parts: list[NDArray[np.intp]]) -> Solution:
        if len(parts) == 1:
            return self._solve_or_halve(learner, batch)
        solution = Solution.blank(batch)
        for problems in parts:
            solution.put(problems, self._solve_or_halve(learner, batch.take(problems)))
        return solution

    def _parts(self, batch: Batch, memory: Memory) -> Iterator[NDArray[np.intp]]:
        """The problems of as many matrices as there is room for, or failing that, some of one matrix's."""
        room, sharing = self._budget - memory.working, np.bincount(batch.matrix).max()
        matrices = max(
            1, int(min(room, self.device.ample_bytes()) // (memory.per_matrix + sharing * memory.per_problem))
        )
        at_once = max(1, int((room - matrices * memory.per_matrix) // memory.per_problem))
        for group in np.unique(batch.matrix // matrices):
            problems = np.flatnonzero(batch.matrix // matrices == group)
            yield from (problems[block] for block in blocks(len(problems), at_once))

    def _solve_or_halve(self, learner: Learner, batch: Batch) -> Solution:
        try:
            return learner.solve(self._on_device(batch))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            reason = f"out of memory on {self.device.name}: {error}"
        self._last = {}
        batch.stack.free_layouts()
        self.device.release_memory()
        if len(batch) > 1:
            return self._solve_parts(learner, batch, np.array_split(np.arange(len(batch)), 2))
        solution = Solution.blank(batch)
        solution.failure[:] = reason
        return solution

    def _on_device(self, batch: Batch) -> Batch:
        """With a stack of only the matrices that it needs."""
        first, stop = int(batch.matrix.min()), int(batch.matrix.max()) + 1
        if (key := (batch.stack, batch.scale, first, stop)) not in self._last:
            self._last = {key: {"stack": batch.stack.part(slice(first, stop), self.device), "layouts": {}}}
        return replace(batch, matrix=batch.matrix - first, **self._last[key])
