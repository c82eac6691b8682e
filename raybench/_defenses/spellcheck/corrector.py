"""A spelling corrector that leaves a word alone unless it is sure.

It needs only Python, because `raybench export` copies this file beside its dictionary:

    correct = Corrector.load("dictionary.json")
    correct("my crad has not arived")  # "my card has not arrived"

It is a noisy channel. A correction's score is the log of how likely that word is between its
neighbours, plus the log of how likely the slips are that would turn it into what was typed. The
word as it stands gets a score too, and stays unless a correction beats it and every other clearly.
"""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

# These are natural logs, as all scores are.
#: How likely a word is to have a slip at all: in a text with no other, and for each other, up to 2.
TYPO, EACH_OTHER_TYPO = -3.0, 1.2
#: What a second slip in one word costs, and a slip in its first letter.
SECOND_SLIP, FIRST_LETTER = -2.0, -0.5
#: How likely a space or an apostrophe is to be left out.
NO_SPACE, NO_APOSTROPHE = -3.0, 2.0
#: How likely a word is to be new: any string, or a known word with a prefix or a suffix.
NEW_WORD, DERIVED_WORD = -5.0, -10.0
#: The lead that a correction needs over the word as it stands, and over the next correction.
LEAD, LEAD_OVER_THE_NEXT = 0.5, 0.3
#: It needs this much more over a word of the dictionary, a short word, and a capitalised one.
REAL_WORD, SHORT_WORD, NAME, CAPITAL = 3.0, 1.0, 8.0, 2.0
#: It needs this much less if it is a word of the user's own text.
OWN_WORD = 1.0
#: A word that is common on the web, but in no dictionary, may be a common typo.
UNLISTED_WORD = -0.5
#: How likely a text is to be in another language, and a word in it to be one of that language.
OTHER_LANGUAGE, FOREIGN_WORD = -5.5, -0.7
#: The weight of a word's neighbours.
CONTEXT = 0.8
#: A word of the dictionary that is commoner than this is never doubted. Only a word that is
#: commoner than the second is found from two slips.
COMMON, USUAL = math.log(2e-5), math.log(4e-7)
#: The share of a usual text's words that are in no list.
STRANGERS = 0.06

_LONGEST_WORD, _INDEXED_LETTERS, _MOST_CORRECTIONS = 24, 7, 8
#: A link, an address, a handle, a path, or anything with a digit or an underscore in it.
_NO_WORDS = re.compile(r"`[^`\n]*`|(?<!\S)\S*?(?:[\d_@#/\\=<>{}]|\w[.:]\w)\S*")
_NEGATION = re.compile(r"no|not|nor|none|never|neither|nothing|nobody|cannot|without|\w+n't")
_PREFIXES = ("un", "non", "in", "im", "dis", "mis", "re", "pre", "de", "anti", "over", "sub")
_SUFFIXES = ("s", "ed", "ing", "ly", "er", "able", "less", "ness", "'s")


class _Word(NamedTuple):
    """All that is known of a word without its neighbours."""

    #: How likely it is as it stands, and in a text in another language.
    as_typed: float
    as_foreign: float
    #: Each correction, with how likely its slips are.
    corrections: list[tuple[str, float]]
    #: Whether it is no word of the dictionary, and more likely a typo than not.
    looks_wrong: bool


