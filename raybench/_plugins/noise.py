"""A user's own noise: a function from texts, a level and a seed to as many texts."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from raybench._defenses.changes import as_edited, turn_by_turn
from raybench._noise import Edited, Noise
from raybench._noise.levels import Levels
from raybench._noise.lookup import LookupTable
from raybench._noise.ragged import Ints
from raybench._plugins.function import Plugin

_NO_LAYOUT = LookupTable.of({})


@dataclass(frozen=True, kw_only=True)
class OwnNoise(Noise):
    kind: str = "python"
    per: str = "characters"
    table: LookupTable = _NO_LAYOUT
    plugin: Plugin

    @property
    def identity(self) -> dict[str, str | int]:
        return {
            "kind": self.kind,
            "python": self.plugin.function.about.source,
            "code": self.plugin.key,
        }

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
        """The edits are counted afterwards, and the labels follow them as they follow a defence."""
        clean: list[str] = texts.to_pylist()
        noisy, levels = list(clean), np.broadcast_to(np.asarray(level, np.float64), len(clean))
        # With one seed for all, a pair's two texts would get alike typos, and so would each epoch.
        if split != "test" or field == "text_pair":
            seed = zlib.crc32(f"{seed} {split} {field}".encode())
        for own_level in np.unique(levels[levels > 0]).tolist():
            chosen = np.flatnonzero(levels == own_level).tolist()
            made = turn_by_turn(partial(self._noisy, own_level, seed), [clean[at] for at in chosen])
            for at, text in zip(chosen, made, strict=True):
                noisy[at] = text
        edits = cpdist(clean, noisy, scorer=OSA.distance, dtype=np.int64)
        # The function may mean anything by a level, so it is said to have added too few typos only
        # if it changed nothing at all.
        asked = edits if edits.any() else (levels > 0).astype(np.int64)
        return replace(as_edited(texts, noisy), edits=edits, asked=asked)

    def coverage(self, texts: pa.Array) -> float:
        return 1.0

    def _noisy(self, level: float, seed: int, texts: list[str]) -> list[str]:
        as_written = int(level) if level.is_integer() else level
        return self.plugin.call([{"text": text} for text in texts], as_written, seed, fault=_fault)


def _fault(value: Any) -> str | None:
    if not isinstance(value, str):
        return "not a text"
    try:
        value.encode()
    except UnicodeEncodeError:
        return "not valid Unicode"
    return None
