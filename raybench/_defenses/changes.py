"""Where a defence changed a text, found by comparing the two: for labels, and for people."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from raybench._noise import Edited, Splices, edit
from raybench._noise.chunk import Chunk, chunks
from raybench._tasks import BETWEEN_TURNS

#: A word or a mark, with the spaces after it.
_PIECE = re.compile(r"(?:\w+(?:['’]\w+)*|\S)\s*|\s+")
#: The pieces that are aligned at a time, since the work grows with their square.
_WINDOW = 4096


class Rewrite(NamedTuple):
    start: int
    old: str
    new: str


def changes(old: str, new: str) -> Iterator[Rewrite]:
    """Each is of whole words or marks, and neighbours that cannot be paired are one."""
    if old == new:
        return
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    starts = [0, *accumulate(map(len, before))]
    for own, other in _differences(before, after):
        at, dropped, added = own.start, before[own], after[other]
        if len(dropped) != len(added):
            dropped, added = ["".join(dropped)], ["".join(added)]
        for place, pair in enumerate(zip(dropped, added, strict=True)):
            yield Rewrite(starts[at + place], *_without_their_last_spaces(*pair))


def _differences(before: list[str], after: list[str]) -> Iterator[tuple[slice, slice]]:
    """Each stretch of `before` that differs, with the stretch of `after` that replaces it."""
    done, done_after = 0, 0
    end = (len(before), len(after), 0)
    for at, at_after, size in (*_matches(before, after), end):
        if at > done or at_after > done_after:
            yield slice(done, at), slice(done_after, at_after)
        done, done_after = at + size, at_after + size


def _matches(before: list[str], after: list[str]) -> Iterator[tuple[int, int, int]]:
    """Each run of equal pieces: its start on both sides, and its length."""
    at, at_after, window = 0, 0, _WINDOW
    while True:
        ops = Levenshtein.opcodes(before[at : at + window], after[at_after : at_after + window])
        runs = [(at + a, at_after + b, size) for a, b, size in ops.as_matching_blocks() if size]
        if at + window >= len(before) and at_after + window >= len(after):
            yield from runs
            return
        # Near the end of a window, the alignment is bent by where the window was cut.
        if sure := [run for run in runs if max(run[0] - at, run[1] - at_after) < window // 2]:
            yield from sure
            start, start_after, size = sure[-1]
            at, at_after = start + size, start_after + size
        else:
            window *= 2


def _without_their_last_spaces(old: str, new: str) -> tuple[str, str]:
    spaces = old[len(old.rstrip()) :]
    return (
        (old.removesuffix(spaces), new.removesuffix(spaces)) if new.endswith(spaces) else (old, new)
    )


def turn_by_turn(rewrite: Callable[[list[str]], list[str]], texts: list[str]) -> list[str]:
    """Each turn of a conversation is rewritten as a text of its own."""
    turns = [text.split(BETWEEN_TURNS) for text in texts]
    rewritten = iter(rewrite([turn for own in turns for turn in own]))
    return [BETWEEN_TURNS.join(next(rewritten) for _ in own) for own in turns]


def as_edited(old: pa.Array, new: list[str]) -> Edited:
    """The new texts, with edits that spans and tags can follow."""
    written = old.to_pylist()
    work = ((chunk, _splices(chunk, written[rows], new[rows]), None) for rows, chunk in chunks(old))
    # No edit can fill an empty text.
    return replace(edit(work), texts=pa.array(new, pa.string()))


def _splices(chunk: Chunk, old: list[str], new: list[str]) -> Splices:
    found: dict[int, tuple[int, str]] = {}
    for origin, before, after in zip(chunk.offsets.tolist(), old, new, strict=False):
        for start, dropped, added in changes(before, after) if before else ():
            # An edit replaces at least one character, so an insertion takes in the one before it.
            if not dropped and start:
                start, dropped = start - 1, before[start - 1]
                added = found.get(origin + start, (1, dropped))[1] + added
            elif not dropped:
                dropped, added = before[0], added + before[0]
            found[origin + start] = len(dropped), added
    starts = np.array(list(found), np.int64)
    lengths = np.array([length for length, _ in found.values()], np.int64)
    return Splices.of_words(
        starts, lengths, [new for _, new in found.values()], np.ones_like(starts)
    )
