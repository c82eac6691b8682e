"""The examples that typos broke, each with its text and its answer before and after."""

from typing import Any

import numpy as np
import pyarrow as pa

from raybench._analysis.results import Result, Results
from raybench._errors import InputError

COLUMNS = ("row", "clean_text", "text", "gold", "clean_prediction", "prediction", "confidence")


def broken_examples(results: Results, clean: Result, noisy: Result) -> list[dict[str, Any]]:
    """From two finished results of one curve and seed, in the order of the test data."""
    assert clean.prediction
    assert clean.score
    assert noisy.prediction
    assert noisy.score
    store, task = results.store, noisy.task
    broken = np.flatnonzero(task.broken(store.table(clean.score), store.table(noisy.score)))
    before, after = (store.table(one).take(broken) for one in (clean.prediction, noisy.prediction))

    shard = results.plan.shards[results.plan.predictions[noisy.cell.prediction].shard]
    written, typed = (_examples(results, one.key).take(broken) for one in (shard.clean, shard))
    field = shard.typos.fields[0] if shard.typos else shard.inputs[0]
    has_scores = "confidence" in after.column_names
    columns = (
        after["row"],
        task.texts(written, field),
        task.texts(typed, field),
        before["gold"],
        before["prediction"],
        after["prediction"],
        after["confidence"] if has_scores else pa.nulls(len(after)),
    )
    rows: list[dict[str, Any]] = pa.table(dict(zip(COLUMNS, columns, strict=True))).to_pylist()
    return rows


def _examples(results: Results, key: str) -> pa.Table:
    if not (shard := results.store.shard(key)):
        raise InputError(f"The store {results.store} no longer holds the texts of this test.")
    return pa.concat_tables(results.store.parts(shard))
