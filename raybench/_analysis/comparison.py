"""The comparison of two sets of answers to the same messages, with labels, a few, or none.

The verdict, the report and `check` only present it. docs/method/intervals.md gives the method.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raybench._analysis.chance import OwnChange
from raybench._analysis.intervals import Interval

#: The fewest labels from which the loss in the unlabelled answers is estimated.
FEWEST_LABELS = 20
#: The start of the review order counts as a random sample if this share of it has been reviewed.
_REVIEWED_SHARE = 0.9
_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each array has an entry for each example."""

    differs: np.ndarray
    #: 1 where the second answer broke, -1 where it was mended, 0 for neither, NaN with no label.
    effects: np.ndarray
    #: Where a reviewer saw the message, and gave it no label.
    skipped: np.ndarray | None = None
    #: Seeds the order in which messages are reviewed.
    seed: int = 0
    #: How often the system changes an answer by itself.
    own_change: OwnChange | None = None
    #: The share of the texts that differ. The others share one stored answer, which cannot vary.
    asked_anew: float = 1.0

    @property
    def examples(self) -> int:
        return len(self.differs)

    @property
    def differing(self) -> int:
        return int(self.differs.sum())

    @property
    def broken(self) -> int:
        return int(np.sum(self.effects > 0))

    @property
    def mended(self) -> int:
        return int(np.sum(self.effects < 0))

    @property
    def unjudged(self) -> int:
        """The answers that differ, and have no label."""
        return int(np.isnan(self.effects).sum())

    @property
    def by_chance(self) -> float:
        """The share of the answers that would differ if the system were only asked again."""
        return self.own_change.share * self.asked_anew if self.own_change else 0.0

    @cached_property
    def changed(self) -> Interval:
        """The share of the answers that differ, beyond what the system does by itself."""
        random = np.random.default_rng(0)
        shares = np.append(self.differs.mean(), _shares(random, self.differing, self.examples))
        if own := self.own_change:
            rates = np.append(own.share, _shares(random, own.changed, own.asked))
            shares = np.clip((shares - rates * self.asked_anew) / np.maximum(1 - rates, 0.01), 0, 1)
        value, (low, high) = shares[0], np.quantile(shares[1:], [0.025, 0.975])
        return Interval(float(value), float(min(low, value)), float(max(high, value)))

    @cached_property
    def in_review_order(self) -> np.ndarray:
        """The indices of the answers that differ. Any first few are a random sample of them."""
        indices = np.flatnonzero(self.differs)
        ranks = np.random.default_rng(self.seed).random(self.examples)
        return indices[np.argsort(ranks[indices])]

    @property
    def is_judged(self) -> bool:
        """Whether every answer that differs has a label, or a random sample of them has."""
        return not self.unjudged or len(self._sample) >= FEWEST_LABELS

    @cached_property
    def loss(self) -> Interval | None:
        """The accuracy lost: the share of answers that differ, times the net share that broke."""
        known = self.effects[self.differs & ~np.isnan(self.effects)]
        if self.is_judged:
            return self._estimate(self._sample if self.unjudged else known)
        if not len(known):
            return None
        # Labels that were drawn for another release lean to the messages that it found hard, so
        # the interval allows the unjudged answers to be anything.
        best, worst = (self._estimate(np.append(known, [k] * self.unjudged)) for k in (-1, 1))
        return Interval(self._estimate(known).value, best.low, worst.high)

    @property
    def gap(self) -> float:
        """What a check counts: the loss if it is known, and otherwise the most that it can be."""
        if self.is_judged and self.loss:
            return self.loss.value
        return (self.broken - self.mended + self.unjudged) / self.examples

    @cached_property
    def _sample(self) -> np.ndarray:
        """The effects of the longest run of reviewed answers at the start of the review order."""
        effects = self.effects[self.in_review_order]
        is_reviewed = ~np.isnan(effects)
        if self.skipped is not None:
            is_reviewed |= self.skipped[self.in_review_order]
        shares = is_reviewed.cumsum() / np.arange(1, len(effects) + 1)
        last = max(np.flatnonzero(shares >= _REVIEWED_SHARE), default=-1)
        sample = effects[: last + 1]
        return sample[~np.isnan(sample)]

    def _estimate(self, effects: np.ndarray) -> Interval:
        """The loss, if these are the effects of a random sample of the answers that differ."""
        random = np.random.default_rng(0)
        shares = random.beta(self.differing + 1, self.examples - self.differing + 0.5, _DRAWS)
        bounds = []
        # As in Clopper and Pearson's interval, each bound supposes one more answer on its side.
        for side, tail in (-1, 0.025), (1, 0.975):
            counts = [np.sum(np.append(effects, side) == effect) for effect in (1, -1, 0)]
            broken, mended, _ = random.dirichlet(counts, _DRAWS).T
            bounds.append(float(np.quantile(shares * (broken - mended), tail)))
        return Interval(float(self.differs.mean() * effects.sum() / max(len(effects), 1)), *bounds)


def outcome(effect: float) -> str | None:
    return {1.0: "broken", -1.0: "mended", 0.0: "no better"}.get(effect)


def _shares(random: np.random.Generator, count: int, total: int) -> np.ndarray:
    """Draws of the true share behind a count, from Jeffreys' prior."""
    return random.beta(count + 0.5, total - count + 0.5, _DRAWS)
