"""Choosing the character that each edit happens to. No two edits get the same one."""

from dataclasses import dataclass

import numpy as np

from raybench._noise.chunk import Chunk
from raybench._noise.hashing import Keys, Stream, draw
from raybench._noise.keep import with_margins
from raybench._noise.learned.odds import Odds
from raybench._noise.learned.places import PLACES, Places
from raybench._noise.learned.profile import SORTS
from raybench._noise.ragged import Ints, Mask, offsets_of

NOWHERE = -1
#: An edit draws a character again, up to `_TURNS` times, until it gets a free one. It starts in its
#: slip's word. From these turns on it may go near that word, go anywhere in the text, change to
#: another sort of edit with the same subject, and change to any sort.
_NEARBY, _ANYWHERE, _SAME_SUBJECT, _ANY_SORT, _TURNS = 6, 9, 12, 14, 16
#: For each turn, the turn to skip to if no character in its range can take the edit.
_NEXT_STAGE = np.array(
    [
        next((stage for stage in (_NEARBY, _ANYWHERE, _SAME_SUBJECT) if stage > turn), turn + 1)
        for turn in range(_TURNS)
    ]
)
_WORD_TRIES = 6
#: The edits of one slip lie this close together at most, even in a script without spaces.
REACH = 8
IS_SWAP = np.array([sort.startswith("swap") for sort in SORTS])
_SUBJECTS = np.unique([sort.split()[1] for sort in SORTS], return_inverse=True)[1]
_BY_SUBJECT = np.argsort(_SUBJECTS, kind="stable")
_REMOVES = [sort.startswith("delete") or sort == "replace space" for sort in SORTS]


@dataclass
class Edits:
    """One entry for each edit."""

    text: Ints
    sort: Ints
    length: Ints
    #: Random keys: that of its slip, and its own.
    slip_keys: Keys
    keys: Keys
    #: How many edits its slip has, and which of them it is. A slip's edits are adjacent here.
    slip_size: Ints
    index_in_slip: Ints
    #: Lower for an edit that appears at a lower level. If two draw one character, the lower wins.
    priority: Ints


class Sites:
    """Draws positions in a chunk, each by its odds for a sort of edit."""

    def __init__(
        self,
        chunk: Chunk,
        places: Places,
        odds: Odds,
        kept: Mask,
        keys: Keys,
        proneness: Ints | None,
    ) -> None:
        """`proneness` multiplies the odds of each position."""
        self.chunk, self.places, self.odds = chunk, places, odds
        # Positions with the same character and place have the same odds, so those are found once.
        pairs = places.character * len(PLACES) + places.place
        present = np.bincount(pairs) > 0
        character, place = np.divmod(np.flatnonzero(present), len(PLACES))
        by_character = np.array([odds.weights(character) for character in places.characters]).T
        weights = odds.places[:, place] * by_character[:, character]
        # Each position's column of the weights. The first column is all zeros.
        weights, columns = np.pad(weights, [(0, 0), (1, 0)]), np.cumsum(present).take(pairs)
        if kept.any():
            columns[with_margins(chunk, kept)] = 0
        # No word is deleted whole: each has one character that no edit removes.
        counts = chunk.count(starts := places.word_starts)
        numbers = starts - np.repeat(chunk.offsets[:-1], counts)
        survivors = draw(np.repeat(keys, counts), Stream.SURVIVOR, numbers, places.word_lengths)

        #: The running total of the weights, through all the positions for one sort after another.
        self._totals = np.empty(len(SORTS) * len(pairs) + 1, np.int64)
        self._totals[0] = 0
        for sort, row in enumerate(self._totals[1:].reshape(len(SORTS), -1)):
            before = self._totals[sort * len(pairs)]
            if not weights[sort].any():
                row.fill(before)
                continue
            weights[sort].take(columns, out=row, mode="wrap")
            if proneness is not None:
                row *= proneness
            if _REMOVES[sort]:
                row[starts + survivors] = 0
            row[0] += before
            row.cumsum(out=row)

    def draw(self, sorts: Ints, low: Ints, high: Ints, keys: Keys, turns: Ints) -> Ints:
        """For each edit a position from `low` up to `high`, or `NOWHERE` if none can take it."""
        origins = sorts * len(self.chunk.codes)
        start = self._totals.take(origins + low)
        room = self._totals.take(origins + high) - start
        offsets = (draw(keys, Stream.ORDER, turns, 2**32) / 2**32 * room).astype(np.int64)
        # Searching in order keeps the totals in the processor's cache.
        order, found = np.argsort(targets := start + offsets), np.empty_like(offsets)
        found[order] = self._totals.searchsorted(targets[order], "right") - 1
        return np.where(room > 0, found - origins, NOWHERE)


