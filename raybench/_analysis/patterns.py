"""What broken answers share: how they changed, how sure they were, and which words were hit."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from raybench._analysis.intervals import Interval
from raybench._analysis.pairs import Pair

#: How seldom chance may produce a finding.
SIGNIFICANCE = 0.01
THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 0.99)
#: A word is listed only if typos hit it in so many right answers, and broke so many.
FEWEST_HIT, FEWEST_BROKEN = 5, 2
#: The share of the words called harmful that may be so by chance.
FALSE_DISCOVERIES = 0.05
#: Words are counted in the first so many characters of the test set.
_MOST_CHARACTERS = 5_000_000
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Confidence:
    """Medians, and what becomes of the answers under each threshold."""

    #: Of the answers that broke: before and after. Then of those that stayed right.
    before: float
    broken: float
    held: float
    #: For each threshold: the shares of the broken and of the right answers that lie under it.
    under: dict[float, tuple[float, float]]


@dataclass(frozen=True)
class HarmfulWord:
    word: str
    #: The answers that were right without typos, and had a typo in this word.
    hit: int
    #: The share of them that broke.
    share: Interval
    #: Whether that is more than for all answers, allowing for how many words were looked at.
    is_clear: bool


def changes(pair: Pair) -> list[tuple[str, int]]:
    """How many of the broken answers changed in each way, the commonest first."""
    indices = np.flatnonzero(pair.broken)
    before, after = (t["prediction"].take(indices).to_pylist() for t in (pair.before, pair.after))
    ways = map(pair.task.changes, pair.named(before), pair.named(after))
    return Counter(way for found in ways for way in sorted(found)).most_common()


def is_clearly_most(count: int, total: int) -> bool:
    return bool(bdtrc(count - 1, total, 0.5) < SIGNIFICANCE)


def confidence(pair: Pair) -> Confidence | None:
    """None unless the system gives probabilities, and some answers broke and some did not."""
    now, broken = pair.confidence, pair.broken
    held = pair.task.right(pair.tallies[0]) & ~broken
    if now is None or now.min() < 0 or now.max() > 1 or not broken.any() or not held.any():
        return None
    before = pair.before["confidence"].to_numpy()
    was, is_now, of_held = (
        float(np.median(one)) for one in (before[broken], now[broken], now[held])
    )
    under = {
        t: (float(np.mean(now[broken] <= t)), float(np.mean(now[held] <= t))) for t in THRESHOLDS
    }
    return Confidence(was, is_now, of_held, under)


def harmful_words(pair: Pair) -> tuple[list[HarmfulWord], float]:
    """The most surely harmful first, and the share that broke of all right answers with a typo."""
    from scipy.stats import binom, binomtest, false_discovery_control

    hit, broke, answers, broken = Counter[str](), Counter[str](), 0, 0
    for at, words in _words_with_typos(pair):
        answers, broken = answers + 1, broken + int(pair.broken[at])
        hit.update(words)
        broke.update(words if pair.broken[at] else ())
    usual = broken / (answers or 1)
    common = sorted(word for word in hit if hit[word] >= FEWEST_HIT)
    chances = binom.sf([broke[word] - 1 for word in common], [hit[word] for word in common], usual)
    found = []
    for word, chance in zip(common, false_discovery_control(chances), strict=True):
        if broke[word] < FEWEST_BROKEN:
            continue
        low, high = binomtest(broke[word], hit[word]).proportion_ci(method="wilson")
        if low > usual:
            share = Interval(broke[word] / hit[word], low, high)
            found.append(HarmfulWord(word, hit[word], share, bool(chance < FALSE_DISCOVERIES)))
    return sorted(found, key=lambda one: -one.share.low), usual


def _words_with_typos(pair: Pair) -> Iterator[tuple[int, set[str]]]:
    """For each answer that was right: its index, and the words that typos changed, if any."""
    if pair.examples is None:
        return
    task, read = pair.task, 0
    columns = [[task.texts(one, field) for one in pair.examples] for field in pair.shard.inputs]
    for at in np.flatnonzero(task.right(pair.tallies[0])).tolist():
        words: set[str] = set()
        for column in columns:
            written, typed = (texts[at].as_py() for texts in column)
            words |= (_count(written) - _count(typed)).keys()
            read += len(written)
        if words:
            yield at, words
        if read > _MOST_CHARACTERS:
            return


def _count(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.lower()))
