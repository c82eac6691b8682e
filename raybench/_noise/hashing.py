"""Random numbers as a pure function of a key and a counter (SplitMix64).

NumPy's generators may change their streams between releases, and must be drawn in order.
"""

import hashlib
import json
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from raybench._noise.ragged import Ints, Mask, offsets_of, ranges

Keys = NDArray[np.uint64]


class Stream(IntEnum):
    """What a number decides. Released output depends on these values."""

    ROUNDING = 1
    ORDER = 2
    REPLACEMENT = 3
    SIDE = 4
    SURVIVOR = 5
    PAIRING = 6
    OPERATION = 7
    LEVEL = 8
    OVERSHOOT = 9
    CLUSTERING = 10
    WORD = 11
    BECOMES = 12
    SOUND = 13


def row_keys(seed: int, split: str, field: str, rows: Ints) -> Keys:
    digest = hashlib.sha256(json.dumps([int(seed), split, field]).encode()).digest()
    return split_mix(np.uint64(int.from_bytes(digest[:8], "big")), np.asarray(rows, np.int64))


def derive(keys: Keys, counters: Ints) -> Keys:
    """A key of its own for each of several things that belong to one key."""
    return split_mix(keys, counters + 1)


def draw(keys: Keys, stream: Stream, counters: Ints, below: Ints | int) -> Ints:
    """For each key and counter, a uniform integer in [0, below), where below <= 2**32."""
    bits = split_mix(keys, counters + (stream << 48))
    bits >>= np.uint64(32)
    bits *= np.asarray(below, np.int64).view(np.uint64)
    bits >>= np.uint64(32)
    return bits.view(np.int64)


def draw_once(keys: Keys, stream: Stream, below: int) -> Ints:
    return draw(keys, stream, np.zeros(len(keys), np.int64), below)


def sample(keys: Keys, sizes: Ints, counts: Ints) -> Mask:
    """Mark counts[i] of the sizes[i] items of each group, uniformly and without replacement.

    A group's sample is the first distinct values in its stream of draws. So a smaller sample is
    part of a larger one, and the work grows with the sample rather than with the group.
    """
    offsets = offsets_of(sizes)
    chosen = np.zeros(offsets[-1], bool)
    # Left unset, since only the entries of drawn items are ever used.
    first_turn = np.empty(offsets[-1], np.int64)
    missing, drawn = counts.copy(), np.zeros_like(counts)
    while (groups := np.flatnonzero(missing)).size:
        size, wanted = sizes[groups], missing[groups]
        # Enough draws to finish most groups. Their number affects the speed, never the sample.
        tries = wanted * size // (size - counts[groups] + wanted) + wanted // 4 + 1
        group, turn = np.repeat(groups, tries), ranges(drawn[groups], tries)
        items = offsets[group] + draw(keys[group], Stream.ORDER, turn, sizes[group])
        first_turn[items] = turn
        np.minimum.at(first_turn, items, turn)
        fresh = np.flatnonzero((first_turn[items] == turn) & ~chosen[items])
        bounds = np.searchsorted(fresh, offsets_of(tries))
        found = np.minimum(np.diff(bounds), wanted)
        chosen[items[fresh[ranges(bounds[:-1], found)]]] = True
        missing[groups] -= found
        drawn[groups] += tries
    return chosen


def split_mix(keys: Keys | np.uint64, counters: Ints) -> Keys:
    """It is one to one, so no two counters of a key tie."""
    bits = counters.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += keys
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits
