"""A tree's sample of rows, listed by class."""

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
    sync,
    total,
    within,
)

NEGATIVES, POSITIVES = 0, 1


class Sample(NamedTuple):
    training: Array  # the negative rows, then the positive
    negatives: Scalar
    ratio: Scalar  # a positive row is this many times as likely as a negative; at 0, each row is taken once
    key: Scalar


def list_rows(sign: Array, wanted: int, rows: Array, count: Scalar) -> Scalar:
    for first in range(0, len(sign), lanes()):
        row = first + lane()
        found = within(row, len(sign)) and sign[uint64(row)] * wanted > 0
        before, everyone = count_before(found)
        if found | (lanes() == 1):  # a lone lane overwrites what it did not want, which spares it a branch
            rows[uint64(count + before)] = row
        count += everyone
    return count


def draw(sample: Sample, number: Scalar) -> tuple[Scalar, Scalar]:
    """A row, and whether it is negative."""
    negatives, positives = sample.negatives, len(sample.training) - sample.negatives
    bits, negative, place = mix(sample.key, number), number < negatives, number
    if sample.ratio:
        negative = int64(bits & uint64(2**24 - 1)) < int64(2**24 * negatives / (negatives + sample.ratio * positives))
        place = below(bits, negatives if negative else positives) + (0 if negative else negatives)
    return sample.training[uint64(place)], negative


def list_sample(sample: Sample, times: Array, root: Array) -> tuple[Scalar, Scalar]:
    """List each drawn row once, by class. Returns the lists' lengths."""
    for row in mine(len(times)):
        times[row] = 0
    sync()
    for number in mine(len(sample.training)):
        row, negative = draw(sample, number)
        add_to(times, row, 1 - 2 * int64(negative))
    sync()
    return list_rows(times, -1, root[NEGATIVES], 0), list_rows(times, 1, root[POSITIVES], 0)


def draws_of(rows: Array, times: Array) -> Scalar:
    drawn = 0
    for place in mine(len(rows)):
        drawn += abs(times[rows[place]])
    return total(drawn)


def list_every_draw(sample: Sample, times: Array, root: Array) -> tuple[Scalar, Scalar]:
    """As `list_sample`, with a row once for each time it is drawn: calls are summed as bytes, which take no weight."""
    negatives, draws = 0, len(sample.training)
    for first in range(0, draws, lanes()):
        number = first + lane()
        row, negative = draw(sample, min(number, draws - 1))
        before, everyone = count_before(negative & within(number, draws))
        if within(number, draws):
            earlier = negatives + before
            root[NEGATIVES if negative else POSITIVES, earlier if negative else number - earlier] = row
        negatives += everyone
    return negatives, draws - negatives


def count_every_draw(rows: Array, times: Array) -> Scalar:
    return float64(len(rows))
