"""A spelling corrector that leaves a word alone unless it is sure.

It needs only Python, because `raybench export` copies this file beside its dictionary:

    correct = Corrector.load("dictionary.json")
    correct("my crad has not arived")  # "my card has not arrived"

It is a noisy channel. A correction's score is the log of how likely that word is between its
neighbours, plus the log of how likely the slips are that would turn it into what was typed. The
word as it stands gets a score too, and stays unless a correction beats it and every other clearly.
"""

import copy
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

# Scores are the natural logs of probabilities, and so are these.
#: That a word has a slip; and what each other typo near it adds, up to two.
_TYPO, _EACH_OTHER_TYPO = -3.0, 1.2
#: What it adds if a slip is the word's second, is in its first letter, or drops a space or a '.
_SECOND_SLIP, _FIRST_LETTER, _NO_SPACE, _NO_APOSTROPHE = -3.5, -0.5, -3.0, 2.0
#: That two letters change places across a third, as in `revelant`.
_FAR_SWAP = -6.0
#: That a word is written as one of its known misspellings.
_KNOWN_MISSPELLING = -4.0
#: That a word is new: any string, or a known word with a prefix or a suffix.
_NEW_WORD, _DERIVED_WORD = -5.5, -8.0
#: A word that is common on the web, but is in no dictionary, may be a common typo.
_UNLISTED_WORD = -0.5
#: That a text is in another language, and that a word in such a text is of that language.
_OTHER_LANGUAGE, _FOREIGN_WORD = -5.5, -0.7
#: The lead that a correction needs over the word as it stands, and over the next correction. To
#: lose or gain a negation would turn the meaning round, and so needs more.
_LEAD, _LEAD_OVER_THE_NEXT, _LEAD_OVER_A_NEGATION = 0.5, 0.3, 4.0
#: A user's field may well favour the rarer word, so a correction must keep its lead without this
#: share of what its frequency gives it.
_DOUBT_OF_FREQUENCY = 0.5
#: It needs the second of these over a word that suits the neighbours better by the first.
_BETTER_FIT, _LEAD_OVER_A_BETTER_FIT = 3.0, 4.0
#: A word is clearly a typo if a correction has this lead. Beside a strange word that is not, as in
#: a phrase of another language, a correction needs as much more.
_CLEAR_TYPO = 2.0
#: It needs more over a word of the dictionary, for each letter under four, over a likely name and
#: over any other capital. It needs less if the user's own text has it.
_REAL_WORD, _SHORT_WORD, _NAME, _CAPITAL, _OWN_WORD = 2.0, 1.0, 8.0, 2.0, -2.0
#: A text with this little sign of another language is plain prose, where strange words are rare and
#: a correction needs less. All that it is spared never takes it below the last of these.
_PLAIN_EVIDENCE, _PLAIN_PROSE, _LEAST_LEAD = -6.0, -2.0, -2.5

#: The weight of a word's neighbours.
_CONTEXT = 0.8
#: A known word that is this common is never doubted, and one must be so usual to be two slips away.
_COMMON, _USUAL = 2e-5, 4e-7
#: The words that the user's text needs to count for much, and the usual share that is in no list.
_ENOUGH_WORDS, _STRANGERS = 2000, 0.12
#: The letters that each slip takes and gives: it replaces, drops, adds or swaps.
_SLIPS = (1, 1), (1, 0), (0, 1), (2, 2)
_LONGEST_WORD, _INDEXED_LETTERS, _MOST_CORRECTIONS, _NEARBY = 24, 7, 8, 15
_CACHED_WORDS = 1 << 17