class Corrector:
    def __init__(
        self,
        general: Mapping[str, Any],
        own: Mapping[str, int],
        own_length: int,
        own_strangers: int,
        slips: Mapping[str, float],
        keep: Sequence[str],
    ) -> None:
        """`general` describes the language, and its counts are in a billion words.

        `own` counts the words and pairs of words in the user's text. That had `own_length` words,
        of which `own_strangers` are neither among those nor in the dictionary.
        `slips` has the score of each slip, such as `ie>ei`. Matches of `keep` are never changed.
        """
        self._words, self._others = general["words"], general["other words"]
        self._pairs, self._letters = general["pairs"], general["letters"]
        self._foreign, self._general = general["foreign words"], general
        self._own, self._own_length, self._slips = own, own_length or 1, slips
        # The user's text counts for as much as its own words cover of it, once it is long enough.
        covered = sum(count for word, count in own.items() if " " not in word)
        self._own_weight = min(covered / (own_length + 2000), 0.9)
        #: By how much that text makes a new word, or another language, more or less likely.
        self._unfamiliar = max(
            math.log((own_strangers / STRANGERS + 2000) / (own_length + 2000)), -3
        )
        self._keep = [_NO_WORDS, *map(re.compile, keep)]
        known = [
            *self._words,
            *(word for word in own if " " not in word and word not in self._words),
        ]
        self._alphabet = set("".join(known))
        self._index = _index(
            {word: 2 if self._frequency(word) > math.exp(USUAL) else 1 for word in known}
        )
        self._study = lru_cache(maxsize=1 << 17)(self._study_word)

    @classmethod
    def load(cls, dictionary: str | Path) -> "Corrector":
        return cls(**json.loads(Path(dictionary).read_text(encoding="utf-8")))

    def __call__(self, text: str) -> str:
        """Only words change. They keep their capitals, and all that is between them stays."""
        spans = list(word_spans(text))
        kept = bytearray(len(text))
        for match in (match for pattern in self._keep for match in pattern.finditer(text)):
            kept[match.start() : match.end()] = b"\1" * len(match[0])
        words = ["" if any(kept[a:b]) else text[a:b].lower().replace("’", "'") for a, b in spans]
        studied = [self._study(word) for word in words if word]
        foreign = _foreign_odds(studied, OTHER_LANGUAGE + self._unfamiliar)
        if foreign > 0:
            return text
        # In a title, and in German, a capital is no sign of a name.
        ordinary = [
            text[a].isupper()
            for (a, _), word in zip(spans[1:], words[1:], strict=True)
            if len(word) > 3 and self._frequency(word) > math.exp(COMMON)
        ]
        has_capitals = self._general["capitalises nouns"] or 2 * sum(ordinary) > len(ordinary)
        typos, done = sum(one.looks_wrong for one in studied), 0
        pieces: list[str] = []
        for at, (start, end) in enumerate(spans):
            if not words[at] or not (word := self._study(words[at])).corrections:
                continue
            before = words[at - 1] if at and text[spans[at - 1][1] : start].isspace() else ""
            after = (
                words[at + 1]
                if spans[at + 1 : at + 2] and text[end : spans[at + 1][0]].isspace()
                else ""
            )
            lead = _lead_needed(text, start, end, has_capitals) - EACH_OTHER_TYPO * min(
                typos - word.looks_wrong, 2
            )
            if correction := self._choose(words[at], before, after, lead, foreign):
                pieces += text[done:start], _written_like(correction, text[start:end])
                words[at], done = correction.rpartition(" ")[2], end
        return "".join([*pieces, text[done:]])

    def forget(self) -> None:
        """Empty its cache of the words that it has met."""
        self._study.cache_clear()

    # Choosing, for one word in its text.

    def _choose(
        self, typed: str, before: str, after: str, lead: float, foreign: float
    ) -> str | None:
        word = self._study(typed)
        if not self._is_known(typed) and any(
            part and len(part + typed) > 4 and self._is_known(whole)
            for part, whole in ((before, before + typed), (after, typed + after))
        ):
            return None  # It is one half of a word that a space has split.

        def in_context(words: str) -> float:
            first, last = words.partition(" ")[0], words.rpartition(" ")[2]
            return CONTEXT * (self._affinity(before, first) + self._affinity(last, after))

        as_typed = _either(word.as_typed + in_context(typed), word.as_foreign + foreign)
        scored = [(score + in_context(one), one) for one, score in word.corrections]
        (best, correction), *others = sorted(scored, reverse=True)
        for score, other in others:
            # To lose or gain a negation would turn the meaning round.
            needed = 4 if _is_negation(other) != _is_negation(correction) else LEAD_OVER_THE_NEXT
            if best - score < needed:
                return None
        lead += REAL_WORD * self._is_known(typed) - OWN_WORD * (correction in self._own)
        return correction if best - as_typed > max(lead, 0) else None

    # What is known of a word alone.

    def _study_word(self, word: str) -> _Word:
        frequency, by_letters = self._frequency(word), self._by_letters(word)
        as_typed = _either(
            _log(frequency) + UNLISTED_WORD * (not self._is_known(word)),
            NEW_WORD + self._unfamiliar + by_letters,
        )
        if stem := max(map(self._known_frequency, _stems(word)), default=0):
            as_typed = _either(as_typed, DERIVED_WORD + math.log(stem))
        by_any_letters = -2.85 * len(word) - 1.7
        in_a_list = _log(self._foreign.get(word, 0) / 5e9)
        as_foreign = FOREIGN_WORD + _either(_either(by_letters - 1, by_any_letters), in_a_list)
        is_beyond_doubt = (
            not 1 < len(word) <= _LONGEST_WORD
            or not self._alphabet.issuperset(word.casefold())
            or (
                self._is_known(word)
                and (as_typed > COMMON or word in self._own or _is_negation(word))
            )
        )
        found = [] if is_beyond_doubt else self._corrections(word, floor=as_typed - 8)
        looks_wrong = bool(found) and found[0][1] > as_typed and not self._is_known(word)
        return _Word(as_typed, as_foreign, found, looks_wrong)

    def _corrections(self, typed: str, floor: float) -> list[tuple[str, float]]:
        """The likeliest first, and none with a score under the floor."""
        if typed.endswith("'s") and not self._is_known(typed):
            found = self._study(typed[:-2]).corrections
            return [(f"{one}'s", score - 5) for one, score in found if "'" not in one]
        most = 2 if len(typed) > 4 and not self._is_known(typed) else 1
        near = {
            one
            for key in _deletions(typed[:_INDEXED_LETTERS], most)
            for one in self._index.get(key, "").split()
        }
        scores = {}
        for one in near - {typed}:
            if abs(len(one) - len(typed)) <= most and not _turns_round(typed, one):
                prior = TYPO + math.log(self._frequency(one))
                if prior > floor:
                    scores[one] = (
                        prior
                        + self._slipped(one, typed, most)
                        + FIRST_LETTER * (one[0] != typed[0])
                    )
        for at in range(1, len(typed)) if not self._is_known(typed) else ():
            first, last = typed[:at], typed[at:]
            if last in self._pairs.get(first, ()) or f"{first} {last}" in self._own:
                together = _log(self._frequency(first) * self._frequency(last)) + self._affinity(
                    first, last
                )
                scores[f"{first} {last}"] = TYPO + NO_SPACE + together
        if typed.endswith("nt") and (contraction := f"{typed[:-1]}'t") in scores:
            scores = {contraction: scores[contraction]}
        ranked = sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))
        return [pair for pair in ranked[:_MOST_CORRECTIONS] if pair[1] > floor]

    def _slipped(self, meant: str, typed: str, most: int, start: int = 0) -> float:
        """How likely it is that at most so many slips turn one word into the other."""
        while start < len(meant) and meant[start] == typed[start : start + 1]:
            start += 1
        if start == len(meant) == len(typed):
            return 0.0
        best, previous = -math.inf, meant[start - 1] if start else "^"
        old, new = meant[start : start + 2], typed[start : start + 2]
        slips = [
            (1, 1, f"{old[:1]}>{new[:1]}"),
            (1, 0, f"{previous}{old[:1]}>{previous}"),
            (0, 1, f"{previous}>{previous}{new[:1]}"),
        ]
        slips += [(2, 2, f"{old}>{new}")] if old == new[::-1] else []
        for dropped, added, name in slips:
            if dropped > len(old) or added > len(new):
                continue
            rest = meant[start + dropped :]
            if rest == typed[start + added :]:
                then = 0.0
            elif most > 1:
                then = SECOND_SLIP + self._slipped(
                    typed[: start + added] + rest, typed, 1, start + added
                )
            else:
                continue
            is_apostrophe = (dropped, added, old[:1]) == (1, 0, "'")
            score = (
                NO_APOSTROPHE
                if is_apostrophe
                else self._slips.get(name, self._slips[f"{dropped}>{added}"])
            )
            best = max(best, score + then)
        return best

    # The model of the language.

    def _is_known(self, word: str) -> bool:
        return word in self._own or word in self._words or word.casefold() in self._words

    def _known_frequency(self, word: str) -> float:
        return self._frequency(word) if self._is_known(word) else 0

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
        padded, total = f"^^{word[:_LONGEST_WORD]}$", 0.0
        for at in range(len(padded) - 2):
            total += (
                self._letters.get(padded[at : at + 3])
                or self._letters.get(padded[at + 1 : at + 3], -7) - 2
            )
        return total


