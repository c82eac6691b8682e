"""Finding the stored results that a later version of raybench has corrected."""

from raybench._analysis.cells import Result
from raybench._analysis.results import Results
from raybench._plan import Cell, Plan
from raybench._upgrading.predictions import key_today, reads_alike


def outdated_cells(results: Results, today: Plan) -> frozenset[Cell]:
    """`results` are a saved plan's. A key moves only where its result may have been wrong."""
    scored = (result for result in results.all if result.score)
    return frozenset(result.cell for result in scored if not _is_current(result, results, today))


def _is_current(result: Result, results: Results, today: Plan) -> bool:
    cell, dataset = result.cell, today.datasets.get(result.cell.dataset)
    if cell.fit not in today.fits or (dataset and dataset.misread):
        return False
    if cell.prediction in today.predictions:
        return True
    # If only the reader is new, it may well make the same of these replies.
    if not result.prediction or key_today(results.plan, cell) not in today.predictions:
        return False
    return reads_alike(results.store, results.plan, cell, result.prediction)