_NO_WORDS = re.compile(
    r"""(?x)
    `[^`\n]*`                                           # code
    | (?<!\S) [@\#]\ \w+ | &\ ?\w+\ ?;                  # a handle or a tag set apart, or &gt;
    | (?<!\S) \S*? (?:[\d_@\#/\\=<>{}] | \w[.:*]+\w) \S* # a link, address, path or number
    | (?:\b\w+n|\b) (?:\ ['’]\ | ['’]\ | \ ['’] | [;`´"]) (?:t|s|d|m|ll|re|ve)\b # a broken n't
    | \b\w+n\ t\b
    """
)
#: What comes before a capital that is no sign of a name. A title or an initial ends no sentence.
_BEFORE_A_SENTENCE = re.compile(
    r"(?:\A|\n|(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)(?<!\bProf)[.!?])[\s\"'(“]*\Z"
)
_NEGATION = re.compile(r"no|not|nor|none|never|neither|nothing|nobody|cannot|without|\w+n't")
_PREFIXES = ("un", "non", "in", "im", "dis", "mis", "re", "pre", "de", "anti", "over", "sub")
_SUFFIXES = ("s", "ed", "ing", "ly", "er", "able", "less", "ness", "'s")

Span = tuple[int, int]


class _Word(NamedTuple):
    """All that is known of a word without its neighbours."""

    #: How likely it is as it stands, and in a text in another language.
    as_typed: float
    as_foreign: float
    #: Each correction, with how likely its slips are.
    corrections: list[tuple[str, float]]
    #: Of a word that is not in the dictionary: the lead of its best correction.
    lead: float | None


