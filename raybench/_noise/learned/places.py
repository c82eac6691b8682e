"""Where a character stands in its word and its text. Learning and typing both count by this."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from raybench._noise.chunk import Chunk
from raybench._noise.ragged import Ints, ranges

#: Line breaks and other controls are `fixed`: they never change, and a text's edges count as such.
CLASSES = ("letter", "capital", "digit", "space", "punctuation", "fixed")
LETTER, CAPITAL, DIGIT, SPACE, PUNCTUATION, FIXED = range(len(CLASSES))
_BEFORE = ("word", "space", "punctuation", "start")
_AFTER = ("letter", "same", "digit", "space", "punctuation", "end")
#: Of the word that holds the character: up to 3 characters, up to 6, or more.
_LENGTHS = ("short", "medium", "long")
#: Each is the character's class, what stands before it and after it, and its word's length.
PLACES = list(product(CLASSES, _BEFORE, _AFTER, _LENGTHS))
PLACE_NAMES = [" ".join(place) for place in PLACES]


@cache
def class_of(character: str) -> int:
    category = unicodedata.category(character)
    if character == " ":
        return SPACE
    if category[0] in "LM":
        return CAPITAL if character.isupper() else LETTER
    return {"N": DIGIT, "P": PUNCTUATION, "S": PUNCTUATION}.get(category[0], FIXED)


def space_subject(operation: str, own: int, after_word: bool, before_word: bool) -> str:
    """For an edit of or with a space: whether it changes words, or only the margin around them."""
    if operation == "swap" or (own <= DIGIT and operation == "replace"):
        return "space"
    splits = own <= DIGIT and operation == "append" and before_word
    joins = own == SPACE and operation in ("delete", "replace") and after_word and before_word
    return "space" if splits or joins else "margin"


@dataclass(frozen=True)
class Places:
    #: The distinct characters of a chunk.
    characters: list[str]
    #: For each position: its index in `characters`, and in `PLACES`.
    character: Ints
    place: Ints
    #: For each position, its index in `CLASSES`.
    classes: np.ndarray
    #: The start and the length of each run of letters and digits.
    word_starts: Ints
    word_lengths: Ints

    @classmethod
    def of(cls, chunk: Chunk) -> "Places":
        codes = chunk.codes
        present = np.bincount(codes) > 0
        characters = list(map(chr, np.flatnonzero(present)))
        character = (np.cumsum(present) - 1).take(codes)
        classes = np.array(list(map(class_of, characters)), np.int16).take(character)

        has_next = chunk.before(np.ones(len(codes), bool))
        previous = np.where(np.roll(has_next, 1), np.roll(classes, 1), FIXED)
        following = np.where(has_next, np.roll(classes, -1), FIXED)
        after = np.where(following == CAPITAL, LETTER, following)
        after[(codes == np.roll(codes, -1)) & (following != FIXED)] = _AFTER.index("same")
        before = np.maximum(previous - DIGIT, 0)

        starts, lengths = chunk.runs(classes <= DIGIT)
        length = np.zeros(len(codes), np.int16)
        length[ranges(starts, lengths)] = np.repeat(np.minimum((lengths - 1) // 3, 2), lengths)
        place = ((classes * len(_BEFORE) + before) * len(_AFTER) + after) * len(_LENGTHS) + length
        return cls(characters, character, place, classes, starts, lengths)
