"""Typos at an exact rate, the same on any machine. Uses NumPy and Arrow only."""

from raybench._noise.edits import Edited, Splices, Typo, edit
from raybench._noise.hashing import split_mix
from raybench._noise.keep import check_patterns
from raybench._noise.layout import LAYOUTS
from raybench._noise.levels import check_level, mixed_levels
from raybench._noise.loading import KIND_NAMES, add_noise, load_noise
from raybench._noise.noise import Noise
from raybench._noise.privacy import LEAST_TEXTS, PublicWords, distinct_messages
from raybench._noise.vocabulary import (
    ENGLISH,
    INSULTS,
    OFFENSIVE,
    SYMSPELL_PAIRS,
    SYMSPELL_WORDS,
    check_language,
    count_words,
    english,
    frequent_words,
    languages,
    symspell_list,
)