class Corrector:
    def __init__(
        self,
        general: Mapping[str, Any],
        own: Mapping[str, int],
        own_length: int,
        own_strangers: int,
        slips: Mapping[str, float],
        keep: Sequence[str],
        habits: Mapping[str, str] | None = None,
    ) -> None:
        """`general` describes the language, and its counts are in a billion words.

        `own` counts the words and pairs of words in the user's text. That had `own_length` words,
        of which `own_strangers` are neither among those nor in the dictionary.
        `slips` has the score of each slip, such as `ie>ei`. Matches of `keep` are never changed.
        `habits` has what these users mean by their short forms, which is always written out.
        A word that stands for itself there is never changed.
        """
        self._habits = habits or {}
        self._general, self._words, self._others = general, general["words"], general["other words"]
        self._pairs, self._insult = general["pairs"], re.compile(general["insults"])
        self._own, self._own_length, self._slips = own, own_length or 1, slips
        own_words = {word: count for word, count in own.items() if " " not in word}
        #: The user's text counts for as much as its own words cover of it.
        self._own_weight = min(sum(own_words.values()) / (own_length + _ENOUGH_WORDS), 0.9)
        #: By how much that text makes a new word, or another language, more or less likely.
        strangers = (own_strangers / _STRANGERS + _ENOUGH_WORDS) / (own_length + _ENOUGH_WORDS)
        self._unfamiliar = max(math.log(strangers), -3)
        self._keep = [_NO_WORDS, *map(re.compile, keep)]
        known = self._words.keys() | own_words.keys()
        self._alphabet = set("".join(known))
        self._index = _index({word: 1 + (self._frequency(word) > _USUAL) for word in known})
        self._study = lru_cache(maxsize=_CACHED_WORDS)(self._study_word)

    @classmethod
    def load(cls, dictionary: str | Path) -> "Corrector":
        return cls(**json.loads(Path(dictionary).read_text(encoding="utf-8")))

    def __call__(self, text: str) -> str:
        """Only words change. They keep their capitals, and all that is between them stays."""
        text = self._written_out(text) if self._habits else text
        spans = list(word_spans(text))
        words = self._words_to_read(text, spans)
        studied = [self._study(word) for word in words if word]
        evidence = _foreign_evidence(studied)
        if (foreign := _OTHER_LANGUAGE + self._unfamiliar + evidence) > 0:
            return text
        leads = [self._study(word).lead if word else None for word in words]
        wrong = [lead is not None and lead > 0 for lead in leads]
        strange = [lead is not None and lead < _CLEAR_TYPO for lead in leads]
        has_capitals = self._capitalises_ordinary_words(text, spans)
        # Whether only spaces part each word from the one before it.
        follows = [False, *(text[a:b].isspace() for (_, a), (b, _) in pairwise(spans)), False]
        pieces: list[str] = []
        done = 0
        for at, (start, end) in enumerate(spans):
            if not words[at] or not self._study(words[at]).corrections:
                continue
            before = words[at - 1] if follows[at] else ""
            after = words[at + 1] if follows[at + 1] else ""
            lead = _lead_needed(text, start, end, has_capitals)
            lead -= _EACH_OTHER_TYPO * min(
                sum(wrong[max(at - _NEARBY, 0) : at + _NEARBY]) - wrong[at], 2
            )
            lead += _PLAIN_PROSE * (evidence < _PLAIN_EVIDENCE and text[start].islower())
            beside_strange = (before and strange[at - 1]) or (after and strange[at + 1])
            lead += _CLEAR_TYPO if strange[at] and beside_strange else 0
            if correction := self._choose(words[at], before, after, lead, foreign):
                pieces += text[done:start], _written_like(correction, text[start:end])
                words[at], done = correction.rpartition(" ")[2], end
        return "".join([*pieces, text[done:]])

    def afresh(self) -> "Corrector":
        """A copy that has yet to meet any word."""
        other = copy.copy(self)
        other._study = lru_cache(maxsize=_CACHED_WORDS)(other._study_word)
        return other

    # A word in its text.

    def _written_out(self, text: str) -> str:
        spans = list(word_spans(text))
        pieces: list[str] = []
        done = 0
        for word, (start, end) in zip(self._words_to_read(text, spans), spans, strict=True):
            if self._habits.get(word, word) != word and not _is_a_name_or_a_part(text, start, end):
                pieces += text[done:start], _written_like(self._habits[word], text[start:end])
                done = end
        return "".join([*pieces, text[done:]])

    def _words_to_read(self, text: str, spans: Sequence[Span]) -> list[str]:
        """In lower case, with "" for each that must stay as it is."""
        kept = bytearray(len(text))
        for match in (match for pattern in self._keep for match in pattern.finditer(text)):
            kept[match.start() : match.end()] = b"\1" * len(match[0])
        return ["" if any(kept[a:b]) else text[a:b].lower().replace("’", "'") for a, b in spans]

    def _capitalises_ordinary_words(self, text: str, spans: Sequence[Span]) -> bool:
        """In a title, and in German, a capital is no sign of a name."""
        longer = (text[start:end] for start, end in spans[1:] if end - start > 3)
        ordinary = [word[0].isupper() for word in longer if self._frequency(word.lower()) > _COMMON]
        return bool(self._general["capitalises nouns"]) or 2 * sum(ordinary) > len(ordinary)

    def _choose(
        self, typed: str, before: str, after: str, lead: float, foreign: float
    ) -> str | None:
        word, is_known = self._study(typed), self._is_known(typed)
        # It may be one half of a word that a space has split.
        wholes = {before + typed, typed + after} - {typed}
        if not is_known and any(len(whole) > 4 and self._is_known(whole) for whole in wholes):
            return None

        def context(words: str) -> float:
            first, last = words.partition(" ")[0], words.rpartition(" ")[2]
            return _CONTEXT * (self._affinity(before, first) + self._affinity(last, after))

        as_typed = _either(word.as_typed + context(typed), word.as_foreign + foreign)
        scored = [(score + context(meant), meant) for meant, score in word.corrections]
        (best, correction), *others = sorted(scored, reverse=True)
        for score, other in others:
            better_fit = context(other) - context(correction)
            if best - score < self._lead_over(other, correction, better_fit):
                return None
        if _turns_round(typed, correction):
            return None
        lead = max(lead + _OWN_WORD * (correction in self._own and not is_known), _LEAST_LEAD)
        return correction if best - as_typed > lead + _REAL_WORD * is_known else None

    def _lead_over(self, rival: str, correction: str, better_fit: float) -> float:
        """What a correction needs over another, for the call not to be close."""
        lead = _LEAD_OVER_THE_NEXT
        if correction not in self._own and " " not in correction + rival:
            first, second = (
                self._frequency(word.removesuffix("'s")) for word in (correction, rival)
            )
            commoner = _log(first) - _log(second) if first and second else 0
            lead += _DOUBT_OF_FREQUENCY * max(commoner, 0)
        if _is_negation(rival) != _is_negation(correction):
            lead = max(lead, _LEAD_OVER_A_NEGATION)
        return max(lead, _LEAD_OVER_A_BETTER_FIT) if better_fit > _BETTER_FIT else lead

    # A word alone.

    def _study_word(self, word: str) -> _Word:
        frequency, is_known = self._frequency(word), self._is_known(word)
        by_letters = self._by_letters(word)
        stems = () if word in self._general["misspellings"] else _stems(word)
        stem = max(map(self._frequency, filter(self._is_known, stems)), default=0)
        as_typed = _either(
            _log(frequency) + _UNLISTED_WORD * (not is_known),
            _NEW_WORD + self._unfamiliar + by_letters,
            _DERIVED_WORD + _log(stem),
        )
        # A foreign word is spelt much like one of ours, or anyhow, or is common in a near language.
        listed = self._general["foreign words"].get(word, 0) / 5e9
        as_foreign = _FOREIGN_WORD + _either(by_letters - 1, -2.85 * len(word) - 1.7, _log(listed))
        is_beyond_doubt = (
            not 1 < len(word) <= _LONGEST_WORD
            or word in self._habits
            or not self._alphabet.issuperset(word.casefold())
            or (is_known and (frequency > _COMMON or self._is_own(word) or _is_negation(word)))
        )
        found = [] if is_beyond_doubt else self._corrections(word, floor=as_typed - 8)
        if meant := self._general["short forms"].get(word):
            found = [(correction, score) for correction, score in found if correction == meant]
        lead = found[0][1] - as_typed if found else -math.inf
        return _Word(
            as_typed, as_foreign, found, None if is_known or word in self._habits else lead
        )

    def _corrections(self, typed: str, floor: float) -> list[tuple[str, float]]:
        """The likeliest first, and none with a score under the floor."""
        is_known = self._is_known(typed)
        if typed.endswith("'s") and not is_known:
            found = [] if self._is_known(typed[:-2]) else self._study(typed[:-2]).corrections
            return [(f"{meant}'s", score - 5) for meant, score in found if "'" not in meant]
        most = 2 if len(typed) > 4 and not is_known else 1
        scores = {} if is_known else dict(self._as_two_words(typed))
        for meant in self._near(typed, most):
            prior = _TYPO + math.log(self._frequency(meant))
            prior += _FIRST_LETTER * (meant[0] != typed[0])
            if prior > floor:
                slipped = self._slipped(meant, typed, most)
                is_swapped = most > 1 and _is_a_far_swap(meant, typed)
                scores[meant] = prior + (max(slipped, _FAR_SWAP) if is_swapped else slipped)
        if not is_known and (meant := self._general["misspellings"].get(typed)):
            scores[meant] = math.log(self._frequency(meant)) + _KNOWN_MISSPELLING
        if typed.endswith("nt") and (contraction := f"{typed[:-1]}'t") in scores:
            scores = {contraction: scores[contraction]}
        likely = [(meant, score) for meant, score in scores.items() if score > floor]
        likely.sort(key=lambda pair: (-pair[1], pair[0]))
        return [pair for pair in likely if not self._insult.search(pair[0])][:_MOST_CORRECTIONS]

    def _near(self, typed: str, most: int) -> list[str]:
        """Every word within so many slips, and some that are not."""
        keys = _deletions(typed[:_INDEXED_LETTERS], most)
        near = set("".join([self._index.get(key, "") for key in keys]).split())
        # Where the user's text has few strange words, one may be a slip of a rare term.
        if self._unfamiliar < 0 and len(typed) > 6 and not self._frequency(typed):
            near |= self._others.keys() & _one_slip_from(typed)
        # A slip takes at most one letter out of a word, which rules most of them out quickly.
        letters = set(typed)
        return [
            word
            for word in near - {typed}
            if abs(len(word) - len(typed)) <= most and len(letters.difference(word)) <= most
        ]

    def _as_two_words(self, typed: str) -> Iterator[tuple[str, float]]:
        for first, last in ((typed[:at], typed[at:]) for at in range(1, len(typed))):
            if last in self._pairs.get(first, ()) or f"{first} {last}" in self._own:
                apart = _log(self._frequency(first) * self._frequency(last))
                yield f"{first} {last}", _TYPO + _NO_SPACE + apart + self._affinity(first, last)

    def _slipped(self, meant: str, typed: str, most: int, start: int = 0) -> float:
        """How likely it is that at most so many slips turn one word into the other."""
        while start < len(meant) and meant[start] == typed[start : start + 1]:
            start += 1
        old, new = meant[start : start + 2], typed[start : start + 2]
        best = -math.inf
        for taken, given in _SLIPS if old == new[::-1] else _SLIPS[:-1]:
            rest, done = meant[start + taken :], start + given
            if taken > len(old) or given > len(new):
                continue
            if rest == typed[done:]:
                later = 0.0
            elif most > 1 and _are_a_slip_apart(rest, typed[done:]):
                later = _SECOND_SLIP + self._slipped(typed[:done] + rest, typed, 1, done)
            else:
                continue
            # A letter that is left out or added is named with the one before it.
            previous = "" if taken == given else meant[start - 1] if start else "^"
            name = f"{previous}{old[:taken]}>{previous}{new[:given]}"
            score = self._slips.get(name, self._slips[f"{taken}>{given}"])
            score = _NO_APOSTROPHE if (taken, given, old[:1]) == (1, 0, "'") else score
            best = max(best, score + later)
        return best

    # The model of the language.

    def _is_known(self, word: str) -> bool:
        return word in self._own or word in self._words or word.casefold() in self._words

    def _is_own(self, word: str) -> bool:
        """Whether the user's text has it in some form, as `pending` is one of `pend`."""
        forms = (word + suffix for suffix in _SUFFIXES if len(word) > 3)
        return any(form in self._own for form in (word, *forms, *_stems(word)))

    def _frequency(self, word: str) -> float:
        own = self._own.get(word, 0) / self._own_length
        return self._own_weight * own + (1 - self._own_weight) * self._general_frequency(word)

    def _general_frequency(self, word: str) -> float:
        # Some lists write ß as ss.
        folded = word if word in self._words else word.casefold()
        return float(self._words.get(folded) or self._others.get(folded, 0)) / 1e9

    def _affinity(self, first: str, second: str) -> float:
        """The log of how much more often the two words stand together than chance would have it."""
        if not (apart := self._frequency(first) * self._frequency(second)):
            return 0.0
        general = self._general_frequency(first) * self._general_frequency(second)
        if count := self._pairs.get(first, {}).get(second):
            general = count / 1e9
        elif "'" not in first + second:
            # The list would have the pair if it were commoner than its rarest.
            general = min(general, self._general["rarest pair"] / 1e9)
        own = self._own.get(first, 0) * self._own.get(second, 0) / self._own_length
        own = self._own.get(f"{first} {second}", min(own, 1) / 2) / self._own_length
        together = self._own_weight * own + (1 - self._own_weight) * general
        return max(_log(together / apart), -4.0)

    def _by_letters(self, word: str) -> float:
        """How likely a new word is to be spelt so, letter by letter."""
        letters, padded = self._general["letters"], f"^^{word[:_LONGEST_WORD]}$"
        runs = (padded[at : at + 3] for at in range(len(padded) - 2))
        return float(sum(letters.get(run) or letters.get(run[1:], -7) - 2 for run in runs))


