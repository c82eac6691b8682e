"""Asking a system for a few answers at a time, and saving each lot so that a rerun can go on."""

import time
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from raybench._store import Attempt, Store
from raybench._store.retries import with_retries

#: A lot starts small, in case each answer is slow, and grows for as long as it is quick.
_FIRST, _GROWTH, _MOST, _QUICK_SECONDS = 4, 4, 1024, 1


def answer_in_parts(
    answer: Callable[[pa.Table], pa.Table],
    inputs: pa.Table,
    store: Store,
    fit: Attempt,
    key: str,
    report: Callable[[float], None],
    lot: int | None = None,
) -> pa.Table:
    """`key` is the prediction's. `report` takes the share done, and `lot` fixes a lot's size."""
    parts, done, size = [], 0, lot or _FIRST
    while done < len(inputs):
        if not (part := store.answers(fit, key, done)):
            started = time.monotonic()
            part = answer(inputs.slice(done, size))
            if not lot and time.monotonic() - started < _QUICK_SECONDS:
                size = min(size * _GROWTH, _MOST)
            with_retries(partial(store.save_answers, fit, key, done, part))
        parts.append(part)
        done += len(part)
        report(done / len(inputs))
    return pa.concat_tables(parts)
