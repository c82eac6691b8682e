"""95% intervals over test examples and seeds. docs/method/intervals.md gives the method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtrit

from raybench._estimate import bisection

_CONFIDENCE = 0.95
_UPPER_TAIL = 0.975
# Equally good seeds get different examples right by luck. These two shares of the variance that
# this gives them were set by simulation.
#: The least that the seeds' variance is taken to be, since a few seeds can agree by chance.
_LUCK_FLOOR = 0.6
#: Left out of Student's interval, which is otherwise too wide when seeds differ by luck alone.
_LUCK_DISCOUNT = 0.1
#: Rounding must not turn two equal scores into a difference.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Interval:
    """A figure, with the bounds of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def includes_zero(self) -> bool:
        return self.low - _ROUNDING <= 0 <= self.high + _ROUNDING

    def __neg__(self) -> "Interval":
        return Interval(-self.value, -self.high, -self.low)


@dataclass(frozen=True)
class Resampled:
    """A figure for each seed, on the test set and on each resample of it.

    A data set's figures all share their resamples, so sums and differences of them are paired.
    """

    observed: np.ndarray
    #: A row for each seed, and a column for each resample.
    draws: np.ndarray
    #: A row for each seed, and a column for each of the task's `bias_corrections`.
    corrections: np.ndarray
    #: How many examples, or groups of them, each resample draws.
    units: int
    #: Whether a seed trains a model of its own, rather than only drawing typos.
    trained: bool
    #: The least and the most that the figure can be.
    limits: tuple[float, float]

    @classmethod
    def of_seeds(cls, seeds: list["Resampled"]) -> "Resampled":
        """The figures of single seeds, as one."""
        return replace(
            seeds[0],
            observed=np.concatenate([seed.observed for seed in seeds]),
            draws=np.concatenate([seed.draws for seed in seeds]),
            corrections=np.concatenate([seed.corrections for seed in seeds]),
        )

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(
            self.observed - other.observed,
            self.draws - other.draws,
            self.corrections - other.corrections,
            self.units,
            self.trained or other.trained,
            (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]),
        )

    def times(self, factor: float) -> "Resampled":
        return replace(
            self,
            observed=self.observed * factor,
            draws=self.draws * factor,
            corrections=self.corrections * factor,
        )

    def towards(self, other: "Resampled", share: float) -> "Resampled":
        """The weighted mean of two figures of one curve, with `share` of the other."""
        return replace(
            self,
            observed=self.observed + share * (other.observed - self.observed),
            draws=self.draws + share * (other.draws - self.draws),
            corrections=self.corrections + share * (other.corrections - self.corrections),
        )

    def difference(self) -> Interval:
        """With the same margin on both sides."""
        value, (least, most) = float(self.observed.mean()), self.limits
        lowest, highest = self._corrected_range()
        margin = _around_range(self._margin(), highest - lowest)
        return Interval(value, max(lowest - margin, least), min(highest + margin, most))

    def score(self) -> Interval:
        """With the same margin on both sides in log odds, which suits a score near its limits."""
        value, (least, most) = float(self.observed.mean()), self.limits
        if (span := most - least) == np.inf:
            return self.difference()
        share = (value - least) / span
        if not 0 < share < 1:
            # Resamples of a perfect score are all perfect, so this is the exact binomial bound.
            doubt = span * (1 - (1 - _UPPER_TAIL) ** (1 / self.units))
            return Interval(value, max(value - doubt, least), min(value + doubt, most))
        lowest, highest = self._corrected_range()
        margin = _around_range(self._margin(), highest - lowest) / span / (share * (1 - share))
        ends = logit((np.array([lowest, highest]) - least) / span)
        low, high = least + span * expit(ends + np.array([-margin, margin]))
        return Interval(value, min(float(low), value), max(float(high), value))

    def _corrected_range(self) -> tuple[float, float]:
        """The least and the greatest of the figure as it is, and with each bias corrected."""
        candidates = self.observed.mean() + np.append(self.corrections.mean(axis=0), 0)
        return float(candidates.min()), float(candidates.max())

    def _margin(self) -> float:
        """Half the width of the interval of a figure that has no bias."""
        draws = self.draws[:, np.isfinite(self.draws).all(axis=0)]
        if self.units < 2 or draws.shape[1] < 2:
            return np.inf
        seeds, unbias = len(self.observed), self.units / (self.units - 1)
        examples = unbias * draws.mean(axis=0).var(ddof=1)
        # Without training, a seed only draws typos. Each example gets its own, so resampling the
        # examples already covers them.
        if seeds == 1 or not self.trained:
            return _t_margin(examples, self.units)
        between = self.observed.var(ddof=1) / seeds
        # The variance from luck is in both `examples` and `between`. The manual calls it *overlap*.
        shifts = draws - draws.mean(axis=1, keepdims=True)
        luck = unbias * shifts.var(axis=0, ddof=1).mean() / seeds
        total = examples - luck + max(between, _LUCK_FLOOR * luck)
        return max(
            _t_margin(max(total, 0), self.units),
            # The variance of a few seeds is itself uncertain, which Student's t allows for.
            _t_margin(max(between - _LUCK_DISCOUNT * luck, 0), seeds),
        )


def _around_range(margin: float, width: float) -> float:
    """The margin for a range, where it is not known which point of the range is free of bias.

    This is Imbens and Manski's (2004). The truth can lie beyond only one end of a wide range, so
    the margin shrinks from 1.96 standard errors towards the one-sided 1.64.
    """
    if width == 0 or not 0 < margin < np.inf:
        return margin
    error = margin / ndtri(_UPPER_TAIL)
    errors = bisection.least(lambda z: ndtr(z + width / error) - ndtr(-z) >= _CONFIDENCE, 3)
    return float(error * errors)


def _t_margin(variance: float, count: int) -> float:
    return float(stdtrit(count - 1, _UPPER_TAIL) * np.sqrt(variance))
