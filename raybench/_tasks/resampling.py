"""Metrics on many resamples at once.

`weights` has a row for each example and a column for each resample, and says how often the
example was drawn. A metric is NaN in a resample for which it is undefined.
"""

from collections.abc import Callable

import numpy as np

#: From the weights of some resamples to a metric in each.
Resampler = Callable[[np.ndarray], np.ndarray]


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def mean(values: np.ndarray) -> Resampler:
    """A value that is NaN does not count."""
    return _ratio_of_sums(np.nan_to_num(values), ~np.isnan(values))


def f1(right: np.ndarray, gold: np.ndarray, predicted: np.ndarray) -> Resampler:
    """From each example's counts."""
    return _ratio_of_sums(2 * right, gold + predicted)


def _ratio_of_sums(parts: np.ndarray, wholes: np.ndarray) -> Resampler:
    both = np.stack([parts, wholes], dtype=float)
    return lambda weights: ratio(*both @ weights)


def _totals(codes: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    """How often each of `count` codes was drawn, given each example's code."""
    from scipy.sparse import csr_array

    rows = len(codes)
    return csr_array((np.ones(rows), (codes, np.arange(rows))), shape=(count, rows)) @ weights


def ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each example's rank in each resample. Ties, copies included, share their mean rank."""
    distinct, codes = np.unique(values, return_inverse=True)
    counts = _totals(codes, len(distinct), weights)
    return (counts.cumsum(axis=0) - (counts - 1) / 2)[codes]


def correlation(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pearson's, of values that have a single column or one for each resample."""
    total = weights.sum(axis=0)
    x, y = (values - np.einsum("er,er->r", values, weights) / total for values in (x, y))
    xy, xx, yy = (np.einsum("er,er,er->r", a, b, weights) for a, b in ((x, y), (x, x), (y, y)))
    return ratio(xy, np.sqrt(xx * yy))
