"""The fast engine: thousands of fits to a launch, on CUDA or on all CPU cores."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from gpubench.engines.base import Engine, Failure, Problem, Scores
from gpubench.engines.batched import memory
from gpubench.engines.batched.fits import FITS
from gpubench.engines.batched.shelf import Shelf
from gpubench.engines.batched.stack import Stack
from gpubench.matrix import Matrix
from gpubench.solvers.cuda_memory import is_out_of_memory
from gpubench.solvers.device import Device


class Batched(Engine):
    name = "batched"

    def __init__(self, algorithm: str, scale: bool, device: Device, shelf: Shelf | None = None) -> None:
        super().__init__(algorithm, scale)
        self.device, self.device_name, self._shelf = device, device.name, shelf or Shelf()
        self._budget = memory.USABLE * device.free_bytes()
        self._stack: Stack | None = None

    def _solve(self, problems: Sequence[Problem]) -> list[Scores | Failure]:
        runs = (list(run) for _, run in groupby(problems, key=self._layout))
        return [result for run in runs for batch in self._batches(run) for result in self._solve_or_halve(batch)]

    def _layout(self, problem: Problem) -> tuple[bool, bool]:
        """What problems must have in common to share a launch."""
        radial = self.algorithm in memory.RADIAL
        on_demand = radial and memory.kernel_on_demand(problem.matrix.features, len(problem.candidates))
        return problem.matrix.values.dtype == "i1", on_demand

    def _batches(self, problems: Sequence[Problem]) -> Iterator[list[Problem]]:
        """Runs of problems that fit in memory together, once padded to the largest."""
        batch: list[Problem] = []
        matrices: set[Matrix] = set()
        shape = memory.Shape.of(problems[0].matrix)
        ample = self.device.ample_bytes()
        for problem in problems:
            own = memory.Shape.of(problem.matrix)
            shape, count = memory.Shape._make(map(max, shape, own)), len(matrices) + (problem.matrix not in matrices)
            needed = memory.batch_bytes(self.algorithm, shape, len(problem.candidates), count, len(batch) + 1)
            if batch and (needed > self._budget or (count > len(matrices) and needed > ample)):
                yield batch
                batch, matrices, shape = [], set(), own
            batch.append(problem)
            matrices.add(problem.matrix)
        yield batch

    def _solve_or_halve(self, problems: Sequence[Problem]) -> Sequence[Scores | Failure]:
        try:
            return FITS[self.algorithm](self._stack_for(problems), problems)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            reason = f"out of memory on {self.device_name}: {error}"
        self._stack = None
        self._shelf.clear()
        self.device.release_memory()
        if len(problems) == 1:
            return [Failure(reason)]
        half = len(problems) // 2
        return [*self._solve_or_halve(problems[:half]), *self._solve_or_halve(problems[half:])]

    def _stack_for(self, problems: Sequence[Problem]) -> Stack:
        matrices = list(dict.fromkeys(problem.matrix for problem in problems))
        if self._stack is None or not all(matrix in self._stack.place for matrix in matrices):
            self._stack = Stack(self._shelf.take(self.device, matrices), self.scale)
        return self._stack
