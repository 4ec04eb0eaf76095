"""Turns a solver's plain Python source into code for one kind of team."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Kernel:
    """`solve(task, slot, batch, scratch)` does one task. Row `slot` of each scratch array is its team's own."""

    name: str
    solve: Function
    cuda_lanes: int
    cuda_turns: int = 1  # of a loop over `mine_interleaved`, taken in step
    cuda_occupancy: float = 0.25  # of a multiprocessor's threads: a quarter leaves each 128 registers, and a half 64
    reorder_sums: bool = True  # lets the CPU vectorise them
    vectors: bool = False  # whether it also uses the words of `vectors`, for which its CUDA team must be one warp
    inline_calls: bool = (
        False  # on the CPU, where a callee may otherwise round one way when new and another when cached
    )
    parts: Mapping[str, Function] = field(default_factory=dict)  # functions to swap into the source, by name

    def link(self, jit: Callable[[Function], Function], team: Mapping[str, Function]) -> Function:
        """Apply `jit` to a copy of `solve` and of all that it calls, with `team`'s words in place."""
        swaps = {**self.parts, **team}

        @cache
        def linked(function: FunctionType) -> Function:
            callees = {}
            for name in function.__code__.co_names:
                if isinstance(callee := function.__globals__.get(name), FunctionType):
                    callee = swaps.get(name, callee)
                    callees[name] = linked(callee) if isinstance(callee, FunctionType) else callee
            return jit(with_globals(function, callees))

        return linked(self.solve)

    def entry_point(self, template: Function, solve: Function) -> Function:
        """A copy of `template` that calls `solve`, in the form that Numba's disk cache needs.

        The cache misses for closures, so `solve` is a global. It watches only the template's file, so the name
        carries a hash of every solver's source.
        """
        entry = with_globals(template, {"solve": solve})
        entry.__qualname__ = f"{self.name}_{_source_hash(self.solve.__code__.co_filename)}"
        return entry


def with_globals(function: Function, names: Mapping[str, Any]) -> FunctionType:
    return FunctionType(function.__code__, {**function.__globals__, **names}, closure=function.__closure__)


@cache
def _source_hash(own_file: str) -> str:
    sources = [Path(own_file), *sorted(Path(__file__).parents[1].rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
