"""Splitting text into words in any script, for the metrics."""

import regex

#: The letters of scripts that put no spaces between words. Each counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}&&\p{L}]"
WORD = regex.compile(
    _UNSPACED + r"\p{M}*|(?:[\p{L}\p{N}--" + _UNSPACED + r"]\p{M}*)+", regex.VERSION1
)
UNSPACED_LETTER = regex.compile(_UNSPACED, regex.VERSION1)
