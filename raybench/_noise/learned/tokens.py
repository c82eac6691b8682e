"""Cutting texts into words and marks, and replacing some of them. Learning and typing share it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA

from raybench._noise.chunk import Chunk, decode
from raybench._noise.edits import Splices
from raybench._noise.learned.places import DIGIT, PUNCTUATION, SPACE
from raybench._noise.ragged import Ints, Mask, offsets_of, ranges

#: What a token becomes if it is left out. An added word is written with a space before it.
DROPPED = ""


@dataclass(frozen=True)
class Tokens:
    """The words, marks and known phrases of a chunk, in order."""

    chunk: Chunk
    #: The class of each of the chunk's characters.
    classes: Ints
    starts: Ints
    ends: Ints
    #: The distinct tokens as they are written, and each token's index among them.
    distinct: list[str]
    which: Ints

    @classmethod
    def of(cls, chunk: Chunk, classes: Ints, phrases: Sequence[str] = ()) -> "Tokens":
        """`phrases` are in lower case. Each becomes one token, the earlier ones first."""
        in_word = classes <= DIGIT
        is_an_apostrophe = np.isin(chunk.codes, [ord("'"), ord("’")])
        in_word |= is_an_apostrophe & chunk.after(in_word) & chunk.before(in_word)
        is_mark, continues = (classes == PUNCTUATION) & ~in_word, in_word & chunk.before(in_word)
        starts = np.flatnonzero((in_word & ~np.roll(continues, 1)) | is_mark)
        ends = np.flatnonzero((in_word & ~continues) | is_mark) + 1
        return cls._spanning(chunk, classes, starts, ends)._joining(phrases)

    @classmethod
    def _spanning(cls, chunk: Chunk, classes: Ints, starts: Ints, ends: Ints) -> "Tokens":
        texts = Chunk(chunk.codes[ranges(starts, ends - starts)], offsets_of(ends - starts))
        found = texts.to_arrow().dictionary_encode()
        distinct, which = found.dictionary.to_pylist(), found.indices.to_numpy()
        return cls(chunk, classes, starts, ends, distinct, which)

    def _joining(self, phrases: Sequence[str]) -> "Tokens":
        numbers = {word: at for at, word in enumerate(set(" ".join(phrases).split()))}
        if not numbers or not len(self.starts):
            return self
        words = np.array([numbers.get(folded(token), -1) for token in self.distinct])[self.which]
        follows = np.append(self.spaced[1:] & (self.starts[1:] == self.ends[:-1] + 1), False)
        candidates = np.flatnonzero((words >= 0) & follows & (np.roll(words, -1) >= 0))
        ends, joined = self.ends.copy(), np.zeros(len(words), bool)
        for first, *rest in (phrase.split() for phrase in phrases):
            at = candidates[words[candidates] == numbers[first]]
            for step, word in enumerate(rest):
                at = at[follows[at + step]]
                at = at[words[at + step + 1] == numbers[word]]
            at = at[np.diff(at, prepend=-len(rest) - 1) > len(rest)]
            ends[at] = self.ends[at + len(rest)]
            words[ranges(at, np.full_like(at, len(rest) + 1))] = -1
            joined[ranges(at + 1, np.full_like(at, len(rest)))] = True
        return self._spanning(self.chunk, self.classes, self.starts[~joined], ends[~joined])

    @cached_property
    def text(self) -> Ints:
        """The index of each token's text."""
        counts = self.chunk.count(self.starts)
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def spaced(self) -> Mask:
        """Whether a space comes before each token."""
        return (self.classes[self.starts - 1] == SPACE) & ~self._opens_its_text

    @cached_property
    def takes_its_space(self) -> Mask:
        """Whether leaving a token out leaves out the space before it too."""
        return self.spaced & ~self.chunk.before(self.classes <= DIGIT)[self.ends - 1]

    @property
    def with_spaces(self) -> tuple[Ints, Ints]:
        """The starts and the ends of all that `splices` may change of each token."""
        has_space_after = self.chunk.before(self.classes == SPACE)[self.ends - 1]
        return self.starts - self.spaced, self.ends + (self._opens_its_text & has_space_after)

    @property
    def _opens_its_text(self) -> Mask:
        return np.asarray(self.starts == self.chunk.offsets[self.text])

    def splices(self, chosen: Ints, written: Sequence[str]) -> Splices:
        """Make each chosen token what is written for it. `chosen` is in order."""
        text, starts, ends = decode(self.chunk.codes), self.starts[chosen], self.ends[chosen]
        is_dropped = np.array([new == DROPPED for new in written], bool)
        is_added = np.array([new.startswith(" ") for new in written], bool)
        # An added word takes the place of a space, so it is part of no entity or answer.
        ends = np.where(is_added, starts, ends)
        starts = starts - (is_added | (is_dropped & self.takes_its_space[chosen]))
        # A text's first token has no space before it, so it takes the next one if that is free.
        has_space_after = self.chunk.before(self.classes == SPACE)[ends - 1]
        is_free = np.append(starts[1:], -1) != ends
        ends = ends + (is_dropped & self._opens_its_text[chosen] & has_space_after & is_free)
        # Without its hyphen, `one-way` is two words.
        touches_next = self.chunk.before(self.classes <= DIGIT)[ends - 1]
        touches_last = (self.classes[starts - 1] <= DIGIT) & ~self._opens_its_text[chosen]
        spaces = np.where(is_added | (is_dropped & touches_next & touches_last), " ", "")
        new = [word + space for word, space in zip(written, spaces.tolist(), strict=True)]
        old = (text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True))
        costs = np.fromiter(map(OSA.distance, old, new), np.int64, len(new))
        return Splices.of_words(starts, ends - starts, new, costs)


def folded(token: str) -> str:
    """What a profile counts a token under."""
    return token.lower().replace("’", "'")


def in_matching_order(phrases: Iterable[str]) -> list[str]:
    return sorted(phrases, key=lambda phrase: (-phrase.count(" "), phrase))
