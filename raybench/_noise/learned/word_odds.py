"""From a profile's counts of words to the odds of each token's errors.

A token that the profile saw goes wrong as it did. The less it was seen, the more it goes wrong as
other rare tokens of its class did.
"""

import struct
from bisect import bisect
from functools import lru_cache
from itertools import accumulate
from math import fsum
from typing import NamedTuple

from rapidfuzz.distance import OSA

from raybench._noise.learned.profile import (
    ADDED,
    DROPS,
    REPLACED,
    SEEN,
    SLIPPED,
    Counts,
    Profile,
    WordCounts,
)
from raybench._noise.learned.sounds import common_words, sound_alikes
from raybench._noise.learned.tokens import DROPPED, folded, in_matching_order
from raybench._noise.words import match_case

#: The odds of a token's class weigh as much as this many sightings of the token itself.
_PRIOR = 6
#: An error that nearly always happens, such as a transcript's loss of capitals, gets a "chance"
#: over 1. Chances are scaled by the level, so it stays certain well below the profile's own level.
_NEARLY_ALWAYS, _CERTAIN = 0.9, 2.5
#: Stands for a sound-alike, which is looked up only when it is drawn.
_SOUND_ALIKE = None


class TokenOdds(NamedTuple):
    #: Four floats, packed so that those of many tokens join quickly: the chance of an error in the
    #: whole token at the profile's own level, the mean edits of such an error, the share of them
    #: that leave the token out, and how prone its letters are to slips (16 is usual).
    row: bytes
    #: What it may become, and the running total of their chances.
    options: list[str | None]
    totals: list[float]


class WordOdds:
    def __init__(self, counts: WordCounts, *, keeps_words: bool) -> None:
        """With `keeps_words`, each word stays one word."""
        self._counts, self._keeps_words = counts, keeps_words
        phrases = (token for token in counts.tokens if " " in token and not keeps_words)
        self.phrases = in_matching_order(phrases)
        self._lowered = counts.lowered / (counts.capitalised + 1)
        self.of = lru_cache(maxsize=1 << 17)(self._of)
        self._unlisted: dict[object, TokenOdds] = {}
        self._alike = lru_cache(maxsize=1 << 17)(self._sound_alikes)

    def write(self, token: str, share: float, choice: int) -> str | None:
        """What a token becomes, given two random numbers. None if nothing sounds like it."""
        _, options, totals = self.of(token)
        written = options[bisect(totals, share * totals[-1])]
        if written is _SOUND_ALIKE and (alike := self._alike(token)):
            return alike[choice % len(alike)]
        return written

    def _sound_alikes(self, token: str) -> list[str]:
        found = sound_alikes(token.lower(), self._distance(token))
        return [self._cased(word, token) for word in found]

    def _of(self, token: str) -> TokenOdds:
        if token != token.lower() or folded(token) in self._counts.tokens:
            return self._worked_out(token)
        # Numbers and rare words are many, and those of one class and length have the same odds.
        alike = token_class(token), len(token), token.isascii() and token.isalpha()
        if alike not in self._unlisted:
            self._unlisted[alike] = self._worked_out(token)
        return self._unlisted[alike]

    def _worked_out(self, token: str) -> TokenOdds:
        counts, key = self._counts, folded(token)
        own, usual = counts.tokens.get(key, {}), counts.classes.get(token_class(key), {})
        weight = own.get(SEEN, 0) + _PRIOR

        def chance(error: str) -> float:
            return (own.get(error, 0) + _PRIOR * _rate(usual, error)) / weight

        chances: dict[str | None, float] = {
            self._cased(written, token): count / weight
            for written, count in counts.written.get(key, {}).items()
        }
        if counts.writes_real_words and key.isascii() and key.isalpha():
            chances[_SOUND_ALIKE] = chance(REPLACED)
        if token != token.lower():
            chances[token.lower()] = self._lowered * max(1 - sum(chances.values()), 0)
        if self._keeps_words:
            chances = {typed: odds for typed, odds in chances.items() if " " not in (typed or "")}
        else:
            chances[DROPPED] = chance(DROPS)
            for word, count in counts.added.items():
                chances[f" {word}"] = chance(ADDED) * count / sum(counts.added.values())
        chances = {typed: odds for typed, odds in chances.items() if odds and typed != token}
        total = fsum(chances.values())
        edits = fsum(odds * self._edits(token, typed) for typed, odds in chances.items())
        row = struct.pack(
            "4d",
            _CERTAIN if total > _NEARLY_ALWAYS else total,
            edits / (total or 1),
            chances.get(DROPPED, 0) / (total or 1),
            self._proneness(key, own, usual),
        )
        return TokenOdds(row, list(chances), list(accumulate(chances.values())))

    def _edits(self, token: str, written: str | None) -> int:
        if written is None:
            return self._distance(token)
        return len(written) if written.startswith(" ") else OSA.distance(token, written)

    def _distance(self, token: str) -> int:
        return max((self._counts.distance * len(token) + 50) // 100, 1)

    def _cased(self, written: str, token: str) -> str:
        return written if self._lowered > 0.5 else match_case(written, token)

    def _proneness(self, key: str, own: Counts, usual: Counts) -> int:
        """Its rate of slips over that of all tokens of its length, each with two slips as prior."""
        expected = _rate(self._counts.classes.get(length_class(key), {}), SLIPPED)
        of_class = (usual.get(SLIPPED, 0) + 2) / (expected * usual.get(SEEN, 0) + 2)
        of_token = (own.get(SLIPPED, 0) + 2) / (of_class * expected * own.get(SEEN, 0) + 2)
        return min(max(round(16 * of_class * of_token), 1), 256)


def length_class(key: str) -> str:
    if not any(map(str.isalpha, key)):
        return "number" if any(map(str.isdigit, key)) else "mark"
    return ("up to 2", "3 to 4", "5 to 7", "8 or more")[bisect([3, 5, 8], len(key))] + " letters"


def token_class(key: str) -> str:
    return f"{length_class(key)}, {'common' if key in common_words() else 'other'}"


@lru_cache(maxsize=4)
def word_odds_of(profile: Profile, keeps_words: bool) -> WordOdds:
    assert profile.words
    return WordOdds(profile.words, keeps_words=keeps_words)


def _rate(counts: Counts, error: str) -> float:
    return counts.get(error, 0) / (counts.get(SEEN, 0) + 1)