def _lead_needed(text: str, start: int, end: int, has_capitals: bool) -> float:
    """By how a word is written, and what it touches."""
    typed, touches = text[start:end], text[start - 1 : start] + text[end : end + 1]
    # Capitals inside a word mark a brand or a program's name, unless Shift was only held too long.
    inside = typed[2:] if typed[0].isupper() else typed[1:]
    if inside != inside.lower() and not typed.isupper():
        return math.inf
    # A word that is cut off, or a short part of a compound, may be no whole word.
    if text[end : end + 1] == "…" or ("-" in touches and len(typed) < 5):
        return math.inf
    lead = _LEAD + _SHORT_WORD * max(4 - len(typed), 0)
    if typed[0].isupper():
        opens_a_sentence = _BEFORE_A_SENTENCE.search(text, max(start - 8, 0), start)
        lead += _CAPITAL if (opens_a_sentence or has_capitals) and not typed.isupper() else _NAME
    return lead


def _is_a_name_or_a_part(text: str, start: int, end: int) -> bool:
    """Neither `Palin` nor the `u` of `u-turn` is a short form."""
    is_titled = end - start > 1 and text[start:end].istitle()
    opens_a_sentence = _BEFORE_A_SENTENCE.search(text, max(start - 8, 0), start)
    touches = text[start - 1 : start] + text[end : end + 1]
    return (is_titled and not opens_a_sentence) or "-" in touches


