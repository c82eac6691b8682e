"""A kind of noise with its settings loaded."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raybench._noise.chunk import Chunk, chunks
from raybench._noise.edits import Edited, Splices, Typo, edit
from raybench._noise.hashing import Keys, row_keys
from raybench._noise.keep import kept
from raybench._noise.kinds import KINDS
from raybench._noise.levels import Levels, edit_counts
from raybench._noise.lookup import LookupTable
from raybench._noise.ragged import Ints
from raybench._noise.request import EditRequest

#: So many copies at this level draw about 30 typos a character, and so most that it can have.
_COPIES, _LEVEL_OF_COPIES = 120, 25


@dataclass(frozen=True)
class Noise:
    """Holds the content of its layout or word list, so a worker needs none of the user's files."""

    kind: str
    per: str
    table: LookupTable
    #: Regular expressions whose matches get no typos.
    keep: tuple[str, ...] = ()

    @property
    def identity(self) -> dict[str, str | int]:
        """Everything here that the output depends on, for cache keys."""
        identity: dict[str, str | int] = {
            "kind": self.kind,
            "version": 1,  # A released kind's output never changes.
            "per": self.per,
            "table": self.table.digest,
        }
        # Results stored without patterns keep their keys.
        return identity | {"keep": json.dumps(self.keep)} if self.keep else identity

    def apply(
        self,
        texts: pa.Array,
        level: float | Levels,
        *,
        seed: int,
        split: str,
        field: str,
        rows: Ints,
    ) -> Edited:
        """Add typos at one level, or at a level for each text. `rows` are the texts' numbers."""
        assert len(rows) == len(texts)
        levels = np.broadcast_to(np.asarray(level, np.float64), len(texts))
        return edit(self._typos(texts, levels, row_keys(seed, split, field, rows)))

    def possible_typos(self, text: str, *, seed: int, field: str, row: int) -> list[Typo]:
        """The distinct typos in many noisy copies of a text, the commonest mostly first."""
        copies, found = np.arange(_COPIES), dict[Typo, None]()
        keys = row_keys(seed, f"copies of row {row}", field, copies)
        texts, levels = pa.repeat(text, _COPIES), np.full(_COPIES, _LEVEL_OF_COPIES, np.float64)
        for chunk, splices, _ in self.keeping_words()._typos(texts, levels, keys):
            owners = np.searchsorted(chunk.offsets, splices.starts, side="right") - 1
            found |= dict.fromkeys(splices.each(chunk.offsets[owners]))
        return list(found)

    def budgets(self, texts: pa.Array, level: float, random: Edited) -> Ints:
        """The most edits that a search may make in each text, given the text's random typos."""
        # A misspelling may cost a little more than was asked for.
        return np.maximum(random.asked, random.edits)

    def within_words(self) -> "Noise":
        """For a file whose tokens must stay as many. Most kinds never split or join a word."""
        return self

    def keeping_words(self) -> "Noise":
        """For a text that answers or spans point into. Most kinds never leave out a whole word."""
        return self

    def coverage(self, texts: pa.Array) -> float:
        """The share of the texts' letters that the layout has; 1 if there are none."""
        if not KINDS[self.kind].uses_layout:
            return 1.0
        known = total = 0
        for _, chunk in chunks(texts):
            known += int(self.table.has(chunk.codes).sum())
            total += int(chunk.letters().sum())
        return known / total if total else 1.0

    def _typos(
        self, texts: pa.Array, levels: Levels, keys: Keys
    ) -> Iterator[tuple[Chunk, Splices, Ints]]:
        kind = KINDS[self.kind]
        for part, chunk in chunks(texts):
            letters = self.table.has(chunk.codes) if kind.uses_layout else chunk.letters()
            if (marks := chunk.marks()).any():
                letters &= ~chunk.before(marks)
            matched = kept(chunk, self.keep)
            letters &= ~matched
            if self.per == "letters":
                sizes = chunk.count(np.flatnonzero(letters))
            else:
                sizes = np.diff(chunk.offsets)
            asked = edit_counts(levels[part], sizes, keys[part])
            request = EditRequest(chunk, self.table, letters, matched, keys[part], asked)
            yield chunk, kind.typos(request), asked
