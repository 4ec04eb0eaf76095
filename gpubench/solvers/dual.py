"""The dual of one support vector machine, as a team holds it.

Objective: maximise target' coef - epsilon x sum(|coef|) - coef' K coef / 2, with each coefficient between cost x lower
and cost x upper, and their sum fixed. These are libsvm's machines:

    machine       members          target      lower, upper                       sum
    TWO_CLASSES   training rows    -1 or 1     from 0 to the signed weight        0
    PAIR          two classes'     -1 or 1     the same                           0
    REGRESSION    training rows    the trait   minus and plus the weight          0
    ONE_CLASS     positive rows    0           0 and 1                            as at the start

Only REGRESSION has an epsilon. It has one coefficient for a row where libsvm has two, so its slope jumps at 0.
"""

from typing import NamedTuple

from numpy import float32, float64, int64

from gpubench.solvers.backends.team import (
    NOTHING,
    Array,
    Scalar,
    lane,
    lanes,
    largest,
    mine,
    mine_interleaved,
    ranked,
    sync,
    total,
    value_of,
)
from gpubench.solvers.gram import ABSENT, GROUP, LINEAR, TILE, Rows, make_rows, packed_line

TWO_CLASSES, PAIR, REGRESSION, ONE_CLASS = range(4)
NEARLY, NEGLIGIBLE = 0.999, 1e-6  # of a bound: float32 class weights do not cancel exactly, nor do ADMM's starts
FAR = float32(1e30)
UNPINNED = int64(ABSENT)  # typed, as Numba would compile its callee again for a literal


class Picker(NamedTuple):
    """Room in which `pick` works."""

    flags: Array  # int32 [rows]
    counts: Array  # int32 [lanes]


class Dual(NamedTuple):
    """Arrays with an entry for each member."""

    target: Array
    lower: Array
    upper: Array
    epsilon: Scalar
    coef: Array
    applied: Array  # the coefficients that `fitted` is of
    fitted: Array  # float64: K coef, along a whole row


def pick(picker: Picker, length: Scalar, out: Array) -> Scalar:
    """Write the places of the flags that are raised, in order. Returns how many there are."""
    share = (length + lanes() - 1) // lanes()
    first = min(lane() * share, length)
    flags, own, before, count = picker.flags[first : min(first + share, length)], int64(0), int64(0), int64(0)
    sync()
    for place in range(len(flags)):
        own += flags[place]
    picker.counts[lane()] = own
    sync()
    for other in range(lanes()):
        before += picker.counts[other] if other < lane() else 0
        count += picker.counts[other]
    for place in range(len(flags)):
        if flags[place]:
            out[before] = first + place
            before += 1
    sync()
    return count


def ceiling(dual: Dual, member: Scalar, cost: Scalar) -> Scalar:
    """How far a coefficient may rise with no change of slope."""
    return 0.0 if dual.coef[member] < 0 else cost * dual.upper[member]


def floor(dual: Dual, member: Scalar, cost: Scalar) -> Scalar:
    return 0.0 if dual.coef[member] > 0 else cost * dual.lower[member]


def tolls(dual: Dual, member: Scalar, coef: Scalar, cost: Scalar) -> tuple[Scalar, Scalar]:
    """What a rise takes from the gradient, and what a fall adds to it: epsilon's share, or FAR at a bound."""
    epsilon = dual.epsilon
    rise, fall = epsilon if coef >= 0 else -epsilon, epsilon if coef <= 0 else -epsilon
    return rise if coef < cost * dual.upper[member] else FAR, fall if coef > cost * dual.lower[member] else FAR


def gradient_of(dual: Dual, member: Scalar) -> Scalar:
    return float32(dual.target[member] - dual.fitted[member])


def extremes(dual: Dual, cost: Scalar, negligible: Scalar) -> tuple[Scalar, Scalar]:
    """The steepest slope of a coefficient that may rise, and the least of one that may fall. Optimal if they meet."""
    top, bottom = NOTHING, NOTHING
    for member in mine(len(dual.coef)):
        coef = dual.coef[member] if abs(dual.coef[member]) > negligible else 0.0
        gradient, (rise, fall) = gradient_of(dual, member), tolls(dual, member, coef, cost)
        top, bottom = max(top, ranked(gradient - rise, 0)), max(bottom, ranked(-gradient - fall, 0))
    return value_of(largest(top)), -value_of(largest(bottom))


def best_intercept(dual: Dual, cost: Scalar) -> Scalar:
    """The middle of the optimal range. That is wide if every coefficient is at a bound, rounding aside."""
    low, high = extremes(dual, NEARLY * cost, NEGLIGIBLE * cost)
    return high if low < -FAR / 2 else (low if high > FAR / 2 else (low + high) / float32(2))