def _foreign_evidence(words: Sequence[_Word]) -> float:
    """How much better another language, mixed with ours, explains the words than typos do."""
    total = 0.0
    for word in words:
        as_ours = _either(word.as_typed, *(score for _, score in word.corrections[:1]))
        # No one word settles it, since it may be a name.
        total += min(_either(word.as_foreign, as_ours + _FOREIGN_WORD) - as_ours, 3)
    return total


def word_spans(text: str) -> Iterator[Span]:
    """Runs of letters of any script, with their marks and any apostrophes inside."""
    if not text.isascii():
        text = "".join("a" if unicodedata.category(sign)[0] in "LM" else sign for sign in text)
    return (match.span() for match in re.finditer(r"[a-zA-Z]+(?:['’][a-zA-Z]+)*", text))


def _index(edits: Mapping[str, int]) -> dict[str, str]:
    """SymSpell's: the words, joined by spaces, under each way to drop letters of their start."""
    by_start: dict[tuple[str, int], str] = {}
    for word, most in edits.items():
        start = word[:_INDEXED_LETTERS]
        by_start[start, most] = f"{by_start.get((start, most), '')} {word}"
    index: dict[str, str] = {}
    for (start, most), words in by_start.items():
        for key in _deletions(start, most):
            index[key] = index.get(key, "") + words
    return index


