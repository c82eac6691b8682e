"""Which token of a corrected text became what, and which of those errors are of whole words."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from raybench._estimate.alignment import aligned_runs
from raybench._noise.learned.places import PUNCTUATION, class_of
from raybench._noise.learned.profile import ADDED, DROPS, REPLACED, SLIPPED
from raybench._noise.learned.tokens import DROPPED, folded

LOWERED = "lowered"
#: The most tokens that one token may become.
_MOST_PIECES = 3
#: In a longer run of tokens that differ, none is paired with what it became.
_LONGEST_BLOCK = 12
#: A speaker's slip adds a word or two. More are a false start, which is left to the slips.
_MOST_ADDED = 2


class WordError(NamedTuple):
    #: The index of the token that was meant.
    at: int
    kind: str
    written: str


def blocks(meant: Sequence[str], typed: Sequence[str]) -> Iterator[tuple[range, range, bool]]:
    """Runs of tokens that go together, and whether they are the same but for their case."""
    return aligned_runs(list(map(folded, meant)), list(map(folded, typed)))


def word_errors_in(
    meant: Sequence[str], typed: Sequence[str], is_word: Callable[[str], bool]
) -> Iterator[WordError]:
    """An error that makes no real word counts as `SLIPPED`."""
    for old, new, is_same in blocks(meant, typed):
        pieces = [typed[at] for at in new]
        if is_same:
            for at, piece in zip(old, pieces, strict=True):
                if piece != meant[at] and piece == meant[at].lower():
                    yield WordError(at, LOWERED, piece)
        elif not old:
            is_added = len(pieces) <= _MOST_ADDED and all(
                piece.isalpha() and is_word(piece) for piece in pieces
            )
            if is_added and old.start < len(meant):
                yield WordError(old.start, ADDED, pieces[0])
        elif not new:
            yield from (WordError(at, DROPS, DROPPED) for at in old)
        elif max(len(old), len(new)) <= _LONGEST_BLOCK:
            yield from _in_block([meant[at] for at in old], pieces, old.start, is_word)


def _in_block(
    meant: list[str], typed: list[str], first: int, is_word: Callable[[str], bool]
) -> Iterator[WordError]:
    only_spaces = folded("".join(meant)).replace(" ", "") == folded("".join(typed))
    all_real = not only_spaces and all(map(is_word, typed))
    _, became = _paired(tuple(meant), tuple(typed))
    for at, (old, new) in enumerate(zip(meant, became, strict=False), first):
        if new == DROPPED and (all_real or _is_mark(old)):
            yield WordError(at, DROPS, new)
        elif new and folded(new) != folded(old):
            is_real = not only_spaces and all(map(is_word, new.split()))
            yield WordError(at, REPLACED if is_real else SLIPPED, new)


@lru_cache(maxsize=1024)
def _paired(meant: tuple[str, ...], typed: tuple[str, ...]) -> tuple[float, tuple[str, ...]]:
    """The fewest edits by which each token becomes some of the typed ones, and what each does."""
    if not meant:
        return (math.inf if typed else 0), ()
    options = []
    for count in range(min(len(typed), _MOST_PIECES) + 1):
        if all(_is_mark(token) for token in typed[:count]) or not _is_mark(meant[0]):
            written, (edits, rest) = " ".join(typed[:count]), _paired(meant[1:], typed[count:])
            edits += OSA.distance(folded(meant[0]), folded(written)) + (not count)
            options.append((edits, (written, *rest) if edits < math.inf else ()))
    return min(options)


def _is_mark(token: str) -> bool:
    return len(token) == 1 and class_of(token) == PUNCTUATION
