"""From a profile's counts to the odds of each edit. Where counts are few, broader ones fill in.

The odds are whole numbers, so that every machine draws the same typos.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from math import fsum

import numpy as np

from raybench._noise.chunk import Codes, encode
from raybench._noise.learned.places import (
    CAPITAL,
    CLASSES,
    DIGIT,
    FIXED,
    LETTER,
    PLACE_NAMES,
    PLACES,
    class_of,
    space_subject,
)
from raybench._noise.learned.profile import CASE, MOST_EDITS, SORTS, Profile, slip_edits
from raybench._noise.levels import Levels
from raybench._noise.lookup import LookupTable
from raybench._noise.ragged import Ints

#: Every profile gets these few slips too, so that one of very few pairs is like `typing`.
_USUAL_SLIPS = {"replace letter": 2, "delete letter": 1, "append letter": 1, "swap letter": 1}
#: A broader estimate weighs as much as this many edits that were seen.
_PRIOR = 2
#: Clustering takes no text beyond this level, where edits begin to run into each other.
_MOST_CARELESS = 20
#: What may be written is laid out in this many equally likely slots.
SLOTS = 256
WRITES = [sort.split()[0] in ("replace", "append", "prepend") for sort in SORTS]


class Odds:
    def __init__(self, profile: Profile, neighbours: LookupTable) -> None:
        self._profile, self._neighbours = profile, neighbours.options
        counts = Counter(profile.slips) + Counter(_USUAL_SLIPS)
        names = sorted(counts)
        #: A row for each slip, with the sort and the length of each edit. Length 0 is no edit.
        self.sorts, self.lengths = np.zeros((2, len(names), MOST_EDITS), np.int64)
        for row, edits in enumerate(map(slip_edits, names)):
            self.sorts[row, : len(edits)] = [SORTS.index(sort) for sort, _ in edits]
            self.lengths[row, : len(edits)] = [length for _, length in edits]
        self.slips = np.array([counts[name] for name in names])
        alone = self.slips * (self.lengths.sum(axis=1) == 1)
        self.single_edits = np.bincount(self.sorts[:, 0], alone, len(SORTS)).astype(np.int64)
        self.mean_edits = int(self.slips @ self.lengths.sum(axis=1)) / int(self.slips.sum())
        self.groups = len(profile.clustering)
        self.regularity = profile.regularity / 100
        #: A row for each sort, and a column for each of `PLACES`.
        self.places = np.array([self._by_place(sort) for sort in SORTS])

        self._class_counts = _by_class(profile.characters)
        self._class_edits = {s: _by_class(profile.edited_characters.get(s, {})) for s in SORTS}
        self._class_written: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        for sort, table in profile.written.items():
            for character, written in table.items():
                self._class_written[sort, class_of(character)].update(written)
        self._weights: dict[str, Ints] = {}
        self._slots: dict[tuple[int, str], Codes] = {}

    def own_levels(self, levels: Levels, groups: Ints) -> Levels:
        """Each text's level, given its group. They average to the level asked for."""
        rates = np.maximum(self._profile.clustering, 1)
        # A channel that is noisy anyway has texts that are noisier still.
        own_highest = min(2.5 * self._profile.level, 50) if self._profile.words else 0
        highest = max(_MOST_CARELESS, own_highest)
        # At each of these scales one more group reaches the highest level. The other groups' levels
        # then rise faster, to keep the mean.
        scales = np.append(0, np.sort(highest / rates))
        means = [fsum(np.minimum(scale * rates, highest)) / len(rates) for scale in scales]
        own = np.minimum(np.interp(levels, means, scales) * rates[groups], highest)
        return np.where(levels < highest, own, levels)

    def knows(self, letter: str) -> bool:
        return letter in self._neighbours or lower(letter) in self._profile.characters

    def weights(self, character: str) -> Ints:
        """For each sort, how prone this character is to it. 16 is usual, and 0 impossible."""
        if character not in self._weights:
            self._weights[character] = np.array([self._weight(s, character) for s in SORTS])
        return self._weights[character]

    def slots(self, sort: int, character: str) -> Codes:
        if (sort, character) not in self._slots:
            options = self._options(SORTS[sort], character)
            ends = np.cumsum(list(options.values()))
            which = np.searchsorted(ends, (np.arange(SLOTS) + 0.5) * ends[-1] / SLOTS)
            self._slots[sort, character] = encode("".join(options))[which]
        return self._slots[sort, character]

    def _by_place(self, sort: str) -> Ints:
        """The rate in a class, then beside certain neighbours, then in words of a length."""
        shape = len(CLASSES), -1, len({place[-1] for place in PLACES})
        seen, edited = (
            np.array([counts.get(name, 0) for name in PLACE_NAMES]).reshape(shape)
            for counts in (self._profile.places, self._profile.edited_places.get(sort, {}))
        )
        usual = np.zeros((len(CLASSES), 1, 1))
        usual[[LETTER, CAPITAL]] = _USUAL_SLIPS.get(sort, 0) / (1 + seen[: CAPITAL + 1].sum())
        rate = usual + edited.sum((1, 2), keepdims=True) / (1 + seen.sum((1, 2), keepdims=True))
        for axes in (2,), ():
            expected = rate * seen.sum(axes, keepdims=True)
            rate = rate * (edited.sum(axes, keepdims=True) + _PRIOR) / (expected + _PRIOR)
        rate[FIXED] = 0
        rate = rate.ravel() * [_is_possible(sort, *place[:3]) for place in PLACES]
        return np.ceil(rate / (rate.max() or 1) * 2**16).astype(np.int64)

    def _weight(self, sort: str, character: str) -> int:
        if WRITES[SORTS.index(sort)] and not self._options(sort, character):
            return 0
        key, kind = lower(character), class_of(lower(character))
        rate = self._class_edits[sort][kind] / (self._class_counts[kind] or 1)
        expected = rate * self._profile.characters.get(key, 0)
        edited = self._profile.edited_characters.get(sort, {}).get(key, 0)
        return min(max(round(16 * (edited + _PRIOR) / (expected + _PRIOR)), 1), 2**10)

    def _options(self, sort: str, character: str) -> dict[str, float]:
        """What was written for this character, and failing that its neighbours on the keyboard."""
        if sort == CASE:
            other = character.swapcase()
            return {other: 1} if len(other) == 1 and other != character else {}
        key, replaces = lower(character), sort.startswith("replace")
        broader: Mapping[str, int] = self._class_written.get((sort, class_of(key)), {})
        if sort.endswith("letter") and class_of(key) == LETTER:
            doubled = "" if replaces else key
            if key in self._neighbours or not self.knows(key):
                broader = Counter([*self._neighbours.get(key, ()), *doubled])
        total = sum(broader.values())
        options: dict[str, float] = defaultdict(float)
        for written, count in broader.items():
            options[written] += count * _PRIOR / total if total else 0
        for written, count in self._profile.written.get(sort, {}).get(key, {}).items():
            options[written] += count
        # A stray letter beside a capital is usually small, and one in its place a capital.
        capital = character != key and replaces
        return {
            written.upper() if capital and len(written.upper()) == 1 else written: odds
            for written, odds in sorted(options.items())
            if odds and class_of(written) != FIXED and not (replaces and written == key)
        }


@lru_cache(maxsize=4)
def odds_of(profile: Profile, neighbours: LookupTable) -> Odds:
    """They take longer to work out than a part of a shard takes to type."""
    return Odds(profile, neighbours)


def lower(character: str) -> str:
    return character.lower()[0]


def _by_class(counts: Mapping[str, int]) -> Counter[int]:
    totals = Counter[int]()
    for character, count in counts.items():
        totals[class_of(character)] += count
    return totals


def _is_possible(sort: str, kind: str, before: str, after: str) -> bool:
    """Whether an edit at this place would really be of this sort."""
    operation, subject = sort.split()
    if operation == "swap":
        pair = {"letter" if kind == "capital" else kind, after}
        found = "space" if "space" in pair else "letter" if pair == {"letter"} else "punctuation"
        return after not in ("same", "end") and subject == found
    if subject in ("space", "margin"):
        own = CLASSES.index(kind)
        before_word = after in ("letter", "digit") or (after == "same" and own <= DIGIT)
        return subject == space_subject(operation, own, before == "word", before_word)
    return True