def centre_slopes(dual: Dual) -> Scalar:
    """Add to every target what brings the slopes near 0, where float32 is finest. That moves only the intercept."""
    summed = 0.0
    for member in mine(len(dual.coef)):
        summed += dual.fitted[member]
    offset = float32(total(summed) / len(dual.coef))
    for member in mine(len(dual.coef)):
        dual.target[member] += offset
    return offset


def zero_the_sum(dual: Dual, cost: Scalar) -> None:
    """Take any surplus from the coefficients inside the box, or from all if those have too little room."""
    surplus, inside, everywhere = 0.0, 0.0, 0.0
    for member in mine(len(dual.coef)):
        surplus += dual.coef[member]
    surplus = total(surplus)
    if surplus != 0:
        for member in mine(len(dual.coef)):
            own, is_inside = room(dual, member, cost, surplus)
            inside, everywhere = inside + own * is_inside, everywhere + own
        inside, everywhere = total(inside), total(everywhere)
        is_enough = inside > abs(surplus)
        for member in mine(len(dual.coef)):
            own, is_inside = room(dual, member, cost, surplus)
            dual.coef[member] -= surplus * own * (is_inside / inside if is_enough else 1 / everywhere)


def room(dual: Dual, member: Scalar, cost: Scalar, surplus: Scalar) -> tuple[Scalar, Scalar]:
    """How far a coefficient may move against the surplus, and whether it is inside the box."""
    coef = dual.coef[member]
    above, under = ceiling(dual, member, cost) - coef, coef - floor(dual, member, cost)
    return under if surplus > 0 else above, coef != 0 and min(above, under) > 0


def stretch(dual: Dual, old_cost: Scalar, cost: Scalar) -> None:
    """Scale the last solution up with the cost where that is the better start, as it is for noisy labels."""
    linear, quadratic = 0.0, 0.0
    for member in mine(len(dual.coef)):
        linear += dual.target[member] * dual.coef[member] - dual.epsilon * abs(dual.coef[member])
        quadratic += dual.fitted[member] * dual.coef[member]
    factor = cost / old_cost
    if total(linear) > total(quadratic) * (factor + 1) / 2:
        for member in mine(len(dual.coef)):
            coef = dual.coef[member]
            bound = dual.upper[member] if coef > 0 else dual.lower[member]
            dual.coef[member] = dual.applied[member] = cost * bound if coef == old_cost * bound else coef * factor
        for place in mine(len(dual.fitted)):
            dual.fitted[place] *= factor


def refit(dual: Dual, rows: Rows, picker: Picker, changed: Array) -> None:
    """Bring `fitted` up to date, in float64."""
    for member in mine(len(dual.coef)):
        picker.flags[member] = dual.coef[member] != dual.applied[member]
    count = pick(picker, len(dual.coef), changed)
    if rows.source == LINEAR:
        add_features(dual, rows, changed[:count])
    else:
        for first in range(0, count, GROUP):
            add_rows(dual, rows, changed[first:count])
    sync()
    for member in mine(len(dual.coef)):
        dual.applied[member] = dual.coef[member]


def add_rows(dual: Dual, rows: Rows, changed: Array) -> None:
    """Those of the first GROUP, in one pass over `fitted`. A short group repeats its last, with no effect."""
    last = len(changed) - 1
    a, b = int64(changed[0]), int64(changed[min(1, last)])
    c, d = int64(changed[min(2, last)]), int64(changed[min(3, last)])
    if min(rows.place[a], rows.place[b], rows.place[c], rows.place[d]) == ABSENT:
        make_rows(rows, (a, b, c, d), UNPINNED)
    by_a, by_b = change_of(dual, a), change_of(dual, b) if last > 0 else 0.0
    by_c, by_d = change_of(dual, c) if last > 1 else 0.0, change_of(dual, d) if last > 2 else 0.0
    row_a, row_b = rows.kept[rows.place[a]], rows.kept[rows.place[b]]
    row_c, row_d = rows.kept[rows.place[c]], rows.kept[rows.place[d]]
    for place in mine_interleaved(len(dual.fitted)):
        dual.fitted[place] += by_a * row_a[place] + by_b * row_b[place] + by_c * row_c[place] + by_d * row_d[place]


def add_features(dual: Dual, rows: Rows, changed: Array) -> None:
    """A linear kernel's product is two thin ones, through each feature's weight."""
    for f in range(len(rows.values)):
        weight = float64(0)
        for k in mine(len(changed)):
            member = int64(changed[k])
            weight += change_of(dual, member) * rows.values[f, rows.origin[member]]
        weight = total(weight)
        for start in range(0, len(dual.fitted), TILE):
            fitted, column = dual.fitted[start : start + TILE], rows.packed[packed_line(rows, start, f)]
            for place in mine_interleaved(len(fitted)):
                fitted[place] += weight * column[place]


def change_of(dual: Dual, member: Scalar) -> Scalar:
    return dual.coef[member] - dual.applied[member]
