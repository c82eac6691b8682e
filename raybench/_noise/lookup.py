"""What a kind may write in place of each letter or word."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from raybench._noise.chunk import Codes, encode
from raybench._noise.ragged import Ints, Mask, offsets_of


@dataclass(frozen=True)
class LookupTable:
    """Tables are equal when their content is, whatever its order or source."""

    digest: str
    options: Mapping[str, tuple[str, ...]] = field(compare=False, repr=False)

    @classmethod
    def of(cls, options: Mapping[str, Iterable[str]]) -> "LookupTable":
        ordered = {key: tuple(sorted(set(options[key]))) for key in sorted(options)}
        return cls(hashlib.sha256(json.dumps(ordered).encode()).hexdigest()[:16], ordered)

    # The rest serves tables of letters, as arrays indexed by code point.

    def has(self, codes: Codes) -> Mask:
        return self._known.take(codes, mode="clip")

    def option_counts(self, codes: Codes) -> Ints:
        return self._counts.take(codes)

    def option(self, codes: Codes, which: Ints) -> Codes:
        offsets, options = self._flat
        return options[offsets.take(codes) + which]

    @cached_property
    def _known(self) -> Mask:
        letters = encode("".join(self.options))
        # One spare entry at the end stands for every higher code point.
        known = np.zeros(letters[-1] + 2, bool)
        known[letters] = True
        return known

    @cached_property
    def _counts(self) -> Ints:
        counts = np.zeros(len(self._known), np.int64)
        counts[self._known] = [len(options) for options in self.options.values()]
        return counts

    @cached_property
    def _flat(self) -> tuple[Ints, Codes]:
        return offsets_of(self._counts), encode("".join(map("".join, self.options.values())))
