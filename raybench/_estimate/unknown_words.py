"""The level of uncorrected texts, from the share of their words that no dictionary has."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from raybench._errors import InputError
from raybench._estimate.bisection import least
from raybench._estimate.estimate import SUSPECTS, Estimate, Suspect, share_interval
from raybench._noise import ENGLISH, OFFENSIVE, count_words, english, frequent_words, languages
from raybench._noise.chunk import chunks
from raybench._noise.ragged import Ints, offsets_of
from raybench._noise.words import find_words

# A typo in a shorter word too often makes another word.
MIN_LETTERS = 4
#: More text is sampled, since it would narrow the range no further.
_MOST_CHARACTERS = 2_000_000

# The range allows for two things that the text cannot show. Some right words are unknown too:
RARE_SHARE, RARE_SHARE_WITH_VOCABULARY = 0.06, 0.02
# and kinds differ in how many words an edit spoils (the level over its estimate, swap to ocr).
KIND_FACTORS = 0.8, 1.35
# People also slip in ways that leave no unknown word. Those edits can be this many times the
# rest, and come to this level at most.
UNSEEN_FACTOR, MOST_UNSEEN = 2.5, 1.5
# The estimate itself counts as many of those as of the rest, up to this level.
USUALLY_UNSEEN = 0.5
#: symspellpy's dictionary lacks American and informal spellings. English words this frequent
#: are added to it, and no common typo is so frequent.
_COMMON_IN_ENGLISH = 1.2e-6
#: With more unknown words than this, the text may be in another language.
_MOST_UNKNOWN = 0.3
#: Texts are taken for transcripts if more than this share of them have no punctuation.
_NEARLY_ALL = 0.9
#: If a larger share of the words are unknown and recur, they are a way of writing, and no typos.
_MOST_RECURRING = 0.08
#: Fewer texts show neither.
_FEWEST_TEXTS = 20


def from_unknown_words(
    texts: Sequence[str],
    vocabulary: Mapping[str, int],
    language: str | None = None,
    suspects: int = SUSPECTS,
) -> Estimate:
    total, texts = len(texts), texts[:: sum(map(len, texts)) // _MOST_CHARACTERS + 1]
    words, counts, every_length = _telling_words(texts)
    if not words:
        raise InputError(
            f"no text has a word of {MIN_LETTERS} or more letters that is not capitalised like a "
            "name, so there is nothing to judge by. Check --column, or give --corrected."
        )
    if not language:
        foreign = np.mean([word not in english() for word in words]) > _MOST_UNKNOWN
        language = _language_of(texts) if foreign else ENGLISH
    own = sorted(vocabulary, key=lambda word: -vocabulary[word])
    known = dict.fromkeys([*own, *_dictionary(language)])
    unknown = np.array([word not in known and word.casefold() not in known for word in words])
    lengths, frequencies = np.unique([len(word) for word in words], return_counts=True)
    letter_share = every_length.sum() / sum(map(len, texts))

    def level(spoilt: float) -> float:
        """The level at which that share of these words would hold at least one typo."""
        intact = (1 - max(spoilt, 0)) * len(words)
        chance = least(lambda chance: frequencies @ (1 - chance) ** lengths <= intact, 1)
        return float(100 * letter_share * chance)

    share = float(unknown.mean())
    low, high = share_interval(np.diff(offsets_of(unknown)[offsets_of(counts)]), counts)
    rare = RARE_SHARE_WITH_VOCABULARY if vocabulary else RARE_SHARE
    unknown_words, known_words = (Counter(compress(words, mask)) for mask in (unknown, ~unknown))
    commonest = unknown_words.most_common(suspects)
    # Only English has a list of offensive words, so other guesses come from the texts themselves.
    guesses = list(known if language == ENGLISH else sorted(known_words))
    seen = level(high) * KIND_FACTORS[1]
    usual = level(share)
    chance = usual / 100 / letter_share
    return Estimate(
        level=usual + min(usual, USUALLY_UNSEEN),
        low=level((low - rare) / (1 - rare)) * KIND_FACTORS[0],
        high=min(seen + min(UNSEEN_FACTOR * seen, MOST_UNSEEN), 100),
        method="unknown words",
        texts=total,
        mix=None,
        suspects=tuple(Suspect(word, _nearest(word, guesses), n) for word, n in commonest),
        words_spoiled=float(np.mean(1 - (1 - chance) ** every_length)),
        language=language,
        cannot_know=_why_it_cannot_know(texts, usual, unknown_words, known_words),
        notes=_notes(share, vocabulary),
    )


def _why_it_cannot_know(
    texts: Sequence[str], level: float, unknown: Counter[str], known: Counter[str]
) -> str | None:
    if len(texts) < _FEWEST_TEXTS:
        return None
    plain = sum(not re.search(r"[.?!,]", text) for text in texts)
    if level < 1 and plain > _NEARLY_ALL * len(texts):
        return (
            "These texts have hardly any punctuation or unknown words, like a speech recogniser's "
            "transcripts. A recogniser's errors are real words, so the level may well be 20."
        )
    # A typo may recur too, but then the word that was meant occurs even more often.
    common = [word for word, _ in known.most_common(1000)]
    recurring = sum(
        count
        for word, count in unknown.most_common(100)
        if count > 1 and known[_nearest(word, common, 1) or ""] < count
    )
    if recurring > _MOST_RECURRING * (words := unknown.total() + known.total()):
        return (
            f"{unknown.total() / words:.0%} of the long words are unknown, and many come again and "
            "again. That is another language, chat spelling or jargon, more than typos."
        )
    return None


def _dictionary(language: str) -> Iterable[str]:
    if language == ENGLISH:
        return [*english(), *frequent_words(ENGLISH, _COMMON_IN_ENGLISH)]
    return frequent_words(language)


def _language_of(texts: Sequence[str]) -> str:
    """The one whose commonest words make up most of the text."""
    from wordfreq import top_n_list

    counts = count_words([pa.array(texts[:2000], pa.large_string())])

    def share(language: str) -> int:
        return sum(counts[word] for word in top_n_list(language, 1000, "small") if len(word) > 1)

    # Typos make words of other languages by chance, so English stays unless it is far behind.
    best = max(languages(), key=share)
    return best if share(best) > 2 * share(ENGLISH) else ENGLISH


def _telling_words(texts: Sequence[str]) -> tuple[list[str], Ints, Ints]:
    """The long words that look unlike names, how many each text has, and all words' lengths."""
    telling, counts, every_length = [], [], []
    for _, chunk in chunks(pa.array(texts, pa.large_string())):
        starts, lengths, words = find_words(chunk)
        kept = [
            i for i, word in enumerate(words) if len(word) >= MIN_LETTERS and not word.istitle()
        ]
        telling += [words[i].lower() for i in kept]
        counts.append(chunk.count(starts[kept]))
        every_length.append(lengths)
    return telling, np.concatenate(counts), np.concatenate(every_length)


def _nearest(word: str, known: list[str], most_edits: int = 2) -> str | None:
    """For ten words, a scan is quicker than building the spellchecker's index."""
    match = extractOne(word, known, scorer=OSA.distance, score_cutoff=most_edits)
    return match[0] if match and not re.search(OFFENSIVE, match[0]) else None


def _notes(unknown_share: float, vocabulary: Mapping[str, int]) -> tuple[str, ...]:
    if unknown_share > 0.75:
        return (
            f"{unknown_share:.0%} of the long words are unknown, so the estimate is rough. Give "
            "--language or --corrected, or --clean with much text in its language.",
        )
    if not vocabulary:
        return ("Jargon counts as typos. Give clean text from the same domain with --clean.",)
    return ()
