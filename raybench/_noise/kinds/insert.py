"""A key that touches a letter is struck just before or after it: "quick" -> "quicvk"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.hashing import Stream
from raybench._noise.ragged import Ints
from raybench._noise.request import EditRequest


def typos(request: EditRequest) -> Splices:
    return at(request, request.choose(np.flatnonzero(request.letters)))


def at(request: EditRequest, positions: Ints) -> Splices:
    # The letter is replaced by a pair, so the stray key stays in every span that held the letter.
    pairs = np.column_stack([request.chunk.codes[positions], request.replacements(positions)])
    stray_first = request.draw(Stream.SIDE, positions, 2) == 1
    return Splices.of_letters(positions, 1, np.where(stray_first[:, None], pairs[:, ::-1], pairs))
