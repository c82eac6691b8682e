"""Finding the stored results that a later version of raybench has corrected."""

from dataclasses import replace
from typing import Any

from raybench._analysis.cells import Result
from raybench._analysis.results import Results
from raybench._plan import Cell, Plan
from raybench._reading.reader import CUT_SHORT, Reading
from raybench._systems.base import answer_options
from raybench._systems.llm.answer_formats import AnswerFormat
from raybench._tasks import Example, each_row


def outdated_cells(results: Results, today: Plan) -> frozenset[Cell]:
    """`results` are a saved plan's. A key moves only where its result may have been wrong."""
    return frozenset(
        one.cell
        for one in results.all
        if one.score and not (one.cell.fit in today.fits and _is_current(one, results, today))
    )


def _is_current(result: Result, results: Results, today: Plan) -> bool:
    if result.cell.prediction in today.predictions:
        return True
    system = today.fits[result.cell.fit].system
    stored = results.plan.predictions[result.cell.prediction]
    # If only the reader is new, it may well make the same of these replies.
    if replace(stored, options=answer_options(system, result.task)).key not in today.predictions:
        return False
    examples = results.store.examples(stored.shard)
    prompt, is_free = getattr(system, "prompt", None), result.task.columns.target.kind == "solution"
    if not (examples and result.prediction and prompt) or is_free:
        return False
    format, rows = prompt.format(result.task), each_row(results.store.table(result.prediction))
    pairs = zip(each_row(examples), rows, strict=True)
    return all(_reads_alike(format, prompt.max_new_tokens, *pair) for pair in pairs)


def _reads_alike(format: AnswerFormat, limit: int, example: Example, row: dict[str, Any]) -> bool:
    """The first reader dropped the fault of a reply that it found a label in, so each is tried."""
    if row["fault"]:
        return False
    is_cut = row["reply_tokens"] >= limit
    faults = [CUT_SHORT] if is_cut else [None] if row["reply_tokens"] else [None, CUT_SHORT]
    stored = Reading(row["prediction"])
    return all(format.read(row["reply"], fault, example) == stored for fault in faults)
