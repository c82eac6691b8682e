"""One set-up's answers, in a form that can be compared with another's or with a person's label."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from raybench._tasks.regression import NEAR

Answer = str | float
_DIGEST = re.compile(r"#[0-9a-f]{10}")
#: Spreadsheets turn 007 into 7, and pandas turns 7 into 7.0.
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")


@dataclass(frozen=True, eq=False)
class Answers:
    #: Each example's answer as a person would write it. An approved one may be only a `digest`.
    given: list[Answer]
    #: Which are right. None without labels.
    right: np.ndarray | None = None

    def equal(self, others: list[Answer], indices: np.ndarray) -> np.ndarray:
        """Whether the answers at these indices are those others. Numbers need only be near."""
        own = [self.given[at] for at in indices]
        if not isinstance(self.given[0], float):
            return np.array(list(map(digest, own))) == np.array(list(map(digest, others)))
        errors = np.abs(np.array(own) - np.array(list(map(as_number, others))))
        return np.asarray(errors <= NEAR * np.ptp(self.given))


@lru_cache(maxsize=10_000)
def digest(answer: Answer) -> str:
    """The same for all the ways that a spreadsheet or a typist may write one answer."""
    text = " ".join(normalize("NFC", str(answer)).removeprefix("'").casefold().split())
    if _DIGEST.fullmatch(text):
        return text
    if number := _WHOLE_NUMBER.fullmatch(text):
        text = number[1]
    return f"#{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def is_digest(answer: Answer) -> bool:
    return bool(_DIGEST.fullmatch(str(answer)))


def as_number(answer: Answer) -> float:
    """NaN if it is none. A comma may be the decimal mark."""
    try:
        return float(str(answer).removeprefix("'").replace(",", "."))
    except ValueError:
        return np.nan
