"""A letter is left out, but never a whole word: "quick brown" -> "quck brown"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.hashing import Stream
from raybench._noise.ragged import Ints
from raybench._noise.request import EditRequest


def typos(request: EditRequest) -> Splices:
    starts, lengths = request.chunk.runs(request.letters)
    sites = request.letters.copy()
    sites[starts + request.draw(Stream.SURVIVOR, starts, lengths)] = False
    return at(request.choose(np.flatnonzero(sites)))


def at(positions: Ints) -> Splices:
    return Splices.of_letters(positions, 1, np.empty((len(positions), 0), np.uint32))
