"""Patterns for what must get no typos, such as links and placeholders."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from raybench._errors import InputError
from raybench._noise.chunk import Chunk, decode
from raybench._noise.ragged import Mask


def check_patterns(keep: str | Iterable[str] | None) -> tuple[str, ...]:
    """The distinct patterns, sorted, if each is a regular expression."""
    given = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    patterns = [] if keep is None else list(given)
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise InputError(f"the pattern {pattern!r:.60} is not a string. Give `keep` strings.")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(
                f"the pattern {pattern!r:.60} is not a regular expression ({error}). "
                "Put a backslash before a sign that stands for itself, as in \\[SEP\\]."
            ) from None
    return tuple(sorted(set(map(str, patterns))))


def with_margins(chunk: Chunk, kept: Mask) -> Mask:
    """Also the character on each side of a match. A link changes if the space beside it does."""
    return kept | chunk.before(kept) | chunk.after(kept)


def kept(chunk: Chunk, patterns: Sequence[str]) -> Mask:
    """The positions that lie in a match of any pattern. Each text is searched on its own."""
    mask = np.zeros(len(chunk.codes), bool)
    joined = decode(chunk.codes) if patterns else ""
    for pattern in map(re.compile, patterns):
        for start, end in pairwise(chunk.offsets.tolist()):
            for match in pattern.finditer(joined[start:end]):
                mask[start + match.start() : start + match.end()] = True
    return mask
