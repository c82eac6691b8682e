"""A kind of noise with its settings loaded, and `add_noise`, which applies one to a list."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np
import pyarrow as pa

from raybench._errors import InputError, suggest
from raybench._noise.chunk import Chunk, chunks, decode
from raybench._noise.edits import Edited, Splices, Typo, edit
from raybench._noise.hashing import Keys, row_keys
from raybench._noise.keep import check_patterns, kept
from raybench._noise.kinds import KINDS
from raybench._noise.layout import load_layout
from raybench._noise.learned import typist
from raybench._noise.learned.odds import Odds, odds_of
from raybench._noise.learned.profile import Profile, read_profile
from raybench._noise.levels import Levels, check_level, edit_counts
from raybench._noise.lookup import LookupTable
from raybench._noise.ragged import Ints
from raybench._noise.request import EditRequest
from raybench._noise.wordlist import load_words

UNITS = ("characters", "letters")
LEARNED = "learned"
KIND_NAMES = (*KINDS, LEARNED)
#: Together they draw some 30 typos for each character, which finds most of those that it can have.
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
    def version(self) -> int:
        return KINDS[self.kind].version

    @property
    def identity(self) -> dict[str, str | int]:
        """Everything here that the output depends on, for cache keys."""
        identity: dict[str, str | int] = {
            "kind": self.kind,
            "version": self.version,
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
        for chunk, splices, _ in self._typos(texts, levels, keys):
            owners = np.searchsorted(chunk.offsets, splices.starts, side="right") - 1
            found |= dict.fromkeys(splices.each(chunk.offsets[owners]))
        return list(found)

    def within_words(self) -> "Noise":
        """For a file whose tokens must stay as many. Most kinds never split or join a word."""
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


@dataclass(frozen=True, kw_only=True)
class LearnedNoise(Noise):
    """Its `table` is the layout that it falls back on."""

    profile: Profile

    @property
    def version(self) -> int:
        return 1

    @property
    def identity(self) -> dict[str, str | int]:
        return super().identity | {"profile": self.profile.digest}

    def within_words(self) -> "LearnedNoise":
        slips = self.profile.slips.items()
        kept = {
            name: n for name, n in slips if not re.search("space|margin|words|delete punct", name)
        }
        return replace(self, profile=replace(self.profile, slips=kept))

    def coverage(self, texts: pa.Array) -> float:
        letters = Counter[str]()
        for _, chunk in chunks(texts):
            codes, counts = np.unique(chunk.codes[chunk.letters()], return_counts=True)
            letters.update(dict(zip(decode(codes), counts.tolist(), strict=True)))
        known = sum(count for letter, count in letters.items() if self._odds.knows(letter))
        return known / letters.total() if letters else 1.0

    @property
    def _odds(self) -> Odds:
        return odds_of(self.profile, self.table)

    def _typos(
        self, texts: pa.Array, levels: Levels, keys: Keys
    ) -> Iterator[tuple[Chunk, Splices, Ints]]:
        for part, chunk in chunks(texts):
            matched = kept(chunk, self.keep)
            yield chunk, *typist.typos(chunk, self._odds, matched, keys[part], levels[part])


def load_noise(
    kind: str = "keyboard",
    layout: str | Path = "qwerty",
    per: str = "characters",
    words: str | Path | None = None,
    folder: Path = Path(),
    keep: str | Iterable[str] | None = None,
    profile: str | Path | None = None,
) -> Noise:
    """Check the settings, and read the files that they name, relative to `folder`."""
    for name, value, choices in ("kind", kind, KIND_NAMES), ("per", per, UNITS):
        if value not in choices:
            raise InputError(f"{name} {value!r} is unknown. {suggest(str(value), choices)}")
    if words is not None and kind != "misspelling":
        raise InputError(f"kind {kind!r} takes no words. Remove words, or use kind 'misspelling'.")
    if (kind == LEARNED) != (profile is not None):
        raise InputError(
            "kind 'learned' and a profile go together. Give both or neither. "
            "`raybench estimate FILE --corrected COLUMN --save PROFILE.json` makes a profile."
        )
    if profile is not None:
        if per != "characters":
            raise InputError("kind 'learned' changes more than letters. Remove `per`.")
        table, learned = load_layout(layout, folder), read_profile(folder / profile)
        return LearnedNoise(kind, per, table, check_patterns(keep), profile=learned)
    source, neighbours = KINDS[kind].table, load_layout(layout, folder)
    if isinstance(source, LookupTable):
        table = source
    elif source == "words":
        table = load_words(words, folder)
    elif source == "letters":
        table = LookupTable.of(dict.fromkeys(neighbours.options, ()))
    else:
        table = neighbours
    return Noise(kind, per, table, check_patterns(keep))


def add_noise(
    texts: Iterable[str],
    level: float,
    *,
    kind: str = "keyboard",
    layout: str = "qwerty",
    per: str = "characters",
    seed: int = 0,
    keep: str | Iterable[str] | None = None,
    profile: str | Path | None = None,
) -> list[str]:
    """Return the texts with `level` typos per 100 characters (or letters, with per="letters").

    A text's typos depend on the seed and on its index in the list. Those at a lower level are a
    subset of those at a higher one. `layout` is a built-in name or the path of a layout file.
    `keep` is one or more regular expressions, whose matches get no typos. `profile` is the file
    that kind="learned" needs, from `raybench estimate --save`.
    """
    level = check_level(level)
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise InputError(f"seed {seed!r} is not an integer. Give a whole number, such as 0.")
    noise, array = load_noise(kind, layout, per, keep=keep, profile=profile), _to_arrow(texts)
    edited = noise.apply(array, level, seed=seed, split="", field="", rows=np.arange(len(array)))
    return edited.texts.to_pylist()


def _to_arrow(texts: Iterable[str]) -> pa.Array:
    # Iterating over a mapping or a data frame gives its keys, and a set has no fixed order.
    unordered = isinstance(texts, Mapping | Set) or hasattr(texts, "columns")
    if unordered or isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts must be a list of strings, not {type(texts).__name__}. "
            "For one text, pass [text]; for a table, pass one column."
        )
    items = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
    # Arrow would accept None and bytes.
    if not all(issubclass(found, str) for found in set(map(type, items))):
        index = next(index for index, item in enumerate(items) if not isinstance(item, str))
        raise InputError(
            f"texts[{index}] is {items[index]!r:.40}, not a string. Remove it or make it a string."
        )
    try:
        return pa.array(items, pa.string())
    except UnicodeEncodeError as error:
        raise InputError(
            f"texts[{items.index(error.object)}] holds a lone surrogate at character "
            f"{error.start}, which is not valid Unicode. Decode its source with the right encoding."
        ) from None
