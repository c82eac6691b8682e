"""Two different letters next to each other change places: "quick brown" -> "quikc brown"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.hashing import Stream
from raybench._noise.ragged import Ints, Mask, counting
from raybench._noise.request import EditRequest


def typos(request: EditRequest) -> Splices:
    # Swaps must not overlap, so a run of pairs offers either its odd pairs or its even ones.
    starts, lengths = request.chunk.runs(pairs(request))
    skip = request.draw(Stream.PAIRING, starts, 2)
    counts = (lengths - skip + 1) // 2
    sites = np.repeat(starts + skip, counts) + 2 * counting(counts)
    return at(request, request.choose(sites))


def pairs(request: EditRequest) -> Mask:
    """The letters that can change places with the next one."""
    codes = request.chunk.codes
    return request.letters & request.chunk.before(request.letters) & (codes != np.roll(codes, -1))


def at(request: EditRequest, positions: Ints) -> Splices:
    swapped = request.chunk.codes[np.column_stack([positions + 1, positions])]
    return Splices.of_letters(positions, 2, swapped)
