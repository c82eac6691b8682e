"""Choosing what answers are judged against: the labels, or else the system's own clean answers."""

from collections.abc import Callable

import pyarrow as pa

from raybench._defenses.changes import as_edited
from raybench._plan import Shard
from raybench._tasks import Task, Unlabelled, replace_column


def with_reference(
    task: Task,
    shard: Shard,
    clean: pa.Table,
    examples: pa.Table,
    answer_clean: Callable[[], pa.Table],
) -> tuple[pa.Table, pa.Table]:
    """A shard's clean examples and its own, both with their gold."""
    if not isinstance(task, Unlabelled):
        return clean, examples
    clean = edited = task.with_reference(clean, answer_clean())
    for field in () if shard == shard.clean else shard.inputs:
        if task.gold_follows_text:
            old, new = (task.texts(table, field) for table in (edited, examples))
            edited = task.rewrite(edited, field, as_edited(old, new.to_pylist()))
        else:
            edited = replace_column(edited, field, examples[field])
    return clean, edited
