"""Asking a function or a server some texts a second time, at the end of its trial.

That shows how often it changes its answer by itself, and whether it is still the same system.
"""

from collections.abc import Callable
from itertools import takewhile

import numpy as np
import pyarrow as pa

from raybench._answers.answerer import Answerer
from raybench._answers.asking_again import MIXED_ANSWERS, Recheck, Stored
from raybench._errors import AnswerError
from raybench._keys import request_key
from raybench._store.records import OwnChangeRecord
from raybench._systems.base import Loaded, System
from raybench._tasks import AGREEMENT, Task, Unlabelled, each_row

#: The texts that are asked twice: always; once any answer differs; and where that is cheap.
_FEWEST, _MOST, _MOST_IF_CHEAP = 100, 1000, 5000
#: So many differences give their rate to about a tenth of itself.
_ENOUGH_DIFFERENCES = 100


def ask_twice(
    system: System,
    loaded: Loaded,
    task: Task,
    examples: pa.Table,
    asking: Callable[[int], Answerer],
) -> OwnChangeRecord:
    """`examples` are the first that the trial answered. Raises AnswerError if it has changed.

    `asking(0)` gives the usual answers, and `asking(1)` the second ones, from a log of their own.
    """
    first, second = asking(0), asking(1)
    examples = examples.take(np.random.RandomState(0).permutation(len(examples))[:_MOST_IF_CHEAP])
    # An example may take a request for each label. The first stands for them all.
    requests = [loaded.requests(example)[0] for example in each_row(task.inputs(examples))]
    keys = list(map(request_key, requests))
    rows = [row for row, key in enumerate(keys) if key in first.log]
    sample = {keys[row]: Stored(keys[row], requests[row], first.log[keys[row]]) for row in rows}
    # If the logs held every answer, the system was checked before the trial began.
    if first.has_asked or not all(keys[row] in second.log for row in rows[:_FEWEST]):
        recheck = Recheck(system, [loaded])
        if change := _change(recheck, list(sample.values())):
            first.log.add_facts({MIXED_ANSWERS: None})
            raise AnswerError(
                f"it changed during this run: {change}. Its scores would mix two systems, so none "
                "is kept. Run again to test it as it is now."
            )
        second.log.add({key: replies[0] for key, replies in recheck.new.items()})
    if not (twice := list(takewhile(lambda row: keys[row] in second.log, rows))):
        return {}
    examples = examples.take(twice)
    return _record(task, examples, *(log.answer(task.inputs(examples)) for log in (first, second)))


def _change(recheck: Recheck, sample: list[Stored]) -> str | None:
    """A few differences count as chance here, since a run that they stopped could never end."""
    answers = recheck.answers

    def more() -> int:
        is_unsure = 0 < len(answers.differing) < _ENOUGH_DIFFERENCES
        return (_MOST if is_unsure else _FEWEST) - len(recheck.new)

    recheck.ask_in_order(sample, more)
    return recheck.describe(answers) if answers.shows_a_change else recheck.new_source


def _record(task: Task, examples: pa.Table, first: pa.Table, second: pa.Table) -> OwnChangeRecord:
    agreement = Unlabelled(task.labelled)
    referenced = agreement.with_reference(examples, first)
    scores = agreement.score(agreement.tally(agreement.with_gold(referenced, second)))
    record: OwnChangeRecord = {"asked_twice": len(examples), "self_agreement": scores[AGREEMENT]}
    if not task.is_unlabelled:
        before, after = (task.tally(task.with_gold(examples, table)) for table in (first, second))
        # Either answer may be called the first.
        broken = task.broken(before, after).sum() + task.broken(after, before).sum()
        record["broken_by_chance"] = float(broken / 2 / len(examples))
    return record