def _lead_needed(text: str, start: int, end: int, has_capitals: bool) -> float:
    typed = text[start:end]
    # Capitals inside a word mark a brand or a program's name, unless Shift was only held too long.
    inside = typed[2:] if typed[0].isupper() else typed[1:]
    if inside != inside.lower() and not typed.isupper():
        return math.inf
    # A word that is cut off, or is part of a compound, may be no whole word.
    if "…" in text[end : end + 1] or (
        "-" in (text[start - 1 : start], text[end : end + 1]) and len(typed) < 5
    ):
        return math.inf
    lead = LEAD + SHORT_WORD * max(4 - len(typed), 0)
    if typed[0].isupper():
        opens_a_sentence = text[max(start - 4, 0) : start].rstrip(" \"'(“")[-1:] in ".!?\n"
        may_be_ordinary = opens_a_sentence or has_capitals
        lead += CAPITAL if may_be_ordinary and not typed.isupper() else NAME
    return lead


def _foreign_odds(words: Sequence[_Word], odds: float) -> float:
    """The log of the odds that a text is in another language, or a mixture."""
    for word in words:
        as_own = (
            _either(word.as_typed, word.corrections[0][1]) if word.corrections else word.as_typed
        )
        odds += min(_either(word.as_foreign, as_own - 0.7) - as_own, 4)
    return odds


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Runs of letters of any script, with their marks and any apostrophes inside."""
    if not text.isascii():
        text = "".join("a" if unicodedata.category(one)[0] in "LM" else one for one in text)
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
    one = [word[:at] + word[at + 1 :] for at in range(len(word))]
    two = (
        [
            rest[:at] + rest[at + 1 :]
            for first, rest in enumerate(one)
            for at in range(first, len(rest))
        ]
        if most > 1
        else []
    )
    return {word, *one, *two}


def _stems(word: str) -> Iterator[str]:
    stems = [word[len(one) :] for one in _PREFIXES if word.startswith(one)]
    stems += [word[: -len(one)] for one in _SUFFIXES if word.endswith(one)]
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


def _either(first: float, second: float) -> float:
    """The log of the sum of two probabilities, from their logs."""
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))
