"""What the corrector knows of a language: its words, pairs of words and runs of letters."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from raybench._defenses.spellcheck.habits import habits
from raybench._noise import (
    ENGLISH,
    OFFENSIVE,
    SYMSPELL_PAIRS,
    SYMSPELL_WORDS,
    load_noise,
    symspell_list,
)
from raybench._noise.learned.noise import LearnedNoise
from raybench._noise.wordlist import built_in_lines

Language = dict[str, Any]
_BILLION = 10**9
#: In a billion words. wordfreq's lists come from the web, and among their rare words are typos. So
#: a word must be this common to be a correction, and this common to be noted at all.
_LEAST_SURE, _LEAST_NOTED = 1000, 20
#: The commonest words of these languages show that a text is not English.
_NEIGHBOURS = "de", "es", "fil", "fr", "id", "it", "nl", "pl", "pt", "sv", "tr"
_WORDS_OF_EACH = 1500
#: Possessives are left out, or plurals would be corrected into them.
_CONTRACTION = re.compile(
    r"\w+'(?:t|m|d|ll|re|ve)|(?:it|he|she|let|that|what|who|there|here|where)'s"
)
#: The share of running text's pairs that SymSpell's list has.
_PAIRS_LISTED = 0.5


@cache
def language(code: str) -> Language:
    if code == ENGLISH:
        return _english()
    counts = _counted(code)
    sure = {word: count for word, count in counts.items() if count >= _LEAST_SURE}
    foreign = _commonest_of([ENGLISH])
    return _described(sure, counts) | {"foreign words": foreign, "capitalises nouns": code == "de"}


def from_a_dictionary(counts: Mapping[str, int]) -> Language:
    total = sum(counts.values()) or 1
    return _described(
        {word: max(count * _BILLION // total, 1) for word, count in counts.items()}, {}
    )


def _english() -> Language:
    """SymSpell's lists say which words are right and go together; wordfreq's, how common."""
    counts, listed = _counted(ENGLISH), symspell_list(SYMSPELL_WORDS)
    words = {word: counts.get(word, _LEAST_NOTED) for word, _ in listed}
    # SymSpell's list lacks contractions, and newer words such as `texting`.
    common = [word for word, count in counts.items() if count >= _LEAST_SURE]
    words |= {word: counts[word] for word in common if _CONTRACTION.fullmatch(word)}
    misspellings = _misspellings(words)
    bare = {word.replace("'", "") for word in words if "'" in word and len(word) > 5}
    counts = {
        word: n for word, n in counts.items() if word not in bare and word not in misspellings
    }
    newer = (word for word in common if len(word) > 4 and word.isascii() and word.isalpha())
    words |= {word: counts[word] for word in newer if word in counts}
    rows = symspell_list(SYMSPELL_PAIRS)
    scale = _PAIRS_LISTED * _BILLION / sum(int(count) for *_, count in rows)
    pairs: dict[str, dict[str, int]] = {}
    for first, second, count in rows:
        pairs.setdefault(first, {})[second] = round(int(count) * scale)
    rarest = min(min(following.values()) for following in pairs.values())
    own = {"pairs": pairs, "rarest pair": rarest, "foreign words": _commonest_of(_NEIGHBOURS)}
    usual = {"misspellings": misspellings, "short forms": _short_forms()}
    return _described(words, counts) | own | usual


def _short_forms() -> dict[str, str]:
    """What chat means by each, so that `ur` is never taken for a slip of `our`."""
    chat = load_noise("chat")
    assert isinstance(chat, LearnedNoise)
    return {typed: meant for typed, meant in habits(chat.profile).items() if len(typed) < 4}


def _misspellings(words: Mapping[str, int]) -> dict[str, str]:
    """Those of the built-in list that people are seen to write, and the word that each means."""
    from wordfreq import get_frequency_dict

    seen = get_frequency_dict(ENGLISH)
    pairs = (line.partition("->")[::2] for line in built_in_lines())
    return {
        typed: meant
        for typed, meant in pairs
        if len(typed) > 3 and typed in seen and typed not in words and meant in words
    }


def _described(words: Mapping[str, int], counts: Mapping[str, int]) -> Language:
    return {
        "words": words,
        "other words": {word: count for word, count in counts.items() if word not in words},
        "misspellings": {},
        "short forms": {},
        "pairs": {},
        "rarest pair": _BILLION,
        "letters": _letters(words),
        "foreign words": {},
        "capitalises nouns": False,
        "insults": OFFENSIVE,
    }


def _letters(words: Iterable[str]) -> dict[str, float]:
    """The log of how likely a letter is after the two before it, and after the one before it."""
    text = "".join(f"^^{word}$" for word in words)
    runs = Counter(map("".join, zip(text, text[1:], text[2:], strict=False)))
    counts, contexts = Counter[str](), Counter[str]()
    for run, count in runs.items():
        for ending in (run, run[1:]) if "$" not in run[:2] else ():
            counts[ending] += count
            contexts[ending[:-1]] += count
    return {
        run: round(math.log(count / (contexts[run[:-1]] + 1)), 2) or -0.01
        for run, count in counts.items()
    }


def _counted(code: str, size: str = "best", most: int | None = None) -> dict[str, int]:
    """From wordfreq, whose words are case-folded."""
    from wordfreq import get_frequency_list

    counts: dict[str, int] = {}
    # Each band holds the words that are a hundredth of a power of ten rarer than the last.
    for band, words in enumerate(get_frequency_list(code, size)):
        count = round(_BILLION * 10 ** (-band / 100))
        if count < _LEAST_NOTED or (most and len(counts) >= most):
            break
        counts |= {
            word: count for word in words if word.replace("'", "").isalpha() or not word.isascii()
        }
    return counts


def _commonest_of(codes: Iterable[str]) -> dict[str, int]:
    counts = Counter[str]()
    for code in codes:
        counts.update(_counted(code, "small", _WORDS_OF_EACH))
    return dict(counts)
