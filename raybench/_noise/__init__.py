"""Typos at an exact rate, the same on any machine.

`loading` turns settings into a `noise`. That cuts the texts into a `chunk` at a time, works out
how many edits each is due (`levels`), and has one of the `kinds` choose them, or a `learned`
profile. `edits` applies them, and lets labels follow. All chance comes from `hashing`.

`vocabulary` and `privacy` serve the spell-checker and `estimate` too.
"""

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
