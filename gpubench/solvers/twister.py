"""The Mersenne Twister (Matsumoto and Nishimura 1998), which here makes the same draws as Python's `random.Random`."""

from collections.abc import Sequence
from hashlib import sha512

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from gpubench.solvers.backends.team import Array, Scalar

DEGREE, MIDDLE = 624, 397
NEXT, STATE_WORDS = DEGREE, DEGREE + 1  # the state's last word is the place of its next draw
WORD, TOP_BIT = 0xFFFFFFFF, 0x80000000


def keys_of_texts(texts: Sequence[bytes]) -> NDArray[np.uint32]:
    """Python's seed for a text is the number that it and its SHA-512 spell. Zeros pad the shorter ones."""
    size = -(-(max(map(len, texts)) + sha512().digest_size) // 4) * 4
    spelt = b"".join([(text + sha512(text).digest()).rjust(size, b"\0") for text in texts])
    return np.ascontiguousarray(np.frombuffer(spelt, ">u4").reshape(len(texts), -1)[:, ::-1], np.uint32)


def seed(state: Array, key: Array) -> None:
    words = len(key)
    while words > 1 and key[words - 1] == 0:
        words -= 1
    word: Scalar = 19650218
    for place in range(DEGREE):
        state[place] = word
        word = (spread(word) * 1812433253 + place + 1) & WORD
    word, place, taken, keyed = int64(state[0]), 1, 0, max(DEGREE, words)
    for step in range(keyed + DEGREE - 1):
        if step < keyed:
            word = ((state[uint64(place)] ^ spread(word) * 1664525) + key[uint64(taken)] + taken) & WORD
            taken = taken + 1 if taken + 1 < words else 0
        else:
            word = ((state[uint64(place)] ^ spread(word) * 1566083941) - place) & WORD
        state[uint64(place)] = word
        place = place + 1 if place + 1 < DEGREE else 1
    state[0], state[NEXT] = TOP_BIT, 0


def spread(word: Scalar) -> Scalar:
    return word ^ (word >> 30)


def draw_word(state: Array) -> Scalar:
    """A word is twisted only when it is drawn, since a shuffle needs few of the 624."""
    place = int64(state[NEXT])
    following = (place + 1) % DEGREE
    joined = (state[place] & TOP_BIT) | (state[following] & (TOP_BIT - 1))
    word = state[(place + MIDDLE) % DEGREE] ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)
    state[place], state[NEXT] = word, following
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


def draw_below(state: Array, bound: Scalar) -> Scalar:
    """Take as many bits as `bound` has, until they are below it."""
    bits = 1
    while bound >> bits:
        bits += 1
    value = int64(bound)
    while value >= bound:
        value = draw_word(state) >> (32 - bits)
    return value
