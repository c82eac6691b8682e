"""The loss within parts of the test set: by a column of the user's, or by the text's length."""

from collections import Counter
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtri

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.patterns import SIGNIFICANCE
from raybench._analysis.results import Results
from raybench._data import slice_column
from raybench._plan import Shard

LENGTH = "length"
#: Only this many values get a slice each. The rarer ones share one.
MOST_VALUES = 30
_LENGTH_GROUPS = 4
#: A slice with fewer examples has too rough an interval to be singled out.
FEWEST_EXAMPLES = 30
#: The indices of the examples in each slice, by its name.
Slices = dict[str, np.ndarray]


def slice_names(results: Results, dataset: str) -> list[str]:
    """The data set's `slices`, and then `length` unless that is one of them."""
    specs = (benchmark["dataset"] for benchmark in results.plan.job["benchmarks"])
    own = next(spec.get("slices") or () for spec in specs if spec["name"] == dataset)
    return list(dict.fromkeys([*map(str, own), LENGTH]))


def slices_by(results: Results, curve: Curve, name: str) -> Slices | None:
    """None if the store lacks the column, as it does until a job with a new slice has run."""
    plan, store = results.plan, results.store
    if not (dataset := plan.datasets.get(curve.name.dataset)):
        return None
    own = dataset.slices and store.examples(
        Shard("slices", curve.task.name, dataset.slices.digest).key
    )
    if own and slice_column(name) in own.column_names:
        return _by_value(own[slice_column(name)].to_pylist())
    if name == LENGTH and (
        clean := store.examples(Shard("test", curve.task.name, dataset.test.digest).key)
    ):
        texts = (curve.task.texts(clean, field) for field in dataset.inputs)
        return _by_length(np.sum([pc.utf8_length(text).to_numpy() for text in texts], axis=0))
    return None


def _by_value(values: list[str]) -> Slices:
    column = np.array(values, object)
    common = [value for value, _ in Counter(values).most_common(MOST_VALUES)]
    parts = {value: np.flatnonzero(column == value) for value in common}
    if len(others := np.flatnonzero(~pc.is_in(values, pa.array(common)).to_numpy(False))):
        parts[f"({len(set(values)) - len(common):,} rarer values)"] = others
    return parts


def _by_length(lengths: np.ndarray) -> Slices:
    """Groups of about equal size."""
    edges = np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS)
    groups = np.searchsorted(edges, lengths)
    parts = (np.flatnonzero(groups == group) for group in np.unique(groups))
    return {f"{_span(lengths[part])} characters": part for part in parts}


def _span(lengths: np.ndarray) -> str:
    shortest, longest = lengths.min(), lengths.max()
    return f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"


def worst_slice(
    results: Results, curve: Curve, level: float
) -> tuple[str, str, Interval, Interval] | None:
    """If one slice clearly loses more than the others: its column and name, its loss and theirs."""
    compared = []
    for by in (by for by in slice_names(results, curve.name.dataset) if by != LENGTH):
        slices = slices_by(results, curve, by) or {}
        everything = np.arange(sum(map(len, slices.values())))
        for name, inside in slices.items():
            sides = inside, np.setdiff1d(everything, inside)
            if min(map(len, sides)) >= FEWEST_EXAMPLES:
                own, rest = (curve.within(side).loss(level) for side in sides)
                if own and rest:
                    compared.append((_standard_errors_above(own, rest), (by, name, own, rest)))
    errors, worst = max(compared, key=itemgetter(0), default=(0, None))
    # Bonferroni's correction, since the worst of many slices is bound to look bad.
    return worst if worst and errors > ndtri(1 - SIGNIFICANCE / len(compared)) else None


def _standard_errors_above(first: Interval, second: Interval) -> float:
    error = np.hypot(first.high - first.low, second.high - second.low) / (2 * ndtri(0.975))
    return float((first.value - second.value) / max(error, 1e-12))
