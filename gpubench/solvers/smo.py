"""Duals of support vector machines, each solved along a path of rising costs. `dual` gives the objective.

A cost is solved in rounds. A round takes steps on a working set in float32, and then brings every gradient up to date
in float64. The first round works on the whole dual, which is all that an easy one needs; later rounds work on the
SET_SIZE members that are farthest from optimal. Stops on libsvm's test: the slope of any coefficient that may rise
is within TOLERANCE of any that may fall.
"""

from typing import NamedTuple

from numpy import float32, float64, int64

from gpubench._utils.threads import blocks
from gpubench.solvers.backends.device import Device, padded
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array, Scalar, direction, lane, largest, mine, sync
from gpubench.solvers.dual import (
    ONE_CLASS,
    PAIR,
    REGRESSION,
    Dual,
    Picker,
    best_intercept,
    centre_slopes,
    extremes,
    pick,
    refit,
    stretch,
    zero_the_sum,
)
from gpubench.solvers.gram import GATHERED, LINEAR, RADIAL, STORED, Cache, Gram, Rows, prepare, row_cache
from gpubench.solvers.problems import Problems
from gpubench.solvers.working_set import WorkingSet, choose_members, fill, take_steps

TOLERANCE = float32(3e-4)  # libsvm's 1e-3 leaves errors above 0.05 in the margins of outlying rows
ONE_CLASS_SHARE, FINEST = float32(1e-3), float32(2e-6)  # of the first gap in slope; and what a float32 kernel resolves
SET_SIZE = 512
EASY_STEPS = 2  # for each member: an easy dual needs no more, and takes them on all its members
MOST_WHOLE = 8192  # members; with more, even the first round has a working set
SET_STEPS = 8  # for each coefficient, in a later round
NARROWING = float32(0.3)  # of the widest gap in slope, at which a working set has done its part
# A step goes past the pair's own optimum, as in successive over-relaxation. The harder the dual, the more that helps.
EASY_OVERSHOOT, HARD_OVERSHOOT = float32(1.35), float32(1.65)
SCRATCH_SHARE = 0.1  # of free memory, for all that the teams need but their cached rows


class Machine(NamedTuple):
    kind: int  # see `dual`
    most_members: int
    epsilon: float = 0.0


class Duals(NamedTuple):
    """D of them. A problem has one, or with many classes one for each pair."""

    problem: Array  # int32 [D]
    classes: Array  # int32 [D, 2]: a pair's positive and negative class
    lines: Array  # int32 [D, 2]: the lines of `coef` that hold its positive and its negative members
    costs: Array  # float64 [D, L], rising, padded with 0


class Effort(NamedTuple):
    steps: float  # allowed for each cost, per training row
    gives_up: bool  # whether a path ends at a cost that uses a third of them: the next would take several times more


class Limits(NamedTuple):
    """Where one cost's steps end."""

    tolerance: Scalar
    steps: Scalar


class Paths(NamedTuple):
    problems: Problems
    gram: Gram
    machine: Machine
    duals: Duals
    effort: Effort
    coef: Array  # float64 [lines, training rows]: a start within the box, overwritten
    scores: Array  # float32 [D, L, test rows]: margins
    converged: Array  # bool [D, L]
    intercepts: Array  # float64 [D, L]


class Scratch(NamedTuple):
    singles: Array  # float32 [slots, 8, members]: target, bounds and diagonal; then the working set's four
    doubles: Array  # float64 [slots, 3, width]: coef, applied and fitted
    places: Array  # uint32 [slots, 2, width]: `Rows.origin`; the working set's members, or those that changed
    marks: Array  # int32 [slots, 4, training rows]: the picker's two; two of keys, or the working set's places
    block: Array  # float32 [slots, SET_SIZE, SET_SIZE]
    cache: Cache


