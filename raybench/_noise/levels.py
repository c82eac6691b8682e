"""Levels, and the number of edits that a level asks of a text."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from raybench._errors import InputError
from raybench._noise.hashing import Keys, Stream, draw_once, row_keys
from raybench._noise.ragged import Ints

Levels = NDArray[np.float64]


def check_level(level: object) -> float:
    """The level as a float, if it is a percentage with at most one decimal."""
    if isinstance(level, bool) or not isinstance(level, Real):
        raise InputError(f"level {level!r} is not a number. Give a percentage, such as 5 or 2.5.")
    if level < 0 or not level <= 100:
        raise InputError(f"level {level} is out of range. Give a percentage from 0 to 100.")
    rounded = round(float(level) * 10) / 10
    # The tolerance admits 0.1 + 0.2, and a float32's 2.3.
    if abs(float(level) - rounded) > 1e-5:
        raise InputError(
            f"level {level} has more than one decimal. A level is a percentage (5 means 5 edits "
            "per 100 characters), in steps of 0.1."
        )
    return rounded


def edit_counts(levels: Levels, sizes: Ints, keys: Keys) -> Ints:
    """floor(level * size / 100 + u), in integers so that every machine rounds alike."""
    per_mille = np.rint(levels * 10).astype(np.int64)
    return (per_mille * sizes + draw_once(keys, Stream.ROUNDING, 1000)) // 1000


def mixed_levels(levels: Sequence[float], *, seed: int, rows: Ints, split: str = "") -> Levels:
    """One of the levels for each row, with equal chances, whatever order they are given in."""
    choices = np.unique(np.asarray(levels, np.float64))
    return choices[draw_once(row_keys(seed, split, "", rows), Stream.LEVEL, len(choices))]
