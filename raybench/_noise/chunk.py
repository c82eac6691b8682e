"""Arrow strings as flat arrays of code points, a few texts at a time."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from raybench._noise.ragged import Ints, Mask

Codes = NDArray[np.uint32]

# Small enough for a chunk's arrays to stay in the processor's cache.
CHUNK_BYTES = 1 << 17


def encode(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def decode(codes: Codes) -> str:
    return str(codes.data, "utf-32-le")


@dataclass(frozen=True)
class Chunk:
    """Texts end to end: text i is codes[offsets[i]:offsets[i + 1]]. A position indexes codes."""

    codes: Codes
    offsets: Ints

    def count(self, positions: Ints) -> Ints:
        """How many of the sorted positions lie in each text."""
        return np.diff(np.searchsorted(positions, self.offsets))

    def before(self, mask: Mask) -> Mask:
        """The positions whose next character, in the same text, is in the mask."""
        padded = np.append(mask, False)
        padded[self.offsets] = False
        return padded[1:]

    def after(self, mask: Mask) -> Mask:
        """The positions whose previous character, in the same text, is in the mask."""
        return np.roll(mask & self.before(np.ones_like(mask)), 1)

    def runs(self, mask: Mask) -> tuple[Ints, Ints]:
        """The start and length of each maximal run of the mask within a text."""
        continues = mask & self.before(mask)
        starts = np.flatnonzero(mask & ~np.roll(continues, 1))
        return starts, np.flatnonzero(mask & ~continues) + 1 - starts

    def letters(self) -> Mask:
        """The letters of any script."""
        return ((self.codes | 0x20) - ord("a") < 26) | self._beyond_ascii("L")

    def marks(self) -> Mask:
        """The combining marks."""
        return self._beyond_ascii("M")

    def _beyond_ascii(self, category: str) -> Mask:
        mask = self.codes > 0x7F
        if (positions := np.flatnonzero(mask)).size:
            distinct, index = np.unique(self.codes[positions], return_inverse=True)
            matches = [unicodedata.category(char)[0] == category for char in decode(distinct)]
            mask[positions] = np.array(matches)[index]
        return mask

    def to_arrow(self) -> pa.Array:
        data, offsets = decode(self.codes).encode(), self.offsets
        if len(data) > len(self.codes):
            wide = np.flatnonzero(self.codes > 0x7F)
            extra = np.searchsorted([0x80, 0x800, 0x10000], self.codes[wide], side="right")
            offsets = offsets + np.searchsorted(np.repeat(wide, extra), offsets)
        buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
        return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def chunks(texts: pa.Array | pa.ChunkedArray, times: int = 1) -> Iterator[tuple[slice, Chunk]]:
    """The texts in order, as at least one chunk, each with the rows that it holds.

    They are `times` the usual size, for work with a high cost for each chunk.
    """
    assert not texts.null_count, "missing texts are refused when the data is read"
    if not len(texts):
        yield slice(0, 0), Chunk(encode(""), np.zeros(1, np.int64))
        return
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_string()).combine_chunks()
    elif texts.type != pa.string():
        texts = texts.cast(pa.large_string())
    _, offset_buffer, data = texts.buffers()
    width = np.int32 if texts.type == pa.string() else np.int64
    offsets = np.frombuffer(offset_buffer, width, texts.offset + len(texts) + 1)[texts.offset :]
    cuts = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], times * CHUNK_BYTES))
    for first, last in pairwise(sorted({0, *cuts.tolist(), len(texts)})):
        bounds = offsets[first : last + 1].astype(np.int64)
        utf8 = memoryview(data)[bounds[0] : bounds[-1]]
        yield slice(first, last), _from_utf8(utf8, bounds - bounds[0])


def _from_utf8(data: memoryview, offsets: Ints) -> Chunk:
    continuation_bytes = np.flatnonzero(np.frombuffer(data, np.int8) < -0x40)
    return Chunk(encode(str(data, "utf-8")), offsets - np.searchsorted(continuation_bytes, offsets))