def smo_paths(
    device: Device, problems: Problems, gram: Gram, machine: Machine, duals: Duals, coef: Array, effort: Effort
) -> Paths:
    xp, n_train, n_test, shape = device.xp, problems.sign.shape[1], problems.test_index.shape[1], duals.costs.shape
    results = xp.zeros((*shape, n_test), "f4"), xp.zeros(shape, bool), xp.zeros(shape)
    paths = Paths(problems, gram, machine, duals, effort, coef, *results)
    has_own_rows = gram.on_demand or machine.kind in (PAIR, ONE_CLASS)
    members, side = machine.most_members, min(machine.most_members, SET_SIZE)
    (width,) = padded((members + n_test,)) if has_own_rows else gram.values.shape[2:]

    def scratch(slots: int) -> Scratch:
        return Scratch(
            device.aligned((slots, 8, members), "f4"),
            device.aligned((slots, 3, width), "f8"),
            device.aligned((slots, 2, width), "u4"),
            device.aligned((slots, 4, max(n_train, KERNEL.cuda_lanes)), "i4"),
            device.aligned((slots, side, side), "f4"),
            row_cache(device, gram, slots, members, width, has_own_rows),
        )

    team = team_bytes(max(width, n_train), gram.values.shape[1] * gram.on_demand)
    for part in blocks(shape[0], max(1, int(SCRATCH_SHARE * device.free_bytes()) // team)):
        device.launch(KERNEL, part.stop - part.start, (paths, part.start), scratch)
    return paths


def team_bytes(n_rows: int, packed_features: int) -> int:
    """Its scratch, without the cached rows, which take what room there is."""
    return 4 * min(n_rows, SET_SIZE) ** 2 + (120 + 4 * packed_features) * n_rows


def solve_path(task: int, slot: int, batch: tuple, scratch: Scratch) -> None:
    paths, first_dual = batch
    number = first_dual + task
    problems, gram, cache, kind = paths.problems, paths.gram, scratch.cache, paths.machine.kind
    problem, costs = paths.duals.problem[number], paths.duals.costs[number]
    singles, doubles, origin = scratch.singles[slot], scratch.doubles[slot], scratch.places[slot, 0]
    matrix, picker = problems.matrix[problem], Picker(scratch.marks[slot, 0], scratch.marks[slot, 1])
    source, values = int64(GATHERED if kind in (PAIR, ONE_CLASS) else STORED), gram.values[matrix]
    if gram.on_demand:
        source, values = int64(LINEAR if gram.is_linear else RADIAL), values[: problems.n_features[problem]]
    count, width = list_rows(paths, number, source == STORED, picker, origin)
    kept, diagonal = values if source == STORED else cache.kept[slot], singles[3, :count]
    own = cache.place[slot], cache.owner[slot], cache.packed[slot]
    rows = Rows(source, values, gram.gamma[matrix], origin[:width], diagonal, kept, own[0], own[1], own[2])
    target, lower, upper, epsilon = singles[0], singles[1], singles[2], float32(paths.machine.epsilon)
    dual = Dual(target, lower, upper, epsilon, doubles[0, :count], doubles[1], doubles[2, :width])
    prepare(rows)
    begin(paths, number, origin, dual)
    tolerance, offset = TOLERANCE, float32(0)
    if kind == ONE_CLASS:
        refit(dual, rows, picker, scratch.places[slot, 1])
        offset = centre_slopes(dual)
        tolerance = one_class_tolerance(dual, costs[0])
    else:
        zero_the_sum(dual, costs[0])
    budget, steps = int64(paths.effort.steps * problems.n_train[problem]), int64(0)
    for k in range(len(costs)):
        if costs[k] == 0:
            break
        if k > 0:
            stretch(dual, costs[k - 1], costs[k])
        converged, steps = maximise(dual, rows, picker, scratch, slot, costs[k], Limits(tolerance, budget), steps)
        intercept, scores = float64(best_intercept(dual, costs[k])) - offset, paths.scores[number, k]
        for q in mine(problems.n_test[problem]):
            place = int64(problems.test_index[problem, q]) if source == STORED else count + int64(q)
            scores[q] = dual.fitted[place] + intercept
        if lane() == 0:
            paths.converged[number, k], paths.intercepts[number, k] = converged, intercept
        if paths.effort.gives_up and 3 * steps >= budget:
            break
    for member in mine(count):
        paths.coef[line_of(paths, number, dual, member), origin[member]] = dual.coef[member]


def one_class_tolerance(dual: Dual, cost: Scalar) -> Scalar:
    """A tight class far from the other samples has a kernel of nearly 1, and margins as small as TOLERANCE itself."""
    top, bottom = extremes(dual, cost, 0.0)
    return min(TOLERANCE, max(ONE_CLASS_SHARE * (top - bottom), FINEST))


def signed_weight(paths: Paths, number: Scalar, row: Scalar) -> Scalar:
    """0 for a row that is no member."""
    problem, classes = paths.duals.problem[number], paths.duals.classes[number]
    sign = paths.problems.sign[problem, row]
    if paths.machine.kind == PAIR:
        label = paths.problems.target[problem, row]
        return sign * (float32(label == classes[0]) - float32(label == classes[1]))
    return float32(sign > 0) if paths.machine.kind == ONE_CLASS else sign


def list_rows(paths: Paths, number: Scalar, is_stored: bool, picker: Picker, origin: Array) -> tuple[Scalar, Scalar]:
    """Fill `Rows.origin`. Returns the number of members, and the width of a row.

    The width is rounded up, so that a row to score is never left to a loop's tail, which may round otherwise.
    """
    problems, problem = paths.problems, paths.duals.problem[number]
    n_train, asked = problems.n_train[problem], problems.test_index[problem, : problems.n_test[problem]]
    for row in mine(n_train):
        picker.flags[row] = is_stored | (signed_weight(paths, number, row) != 0)
    count, last = pick(picker, int64(n_train), origin), int64(n_train - 1)
    if is_stored:
        for q in mine(len(asked)):
            last = max(last, int64(asked[q]))
        return count, (largest(last) // WARP + 1) * WARP
    width = (count + len(asked) + WARP - 1) // WARP * WARP
    tail = origin[count:width]
    for q in mine(len(tail)):
        tail[q] = asked[q] if q < len(asked) else 0
    sync()
    return count, width


def begin(paths: Paths, number: Scalar, origin: Array, dual: Dual) -> None:
    """Read the members' targets, bounds and starting coefficients."""
    problem, kind = paths.duals.problem[number], paths.machine.kind
    for member in mine(len(dual.coef)):
        weight = signed_weight(paths, number, origin[member])
        dual.upper[member] = max(weight, float32(0))
        if kind == REGRESSION:
            dual.lower[member], dual.target[member] = -weight, paths.problems.target[problem, origin[member]]
        else:
            dual.lower[member], dual.target[member] = min(weight, float32(0)), direction(weight) * (kind != ONE_CLASS)
        dual.coef[member], dual.applied[member] = paths.coef[line_of(paths, number, dual, member), origin[member]], 0
    for place in mine(len(dual.fitted)):
        dual.fitted[place] = 0


def line_of(paths: Paths, number: Scalar, dual: Dual, member: Scalar) -> Scalar:
    return paths.duals.lines[number, 0 if dual.upper[member] > 0 else 1]


def maximise(
    dual: Dual, rows: Rows, picker: Picker, scratch: Scratch, slot: int, cost: Scalar, limits: Limits, before: Scalar
) -> tuple[bool, Scalar]:
    """Returns whether the test was met, and the steps taken. The last cost took `before`."""
    singles, marks, chosen = scratch.singles[slot], scratch.marks[slot], scratch.places[slot, 1]
    count, set_size, steps = len(dual.coef), scratch.block.shape[1], int64(0)
    tolerance, budget = limits
    while True:
        refit(dual, rows, picker, chosen)
        top, bottom = extremes(dual, cost, 0.0)
        if not top - bottom >= tolerance or steps >= budget:
            return top - bottom < tolerance, steps
        is_whole = count <= set_size or (steps == 0 and before <= EASY_STEPS * count and count <= MOST_WHOLE)
        goal = float32(0.9) * tolerance  # room for the float32 gradient's drift
        if is_whole:
            size = count
            for member in mine(count):
                chosen[member] = member
        else:
            size = choose_members(dual, cost, top, bottom, set_size, marks[2:], picker, chosen)
            goal = max(goal, NARROWING * (top - bottom))
        block, place = (rows.kept, rows.place) if is_whole else (scratch.block[slot], marks[2])
        own = WorkingSet(chosen[:size], singles[4, :size], singles[5], singles[6], singles[7], is_whole, block, place)
        fill(own, dual, rows, cost)
        limit = size * (EASY_STEPS if is_whole and steps == 0 else SET_STEPS)
        overshoot = EASY_OVERSHOOT if max(steps, before) < EASY_STEPS * count else HARD_OVERSHOOT
        steps += take_steps(own, dual, rows, cost, top, goal, min(limit, budget - steps), overshoot)
        sync()


KERNEL = Kernel("smo", solve_path, cuda_lanes=128, cuda_turns=4)
