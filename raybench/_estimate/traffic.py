"""The level of raw traffic, for the `people` kind of noise to stand for."""

from collections.abc import Sequence

import pyarrow as pa

from raybench._errors import InputError
from raybench._estimate.unknown_words import from_unknown_words
from raybench._noise import add_noise, count_words

_MOST_TEXTS, _FEWEST_CHARACTERS = 5000, 2000
#: A word that is this common in the traffic is its jargon, and no typo.
_JARGON = 5
_ADDED_LEVEL, _LOWEST_LEVEL = 2, 0.2


def traffic_level(texts: Sequence[str]) -> float | None:
    """None if the texts cannot show it.

    Unknown words show only a part of people's edits. Adding a known level shows which part.
    """
    sample = texts[:: max(len(texts) // _MOST_TEXTS, 1)]
    if sum(map(len, sample)) < _FEWEST_CHARACTERS:
        return None
    counts = count_words([pa.array(list(set(sample)), pa.large_string())])
    jargon = {word: count for word, count in counts.items() if count >= _JARGON}
    try:
        own = from_unknown_words(sample, jargon)
    except InputError:
        return None
    more = from_unknown_words(add_noise(sample, _ADDED_LEVEL, kind="people"), jargon, own.language)
    if own.cannot_know or more.level <= own.level:
        return None
    level = round(own.level * _ADDED_LEVEL / (more.level - own.level), 1)
    return level if _LOWEST_LEVEL <= level <= 20 else None
