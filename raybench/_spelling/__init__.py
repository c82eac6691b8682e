"""Estimating how many typos a text has, and learning them from corrections."""

from raybench._spelling.vocabulary import ENGLISH, check_language, count_words, english

__all__ = [
    "ENGLISH",
    "check_language",
    "count_words",
    "english",
]
