"""Lists of misspellings, in lines of `wrong->right` or `wrong->right, right`."""

import lzma
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from raybench._errors import InputError
from raybench._noise.files import read_lines
from raybench._noise.lookup import LookupTable

_BUILT_IN = Path(__file__).with_name("wordlists") / "english.txt.xz"


def load_words(words: str | Path | None, folder: Path) -> LookupTable:
    """Each word's misspellings, from a file relative to `folder` or else from the built-in list."""
    if words is None:
        return _built_in()
    return _parse(read_lines(folder / words), folder / words)


def built_in_lines() -> list[str]:
    return lzma.decompress(_BUILT_IN.read_bytes()).decode().split("\n")


@cache
def _built_in() -> LookupTable:
    return _parse(built_in_lines(), _BUILT_IN)


def _parse(lines: list[str], path: Path) -> LookupTable:
    misspellings = defaultdict(list)
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        wrong, _, rights = line.lower().partition("->")
        wrong = wrong.strip()
        if not wrong or not rights.strip() or "->" in rights:
            raise InputError(
                f"{path}, line {number}: cannot read {line[:60]!r}. Write one misspelling a line, "
                "such as 'recieve->receive'."
            )
        for right in map(str.strip, rights.split(",")):
            # Noise leaves spaces and punctuation alone, so "alot->a lot" cannot be used.
            if wrong != right and _is_word(wrong) and _is_word(right):
                misspellings[right].append(wrong)
    if not misspellings:
        raise InputError(
            f"{path} has no misspelling of a single word. Add lines such as 'recieve->receive'."
        )
    return LookupTable.of(misspellings)


def _is_word(text: str) -> bool:
    if text.isalpha():
        return True
    return text[:1].isalpha() and all(unicodedata.category(char)[0] in "LM" for char in text)
