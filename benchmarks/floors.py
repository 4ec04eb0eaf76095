"""How far each solver is above its floor: the time that its own arithmetic or bytes need at the device's best rates.

The work is counted by running the solvers with counters in their inner loops. A floor is for the work that the
method does; another method might do less. CPU figures are for one core.
"""

import time
from dataclasses import replace

import numba
import numpy as np
from harness import HERD, print_table
from llvmlite import ir
from numba.extending import intrinsic

from gpubench import Study
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench.data.loading import InMemory, read_inputs
from gpubench.engines.batched import Batched
from gpubench.resampling.evaluation import Cells, Trials
from gpubench.resampling.matrices import prepare_matrices
from gpubench.resampling.splits import SplitIds, draw_splits
from gpubench.solvers import (
    bayes,
    gram,
    lasso_fit,
    mlp_layers,
    projector,
    splits_on_calls,
    splits_on_numbers,
    working_set,
)
from gpubench.solvers.backends import open_device
from gpubench.solvers.backends.cpu import WORDS, Cpu
from gpubench.solvers.backends.cpu_vectors import VECTOR_WORDS
from gpubench.solvers.backends.device import no_scratch
from gpubench.study.hardware import count_gpus

WORK = np.zeros(2, "i8")  # operations, and bytes read from the shared matrix


@intrinsic
def _add(context, place, amount):
    def generate(context, builder, signature, arguments):
        address = builder.add(ir.IntType(64)(WORK.ctypes.data), builder.mul(arguments[0], ir.IntType(64)(8)))
        pointer = builder.inttoptr(address, ir.IntType(64).as_pointer())
        builder.store(builder.add(builder.load(pointer), arguments[1]), pointer)

    return numba.void(numba.int64, numba.int64), generate


def _count(operations, size):
    _add(0, operations)
    _add(1, size)


_slope, _update, _compute = lasso_fit.slopes_of, working_set.update_gradient, gram.compute
_calls, _cut, _forward, _measure = (
    splits_on_calls.count_calls,
    splits_on_numbers.best_cuts,
    mlp_layers.forward,
    bayes.measure_groups,
)


def slopes_of(block, residual, weight, change, rows):
    _count(4 * 6 * rows, 4 * rows)  # four products and their update
    return _slope(block, residual, weight, change, rows)


def update_gradient(own, risen, fallen, move, top, mask):
    _count(15 * len(own.gradient), 8 * len(own.gradient))  # with the choice of the next pair
    return _update(own, risen, fallen, move, top, mask)


def compute(rows, first, start, stop):
    _count(gram.GROUP * (3 * len(rows.values) + 20) * (stop - start), 4 * len(rows.values) * (stop - start))
    _compute(rows, first, start, stop)


def count_calls(words, plane, rows, tallies, line):
    _count(24 * len(rows), 32 * len(rows))  # a shift, a mask and a sum, in eight words
    _calls(words, plane, rows, tallies, line)


def best_cuts(keys, size, node, sums, notes, scratch, slot):
    doublings = np.ceil(np.log2(size))  # a row meets half their square in stages of sorting, and then a gain
    _count(int(8 * size * (doublings * (doublings + 1) / 2 + 20)), 16 * size)
    return _cut(keys, size, node, sums, notes, scratch, slot)


def forward(inputs, first, rows, layer, units, squash):
    _count((4 * len(inputs) + 25) * units * rows, 8 * len(inputs) * rows)  # with the gradient
    _forward(inputs, first, rows, layer, units, squash)


def measure_groups(model, block, first):
    _count(4 * 8 * model.starts[-1], 4 * 8 * model.starts[-1])  # in float64
    _measure(model, block, first)


COUNTED = {
    f.__name__: f for f in (slopes_of, update_gradient, compute, count_calls, best_cuts, forward, measure_groups)
}


