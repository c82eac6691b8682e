"""The scoring rules of SQuAD 2.0, which no maintained library implements in full."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from raybench._tasks.words import WORD

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")


def score_answer(answer: str, golds: Sequence[str]) -> tuple[float, float]:
    """Exact match and F1 against the nearest gold answer. No answer is the empty string."""
    words = _words(answer)
    references = [gold for gold in map(_words, golds) if gold] or [[]]
    return float(words in references), max(_f1(words, gold) for gold in references)


def character_f1(answer: str, golds: Sequence[str]) -> float:
    """As MLQA scores Chinese: each letter of a script without spaces counts as a word."""
    words, *references = (WORD.findall(" ".join(_words(text))) for text in (answer, *golds))
    return max(_f1(words, gold) for gold in [*filter(None, references)] or [[]])


def _words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(words: list[str], gold: list[str]) -> float:
    if not words or not gold:
        return float(words == gold)
    return 2 * (Counter(words) & Counter(gold)).total() / (len(words) + len(gold))
