"""What typos break between level 0 and another level: which classes, and which examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import numpy as np
import pyarrow as pa

from raybench._analysis.curves import Curve
from raybench._analysis.excerpts import Excerpt, excerpt
from raybench._analysis.pairs import Pair
from raybench._tasks import Task

#: How many broken examples are searched for ones to show. Only those with a typo are shown, and
#: under `matched` an example can break without one, because each level has its own fit.
_DRAWN = 200


@dataclass(frozen=True)
class ClassDrop:
    name: str
    support: int
    clean: float
    noisy: float


@dataclass(frozen=True)
class BrokenExample:
    """An example that was answered rightly on clean text, and wrongly with typos."""

    #: For each of the task's inputs.
    texts: dict[str, Excerpt]
    gold: str
    before: str
    after: str


@dataclass(frozen=True)
class Breakage:
    """What happened to the examples, for the first seed."""

    examples: int
    broken: int
    #: How many went from wrong to right.
    mended: int
    #: A seeded random sample, or None if the store has lost the texts.
    sample: list[BrokenExample] | None


def class_drops(pair: Pair, curve: Curve) -> list[ClassDrop]:
    """Each class's F1 as a mean over the seeds, the largest fall first."""
    store = pair.results.store
    clean, noisy = (
        [
            curve.task.class_scores(store.table(result.prediction))
            for result in curve.points[at]
            if result.prediction
        ]
        for at in (0, pair.noisy.cell.test_level)
    )
    drops = [
        ClassDrop(
            pair.named(name),
            score.support,
            *(fmean(s[name].f1 for s in at) for at in (clean, noisy)),
        )
        for name, score in clean[0].items()
    ]
    return sorted(drops, key=lambda drop: drop.noisy - drop.clean)


def breakage(pair: Pair, most: int) -> Breakage:
    broken = np.flatnonzero(pair.broken)
    drawn = np.random.default_rng(0).permutation(broken)[:_DRAWN].tolist()
    sample = list(islice(_with_typos(pair, drawn), most)) if pair.examples else None
    return Breakage(len(pair.broken), len(broken), pair.comparison.mended, sample)


def _with_typos(pair: Pair, indices: list[int]) -> Iterator[BrokenExample]:
    assert pair.examples
    for at in indices:
        written, typed = (examples.slice(at, 1) for examples in pair.examples)
        texts = {field: _excerpt(pair.task, written, typed, field) for field in pair.shard.inputs}
        if any(text.has_typos for text in texts.values()):
            yield BrokenExample(texts, *pair.shown(at))


def _excerpt(task: Task, old: pa.Table, new: pa.Table, field: str) -> Excerpt:
    written, typed = (task.texts(table, field)[0].as_py() for table in (old, new))
    return excerpt(written, typed, task.focus(old.to_pylist()[0], field))
