"""Splitting text into words in any script, for the metrics."""

import regex

#: The letters of scripts that put no spaces between words. Each counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}&&\p{L}]"
WORD = regex.compile(
    _UNSPACED + r"\p{M}*|(?:[\p{L}\p{N}--" + _UNSPACED + r"]\p{M}*)+", regex.VERSION1
)
UNSPACED_LETTER = regex.compile(_UNSPACED, regex.VERSION1)


#: A run of such letters or of Korean. The second also finds marks that are vowels, as in Hindi.
UNSPACED_RUN = regex.compile(rf"(?:[{_UNSPACED}\p{{Hangul}}]\p{{M}}*)+", regex.VERSION1)
HARD_TO_SPLIT = regex.compile(
    UNSPACED_RUN.pattern + r"|\p{L}[\p{M}--[\u0300-\u036f]]", regex.VERSION1
)
