"""The level of a user's own text, and how sure it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Literal

from raybench._noise.ragged import Ints

SUSPECTS = 10
Z_95 = 1.96
#: The unknown words of fewer texts give no level to go by.
_FEWEST_TEXTS = 50
#: Under this level, the unknown words may all be rare words, and no typos.
_LOWEST_LEVEL = 0.8


@dataclass(frozen=True)
class Suspect:
    typed: str
    meant: str | None
    count: int


@dataclass(frozen=True)
class Estimate:
    level: float
    low: float
    high: float
    method: Literal["corrections", "unknown words"]
    texts: int
    #: Each kind's share of the edits. Only corrections show it.
    mix: Mapping[str, float] | None
    suspects: tuple[Suspect, ...]
    #: The share of the words that are no longer the word that was meant, case aside.
    words_spoiled: float
    #: Only corrections show these: the share of the edits that are of letters, of case, of spaces
    #: and of punctuation, and the share of the texts that have none.
    subjects: Mapping[str, float] | None = None
    texts_untouched: float | None = None
    #: Only corrections show it: the part of the level that is not case, punctuation or spacing.
    level_of_words: float | None = None
    #: Why unknown words cannot show these texts' level, if they cannot.
    cannot_know: str | None = None
    #: The code of the language whose words were looked up, if any were.
    language: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def level_to_test(self) -> float | None:
        """To one decimal. None where the texts give no level to go by."""
        level = min(round(self.level, 1), 100)
        is_telling = self.texts >= _FEWEST_TEXTS and level >= _LOWEST_LEVEL and not self.cannot_know
        return level if self.method == "corrections" or is_telling else None


def share_interval(hits: Ints, trials: Ints) -> tuple[float, float]:
    """Wilson's 95% interval for sum(hits) / sum(trials), given both for each text.

    Typos cluster in some people's texts, so the sample counts as smaller where texts differ more
    than chance would make them.
    """
    size = float(trials.sum())
    share = min(float(hits.sum()) / size, 1)
    variance = float(((hits - share * trials) ** 2).sum()) / size**2
    if variance and share < 1:
        size = min(size, share * (1 - share) / variance)
    return wilson_interval(share, size)


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    pull = Z_95**2 / size
    centre, reach = share + pull / 2, sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1)
