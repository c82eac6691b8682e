"""Typos at an exact rate, the same on any machine. Uses NumPy and Arrow only."""

from raybench._noise.edits import Edited, Typo
from raybench._noise.keep import check_patterns
from raybench._noise.kinds import KINDS
from raybench._noise.layout import LAYOUTS
from raybench._noise.levels import check_level, mixed_levels
from raybench._noise.noise import KIND_NAMES, Noise, add_noise, load_noise

__all__ = [
    "KINDS",
    "KIND_NAMES",
    "LAYOUTS",
    "Edited",
    "Noise",
    "Typo",
    "add_noise",
    "check_level",
    "check_patterns",
    "load_noise",
    "mixed_levels",
]