class Counting(Cpu):
    def __init__(self, patience):
        self.smo_patience, self.solvers = patience, {}

    def launch(self, kernel, tasks, batch, scratch=no_scratch):
        if kernel not in self.solvers:
            counted = replace(kernel, parts={**kernel.parts, **COUNTED})
            self.solvers[kernel] = counted.link(
                numba.njit(error_model="numpy"), WORDS | (VECTOR_WORDS if kernel.vectors else {})
            )
        work = scratch(1)
        for task in range(tasks):
            self.solvers[kernel](task, 0, batch, work)
        return work


def floors(scratch, options):
    device = open_device("cuda" if options.device != "cpu" and count_gpus()[0] else "cpu")
    with using_threads(1):
        single, double, size = rates = _rates(device)
        title = f"Floors on {device.name}: {single / 1e9:.0f} and {double / 1e9:.0f} GFLOP/s in float32 and float64"
        rows = (_row(device, rates, *case) for case in _cases())
        headings = [
            "solver",
            "Gop, at the float32 rate",
            "products, float64 Gop",
            "GB",
            "floor, ms",
            "measured, ms",
            "times the floor",
        ]
        print_table(f"{title}; {size / 1e9:.0f} GB/s from the last cache", headings, rows)


def _cases():
    """Ten inner folds of the herd at 10% noise; then ten fits of the factorial study's size."""
    noise = Study(preset="noise", data=HERD, labels=HERD.with_suffix(".csv"), label="carrier")
    values = np.random.default_rng(0).normal(size=(2000, 50))
    factorial = Study(preset="factorial", negatives="given", feature_sets="all")
    for study, data, kind in (
        (noise, (None, None), "calls"),
        (factorial, (values, values[:, :5].sum(1) > 0), "numbers"),
    ):
        pools, first = read_inputs(study, InMemory(*data), Terminal(quiet=True)).pools, np.zeros(1, int)
        splits = draw_splits(study, pools, first, SplitIds.of(study.repeats_by_scheme).take(first))
        matrices, cell = (
            prepare_matrices(Cpu(), splits, first, np.array(["all"])),
            Cells(first, first + 0.1, np.array(["none"])),
        )
        for name, model in study.models.items():
            yield f"{name}, {kind}", model, Trials(matrices, name, cell).inner(first)[0]


def _row(device, rates, name, model, problems):
    shape, multiply, doubles = problems.stack.shape, projector.multiply, [0]
    if name.endswith("calls") and model.algorithm in ("svm-linear", "svm-radial", "knn"):
        doubles[0] = 2 * shape.n_rows * shape.n_features * shape.n_train

    def counted_multiply(device, left, right, out):
        doubles[0] += 2 * len(left) * right.size
        multiply(device, left, right, out)

    WORK[:], projector.multiply = 0, counted_multiply
    counting = replace(problems.stack, device=Counting(device.smo_patience))
    Batched(model.learner, counting.device).solve(replace(problems, stack=counting))
    projector.multiply, (operations, size) = multiply, WORK
    floor = max(operations / rates[0], size / rates[2]) + doubles[0] / rates[1]
    seconds = _best(device, lambda: Batched(model.learner, device).solve(problems), 2)
    return name, operations / 1e9, doubles[0] / 1e9, size / 1e9, 1e3 * floor, 1e3 * seconds, seconds / floor


def _rates(device):
    side = 8192 if device.name == "cuda" else 1500
    squares = [device.xp.ones((side, side), kind) for kind in ("f4", "f8")]
    flops = [2 * side**3 / _best(device, lambda square=square: square @ square.T.copy(), 3) for square in squares]
    table = device.xp.ones((1024, 2048), "f4")  # 8 MB: the order of one split's matrix or kernel
    return *flops, 50 * table.nbytes / _best(device, lambda: [table @ table[0] for _ in range(50)], 3)


def _best(device, call, times):
    laps = []
    for _ in range(times):
        start = time.perf_counter()
        call()
        device.to_host(device.xp.zeros(1))  # waits for a GPU
        laps.append(time.perf_counter() - start)
    return min(laps)
