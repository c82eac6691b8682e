"""Seeded choices of rows: the split of one file, and the sample under a limit.

Both come from an integer hash, so they are the same on every machine and library version.
"""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from raybench._data.ingestion.staging import Staged
from raybench._noise import split_mix
from raybench._noise.ragged import Mask
from raybench._tasks.roles import Columns, Role

#: Gives some rows in batches. Each call starts again from the first.
Rows = Callable[[], Iterator[pa.RecordBatch]]

#: One example in this many is for testing.
FOLD = 5
_LIMIT_SEED, _SPLIT_SEED = 1, 2


def split(staged: Staged, shape: Columns) -> tuple[Rows, Rows]:
    """The training rows and the test rows of one file."""
    choose = _by_group if shape.grouped_by else _by_stratum

    def side(test: bool) -> Rows:
        return lambda: (batch.filter(mask == test) for batch, mask in choose(staged, shape))

    return side(False), side(True)


def sample(rows: Rows, limit: int | None, target: Role) -> Rows:
    """The `limit` rows whose hashes are least, so that a larger sample contains a smaller one.

    Each label's row with the least hash is always taken, so that no label is missed.
    """
    if limit is None:
        return rows

    def hashes(batch: pa.RecordBatch) -> NDArray[np.uint64]:
        return _hash(batch["row"].to_numpy(), _LIMIT_SEED)

    # The least hashes so far are cut back to `limit` now and then, to bound the memory.
    least, held = [np.zeros(0, np.uint64)], 0
    by_label: dict[str, int] = {}
    for batch in rows():
        least.append(drawn := hashes(batch))
        if target.is_stratified:
            for labels, draw in zip(_labels(batch, target), drawn.tolist(), strict=True):
                for label in labels:
                    by_label[label] = min(draw, by_label.get(label, draw))
        if (held := held + len(batch)) > 2 * limit:
            least, held = [np.sort(np.concatenate(least))[:limit]], limit
    first = np.array(sorted(set(by_label.values()))[:limit], np.uint64)
    greatest = np.setdiff1d(np.concatenate(least), first)[: limit - len(first)].max(initial=0)

    def chosen(batch: pa.RecordBatch) -> pa.RecordBatch:
        drawn = hashes(batch)
        return batch.filter((drawn <= greatest) | np.isin(drawn, first))

    return lambda: map(chosen, rows())


def _by_stratum(staged: Staged, shape: Columns) -> Iterator[tuple[pa.RecordBatch, Mask]]:
    """Each batch, and which of its rows are for testing: one of every five with the same label.

    So the split is stratified exactly, and takes no memory for each row. A label's last few rows
    give a test row only if they are three or more, so every label is trained on. A row with several
    labels counts under its rarest.
    """
    totals = Counter[str]()
    for label, count in staged.labels.items():
        totals[label.casefold()] += count

    def strata(batch: pa.RecordBatch) -> list[str]:
        if not shape.target.is_stratified:
            return [""] * len(batch)
        rows = _labels(batch, shape.target)
        return [min(sorted(labels), key=totals.__getitem__, default="") for labels in rows]

    left = Counter(stratum for batch in staged.batches() for stratum in strata(batch))
    runs: dict[str, list[bool]] = {label: [] for label in left}
    for batch in staged.batches():
        draws = _hash(batch["row"].to_numpy(), _SPLIT_SEED).tolist()
        mask = []
        for stratum, draw in zip(strata(batch), draws, strict=True):
            if not (run := runs[stratum]):
                size = min(FOLD, left[stratum])
                left[stratum] -= size
                run += [False] * size
                run[draw % size] = size > FOLD / 2
            mask.append(run.pop())
        yield batch, np.array(mask)


def _by_group(staged: Staged, shape: Columns) -> Iterator[tuple[pa.RecordBatch, Mask]]:
    """Tests whole groups, in the order of their hashes, up to about a fifth of the rows."""
    every = np.concatenate([batch["group"].to_numpy().copy() for batch in staged.batches()])
    groups, sizes = np.unique(every, return_counts=True)
    taken = np.cumsum(sizes)[:-1]
    last = groups[np.abs(taken - staged.rows / FOLD).argmin()] if len(taken) else -1
    for batch in staged.batches():
        yield batch, batch["group"].to_numpy() <= last


def _labels(batch: pa.RecordBatch, target: Role) -> list[list[str]]:
    """Each row's labels, without regard to case."""
    rows = batch[target.name].to_pylist()
    return [
        [row.casefold()] if isinstance(row, str) else list(map(str.casefold, row)) for row in rows
    ]


def _hash(rows: NDArray[np.int64], seed: int) -> NDArray[np.uint64]:
    return split_mix(np.uint64(0), rows + (seed << 48))
