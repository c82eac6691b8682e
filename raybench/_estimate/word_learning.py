"""Counting the errors of whole words. A word that few texts have is never kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA

from raybench._estimate.word_alignment import LOWERED, WordError, blocks, word_errors_in
from raybench._noise import LEAST_TEXTS, PublicWords, distinct_messages, edit, english
from raybench._noise.chunk import chunks
from raybench._noise.learned.places import Places
from raybench._noise.learned.profile import ADDED, REPLACED, SEEN, SLIPPED, Counts, WordCounts
from raybench._noise.learned.tokens import Tokens, folded, in_matching_order
from raybench._noise.learned.word_odds import length_class, token_class

#: Tokens that are seen less often than this stand for those that were never seen.
_RARE = 30
#: So few errors say nothing of their channel.
_FEW = 10
_LONGEST_PHRASE, _MOST_PHRASES, _MOST_ADDED_WORDS = 4, 200, 12


class LearnedWords(NamedTuple):
    counts: WordCounts
    #: Each corrected text with its errors of whole words, so that only its slips are missing.
    texts: list[str]
    #: How many such errors each text has, less those that nearly every text has.
    errors: list[int]


def learn_words(typed: Sequence[str], meant: Sequence[str]) -> LearnedWords:
    plain = list(zip(_split(meant), _split(typed), strict=True))
    public = PublicWords()
    for wrong, right in zip(distinct_messages(typed), distinct_messages(meant), strict=True):
        # A message that was sent again with other typos is no new one.
        public.add(right and f"{right} {wrong}")
    phrases = [phrase for phrase in _phrases(plain) if phrase in public]
    pairs = list(zip(_split(meant, phrases), _split(typed, phrases), strict=True))
    known = english().keys() | _common((old, old) for old, _ in plain)

    def is_word(token: str) -> bool:
        return all(word in known for word in re.split("[' ]", folded(token)) if word)

    found = [list(word_errors_in(old, new, is_word)) for old, new in pairs]
    common = _common((old, [*old, *new]) for old, new in (*plain, *pairs))
    # A replacement of several words could spell part of a text, so it must be common itself.
    common |= _common(
        (old, [error.written for error in own]) for (old, _), own in zip(pairs, found, strict=True)
    )
    common = {token for token in common if token in public}
    kinds = Counter(
        error.kind
        for (old, _), own in zip(pairs, found, strict=True)
        for error in own
        if old[error.at].isalpha() and not {folded(old[error.at]), folded(error.written)} <= common
    )
    writes_real_words = kinds[REPLACED] > 2 * kinds[SLIPPED] + _FEW
    tally = _Tally([old for old, _ in pairs], common, writes_real_words)
    errors = [
        [error for error in own if tally.add(old[error.at], error)]
        for (old, _), own in zip(pairs, found, strict=True)
    ]
    texts = _with_errors(meant, phrases, errors)
    slip_edits = sum(map(OSA.distance, texts, typed))
    counts = tally.counts(round(100 * slip_edits / sum(map(len, meant)), 3))
    if counts.lowered > counts.capitalised / 2:
        errors = [
            [
                error
                for error in own
                if error.kind != LOWERED and length_class(old[error.at]) != "mark"
            ]
            for (old, _), own in zip(pairs, errors, strict=True)
        ]
    return LearnedWords(counts, texts, list(map(len, errors)))


class _Tally:
    def __init__(self, texts: list[list[str]], common: set[str], writes_real_words: bool) -> None:
        self._writes_real_words = writes_real_words
        self._common = common
        self._seen = Counter(folded(token) for text in texts for token in text)
        self._capitalised = sum(token != token.lower() for text in texts for token in text)
        self._tokens: dict[str, Counter[str]] = defaultdict(Counter)
        self._written: dict[str, Counter[str]] = defaultdict(Counter)
        self._classes: dict[str, Counter[str]] = defaultdict(Counter)
        self._added, self._totals = Counter[str](), Counter[str]()
        for key, count in self._seen.items():
            self._count(key, SEEN, count)

    def add(self, token: str, error: WordError) -> bool:
        """Returns whether it is an error of the whole word, and not left to the slips."""
        key, written = folded(token), folded(error.written)
        if error.kind == LOWERED:
            self._totals[LOWERED] += 1
            return True
        if token != token.lower():
            self._capitalised -= 1
        if error.kind == ADDED:
            self._added.update({written} & self._common)
        is_listed = error.kind in (REPLACED, SLIPPED) and {key, written} <= self._common
        if error.kind in (REPLACED, SLIPPED) and not is_listed:
            error = error._replace(kind=REPLACED if self._writes_real_words else SLIPPED)
        if error.kind == REPLACED and self._seen[key] < _RARE and key.isalpha():
            self._totals.update(letters=len(key), edits=min(OSA.distance(key, written), len(key)))
        if is_listed:
            self._written[key][written] += 1
        self._count(key, error.kind, of_its_class_only=is_listed)
        return is_listed or error.kind != SLIPPED

    def counts(self, slip_level: float) -> WordCounts:
        def tables(counts: Mapping[str, Counter[str]]) -> dict[str, Counts]:
            return {key: in_order(counts[key]) for key in sorted(counts)}

        return WordCounts(
            tokens=tables(self._tokens),
            written=tables(self._written),
            classes=tables(self._classes),
            added=in_order(dict(Counter(in_order(self._added)).most_common(_MOST_ADDED_WORDS))),
            capitalised=self._capitalised,
            lowered=self._totals[LOWERED],
            writes_real_words=self._writes_real_words,
            distance=round(100 * self._totals["edits"] / (self._totals["letters"] or 1)),
            slip_level=0 if self._writes_real_words else slip_level,
        )

    def _count(self, key: str, what: str, count: int = 1, of_its_class_only: bool = False) -> None:
        if key in self._common and not of_its_class_only:
            self._tokens[key][what] += count
        if what == SLIPPED and of_its_class_only:
            return
        self._classes[length_class(key)][what] += count
        if self._seen[key] < _RARE or length_class(key) == "mark":
            self._classes[token_class(key)][what] += count


def in_order(counts: Mapping[str, int]) -> Counts:
    """Sorted, since the order in which things were met could spell a text."""
    return dict(sorted(counts.items()))


def _common(texts: Iterable[tuple[Sequence[str], Iterable[str]]]) -> set[str]:
    """The strings that come with enough different texts. Copies of a text count once."""
    holders: dict[str, set[int]] = defaultdict(set)
    for text, strings in texts:
        name = hash(
            tuple(folded(word) for token in text for word in token.split() if word.isalpha())
        )
        for string in map(folded, strings):
            if len(holders[string]) < LEAST_TEXTS:
                holders[string].add(name)
    return {
        string
        for string, names in holders.items()
        if len(names) >= LEAST_TEXTS and string.isprintable()
    }


def _phrases(pairs: list[tuple[list[str], list[str]]]) -> list[str]:
    """The runs of a few words that became one and the same word in several texts."""
    found = []
    for meant, typed in pairs:
        for old, new, is_same in blocks(meant, typed):
            words = meant[old.start : old.stop]
            is_short = not is_same and len(new) == 1 and 1 < len(old) <= _LONGEST_PHRASE
            if is_short and all(word[0].isalpha() for word in words):
                found.append((meant, [folded(f"{' '.join(words)}>{typed[new.start]}")]))
    common = _common(found)
    counts = Counter(change.partition(">")[0] for _, [change] in found if change in common)
    chosen = sorted(counts, key=lambda phrase: (-counts[phrase], phrase))[:_MOST_PHRASES]
    return in_matching_order(chosen)


def _tokens(texts: Sequence[str], phrases: Sequence[str]) -> Iterator[tuple[slice, Tokens]]:
    for rows, chunk in chunks(pa.array(texts, pa.large_string())):
        yield rows, Tokens.of(chunk, Places.of(chunk).classes, phrases)


def _split(texts: Sequence[str], phrases: Sequence[str] = ()) -> Iterator[list[str]]:
    for _, tokens in _tokens(texts, phrases):
        every = (tokens.distinct[at] for at in tokens.which.tolist())
        yield from (list(islice(every, count)) for count in tokens.chunk.count(tokens.starts))


def _with_errors(
    texts: Sequence[str], phrases: Sequence[str], errors: list[list[WordError]]
) -> list[str]:
    work = []
    for rows, tokens in _tokens(texts, phrases):
        firsts = np.searchsorted(tokens.starts, tokens.chunk.offsets).tolist()
        written = {
            first + error.at: f" {error.written}" if error.kind == ADDED else error.written
            for first, own in zip(firsts, errors[rows], strict=False)
            for error in own
            if error.kind != ADDED or tokens.spaced[first + error.at]
        }
        splices = tokens.splices(np.fromiter(written, np.int64), list(written.values()))
        work.append((tokens.chunk, splices, None))
    return list(edit(work).texts.to_pylist())
