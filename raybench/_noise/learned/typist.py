"""Drawing each text's slips from a profile's odds, and writing them into it."""

import numpy as np

from raybench._noise.chunk import Chunk, Codes
from raybench._noise.edits import Splices
from raybench._noise.hashing import Keys, Stream, derive, draw, draw_once
from raybench._noise.learned.odds import SLOTS, WRITES, Odds
from raybench._noise.learned.places import Places
from raybench._noise.learned.placing import IS_SWAP, NOWHERE, Edits, Sites, place
from raybench._noise.learned.profile import MOST_EDITS, SORTS
from raybench._noise.levels import Levels
from raybench._noise.ragged import Ints, Mask, counting, offsets_of

_IS = {
    name: np.array([sort.startswith(name) for sort in SORTS])
    for name in ("delete", "append", "prepend", "repeat")
}


def slips(
    chunk: Chunk,
    places: Places,
    odds: Odds,
    kept: Mask,
    keys: Keys,
    levels: Levels,
    proneness: Ints | None = None,
) -> tuple[Splices, Ints]:
    """The splices, and the number of edits that each text was meant to get."""
    edits = _draw_edits(chunk, odds, keys, levels)
    asked = np.bincount(edits.text, edits.length, len(keys)).astype(np.int64)
    if not len(edits.text):
        return Splices.of_letters(edits.text, 1, np.zeros((0, 1), np.uint32)), asked
    sites = place(edits, Sites(chunk, places, odds, kept, keys, proneness))
    made = np.flatnonzero(sites != NOWHERE)
    made = made[np.argsort(sites[made])]
    edits = Edits(*(column[made] for column in vars(edits).values()))
    return _splices(edits, sites[made], chunk, places, odds), asked


def _draw_slips(chunk: Chunk, odds: Odds, keys: Keys, levels: Levels) -> tuple[Ints, Ints, Ints]:
    """For each slip that is made: its text, its number in that text, and its random draw.

    A text gets one trial for every two characters, and a trial makes a slip if its draw is under a
    limit that rises with the level. So a slip that is made at one level is made at all higher ones.
    """
    sizes = np.diff(chunk.offsets)
    expected = levels * sizes / (100 * odds.mean_edits)
    regular = np.minimum(odds.regularity * expected, 1)
    trials = sizes // 2 + 1
    limits = (2**32 * (expected - regular) / trials).astype(np.int64)
    numbers = counting(trials)
    draws = draw(np.repeat(keys, trials), Stream.ROUNDING, numbers, 2**32)
    made = np.flatnonzero(draws < np.repeat(limits, trials))
    text = offsets_of(trials).searchsorted(made, "right") - 1

    # Under `regularity`, a text has one more trial with a much higher limit. Its draw is scaled to
    # the other trials' limit, so that a lower draw always means a slip that appears earlier.
    first_draws = draw_once(keys, Stream.SIDE, 2**32)
    first = np.flatnonzero(first_draws < 2**32 * regular)
    scale = (1 - odds.regularity) / (odds.regularity or 1) / trials[first]
    return (
        np.append(text, first),
        np.append(numbers[made], trials[first]),
        np.append(draws[made], np.minimum(first_draws[first] * scale, 2**32).astype(np.int64)),
    )


def _draw_edits(chunk: Chunk, odds: Odds, keys: Keys, levels: Levels) -> Edits:
    text, numbers, draws = _draw_slips(chunk, odds, keys, levels)
    slip_keys, totals = derive(keys[text], numbers), np.cumsum(odds.slips)
    slips = totals.searchsorted(draw_once(slip_keys, Stream.OPERATION, totals[-1]), "right")
    counts = np.count_nonzero(odds.lengths, axis=1)[slips]
    owner, index_in_slip = np.repeat(np.arange(len(slips)), counts), counting(counts)
    return Edits(
        text=text[owner],
        sort=odds.sorts[slips[owner], index_in_slip],
        length=odds.lengths[slips[owner], index_in_slip],
        slip_keys=slip_keys[owner],
        keys=derive(slip_keys[owner], index_in_slip),
        slip_size=counts[owner],
        index_in_slip=index_in_slip,
        priority=(draws[owner] << 30) + numbers[owner] * MOST_EDITS + index_in_slip,
    )


def _splices(edits: Edits, sites: Ints, chunk: Chunk, places: Places, odds: Odds) -> Splices:
    """An insertion rewrites the character beside it, so it joins any entity or answer there."""
    sort, codes = edits.sort, chunk.codes
    inserts = (_IS["append"] | _IS["prepend"] | _IS["repeat"])[sort]
    old = 1 + IS_SWAP[sort]
    new = np.where(inserts, 1 + edits.length, old - _IS["delete"][sort])
    # From here on, there is an entry for each new character.
    edit, step = np.repeat(np.arange(len(sites)), new), counting(new)
    own, site, is_last = sort[edit], sites[edit], step == new[edit] - 1
    written = codes[site + (IS_SWAP[own] & ~is_last)]

    stays = np.where(_IS["prepend"][own], is_last, inserts[edit] & (step == 0))
    if len(fresh := np.flatnonzero(np.array(WRITES)[own] & ~stays)):
        slot = draw(edits.keys[edit[fresh]], Stream.REPLACEMENT, step[fresh], SLOTS)
        written[fresh] = _options(own[fresh], site[fresh], slot, places, odds)

    # Words typed twice: copy as many characters after the space as the edit is long.
    copied = np.flatnonzero(_IS["repeat"][own] & ~stays & ~is_last)
    start, end = (chunk.offsets[edits.text[edit[copied]] + side] for side in (0, 1))
    source = codes[start + (site[copied] + step[copied] - start) % (end - start)]
    written[copied] = np.maximum(source, ord(" "))
    return Splices(sites, old, new, written, np.where(inserts, edits.length, 1))


def _options(sorts: Ints, sites: Ints, slot: Ints, places: Places, odds: Odds) -> Codes:
    pairs = places.character[sites] * len(SORTS) + sorts
    present = np.bincount(pairs) > 0
    distinct = (divmod(pair, len(SORTS)) for pair in np.flatnonzero(present).tolist())
    table = np.array([odds.slots(sort, places.characters[at]) for at, sort in distinct])
    return table[offsets_of(present)[pairs], slot]
