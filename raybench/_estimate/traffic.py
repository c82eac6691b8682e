"""The level of a data set's own text, which is the one that `raybench estimate` gives."""

import unicodedata
from collections.abc import Sequence

from raybench._errors import InputError
from raybench._estimate.unknown_words import from_unknown_words


def estimated_level(texts: Sequence[str]) -> tuple[float | None, tuple[float, float] | None]:
    """The level and its plausible range, or None for both if the texts cannot show it."""
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    try:
        estimate = from_unknown_words(texts, {}, suspects=0)
    except InputError:
        return None, None
    level = estimate.level_to_test
    return level, (round(estimate.low, 1), round(estimate.high, 1)) if level else None
