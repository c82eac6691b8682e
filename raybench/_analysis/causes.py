"""Which typos do the harm: by their sort, their place, their tokens, and the word that they hit."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtrc, ndtri

from raybench._analysis.intervals import Interval
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import SIGNIFICANCE
from raybench._estimate.estimate import Z_95, wilson_interval

Aspect = Literal["sort", "place", "split"]
#: With fewer broken answers, or fewer right ones with a certain typo, nothing is compared.
FEWEST_BROKEN, FEWEST_WITH_IT = 10, 10
#: A word is listed only if typos hit it in so many right answers, and broke so many.
FEWEST_HIT, _FEWEST_BROKEN_BY_A_WORD = 3, 2
#: The share of the words called harmful that may be so by chance.
_FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Cause:
    name: str
    #: The answers that were right without typos, and got such a typo.
    hit: int
    #: The share of them that it breaks. None where the data are too few to say.
    harm: Interval | None
    #: Whether it does clearly more harm than the mildest of the others, or a word than is usual.
    is_clear: bool = False


def broken_share(pair: Pair) -> Interval | None:
    """Of the answers that were right without typos. None if there were none."""
    could_break = pair.task.right(pair.tallies[0]) | pair.broken
    return _share(int(pair.broken.sum()), int(could_break.sum())) if could_break.any() else None


def causes(pair: Pair, aspect: Aspect) -> list[Cause]:
    """The most harmful first.

    A text has several typos, so whether it broke is regressed on the share of its typos that are
    of each kind. A coefficient is then the harm to a text whose typos are all of that kind.
    """
    counts = {at: Counter(getattr(typo, aspect) for typo in own) for at, own in pair.typos.items()}
    counts = {at: own for at, own in counts.items() if None not in own}
    if not (names := sorted({name for own in counts.values() for name in own})):
        return []
    shares = np.array([[own[name] / own.total() for name in names] for own in counts.values()])
    broke, hit = pair.broken[list(counts)], np.count_nonzero(shares, axis=0)
    weights = np.linalg.pinv(shares)
    harm = weights @ broke
    # Each example's variance is that of a coin with its own odds, and never nothing.
    odds = np.clip(shares @ harm, min(max(broke.mean() / 2, 0.01), 0.1), 0.9)
    covariance = (weights * odds * (1 - odds)) @ weights.T
    margins = Z_95 * np.sqrt(covariance.diagonal())
    is_told_apart = np.isclose((weights @ shares).diagonal(), 1)
    is_known = is_told_apart & (hit >= FEWEST_WITH_IT) & (broke.sum() >= FEWEST_BROKEN)
    known = np.flatnonzero(is_known & (margins < 0.5)).tolist()

    def cause(at: int) -> Cause:
        if at not in known:
            return Cause(names[at], int(hit[at]), None)
        # Every pair of kinds could have stood out, so each is held to a stricter limit.
        limit = ndtri(1 - SIGNIFICANCE / max(len(known) * (len(known) - 1), 2))
        errors = np.sqrt(covariance[at, at] + covariance.diagonal() - 2 * covariance[at])
        is_clear = any(harm[at] - harm[k] > limit * errors[k] for k in known if k != at)
        bounds = np.clip(harm[at] + margins[at] * np.array([0, -1, 1]), 0, 1).tolist()
        return Cause(names[at], int(hit[at]), Interval(*bounds), is_clear)

    found = map(cause, range(len(names)))
    return sorted(found, key=lambda cause: -cause.harm.value if cause.harm else 1)


def harmful_words(pair: Pair) -> tuple[list[Cause], float]:
    """The most surely harmful first, and the share that broke of all right answers with a typo."""
    broken = pair.broken[list(pair.typos)]
    # A word of long texts meets many other typos, so it is held to texts with as many as its own.
    crowding = np.array([len(own).bit_length() for own in pair.typos.values()], int)
    usual = np.bincount(crowding, broken) / np.maximum(np.bincount(crowding), 1)
    hit, broke, expected = Counter[str](), Counter[str](), defaultdict[str, float](float)
    for typos, has_broken, odds in zip(pair.typos.values(), broken, usual[crowding], strict=True):
        for word in {typo.word for typo in typos if typo.word}:
            hit[word] += 1
            broke[word] += int(has_broken)
            expected[word] += odds
    common = sorted(word for word in hit if hit[word] >= FEWEST_HIT)
    chances = {w: bdtrc(broke[w] - 1, hit[w], min(expected[w] / hit[w], 1)) for w in common}
    ranked = sorted(common, key=chances.__getitem__)
    # Benjamini and Hochberg's rule.
    limits = (_FALSE_DISCOVERIES * rank / len(ranked) for rank in range(1, len(ranked) + 1))
    passed = [chances[word] <= limit for word, limit in zip(ranked, limits, strict=True)]
    last_clear = max(np.flatnonzero(passed), default=-1)
    return [
        Cause(word, hit[word], _share(broke[word], hit[word]), bool(rank <= last_clear))
        for rank, word in enumerate(ranked)
        if broke[word] >= _FEWEST_BROKEN_BY_A_WORD and broke[word] > expected[word]
    ], int(broken.sum()) / (len(broken) or 1)


def _share(count: int, total: int) -> Interval:
    return Interval(count / total, *wilson_interval(count / total, total))
