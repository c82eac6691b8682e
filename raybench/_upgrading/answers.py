"""Filling the answer log with what a store holds from before there was one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from raybench._attack import with_typos_found
from raybench._keys import request_key
from raybench._plan import Cell, Plan
from raybench._reading.reader import CUT_SHORT
from raybench._reading.thinking import has_thinking
from raybench._store import AnswerLog, Attempt, Files, Reply, Store
from raybench._systems.function.loaded import arguments
from raybench._systems.function.spec import Function
from raybench._tasks import TASKS, each_row
from raybench._upgrading.plans import read_plan


def fill_answer_logs(store: Store) -> None:
    """With the replies of every language model."""
    for name in {path.partition("/")[0] for path in store.files.sizes("replies")}:
        if not store.files.sizes(f"answers/{name}"):
            whole_answer_log(store, name)


def whole_answer_log(store: Store, name: str) -> AnswerLog:
    if not (log := store.answer_log(name)):
        log.add(_language_models_replies(store.files, name) or _functions_replies(store, name))
    return log


def _language_models_replies(files: Files, log: str) -> dict[str, Reply]:
    """From a file for each request or batch, under the same keys."""
    paths = [f"replies/{log}/{name}" for name in sorted(files.sizes(f"replies/{log}"))]
    with ThreadPoolExecutor(32) as pool:
        found = list(filter(None, pool.map(files.read_json, paths)))
    replies = {key: _checked(reply) for file in found for key, reply in file.items()}
    return {key: reply for key, reply in replies.items() if reply}


def _unfinished_parts(files: Files, fit: Attempt, prediction: str) -> Iterator[pa.Table]:
    """A function's answers to the first examples of a prediction that it did not finish."""
    folder = f"{fit.path}/answers/{prediction}"
    for name in sorted(files.sizes(folder)):
        try:
            yield files.read_table(f"{folder}/{name}")
        except ValueError:
            return


def _checked(reply: Reply) -> Reply | None:
    """Those files also hold a server's failures, as empty texts, and content that is no text."""
    if isinstance(text := reply["text"], list):
        parts = (part.get("text") for part in text if isinstance(part, dict))
        text = "".join(part for part in parts if isinstance(part, str))
    if not isinstance(text, str):
        return None
    # A reasoning model then had no room to think.
    if reply["fault"] == CUT_SHORT and (not text.strip() or has_thinking(text)):
        return None
    is_answer = text or reply["fault"] or reply["log_likelihood"] is not None
    return reply | {"text": text} if is_answer else None


def _functions_replies(store: Store, name: str) -> dict[str, Reply]:
    """Plans that were saved with their `editions` have always had a log."""
    replies: dict[str, Reply] = {}
    for plan in (read_plan(saved) for saved in store.plans() if "editions" not in saved):
        for cell in {(cell.fit, cell.prediction): cell for cell in plan.cells}.values():
            system = plan.fits[cell.fit].system
            if isinstance(system, Function) and system.log(TASKS[cell.task]) == name:
                replies = dict(_of_a_cell(store, plan, cell)) | replies
    return replies


def _of_a_cell(store: Store, plan: Plan, cell: Cell) -> Iterator[tuple[str, Reply]]:
    shard, fit = plan.test_shard(cell), store.fit(cell.fit)
    if not fit or not (examples := store.examples(shard.key)):
        return
    if prediction := store.prediction(fit, cell.prediction):
        parts = [store.table(prediction)]
    else:
        parts = list(_unfinished_parts(store.files, fit, cell.prediction))
    # The texts of a search are stored as they were before the defence.
    if not parts or (plan.is_searched(cell) and shard.defense):
        return
    answers = pa.concat_tables(parts)
    examples = with_typos_found(examples[: len(answers)], answers)
    for example, row in zip(each_row(examples), each_row(answers), strict=True):
        # For generation, `prediction` holds only what was extracted from the reply.
        reply = {"prediction": row.get("reply", row["prediction"]), "confidence": row["confidence"]}
        yield request_key(arguments(TASKS[cell.task], example)), reply
