"""One set-up's answers, in a form that can be compared with another's or with a person's label."""

import hashlib
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from raybench._reading.numbers import number
from raybench._tasks.regression import NEAR

Answer = str | float
_HUGE = sys.float_info.max
_DIGEST = re.compile(r"#[0-9a-f]{10}")
#: Spreadsheets turn 007 into 7, and pandas turns 7 into 7.0. But 7,000 and 7.000 may be thousands.
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,](?!000\Z)0+)?")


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
        readings = np.reshape(list(map(_as_numbers, others)), (-1, 2))
        errors = np.abs(readings - np.reshape(own, (-1, 1)))
        return np.asarray((errors <= NEAR * np.ptp(self.given)).any(axis=1))


@lru_cache(maxsize=10_000)
def digest(answer: Answer) -> str:
    """The same for all the ways that a spreadsheet or a typist may write one answer."""
    text = " ".join(normalize("NFC", str(answer)).removeprefix("'").casefold().split())
    if _DIGEST.fullmatch(text):
        return text
    if whole := _WHOLE_NUMBER.fullmatch(text):
        text = whole[1]
    return f"#{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def is_digest(answer: Answer) -> bool:
    return bool(_DIGEST.fullmatch(str(answer)))


def _as_numbers(answer: Answer) -> list[float]:
    """With a decimal comma and without, since 1,250 may mean either. NaN if it is no number."""
    if isinstance(answer, float):
        return [answer, answer]
    readings = (number(answer.removeprefix("'"), decimal_comma=comma) for comma in (True, False))
    return [float(read.value) if read and abs(read.value) < _HUGE else np.nan for read in readings]
