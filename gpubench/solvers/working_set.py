"""Steps of sequential minimal optimisation, on all of a dual's members or on the few that are farthest from optimal.

Each step moves two coefficients: the steepest that may rise, and the partner with the largest second-order gain.
A step costs two passes over the set, in float32. A small set copies its own block of the kernel, so that those
passes are short and stay in the cache.
"""

from typing import NamedTuple

from numpy import float32, float64, int32, int64, uint32

from gpubench.solvers.backends.team import Array, Scalar, lane, lanes, largest, mine, mine_interleaved, sync, total
from gpubench.solvers.dual import FAR, UNPINNED, Dual, Picker, ceiling, floor, gradient_of, pick, tolls
from gpubench.solvers.gram import ABSENT, GROUP, Rows, gather, make_rows

FLATTEST = float32(1e-6)  # of the diagonal: duplicate rows have no curvature, and would make SMO cycle
ZERO, TWO, TINY = float32(0), float32(2), float32(1e-30)
LEAST_KEY = int32(-(2**31))


class WorkingSet(NamedTuple):
    """Arrays with an entry for each coefficient in the set. Each lane alone writes its own."""

    member: Array  # uint32, rising
    gradient: Array
    diagonal: Array
    rise_toll: Array
    fall_toll: Array
    is_whole: bool
    block: Array  # the kernel among them; for the whole dual, `Rows.kept`
    place: Array  # int32: where each one's row is in the block, or ABSENT; for the whole dual, `Rows.place`


def keyed(value: Scalar, place: Scalar, mask: Scalar) -> Scalar:
    """An int32 that sorts as a float32 does, with a place in the low bits of `mask`.

    Its maximum is an argmax in one instruction. The value loses those bits, so it should be near 0 where it matters.
    """
    bits = float32(value).view(int32)
    return int32((int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~mask) | int32(place))


def mask_for(length: Scalar) -> Scalar:
    mask = int64(1)
    while mask < length - 1:
        mask = 2 * mask + 1
    return int32(mask)


