"""Index arithmetic for many sequences of unequal length that lie end to end in one array."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def offsets_of(lengths: Ints | Mask) -> Ints:
    """Where each sequence starts, then where the last one ends: [2, 3] -> [0, 2, 5]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """One range after another: starts [10, 20] and lengths [2, 3] -> [10, 11, 20, 21, 22]."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def counting(lengths: Ints) -> Ints:
    """Each item's index in its own sequence: [2, 3] -> [0, 1, 0, 1, 2]."""
    return ranges(np.zeros_like(lengths), lengths)
