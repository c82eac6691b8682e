"""Finding the stored results that a later version of raybench has corrected."""

from dataclasses import replace

from raybench._analysis.results import Result, Results
from raybench._plan import Cell, Plan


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
    system, stored = (
        today.fits[result.cell.fit].system,
        results.plan.predictions[result.cell.prediction],
    )
    # If only the reader is new, it may well make the same of these replies.
    if replace(stored, options=system.answer_options(result.task)).key not in today.predictions:
        return False
    examples = results.store.examples(stored.shard)
    if not examples or not result.prediction:
        return False
    return system.reads_alike(result.task, examples, results.store.table(result.prediction))
