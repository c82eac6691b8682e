"""The four slips of a typist, mixed: "quick brown fox" -> "quixk brwn foxc"."""

import numpy as np

from raybench._noise.edits import Splices
from raybench._noise.hashing import Stream
from raybench._noise.kinds import delete, insert, keyboard, swap
from raybench._noise.request import EditRequest

KEYBOARD, DELETE, INSERT, SWAP, NOTHING = range(5)

# The odds of each slip. docs/reference/noise.md compares them with people's.
SLIPS = np.repeat([KEYBOARD, DELETE, INSERT, SWAP], [165, 80, 67, 6])


def typos(request: EditRequest) -> Splices:
    # Every letter is dealt the slip that it would suffer, whatever the level.
    letters = np.flatnonzero(request.letters)
    slips = np.full(len(request.letters), NOTHING, np.int8)
    slips[letters] = SLIPS[request.draw(Stream.OPERATION, letters, len(SLIPS))]

    # A swap takes the next letter too. A letter with no partner swaps with the one before it.
    pairs, dealt = swap.pairs(request), slips == SWAP
    swaps = pairs & (dealt | request.chunk.before(dealt & ~pairs))
    swaps &= ~np.roll(swaps, 1)
    slips[dealt | np.roll(swaps, 1)] = NOTHING
    slips[swaps] = SWAP

    # No word is deleted whole.
    starts, _ = request.chunk.runs(request.letters)
    survivors = request.letters & (slips != DELETE)
    slips[starts[~np.logical_or.reduceat(survivors, starts)]] = NOTHING

    chosen = request.choose(np.flatnonzero(slips != NOTHING))
    return Splices.merge(
        keyboard.at(request, chosen[slips[chosen] == KEYBOARD]),
        delete.at(chosen[slips[chosen] == DELETE]),
        insert.at(request, chosen[slips[chosen] == INSERT]),
        swap.at(request, chosen[slips[chosen] == SWAP]),
    )
