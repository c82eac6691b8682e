"""Where a defence changed a text, found by comparing the two: for labels, and for people."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from raybench._noise import Edited, Splices, edit
from raybench._noise.chunk import Chunk, chunks
from raybench._tasks import BETWEEN_TURNS

#: A word or a mark, with the spaces after it.
_PIECE = re.compile(r"(?:\w+(?:['’]\w+)*|\S)\s*|\s+")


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
    for is_equal, group in groupby(
        Levenshtein.opcodes(before, after), lambda op: op.tag == "equal"
    ):
        if is_equal:
            continue
        ops = list(group)
        at, end = ops[0].src_start, ops[-1].src_end
        dropped, added = before[at:end], after[ops[0].dest_start : ops[-1].dest_end]
        if len(dropped) != len(added):
            dropped, added = ["".join(dropped)], ["".join(added)]
        for place, pair in enumerate(zip(dropped, added, strict=True)):
            yield Rewrite(starts[at + place], *_without_their_last_spaces(*pair))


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
