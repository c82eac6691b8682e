"""The loss within parts of the test set: by a column of the user's, or by the text's length."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import loss
from raybench._analysis.results import Results
from raybench._data import slice_column
from raybench._plan import Shard

LENGTH = "length"
#: Rarer values than the commonest so many are put together.
MOST_VALUES = 30
_LENGTH_GROUPS = 4
#: The indices of the examples in each part, by its name.
Parts = dict[str, np.ndarray]


@dataclass(frozen=True)
class Slice:
    name: str
    examples: int
    #: None where the metric is undefined on these examples, or a result is missing.
    clean: Interval | None
    score: Interval | None
    drop: Interval | None


def slice_names(results: Results, dataset: str) -> list[str]:
    """The data set's `slices`, and then `length` unless that is one of them."""
    specs = (one["dataset"] for one in results.plan.job["benchmarks"])
    own = next(spec.get("slices") or () for spec in specs if spec["name"] == dataset)
    return list(dict.fromkeys([*map(str, own), LENGTH]))


def parts_by(results: Results, curve: Curve, name: str) -> Parts | None:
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
        return _by_length(np.sum([pc.utf8_length(one).to_numpy() for one in texts], axis=0))
    return None


def slices(curve: Curve, parts: Parts, level: float, bootstrap: Bootstrap) -> list[Slice]:
    found = []
    for name, examples in parts.items():
        within = bootstrap.within(examples)
        clean, noisy = (
            point.score() if point else None for point in (within.at(curve, k) for k in (0, level))
        )
        found.append(Slice(name, len(examples), clean, noisy, loss(curve, level, within)))
    return found


def _by_value(values: list[str]) -> Parts:
    column = np.array(values, object)
    common = [value for value, _ in Counter(values).most_common(MOST_VALUES)]
    parts = {value: np.flatnonzero(column == value) for value in common}
    if len(others := np.flatnonzero(~pc.is_in(values, pa.array(common)).to_numpy(False))):
        parts[f"({len(set(values)) - len(common):,} rarer values)"] = others
    return parts


def _by_length(lengths: np.ndarray) -> Parts:
    """Groups of about equal size."""
    edges = np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS)
    groups = np.searchsorted(edges, lengths)
    parts = (np.flatnonzero(groups == group) for group in np.unique(groups))
    return {f"{_span(lengths[one])} characters": one for one in parts}


def _span(lengths: np.ndarray) -> str:
    shortest, longest = lengths.min(), lengths.max()
    return f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
