"""What the corrector learns from a user's text, and what it must not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from raybench._defenses.spellcheck.corrector import word_spans
from raybench._defenses.spellcheck.languages import Language
from raybench._noise import LEAST_TEXTS, PublicWords, distinct_messages

#: A word that is one slip from another, which is this many times as common, is taken for a typo.
_TYPO_RATIO = 10


def own_words(texts: Iterable[str], general: Language) -> dict[str, Any]:
    """The corrector's arguments that begin with `own`."""
    counts, holders, public = Counter[str](), Counter[str](), PublicWords()
    for message in distinct_messages(texts):
        found = list(_words_and_pairs(message))
        counts.update(found)
        holders.update(set(found))
        public.add(message)
    shared = {
        phrase: count
        for phrase, count in counts.items()
        if holders[phrase] >= LEAST_TEXTS and phrase in public
    }
    words = Counter({one: count for one, count in counts.items() if " " not in one})
    typos = _typos([one for one in shared if one in words], words, general)
    own = {one: count for one, count in shared.items() if typos.isdisjoint(one.split())}
    new = sum(n for word, n in words.items() if word not in own and word not in general["words"])
    return {"own": own, "own_length": words.total(), "own_strangers": new}


def _words_and_pairs(text: str) -> Iterator[str]:
    text = text.replace("’", "'")
    spans = list(word_spans(text))
    yield from (text[start:end].lower() for start, end in spans)
    for (start, middle), (after, end) in pairwise(spans):
        if text[middle:after].isspace():
            yield f"{text[start:middle]} {text[after:end]}".lower()


def _typos(words: list[str], counts: Counter[str], general: Language) -> set[str]:
    """Training text has typos too, and to learn one would be to stop correcting it."""
    unlisted = set(words) - general["words"].keys()
    typos = unlisted & {word.replace("'", "") for word in general["words"] if "'" in word}
    typos |= {word for word in unlisted if general["misspellings"].get(word) in counts}
    common = [word for word in words if counts[word] >= _TYPO_RATIO * LEAST_TEXTS]
    return typos | {
        word
        for word in unlisted
        for other, *_ in extract(word, common, scorer=OSA.distance, score_cutoff=1, limit=None)
        if counts[other] >= _TYPO_RATIO * counts[word]
    }
