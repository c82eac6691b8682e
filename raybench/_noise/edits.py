"""Applying edits to texts, and following spans from the old texts to the new."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raybench._noise.chunk import Chunk, Codes, decode, encode
from raybench._noise.ragged import Ints, offsets_of, ranges


class Typo(NamedTuple):
    """One edit of one text: text[start:end] becomes `new`."""

    start: int
    end: int
    new: str
    #: The edit distance that it is worth.
    cost: int


@dataclass(frozen=True)
class Splices:
    """Sorted, disjoint edits to a chunk: at starts[i], old[i] >= 1 characters become new[i]."""

    starts: Ints
    old: Ints
    new: Ints
    codes: Codes  # the new characters, end to end
    costs: Ints  # the edit distance that each splice is worth

    @classmethod
    def of_letters(cls, starts: Ints, old: int, codes: Codes) -> "Splices":
        """Edits of one shape, each worth 1. `codes` has a row of new characters for each."""
        ones = np.ones_like(starts)
        return cls(starts, ones * old, ones * codes.shape[1], codes.ravel(), ones)

    @classmethod
    def of_words(cls, starts: Ints, old: Ints, words: Sequence[str], costs: Ints) -> "Splices":
        new = np.fromiter(map(len, words), np.int64, len(words))
        return cls(starts, old, new, encode("".join(words)), costs)

    @classmethod
    def merge(cls, *parts: "Splices") -> "Splices":
        starts, old, new, codes, costs = map(
            np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)
        )
        order = np.argsort(starts)
        assert ((starts + old)[order[:-1]] <= starts[order[1:]]).all(), "splices overlap"
        codes = codes[ranges(offsets_of(new)[order], new[order])]
        return cls(starts[order], old[order], new[order], codes, costs[order])

    def edits_in_each_text(self, chunk: Chunk) -> Ints:
        return np.diff(offsets_of(self.costs)[np.searchsorted(self.starts, chunk.offsets)])

    def each(self, origins: Ints) -> Iterator[Typo]:
        """`origins` has the position at which each splice's text starts."""
        starts, written = self.starts - origins, decode(np.ascontiguousarray(self.codes))
        new = (written[a:b] for a, b in pairwise(offsets_of(self.new).tolist()))
        return map(Typo, starts.tolist(), (starts + self.old).tolist(), new, self.costs.tolist())


@dataclass(frozen=True)
class Shifts:
    """The splices that change a text's length, and so move what follows them."""

    starts: Ints
    old: Ints
    new: Ints

    def __call__(self, positions: Ints) -> Ints:
        """The new place of the gap before each position. It never reverses their order."""
        if not len(self.starts):
            return positions
        last = np.maximum(np.searchsorted(self.starts, positions) - 1, 0)
        old, new = self.old[last], self.new[last]
        inside = np.clip(positions - self.starts[last], 0, old)
        # A gap inside a replaced word goes as far, in proportion, into the new word.
        scaled = (inside * new + old // 2) // old
        return positions + self._growth_before[last] + scaled - inside

    @cached_property
    def _growth_before(self) -> Ints:
        return offsets_of(self.new - self.old)


@dataclass(frozen=True)
class Edited:
    """Texts after editing, with the number of edits that each got and was meant to get."""

    texts: pa.Array
    edits: Ints
    asked: Ints
    _offsets: Ints = field(repr=False)
    _moves: Shifts = field(repr=False)

    def follow(self, index: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Map spans [start, end) of code points in the old texts `index` to the new texts."""
        old_origin = self._offsets[np.asarray(index, np.int64)]
        new_origin = self._moves(old_origin)
        return (
            self._moves(old_origin + np.asarray(starts, np.int64)) - new_origin,
            self._moves(old_origin + np.asarray(ends, np.int64)) - new_origin,
        )


def edit(work: Iterable[tuple[Chunk, Splices, Ints | None]]) -> Edited:
    """Apply each chunk's splices. The third item is the edits asked of each text, if any were."""
    texts, columns, origin = [], [], 0
    for chunk, splices, asked in work:
        moving = np.flatnonzero(splices.old != splices.new)
        moves = Shifts(splices.starts[moving], splices.old[moving], splices.new[moving])
        texts.append(Chunk(_splice(chunk.codes, splices), moves(chunk.offsets)).to_arrow())
        edits = splices.edits_in_each_text(chunk)
        asked = edits if asked is None else asked
        columns.append(
            (edits, asked, chunk.offsets[:-1] + origin, moves.starts + origin, moves.old, moves.new)
        )
        origin += len(chunk.codes)
    edits, asked, offsets, starts, old, new = map(np.concatenate, zip(*columns, strict=True))
    return Edited(pa.concat_arrays(texts), edits, asked, offsets, Shifts(starts, old, new))


def _splice(codes: Codes, splices: Splices) -> Codes:
    starts, growth = splices.starts, splices.new - splices.old
    if growth.any():
        copies = np.ones(len(codes), np.int64)
        copies[ranges(starts, splices.old)] = 0
        copies[starts] = splices.new
        result, starts = np.repeat(codes, copies), starts + offsets_of(growth)[:-1]
    else:
        result = codes.copy()
    one_each = (splices.new == 1).all()
    result[starts if one_each else ranges(starts, splices.new)] = splices.codes
    return result
