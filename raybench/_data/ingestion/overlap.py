"""Counting the test examples whose inputs are also trained on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from raybench._data.parts import texts
from raybench._tasks.roles import Role


def overlap(train: Path, test: Path, inputs: Sequence[Role]) -> int:
    """Compares two folders of parts, holding a hash for each test example and nothing else."""
    known, counts = np.unique(np.concatenate(list(_hashes(test, inputs))), return_counts=True)
    seen = np.zeros(len(known), bool)
    for hashes in _hashes(train, inputs):
        at = known.searchsorted(hashes).clip(max=len(known) - 1)
        seen[at[known[at] == hashes]] = True
    return int(counts[seen].sum())


def _hashes(folder: Path, inputs: Sequence[Role]) -> Iterator[NDArray[np.int64]]:
    for path in folder.iterdir():
        with pq.ParquetFile(path) as part:
            for batch in part.iter_batches(columns=[r.name for r in inputs], use_threads=False):
                rows = zip(*(column.to_pylist() for column in texts(batch, inputs)), strict=True)
                yield np.fromiter(map(hash, rows), np.int64)
