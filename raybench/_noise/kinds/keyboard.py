"""A letter becomes one whose key touches it: "quick brown" -> "quixk brown"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.ragged import Ints
from raybench._noise.request import EditRequest


def typos(request: EditRequest) -> Splices:
    return at(request, request.choose(np.flatnonzero(request.letters)))


def at(request: EditRequest, positions: Ints) -> Splices:
    return Splices.of_letters(positions, 1, request.replacements(positions)[:, None])
