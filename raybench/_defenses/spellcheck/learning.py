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

#: In training text, a word that is one slip from another, this many times as common, is a typo.
_TYPO_RATIO = 10
#: A typo comes again when a message is reworded, but beside the same words.
_LEAST_NEIGHBOURS = 5


def own_words(
    texts: Iterable[str], general: Language, *, of_a_corpus: bool = False
) -> dict[str, Any]:
    """The corrector's arguments that begin with `own`."""
    # The names in a corpus are what people search for, so they count as any other word does.
    words, _, shared = _counted(map(str.lower, texts) if of_a_corpus else texts)
    typos = _typos([phrase for phrase in shared if phrase in words], words, general, _TYPO_RATIO)
    own = {phrase: count for phrase, count in shared.items() if typos.isdisjoint(phrase.split())}
    new = sum(n for word, n in words.items() if word not in own and word not in general["words"])
    return {"own": own, "own_length": words.total(), "own_strangers": new}


def common_words(traffic: Iterable[str], general: Language) -> set[str]:
    """The words that many users write and the dictionary lacks, such as a product's name."""
    words, pairs, shared = _counted(traffic)
    neighbours = Counter(word for pair in pairs for word in pair.split())
    common = [word for word in shared if neighbours[word] >= _LEAST_NEIGHBOURS]
    # Traffic is full of typos, so a word must be the commonest way to write it.
    typos = _typos([word for word in shared if word in words], words, general, ratio=1)
    return set(common) - typos - general["misspellings"].keys() - general["words"].keys()


def _counted(texts: Iterable[str]) -> tuple[Counter[str], set[str], dict[str, int]]:
    """All the words with their counts, all the pairs, and the counts of what is not private."""
    counts, holders, public = Counter[str](), Counter[str](), PublicWords()
    for message in distinct_messages(texts):
        found = list(_words_and_pairs(message))
        counts.update(found)
        holders.update(set(found))
        public.add(message)
    words = Counter({phrase: count for phrase, count in counts.items() if " " not in phrase})
    shared = (phrase for phrase in counts if holders[phrase] >= LEAST_TEXTS and phrase in public)
    return words, counts.keys() - words.keys(), {phrase: counts[phrase] for phrase in shared}


def _words_and_pairs(text: str) -> Iterator[str]:
    text = text.replace("’", "'")
    spans = list(word_spans(text))
    yield from (text[start:end].lower() for start, end in spans)
    for (start, middle), (after, end) in pairwise(spans):
        if text[middle:after].isspace():
            yield f"{text[start:middle]} {text[after:end]}".lower()


def _typos(words: list[str], counts: Counter[str], general: Language, ratio: int) -> set[str]:
    """Training text has typos too, and to learn one would be to stop correcting it."""
    unlisted = set(words) - general["words"].keys()
    typos = unlisted & {word.replace("'", "") for word in general["words"] if "'" in word}
    typos |= {word for word in unlisted if general["misspellings"].get(word) in counts}
    common = [word for word in words if counts[word] >= ratio * LEAST_TEXTS]
    return typos | {
        word
        for word in unlisted
        for other, *_ in extract(word, common, scorer=OSA.distance, score_cutoff=1, limit=None)
        if other != word and counts[other] >= ratio * counts[word]
    }
