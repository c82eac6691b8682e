"""Drawing the errors of whole words, and leaving the rest of each text's edits to slips."""

from typing import NamedTuple

import numpy as np

from raybench._noise.chunk import Chunk
from raybench._noise.edits import Splices
from raybench._noise.hashing import Keys, Stream, draw
from raybench._noise.keep import with_margins
from raybench._noise.learned.profile import Profile
from raybench._noise.learned.tokens import Tokens
from raybench._noise.learned.word_odds import WordOdds
from raybench._noise.levels import Levels
from raybench._noise.ragged import Ints, Mask, offsets_of, ranges

#: Errors of whole words stop growing at this level, or at this many times their natural rate.
_HIGHEST_LEVEL, _HIGHEST_SCALE = 45, 5
#: A speech recogniser makes no slips, so its errors of whole words grow to this many times first.
_BEFORE_ANY_SLIP = 100


class WordErrors(NamedTuple):
    splices: Splices
    #: For each text, the level that is left for slips.
    levels: Levels
    #: For each character, whether it is kept for an error of its whole word, at this level or a
    #: higher one, and how prone its word is to slips.
    reserved: Mask
    proneness: Ints


def word_errors(
    chunk: Chunk,
    classes: Ints,
    profile: Profile,
    odds: WordOdds,
    kept: Mask,
    keys: Keys,
    levels: Levels,
) -> WordErrors:
    """A token goes wrong if its draw is under its chance times a scale, which the level sets."""
    assert profile.words
    tokens = Tokens.of(chunk, classes, odds.phrases)
    table = np.frombuffer(b"".join(odds.of(token).row for token in tokens.distinct)).reshape(-1, 4)
    chance, edits, dropped, proneness = table[tokens.which].T
    text, starts, lengths = tokens.text, tokens.starts, tokens.ends - tokens.starts
    edits += dropped * tokens.takes_its_space
    kept_before = offsets_of(with_margins(chunk, kept))
    chance[kept_before[tokens.ends] > kept_before[starts - tokens.spaced]] = 0

    highest = min(max(_HIGHEST_LEVEL / profile.level, 1), _HIGHEST_SCALE)
    if profile.words.writes_real_words:
        highest = _BEFORE_ANY_SLIP
    most = np.minimum(highest * chance, 1)
    sizes, slip_level = np.diff(chunk.offsets), max(profile.words.slip_level, 0.01)
    scales = _scales(levels * sizes / 100, slip_level * sizes / 100, text, chance, most, edits)

    def random(stream: Stream, at: Ints) -> np.ndarray:
        return draw(keys[text[at]], stream, starts[at] - chunk.offsets[text[at]], 2**32)

    draws = random(Stream.WORD, np.arange(len(starts))) / 2**32
    drawn = np.flatnonzero(draws < np.minimum(scales[text] * chance, most))
    words = (tokens.distinct[at] for at in tokens.which[drawn].tolist())
    shares, choices = random(Stream.BECOMES, drawn) / 2**32, random(Stream.SOUND, drawn)
    became = map(odds.write, words, shares.tolist(), choices.tolist())
    found = zip(drawn.tolist(), became, strict=True)
    # A word is added only where there is a space for it.
    written = {
        at: new for at, new in found if new is not None and (tokens.spaced[at] or new[:1] != " ")
    }

    reserved, by_character = np.zeros_like(kept), np.full(len(kept), 16)
    by_character[ranges(starts, lengths)] = np.repeat(proneness, lengths)
    # An error of a whole word may also take a space beside it.
    first, last = (ends[draws < most] for ends in tokens.with_spaces)
    reserved[ranges(first, last - first)] = True
    splices = tokens.splices(np.fromiter(written, np.int64), list(written.values()))
    return WordErrors(splices, scales * slip_level, reserved, by_character)


def _scales(
    wanted: np.ndarray,
    slips: np.ndarray,
    text: Ints,
    chance: np.ndarray,
    most: np.ndarray,
    edits: np.ndarray,
) -> np.ndarray:
    """For each text, the scale of all chances at which it expects the edits that it wants.

    `slips` are a text's expected edits of letters at the scale 1. A token's chance stops at its
    `most`, so the scale is raised again until no more tokens reach that.
    """
    full = np.zeros(len(text), bool)
    while True:
        spent = np.bincount(text, full * most * edits, len(wanted))
        growing = np.bincount(text, ~full * chance * edits, len(wanted)) + slips
        scales = np.divide(wanted - spent, growing, out=np.zeros(len(wanted)), where=growing > 0)
        if not (reached := ~full & (scales[text] * chance > most)).any():
            return scales
        full |= reached
