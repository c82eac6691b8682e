"""Predictions that an earlier reader made, and whether today's would make the same."""

from dataclasses import replace
from typing import Any

from raybench._plan import Cell, Plan
from raybench._reading.reader import CUT_SHORT, REFUSED, REJECTED
from raybench._store import Attempt, Reply, Store
from raybench._systems.base import System, answer_options
from raybench._systems.function.spec import Function
from raybench._systems.http.served import ServedModel
from raybench._systems.http.service import Service
from raybench._systems.llm.local import LocalModel
from raybench._systems.replies.reader import ReplyReader, merges
from raybench._tasks import NO_CHOICE, TOP_LABEL, Example, each_row


def key_today(plan: Plan, cell: Cell) -> str:
    """The key that a saved plan's prediction has under today's reader."""
    options = answer_options(plan.fits[cell.fit].system, cell.scored_task)
    return replace(plan.predictions[cell.prediction], options=options).key


def carry_over(store: Store, plan: Plan) -> None:
    """Store a saved plan's predictions under today's keys too, where nothing in them changes."""
    for cell in {(cell.fit, cell.prediction): cell for cell in plan.cells}.values():
        key = key_today(plan, cell)
        fit = store.fit(cell.fit, [cell.prediction]) if key != cell.prediction else None
        if (
            not fit
            or not (old := store.prediction(fit, cell.prediction))
            or store.prediction(fit, key)
        ):
            continue
        # A function's label that the data lacks is as wrong as it was, but is no longer a fault.
        keeps_its_faults = "prompt" in old.record or not old.record.get("faults")
        if keeps_its_faults and reads_alike(store, plan, cell, old):
            record: Any = old.record
            store.save_prediction(fit, key, store.table(old), record, store.requests(old))


def reads_alike(store: Store, plan: Plan, cell: Cell, prediction: Attempt) -> bool:
    stored, task = plan.predictions[cell.prediction], cell.scored_task
    system, table = plan.fits[cell.fit].system, store.table(prediction)
    examples, version = store.examples(stored.shard), stored.options.get("reader")
    if isinstance(system, Function | Service):
        reader = replace(system.reader(task), path=None)
    elif isinstance(system, ServedModel | LocalModel) and system.prompt.max_new_tokens:
        reader = system.prompt.reader(task)
    else:
        return False
    if not examples or task.failures(table) != prediction.record.get("failures", {}):
        return False
    # The second reader of free answers is still today's.
    if task.has_free_answers and version != 2:
        return False

    def is_alike(example: Example, row: dict[str, Any]) -> bool:
        answer = row["reply"] if task.has_free_answers else row.get(TOP_LABEL, row["prediction"])
        row = row | {"prediction": answer}
        if row.get("fault") == REJECTED or may_be_an_error(system, row):
            return False
        if task.has_free_answers:
            return True
        if reader.is_prompted:
            return _completion_reads_alike(system, reader, example, row, is_first=version == 1)
        if may_merge(reader) and row.get("confidence") is not None:
            return False
        again = reader.read(as_given(row, reader), example)
        return again["prediction"] == answer and again["fault"] in (None, row.get("fault"))

    return all(map(is_alike, each_row(examples), each_row(table)))


def as_given(answer: Reply, reader: ReplyReader) -> Any:
    """A value that a function or a service may have given, for a stored answer of theirs."""
    prediction, confidence = answer["prediction"], answer.get("confidence")
    if not reader.task.columns.target.is_categorical:
        return prediction
    own = {reader.labels(name): name for name in reversed([*reader.mapping])}
    if "likeliest" in answer:
        pairs = zip(answer["likeliest"], answer["probabilities"], strict=True)
        return {own.get(label, label): score for label, score in pairs}
    if reader.task.has_one_label:
        label = own.get(prediction, prediction)
        return label if confidence is None else {label: confidence}
    labels = [own.get(label, label) for label in prediction]
    if confidence is None:
        return labels
    return dict.fromkeys(labels, max(confidence, 0.500001)) or {"none": 1 - confidence}


def may_merge(reader: ReplyReader) -> bool:
    """Unless `labels` renames every class one to one, two of a system's labels may become one."""
    renamed = set(map(reader.labels, reader.mapping))
    return bool(renamed) and (merges(reader.mapping) or renamed != set(reader.classes))


def may_be_an_error(system: System, answer: Reply) -> bool:
    """A service's `200 {"error": ...}` was stored as an empty answer, just as its null was."""
    if not isinstance(system, Service) or answer.get("confidence") is not None:
        return False
    given = answer["prediction"]
    if isinstance(given, list):
        return set(given) <= {"O"}
    return given in ("", NO_CHOICE) or (isinstance(given, float) and not given)


def _completion_reads_alike(
    system: Any, reader: ReplyReader, example: Example, row: dict[str, Any], *, is_first: bool
) -> bool:
    """A row has its reader's fault and not its server's, so each that it may have had is tried."""

    def is_alike(fault: str | None) -> bool:
        again = reader.read(row["reply"], example, fault)
        return (again["prediction"], again["fault"]) == (row["prediction"], row["fault"])

    if not is_first:
        return not reader.shape.from_value or any(map(is_alike, [None, CUT_SHORT, REFUSED]))
    # The first reader dropped the fault of a reply that it found a label in.
    is_cut = row["reply_tokens"] >= system.prompt.max_new_tokens
    faults = [CUT_SHORT] if is_cut else [None] if row["reply_tokens"] else [None, CUT_SHORT]
    return not row["fault"] and all(map(is_alike, faults))
