"""Filling a function's answer log from predictions that were stored before there was one."""

from collections.abc import Iterator

import pyarrow as pa

from raybench._keys import request_key
from raybench._plan import Cell, Plan
from raybench._search import with_typos_found
from raybench._store import Store
from raybench._store.answer_log import AnswerLog, Reply
from raybench._store.upgrading import earlier_parts
from raybench._systems.function.loaded import arguments
from raybench._systems.function.spec import Function
from raybench._tasks import TASKS
from raybench._tasks.base import each_row


def log_earlier_answers(store: Store, name: str, log: AnswerLog) -> None:
    """Plans that were saved with their `editions` have always had a log."""
    replies: dict[str, Reply] = {}
    for plan in (Plan.from_json(saved) for saved in store.plans() if "editions" not in saved):
        for cell in {(cell.fit, cell.prediction): cell for cell in plan.cells}.values():
            system = plan.fits[cell.fit].system
            if isinstance(system, Function) and system.log(TASKS[cell.task]) == name:
                replies = dict(_replies(store, plan, cell)) | replies
    log.add(replies)


def _replies(store: Store, plan: Plan, cell: Cell) -> Iterator[tuple[str, Reply]]:
    shard, fit = plan.test_shard(cell), store.fit(cell.fit)
    if not fit or not (examples := store.examples(shard.key)):
        return
    if prediction := store.prediction(fit, cell.prediction):
        parts = [store.table(prediction)]
    else:
        parts = list(earlier_parts(store.files, fit, cell.prediction))
    # The texts of a search are stored as they were before the defence.
    if not parts or (plan.is_searched(cell) and shard.defense):
        return
    answers = pa.concat_tables(parts)
    examples = with_typos_found(examples[: len(answers)], answers)
    for example, row in zip(each_row(examples), each_row(answers), strict=True):
        # For generation, `prediction` holds only what was extracted from the reply.
        reply = {"prediction": row.get("reply", row["prediction"]), "confidence": row["confidence"]}
        yield request_key(arguments(TASKS[cell.task], example)), reply
