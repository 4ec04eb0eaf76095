"""A tree's sample of rows, listed by class. A trait's rows are all of one class."""

from typing import NamedTuple

from numpy import float64, int64, uint64

from gpubench.solvers.backends.team import (
    Array,
    Scalar,
    add_to,
    below,
    count_before,
    lane,
    lanes,
    mine,
    mix,
    sum_before,
    sync,
    within,
)

CHANCES = 2**24
USUAL_TIMES = 4  # one row in 270 is drawn more often


class Population(NamedTuple):
    """The rows that a forest learns from."""

    rows: Array  # uint32, class after class
    starts: Array  # int64 [classes + 1]: where each class starts in `rows`
    chances: Array  # int64 [classes + 1]: where its share of CHANCES starts


def class_of(sign: Array, target: Array, row: Scalar) -> Scalar:
    return int64(sign[row] > 0)


def class_among_many(sign: Array, target: Array, row: Scalar) -> Scalar:
    return int64(target[row])


def only_class(sign: Array, target: Array, row: Scalar) -> Scalar:
    return 0


def list_population(sign: Array, target: Array, population: Population) -> None:
    rows, starts, chances = population
    count = int64(0)
    for wanted in range(len(starts)):
        if lane() == 0:
            starts[wanted] = count
        for first in range(0, len(sign) if wanted < len(starts) - 1 else 0, lanes()):
            row = uint64(min(first + lane(), len(sign) - 1))
            found = within(first + lane(), len(sign)) & (sign[row] != 0) & (class_of(sign, target, row) == wanted)
            before, everyone = count_before(found)
            if found | (lanes() == 1):  # a lone lane overwrites what it did not want, which spares it a branch
                rows[uint64(count + before)] = row
            count += everyone
    sync()
    if lane() == 0:
        whole, so_far = 0.0, 0.0
        for own in range(len(starts) - 1):
            whole += weight_of_class(sign, population, own) * (starts[own + 1] - starts[own])
        for own in range(len(starts) - 1):
            chances[own] = int64(CHANCES * so_far / whole)
            so_far += weight_of_class(sign, population, own) * (starts[own + 1] - starts[own])
    sync()


def weight_of_class(sign: Array, population: Population, own: Scalar) -> Scalar:
    """Against the first class's."""
    return abs(float64(sign[population.rows[population.starts[own]]]) / float64(sign[population.rows[0]]))


def draw_sample(population: Population, bagged: bool, key: Scalar, times: Array) -> None:
    """Count how often each place of the population is drawn. With no bootstrap, each is taken once."""
    starts, chances = population.starts, population.chances
    for place in mine(len(times)):
        times[place] = 0 if bagged else 1
    sync()
    for number in mine(len(times) if bagged else 0):
        bits, own, classes = mix(key, number), 0, count_classes(starts)
        while classes > 1:
            half = classes >> 1
            own += half * (int64(bits & uint64(CHANCES - 1)) >= chances[uint64(own + half)])
            classes -= half
        first = starts[uint64(own)]
        add_to(times, uint64(first + below(bits, starts[uint64(own + 1)] - first)), 1)
    sync()


def count_classes(starts: Array) -> Scalar:
    return len(starts) - 1


def two_classes(starts: Array) -> Scalar:
    """As a constant, which leaves no loop in a draw."""
    return 2


def list_drawn(rows: Array, times: Array, times_by_row: Array, listed: Array) -> Scalar:
    """List each row that was drawn once. Returns the list's length."""
    count = int64(0)
    for first in range(0, len(rows), lanes()):
        place = uint64(min(first + lane(), len(rows) - 1))
        row, drawn = rows[place], times[place]
        found = within(first + lane(), len(rows)) & (drawn > 0)
        before, everyone = count_before(found)
        if found | (lanes() == 1):
            listed[uint64(count + before)], times_by_row[row] = row, drawn
        count += everyone
    return count


def list_every_draw(rows: Array, times: Array, times_by_row: Array, listed: Array) -> Scalar:
    """As `list_drawn`, with a row once for each time that it was drawn: counting calls takes no weights."""
    count, regardless = int64(0), USUAL_TIMES if lanes() == 1 else 0  # a lone lane overwrites what it did not want
    for first in range(0, len(rows), lanes()):
        place = uint64(min(first + lane(), len(rows) - 1))
        row, drawn = rows[place], times[place] * within(first + lane(), len(rows))
        before, everyone = sum_before(drawn)
        for copy in range(regardless):
            listed[uint64(count + copy)] = row
        copy = regardless
        while copy < drawn:
            listed[uint64(count + before + copy)] = row
            copy += 1
        count += everyone
    return count


def times_of(times_by_row: Array, row: Scalar) -> Scalar:
    """The draws that one entry of a list stands for."""
    return int64(times_by_row[row])


def once(times_by_row: Array, row: Scalar) -> Scalar:
    return int64(1)
