"""Correcting typos, estimating how many a text has, and learning them from corrections."""

from raybench._spelling.spellcheck import SPELLCHECK_VERSION, Spellchecker
from raybench._spelling.vocabulary import ENGLISH, check_language, count_words, english

__all__ = [
    "ENGLISH",
    "SPELLCHECK_VERSION",
    "Spellchecker",
    "check_language",
    "count_words",
    "english",
]