def _deletions(word: str, most: int) -> set[str]:
    shorter = [word[:at] + word[at + 1 :] for at in range(len(word))]
    found = {word, *shorter}
    for first, rest in enumerate(shorter if most > 1 else ()):
        found.update([rest[:at] + rest[at + 1 :] for at in range(first, len(rest))])
    return found


def _are_a_slip_apart(first: str, second: str) -> bool:
    at = 0
    while at < len(first) and first[at] == second[at : at + 1]:
        at += 1
    old, new = first[at:], second[at:]
    is_a_swap = old[:2] == new[1::-1] and old[2:] == new[2:]
    return old[1:] == new[1:] or old[1:] == new or old == new[1:] or is_a_swap


def _is_a_far_swap(meant: str, typed: str) -> bool:
    return any(
        meant == typed[:at] + typed[at : at + 3][::-1] + typed[at + 3 :]
        for at in range(len(typed) - 2 if len(meant) == len(typed) else 0)
    )


def _one_slip_from(word: str) -> set[str]:
    halves = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = {start + rest[1:2] + rest[:1] + rest[2:] for start, rest in halves}
    return swapped | {
        start + letter + rest[dropped:]
        for start, rest in halves
        for letter in ("", *ascii_lowercase)
        for dropped in (0, 1)
    }


def _stems(word: str) -> Iterator[str]:
    stems = [word[len(prefix) :] for prefix in _PREFIXES if word.startswith(prefix)]
    stems += [word[: -len(suffix)] for suffix in _SUFFIXES if word.endswith(suffix)]
    return (stem for stem in stems if len(stem) > 3)


def _is_negation(words: str) -> bool:
    return any(_NEGATION.fullmatch(word) for word in words.split())


def _turns_round(typed: str, correction: str) -> bool:
    """Whether they differ only by a prefix such as `un`, or the correction drops a `n't`."""
    shorter, longer = sorted((typed, correction), key=len)
    has_prefix = len(shorter) > 3 and longer.removesuffix(shorter) in ("un", "in", "im", "il", "ir")
    return has_prefix or (typed.endswith("n't") and not correction.endswith("n't"))


def _written_like(correction: str, typed: str) -> str:
    correction = correction.replace("'", "’") if "’" in typed else correction
    if typed.isupper():
        return correction.upper()
    return correction[0].upper() + correction[1:] if typed[0].isupper() else correction


def _log(probability: float) -> float:
    return math.log(probability) if probability else -math.inf


def _either(*scores: float) -> float:
    """The log of a sum of probabilities, from their logs."""
    most = max(scores)
    return most + math.log(sum(math.exp(score - most) for score in scores))
