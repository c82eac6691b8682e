"""A letter is misread as a character of similar shape: "quick brown" -> "qu1ck brovn"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.kinds import keyboard
from raybench._noise.lookup import LookupTable
from raybench._noise.request import EditRequest

# Chosen by shape, not measured on a scanner. One character for one, so that each is one edit.
LOOK_ALIKES = LookupTable.of(
    {
        "a": "eo", "b": "6h", "c": "eo", "d": "a", "e": "co", "f": "t", "g": "9q", "h": "bn",
        "i": "1jl", "j": "i", "k": "h", "l": "1Ii", "m": "n", "n": "hru", "o": "0ace", "q": "9g",
        "r": "n", "s": "5", "t": "fl", "u": "nv", "v": "uy", "w": "v", "y": "v", "z": "2",
        "A": "4", "B": "8R", "C": "GO", "D": "0O", "E": "F", "F": "EP", "G": "6C", "H": "N",
        "I": "1l", "J": "I", "K": "X", "L": "I", "M": "N", "N": "HM", "O": "0DQ", "P": "FR",
        "Q": "0O", "R": "BP", "S": "58", "T": "7I", "U": "V", "V": "UY", "W": "V", "X": "K",
        "Y": "V", "Z": "27",
    }
)  # fmt: skip


def typos(request: EditRequest) -> Splices:
    sites = np.flatnonzero(request.letters & request.table.has(request.chunk.codes))
    return keyboard.at(request, request.choose(sites))
