"""Finding a root without scipy.optimize, whose import would slow every short command."""

from bisect import bisect_left
from collections.abc import Callable

_STEPS = 2**40


def least(is_enough: Callable[[float], bool], highest: float) -> float:
    """The least number from 0 to `highest` that is enough, given that all larger ones are."""
    step = highest / _STEPS
    return step * bisect_left(range(_STEPS), True, key=lambda count: is_enough(step * count))
