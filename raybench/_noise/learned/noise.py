"""The noise of a profile: errors of whole words, and slips in the other words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._noise.chunk import Chunk, chunks, decode
from raybench._noise.edits import Edited, Splices
from raybench._noise.hashing import Keys, Stream, draw_once
from raybench._noise.keep import kept
from raybench._noise.learned.odds import Odds, odds_of
from raybench._noise.learned.places import Places
from raybench._noise.learned.profile import Profile
from raybench._noise.learned.typist import slips
from raybench._noise.learned.word_errors import word_errors
from raybench._noise.learned.word_odds import word_odds_of
from raybench._noise.levels import Levels
from raybench._noise.noise import Noise
from raybench._noise.ragged import Ints

#: The slips that may change the number of words.
_CHANGES_WORDS = re.compile("space|margin|words|delete punct")


@dataclass(frozen=True, kw_only=True)
class LearnedNoise(Noise):
    """Its `table` is the layout that it falls back on."""

    profile: Profile
    keeps_words: bool = False

    @property
    def identity(self) -> dict[str, str | int]:
        identity = super().identity | {"profile": self.profile.digest}
        # Hardening needs to know how noisy the channel is. Profiles of format 1 keep their keys.
        return identity | {"level": round(self.profile.level)} if self.profile.words else identity

    def budgets(self, texts: pa.Array, level: float, random: Edited) -> Ints:
        """A profile of whole words gives many texts no typo at all, so the level sets these."""
        if not self.profile.words:
            return super().budgets(texts, level, random)
        return np.asarray(np.rint(level * pc.utf8_length(texts).to_numpy() / 100), np.int64)

    def within_words(self) -> "LearnedNoise":
        counts = self.profile.slips
        within = {name: count for name, count in counts.items() if not _CHANGES_WORDS.search(name)}
        return replace(self, profile=replace(self.profile, slips=within), keeps_words=True)

    def keeping_words(self) -> "LearnedNoise":
        return replace(self, keeps_words=True)

    def coverage(self, texts: pa.Array) -> float:
        letters = Counter[str]()
        for _, chunk in chunks(texts):
            codes, counts = np.unique(chunk.codes[chunk.letters()], return_counts=True)
            letters.update(dict(zip(decode(codes), counts.tolist(), strict=True)))
        known = sum(count for letter, count in letters.items() if self._odds.knows(letter))
        return known / letters.total() if letters else 1.0

    @property
    def _odds(self) -> Odds:
        return odds_of(self.profile, self.table)

    def _typos(
        self, texts: pa.Array, levels: Levels, keys: Keys
    ) -> Iterator[tuple[Chunk, Splices, Ints]]:
        profile, odds = self.profile, self._odds
        # Each distinct word of a chunk is looked up once, so words want larger chunks.
        for part, chunk in chunks(texts, 4 if profile.words else 1):
            matched, places, own_keys = kept(chunk, self.keep), Places.of(chunk), keys[part]
            own = odds.own_levels(levels[part], draw_once(own_keys, Stream.CLUSTERING, odds.groups))
            if not profile.words or not len(chunk.codes):
                yield chunk, *slips(chunk, places, odds, matched, own_keys, own)
                continue
            word_odds = word_odds_of(profile, self.keeps_words)
            words = word_errors(chunk, places.classes, profile, word_odds, matched, own_keys, own)
            taken = matched | words.reserved
            letters, asked = slips(
                chunk, places, odds, taken, own_keys, words.levels, words.proneness
            )
            asked += words.splices.edits_in_each_text(chunk)
            yield chunk, Splices.merge(words.splices, letters), asked
