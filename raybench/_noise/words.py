"""Finding whole words, and replacing one with another."""

import numpy as np

from raybench._noise.chunk import Chunk, decode
from raybench._noise.ragged import Ints, offsets_of


def find_words(chunk: Chunk) -> tuple[Ints, Ints, list[str]]:
    """The start, length and text of each run of letters that touches no digit or underscore."""
    codes = chunk.codes
    joiners = (codes - ord("0") < 10) | (codes == ord("_"))
    starts, lengths = chunk.runs(chunk.letters() | chunk.marks() | joiners)
    joiners_before = offsets_of(joiners)
    plain = np.flatnonzero(joiners_before[starts] == joiners_before[starts + lengths])
    starts, lengths, text = starts[plain], lengths[plain], decode(codes)
    spans = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    return starts, lengths, [text[start:end] for start, end in spans]


def match_case(word: str, model: str) -> str:
    """The lower-case word with the model's capitals: ("teh", "The") -> "Teh"."""
    if len(model) > 1 and model.isupper():
        return word.upper()
    return "".join(
        letter.upper() if model[place : place + 1].isupper() else letter
        for place, letter in enumerate(word)
    )