def place(edits: Edits, sites: Sites) -> Ints:
    """Each edit's position, or `NOWHERE`. It may change `edits.sort`.

    An edit never displaces one that appears at a lower level, so the levels nest.
    """
    offsets = sites.chunk.offsets
    whole = np.array([offsets[edits.text], offsets[edits.text + 1]])
    words = _words(edits, sites, whole)
    turns = np.where(edits.slip_size > 1, 0, _ANYWHERE)
    # For each position, the edit that has it and that edit's priority. `NOWHERE` is the last entry.
    holders = np.full(len(sites.chunk.codes) + 1, NOWHERE)
    priorities, holds = np.full_like(holders, np.iinfo(np.int64).max), np.zeros(len(turns), bool)
    found, moving = np.full(len(turns), NOWHERE), np.arange(len(turns))
    last = found.copy()
    while len(moving):
        turn, (start, end) = turns[moving], whole.take(moving, axis=1)
        if len(stuck := moving[(turn >= _SAME_SUBJECT) & (edits.length[moving] == 1)]):
            edits.sort[stuck] = _other_sorts(
                edits.sort[stuck], edits.keys[stuck], turns[stuck], sites.odds
            )
        slack = np.where(turn < _NEARBY, 0, np.where(turn < _ANYWHERE, REACH // 2, end))
        low, high = words.take(moving, axis=1)
        low, high = np.maximum(low - slack, start), np.minimum(high + slack, end)
        found[moving] = at = sites.draw(edits.sort[moving], low, high, edits.keys[moving], turn)
        last[moving] = at + (IS_SWAP[edits.sort[moving]] & (at != NOWHERE))
        turns[moving] = np.where(at == NOWHERE, _NEXT_STAGE[turn], turn + 1)
        claimed, claimants = np.append(at, last[moving]), np.tile(moving, 2)
        np.minimum.at(priorities, claimed, edits.priority[claimants])
        won = (priorities[claimed] == edits.priority[claimants]) & (claimed != NOWHERE)
        displaced = holders[claimed[won]]
        holders[claimed[won]] = claimants[won]
        unsure = np.append(moving, displaced[displaced != NOWHERE])
        holds[unsure] = (holders[found[unsure]] == unsure) & (holders[last[unsure]] == unsure)
        moving = np.flatnonzero(~holds & (turns < _TURNS))
    return np.where(holds, found, NOWHERE)


def _other_sorts(sorts: Ints, keys: Keys, turns: Ints, odds: Odds) -> Ints:
    """A new sort for each edit that found no place, drawn by the odds of single edits."""
    # The sorts with one subject stand together, so each draw is from one stretch of the totals.
    totals = offsets_of(odds.single_edits[_BY_SUBJECT])
    subjects = _SUBJECTS[_BY_SUBJECT]
    first, end = (subjects.searchsorted(_SUBJECTS + step)[sorts] for step in (0, 1))
    start = np.where(turns < _ANY_SORT, totals[first], 0)
    room = np.where(turns < _ANY_SORT, totals[end], totals[-1]) - start
    drawn = totals.searchsorted(start + draw(keys, Stream.OPERATION, turns, room), "right") - 1
    return np.where(room > 0, _BY_SUBJECT.take(drawn, mode="clip"), sorts)


def _words(edits: Edits, sites: Sites, whole: Ints) -> Ints:
    """For each edit, the start and end of its slip's word. A short word is drawn again."""
    ranges, starts = whole.copy(), sites.places.word_starts
    room = np.zeros_like(edits.index_in_slip)
    # The word is drawn once, for the slip's first edit. A slip of one edit keeps the whole text.
    looking = np.flatnonzero((edits.slip_size > 1) & (edits.index_in_slip == 0) & bool(len(starts)))
    for turn in range(_WORD_TRIES):
        sorts, (start, end) = np.full_like(looking, SORTS.index("delete letter")), whole[:, looking]
        at = sites.draw(sorts, start, end, edits.slip_keys[looking], np.full_like(looking, turn))
        word = starts.searchsorted(at, "right") - 1
        low = np.maximum(starts[word], at - REACH)
        high = np.minimum(starts[word] + sites.places.word_lengths[word], at + REACH)
        better = (at != NOWHERE) & (high - low > room[looking])
        ranges[:, looking[better]] = low[better], high[better]
        room[looking[better]] = (high - low)[better]
        looking = looking[room[looking] <= edits.slip_size[looking] + 1]
    return ranges.take(np.arange(len(room)) - edits.index_in_slip, axis=1)
