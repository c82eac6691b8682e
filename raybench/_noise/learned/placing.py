"""Finding each edit a character of its own, by the odds of its sort."""

from dataclasses import dataclass

import numpy as np

from raybench._noise.chunk import Chunk
from raybench._noise.hashing import Keys, Stream, draw
from raybench._noise.learned.odds import Odds
from raybench._noise.learned.places import PLACES, Places
from raybench._noise.learned.profile import SORTS
from raybench._noise.ragged import Ints, Mask

NOWHERE = -1
#: An edit that finds no free character looks further in each of these turns: beyond its slip's
#: word, in the whole text, as another sort with the same subject, and as any sort.
_NEARBY, _ANYWHERE, _SAME_SUBJECT, _ANY_SORT, _TURNS = 8, 12, 15, 18, 20
_WORD_TRIES = 6
#: The edits of one slip lie this close together at most, even in a script without spaces.
REACH = 8
IS_SWAP = np.array([sort.startswith("swap") for sort in SORTS])
_SUBJECTS = np.unique([sort.split()[1] for sort in SORTS], return_inverse=True)[1]
_REMOVES = [sort.startswith("delete") or sort == "replace space" for sort in SORTS]


@dataclass
class Edits:
    """One entry for each edit."""

    text: Ints
    sort: Ints
    length: Ints
    #: The edits of a slip share the first, and each has its own second.
    slip_keys: Keys
    keys: Keys
    #: How many edits its slip has.
    fellows: Ints
    #: The level at which it appears, in effect. Of two that want one character, the lower wins.
    rank: Ints


class Sites:
    """Draws positions in a chunk, each by its odds for a sort of edit."""

    def __init__(self, chunk: Chunk, places: Places, odds: Odds, kept: Mask, keys: Keys) -> None:
        self.chunk, self.places, self.odds = chunk, places, odds
        # Positions with the same character and place have the same odds, so those are found once.
        pairs = places.character * len(PLACES) + places.place
        present = np.bincount(pairs) > 0
        character, place = np.divmod(np.flatnonzero(present), len(PLACES))
        by_character = np.array([odds.weights(one) for one in places.characters]).T
        weights = odds.places[:, place] * by_character[:, character]
        self._weights = np.pad(weights, [(0, 0), (1, 0)])
        #: Each position's column of the weights. The first column is all zeros.
        self._columns = np.cumsum(present).take(pairs)
        if kept.any():
            # A link would change if the space beside it did.
            follows = np.roll(kept & chunk.before(np.ones_like(kept)), 1)
            self._columns[kept | chunk.before(kept) | follows] = 0
        # No word is deleted whole: each has one character that no edit removes.
        counts = chunk.count(starts := places.word_starts)
        numbers = starts - np.repeat(chunk.offsets[:-1], counts)
        survivor = draw(np.repeat(keys, counts), Stream.SURVIVOR, numbers, places.word_lengths)
        self._survivors = starts + survivor
        self._totals: dict[int, Ints] = {}

    def draw(self, sorts: Ints, low: Ints, high: Ints, keys: Keys, turns: Ints) -> Ints:
        """For each edit a position from `low` up to `high`, or `NOWHERE` if none can take it."""
        sites = np.full(len(sorts), NOWHERE)
        shares = draw(keys, Stream.ORDER, turns, 2**32) / 2**32
        for sort in np.flatnonzero(np.bincount(sorts)).tolist():
            (which,), totals = (sorts == sort).nonzero(), self._running_totals(sort)
            start = totals[low[which]]
            room = totals[high[which]] - start
            found = totals.searchsorted(start + (shares[which] * room).astype(np.int64), "right")
            sites[which] = np.where(room > 0, found - 1, NOWHERE)
        return sites

    def _running_totals(self, sort: int) -> Ints:
        if sort not in self._totals:
            totals = self._totals[sort] = np.empty(len(self._columns) + 1, np.int64)
            totals[0] = 0
            self._weights[sort].take(self._columns, out=totals[1:], mode="wrap")
            if _REMOVES[sort]:
                totals[1 + self._survivors] = 0
            totals.cumsum(out=totals)
        return self._totals[sort]


def place(edits: Edits, sites: Sites) -> Ints:
    """Each edit's position, or `NOWHERE`. It may change `edits.sort`.

    An edit only ever gives way to one of lower rank, so those of a lower level stay where they are.
    """
    offsets = sites.chunk.offsets
    whole = np.array([offsets[edits.text], offsets[edits.text + 1]])
    words = _words(edits, sites, whole)
    turns = np.where(edits.fellows > 1, 0, _ANYWHERE)
    # The last entry stands for `NOWHERE`.
    holders = np.full(len(sites.chunk.codes) + 1, np.iinfo(np.int64).max)
    found, moving = np.full(len(turns), NOWHERE), np.arange(len(turns))
    last = found.copy()
    while len(moving):
        turn, (start, end) = turns[moving], whole[:, moving]
        if len(stuck := moving[(turn >= _SAME_SUBJECT) & (edits.length[moving] == 1)]):
            edits.sort[stuck] = _other_sorts(
                edits.sort[stuck], edits.keys[stuck], turns[stuck], sites.odds
            )
        slack = np.where(turn < _NEARBY, 0, np.where(turn < _ANYWHERE, REACH // 2, end))
        low = np.maximum(words[0, moving] - slack, start)
        high = np.minimum(words[1, moving] + slack, end)
        found[moving] = at = sites.draw(edits.sort[moving], low, high, edits.keys[moving], turn)
        last[moving] = at + (IS_SWAP[edits.sort[moving]] & (at != NOWHERE))
        for claimed in found, last:
            np.minimum.at(holders, claimed[moving], edits.rank[moving])
        turns[moving] += 1
        holds = (holders[found] == edits.rank) & (holders[last] == edits.rank) & (found != NOWHERE)
        moving = np.flatnonzero(~holds & (turns < _TURNS))
    return np.where(holds, found, NOWHERE)


def _other_sorts(sorts: Ints, keys: Keys, turns: Ints, odds: Odds) -> Ints:
    """Drawn by how often each sort is a slip on its own."""
    allowed = (_SUBJECTS[sorts, None] == _SUBJECTS) | (turns[:, None] >= _ANY_SORT)
    totals = np.cumsum(allowed * odds.single_edits, axis=1)
    luck = draw(keys, Stream.OPERATION, turns, totals[:, -1])
    return np.where(totals[:, -1] > 0, (totals <= luck[:, None]).sum(axis=1), sorts)


def _words(edits: Edits, sites: Sites, whole: Ints) -> Ints:
    """The range of the word that each slip of several edits falls on: one with room for them."""
    ranges, starts = whole.copy(), sites.places.word_starts
    several = np.flatnonzero(edits.fellows > 1) if len(starts) else np.zeros(0, np.int64)
    sorts, room = np.full(len(several), SORTS.index("delete letter")), np.zeros_like(several)
    for turn in range(_WORD_TRIES):
        at = sites.draw(
            sorts,
            whole[0, several],
            whole[1, several],
            edits.slip_keys[several],
            np.full_like(sorts, turn),
        )
        word = starts.searchsorted(at, "right") - 1
        low = np.maximum(starts[word], at - REACH)
        high = np.minimum(starts[word] + sites.places.word_lengths[word], at + REACH)
        better = (at != NOWHERE) & (room <= edits.fellows[several] + 1) & (high - low > room)
        ranges[:, several[better]] = low[better], high[better]
        room[better] = (high - low)[better]
    return ranges
