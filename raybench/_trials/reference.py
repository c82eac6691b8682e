"""Without labels: giving examples the system's own answers as their gold."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from raybench._defenses.changes import as_edited
from raybench._systems.base import Loaded
from raybench._tasks import AGREEMENT, Unlabelled, answers_table, each_row, replace_column

#: The texts that a system is asked a second time, to see how well it agrees with itself.
_ASKED_TWICE = 100


def as_in(
    task: Unlabelled, referenced: pa.Table, edited: pa.Table, inputs: Sequence[str]
) -> pa.Table:
    """The `referenced` examples with the texts of `edited`. Tags and answers follow."""
    for field in inputs:
        if task.columns.target.kind in ("tags", "answers", "structure"):
            old, new = (task.texts(table, field) for table in (referenced, edited))
            referenced = task.rewrite(referenced, field, as_edited(old, new.to_pylist()))
        else:
            referenced = replace_column(referenced, field, edited[field])
    return referenced


def self_agreement(task: Unlabelled, loaded: Loaded, referenced: pa.Table) -> float | None:
    """It asks the system itself, since its log would only repeat the reference."""
    rows = np.unique(np.linspace(0, len(referenced) - 1, _ASKED_TWICE, dtype=int))
    examples = list(each_row(task.inputs(sample := referenced.take(rows))))
    requests = list(map(loaded.requests, examples))
    arrivals = loaded.ask([one for own in requests for one in own])
    replies = {at: reply for arrived in arrivals for at, reply in arrived.items()}
    in_order = (replies[at] for at in sorted(replies))
    read = [
        loaded.read(example, [next(in_order) for _ in own])
        for example, own in zip(examples, requests, strict=True)
    ]
    answers = answers_table(task.columns.target.kind, read)
    return task.score(task.tally(task.with_gold(sample, answers)))[AGREEMENT]
