"""What a kind works on: a chunk of texts, each with its random key and its number of edits."""

from dataclasses import dataclass

import numpy as np

from raybench._noise.chunk import Chunk, Codes
from raybench._noise.hashing import Keys, Stream, draw, sample
from raybench._noise.lookup import LookupTable
from raybench._noise.ragged import Ints, Mask


@dataclass(frozen=True)
class EditRequest:
    """A kind lists where it could edit, without regard to `asked`, and lets `choose` pick.

    That is what makes the typos at one level a subset of those at a higher level.
    """

    chunk: Chunk
    table: LookupTable
    letters: Mask  # the letters that may change
    kept: Mask  # the matches of the `keep` patterns, which hold none of `letters`
    keys: Keys
    asked: Ints

    def choose(self, sites: Ints) -> Ints:
        """As many of the sorted positions as each text was asked for, or all that it has."""
        sizes = self.chunk.count(sites)
        return sites[np.flatnonzero(sample(self.keys, sizes, np.minimum(self.asked, sizes)))]

    def draw(self, stream: Stream, positions: Ints, below: Ints | int) -> Ints:
        """A number in [0, below) for each sorted position, fixed by its place in its text."""
        counts = self.chunk.count(positions)
        places = positions - np.repeat(self.chunk.offsets[:-1], counts)
        return draw(np.repeat(self.keys, counts), stream, places, below)

    def replacements(self, positions: Ints) -> Codes:
        """One of the table's options for the letter at each position."""
        codes = self.chunk.codes[positions]
        which = self.draw(Stream.REPLACEMENT, positions, self.table.option_counts(codes))
        return self.table.option(codes, which)
