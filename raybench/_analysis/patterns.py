"""What broken answers share: how they changed, which label they became, and how sure they were."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from raybench._analysis.pairs import Pair

#: How seldom chance may produce a finding.
SIGNIFICANCE = 0.01
#: Thresholds are tried that lose about these shares of the right answers.
_SHARES_LOST = (0.01, 0.05, 0.1, 0.2, 0.35, 0.5)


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
class Destination:
    """A label that broken answers became."""

    label: str
    count: int
    #: Its share of the answers without typos.
    usual: float
    #: Whether it drew clearly more of them than that share, or an even one, would give it.
    is_clear: bool


def changes(pair: Pair) -> list[tuple[str, int]]:
    """How many of the broken answers changed in each way, the commonest first."""
    indices = np.flatnonzero(pair.broken)
    before, after = (t["prediction"].take(indices).to_pylist() for t in (pair.before, pair.after))
    ways = map(pair.task.changes, pair.named(before), pair.named(after))
    return Counter(way for found in ways for way in sorted(found)).most_common()


def destinations(pair: Pair) -> list[Destination]:
    """The commonest first. With two labels a broken answer has only one place to go."""
    if not pair.task.has_one_label:
        return []
    usual = Counter(pair.before["prediction"].to_pylist())
    became = Counter(pair.after["prediction"].filter(pair.broken).to_pylist())
    if (labels := len(usual | became)) < 3:
        return []

    def destination(label: str, count: int) -> Destination:
        share = usual[label] / usual.total()
        chance = bdtrc(count - 1, became.total(), max(share, 1 / (labels - 1)))
        name = pair.named(label) or "no label"
        return Destination(name, count, share, bool(chance * labels < SIGNIFICANCE))

    return [destination(label, count) for label, count in became.most_common()]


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
        float(np.median(values)) for values in (before[broken], now[broken], now[held])
    )
    thresholds = map(_rounded_down, np.quantile(now[held], _SHARES_LOST).tolist())
    under = {
        t: (float(np.mean(now[broken] < t)), float(np.mean(now[held] < t))) for t in thresholds
    }
    return Confidence(was, is_now, of_held, under)


def _rounded_down(probability: float) -> float:
    """To two decimals, or near 0 and 1 to as many as it takes to tell thresholds apart."""
    room = max(min(probability, 1 - probability), 1e-5)
    scale = 10 ** max(2, math.ceil(-math.log10(room) + 0.5))
    return float(math.floor(round(probability * scale, 6)) / scale)
