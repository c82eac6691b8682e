"""A table of a system's answers, and what they cost."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks.roles import Kind

#: A language model's columns: a key of an example's requests, their number, and their tokens.
USAGE = ["queries", "requests", "prompt_tokens", "reply_tokens"]

#: Every other kind of answer is a string.
_PREDICTION_TYPES: dict[Kind, pa.DataType] = {
    "labels": pa.list_(pa.string()),
    "number": pa.float64(),
    "tags": pa.list_(pa.string()),
    "choice": pa.int32(),
    "judgements": pa.list_(pa.string()),
}
#: These columns may be empty in every row, which would leave their type unknown.
_TYPES = {
    "confidence": pa.float64(),
    "fault": pa.string(),
    "reply": pa.string(),
    "prompt_tokens": pa.int64(),
    "reply_tokens": pa.int64(),
}


def answers_table(kind: Kind, rows: Sequence[dict[str, Any]]) -> pa.Table:
    """`kind` is that of the task's target. The first row has every key."""
    types = _TYPES | {"prediction": _PREDICTION_TYPES.get(kind, pa.string())}
    columns = {name: pa.array([row.get(name) for row in rows], types.get(name)) for name in rows[0]}
    if (given := columns["prediction"]).null_count and pa.types.is_floating(given.type):
        # A correlation has no wrong answer. The mean is the number that tells nothing.
        columns["prediction"] = given.fill_null(pc.mean(given).as_py() or 0.0)
    return pa.table(columns)


def distinct_requests(tables: Sequence[pa.Table]) -> pa.Table:
    """The `USAGE` columns, with one row for all the examples that had the same requests."""
    key, *counts = USAGE
    every = pa.concat_tables(table.select(USAGE) for table in tables)
    distinct = every.group_by(key).aggregate([(name, "max") for name in counts])
    return distinct.rename_columns({f"{name}_max": name for name in counts})
