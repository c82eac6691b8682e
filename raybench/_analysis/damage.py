"""What typos break between level 0 and another level: which classes, and which examples."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.curves import Curve
from raybench._analysis.excerpts import Excerpt, excerpt
from raybench._analysis.results import Result, Results
from raybench._store import Attempt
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


def class_drops(results: Results, curve: Curve, level: float) -> list[ClassDrop]:
    """Each class's F1 as a mean over the seeds, the largest fall first."""
    clean, noisy = (
        [curve.task.class_scores(_table(results, one.prediction)) for one in curve.points[at]]
        for at in (0, level)
    )
    drops = [
        ClassDrop(name, score.support, *(fmean(s[name].f1 for s in at) for at in (clean, noisy)))
        for name, score in clean[0].items()
    ]
    return sorted(drops, key=lambda drop: drop.noisy - drop.clean)


def breakage(results: Results, curve: Curve, level: float, most: int) -> Breakage:
    clean, noisy = curve.points[0][0], curve.points[level][0]
    before, after = (_table(results, one.score) for one in (clean, noisy))
    broken = np.flatnonzero(curve.task.broken(before, after))
    drawn = np.random.default_rng(0).permutation(broken)[:_DRAWN]
    mended = int(curve.task.broken(after, before).sum())
    return Breakage(len(before), len(broken), mended, _sample(results, clean, noisy, drawn, most))


def _sample(
    results: Results, clean: Result, noisy: Result, drawn: np.ndarray, most: int
) -> list[BrokenExample] | None:
    before, after = (_table(results, one.prediction).take(drawn) for one in (clean, noisy))
    shard = results.plan.shards[results.plan.predictions[noisy.cell.prediction].shard]
    written, typed = (_examples(results, one.key, after["row"]) for one in (shard.clean, shard))
    if written is None or typed is None:
        return None
    task, sample = noisy.task, []
    for at in range(len(drawn)):
        old, new = written.slice(at, 1), typed.slice(at, 1)
        texts = {field: _excerpt(task, old, new, field) for field in shard.inputs}
        if any(text.has_typos for text in texts.values()):
            [old_row], [new_row] = old.to_pylist(), new.to_pylist()
            was = task.show_answer(old_row, before["prediction"][at].as_py())
            now = task.show_answer(new_row, after["prediction"][at].as_py())
            sample.append(BrokenExample(texts, task.show_gold(old_row), was, now))
        if len(sample) == most:
            break
    return sample


def _excerpt(task: Task, old: pa.Table, new: pa.Table, field: str) -> Excerpt:
    written, typed = (task.texts(one, field)[0].as_py() for one in (old, new))
    return excerpt(written, typed, task.focus(old.to_pylist()[0], field))


def _examples(results: Results, key: str, rows: pa.ChunkedArray) -> pa.Table | None:
    """Some rows of a shard, in the order asked for."""
    if not (shard := results.store.shard(key)):
        return None
    parts = [part.filter(pc.is_in(part["row"], rows)) for part in results.store.parts(shard)]
    found = pa.concat_tables(parts)
    return found.take(pc.index_in(rows, found["row"]))


def _table(results: Results, attempt: Attempt | None) -> pa.Table:
    assert attempt
    return results.store.table(attempt)