def choose_members(
    dual: Dual, cost: Scalar, top: Scalar, bottom: Scalar, size: Scalar, keys: Array, picker: Picker, out: Array
) -> Scalar:
    """Up to `size` members: half are the steepest that may rise, and half the least steep that may fall."""
    count, mask = len(dual.coef), mask_for(len(dual.coef))
    rising, falling = keys[0, :count], keys[1, :count]
    for member in mine(count):
        gradient, (rise, fall) = gradient_of(dual, member), tolls(dual, member, dual.coef[member], cost)
        rising[member] = keyed(gradient - rise - top, member, mask)
        falling[member] = keyed(bottom - gradient - fall, member, mask)
    least_rising, least_falling = cut_off(rising, size // 2), cut_off(falling, size // 2)
    for member in mine(count):
        picker.flags[member] = (rising[member] > least_rising) | (falling[member] > least_falling)
    return pick(picker, count, out)


def cut_off(keys: Array, wanted: Scalar) -> Scalar:
    """By bisection: a key that nearly `wanted` others exceed, and no more. Those at a bound never do."""
    low, high = int64(keyed(-FAR / TWO, int32(0), int32(0))), int64(2**31 - 1)
    while high - low > 1:
        middle, count = int32((low + high) >> 1), int32(0)
        for member in mine(len(keys)):
            count = int32(count + int32(keys[member] > middle))
        above = total(count)
        if above > wanted:
            low = int64(middle)
        else:
            high = int64(middle)
            if 16 * above >= 15 * wanted:
                break
    return int32(high)


def fill(own: WorkingSet, dual: Dual, rows: Rows, cost: Scalar) -> None:
    for k in mine(len(own.member)):
        member = own.member[k]
        own.gradient[k], own.diagonal[k] = gradient_of(dual, member), rows.diagonal[member]
        if not own.is_whole:
            own.place[k] = ABSENT
        own.rise_toll[k], own.fall_toll[k] = tolls(dual, member, dual.coef[member], cost)


def take_steps(
    own: WorkingSet, dual: Dual, rows: Rows, cost: Scalar, top: Scalar, goal: Scalar, limit: Scalar, overshoot: Scalar
) -> Scalar:
    """At least one, and then until no two slopes are `goal` apart. Returns how many were taken."""
    steps, move, mask = int64(0), ZERO, mask_for(len(own.member))
    risen = fallen = own.diagonal  # any finite numbers, as nothing has moved yet
    while True:
        i = update_gradient(own, risen, fallen, move, top, mask)
        top = own.gradient[i] - own.rise_toll[i]
        if own.place[i] == ABSENT:
            fetch(own, rows, i, UNPINNED, top)
        risen = own.block[own.place[i]]
        j = choose_partner(own, risen, own.diagonal[i], top, mask)
        gap = max(top - (own.gradient[j] + own.fall_toll[j]), ZERO)
        if steps >= limit or (steps > 0 and gap < goal and widest_gap(own, top) < goal):
            return steps
        if own.place[j] == ABSENT:
            fetch(own, rows, j, int64(own.place[i]) if own.is_whole else UNPINNED, top)
        fallen = own.block[own.place[j]]
        wanted = overshoot * gap / curvature(own.diagonal[i] + own.diagonal[j], risen[j])
        move = move_pair(own, dual, i, j, wanted, cost)
        steps += 1


def update_gradient(own: WorkingSet, risen: Array, fallen: Array, move: Scalar, top: Scalar, mask: Scalar) -> Scalar:
    """Apply the last move. Returns the steepest that may rise, whose slope is near the last `top`."""
    best = LEAST_KEY
    for k in mine_interleaved(len(own.gradient)):
        gradient = own.gradient[k] - move * (risen[k] - fallen[k])
        key = keyed(gradient - own.rise_toll[k] - top, k, mask)
        own.gradient[k] = gradient
        best = max(best, key)
    return uint32(largest(best) & mask)


def choose_partner(own: WorkingSet, similarity: Array, diagonal: Scalar, top: Scalar, mask: Scalar) -> Scalar:
    best = LEAST_KEY
    for k in mine_interleaved(len(own.gradient)):
        gap = top - (own.gradient[k] + own.fall_toll[k])
        gap = gap if gap > ZERO else ZERO
        gain = float32(gap * gap / curvature(diagonal + own.diagonal[k], similarity[k]))
        best = max(best, int32((gain.view(int32) & ~mask) | int32(k)))  # floats from 0 up sort as their bits do
    return uint32(largest(best) & mask)


def widest_gap(own: WorkingSet, top: Scalar) -> Scalar:
    widest = int32(0)
    for k in mine_interleaved(len(own.gradient)):
        widest = max(widest, float32(top - (own.gradient[k] + own.fall_toll[k])).view(int32))
    return int32(largest(widest)).view(float32)


def curvature(diagonals: Scalar, similarity: Scalar) -> Scalar:
    exact, least = diagonals - TWO * similarity, FLATTEST * diagonals + TINY
    return exact if exact > least else least


def move_pair(own: WorkingSet, dual: Dual, i: Scalar, j: Scalar, wanted: Scalar, cost: Scalar) -> Scalar:
    rising, falling = own.member[i], own.member[j]
    highest, lowest = ceiling(dual, rising, cost), floor(dual, falling, cost)
    room_i, room_j = highest - dual.coef[rising], dual.coef[falling] - lowest
    move = min(float64(wanted), room_i, room_j)
    sync()
    if move > 0 and i % lanes() == lane():
        dual.coef[rising] = highest if move == room_i else dual.coef[rising] + move
        own.rise_toll[i], own.fall_toll[i] = tolls(dual, rising, dual.coef[rising], cost)
    if move > 0 and j % lanes() == lane():
        dual.coef[falling] = lowest if move == room_j else dual.coef[falling] - move
        own.rise_toll[j], own.fall_toll[j] = tolls(dual, falling, dual.coef[falling], cost)
    return float32(move) if move > 0 else ZERO


def fetch(own: WorkingSet, rows: Rows, k: Scalar, pinned: Scalar, top: Scalar) -> None:
    """Bring a row into the block."""
    member = int64(own.member[k])
    if rows.place[member] == ABSENT:
        make_rows(rows, likely_group(own, rows, member, top), pinned)
    if not own.is_whole:
        gather(rows.kept[rows.place[member]], own.member, own.block[k])
        sync()
        if lane() == 0:
            own.place[k] = k
        sync()


def likely_group(own: WorkingSet, rows: Rows, member: Scalar, top: Scalar) -> tuple:
    """The member, and from each third of the set the one whose row is the most likely to be needed next."""
    middle, third = top - widest_gap(own, top) / TWO, (len(own.member) + 2) // (GROUP - 1)
    first = likeliest(own, rows, member, middle, int64(0), third)
    second = likeliest(own, rows, member, middle, third, 2 * third)
    return member, first, second, likeliest(own, rows, member, middle, 2 * third, 3 * third)


def likeliest(own: WorkingSet, rows: Rows, member: Scalar, middle: Scalar, start: Scalar, stop: Scalar) -> Scalar:
    """Of the others whose rows are absent, the farthest from optimal; or else the member itself."""
    best, mask, members = LEAST_KEY, mask_for(stop - start), own.member[start:stop]
    gradient, rise, fall = own.gradient[start:stop], own.rise_toll[start:stop], own.fall_toll[start:stop]
    for k in mine_interleaved(len(members)):
        other, slope = members[k], gradient[k] - middle
        key, place = keyed(max(slope - rise[k], -slope - fall[k]), k, mask), rows.place[other]
        best = max(best, key if (place == ABSENT) & (other != member) else LEAST_KEY)
    found = largest(best)
    return member if found == LEAST_KEY else int64(members[found & mask])
