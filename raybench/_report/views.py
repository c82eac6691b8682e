"""What `raybench results` shows for its options, both as tables and as rows."""

from dataclasses import dataclass
from typing import Any

from raybench._analysis.curves import panels, rivals
from raybench._analysis.decision import decisions
from raybench._analysis.ranking import check_reach, rank
from raybench._analysis.results import Results
from raybench._analysis.slices import slice_names, slices_by
from raybench._errors import InputError, suggest
from raybench._report.table import Table
from raybench._report.tables.remedies import remedy_tables
from raybench._report.tables.scores import score_tables
from raybench._report.tables.slices import SLICE_COLUMNS, slice_view
from raybench._report.tables.summaries import (
    RANKING_COLUMNS,
    SUMMARY_COLUMNS,
    ranking_rows,
    ranking_table,
    summary_rows,
    summary_table,
)


@dataclass(frozen=True)
class View:
    tables: list[Table]
    rows: list[dict[str, Any]]
    columns: tuple[str, ...]


def view(results: Results, *, summary: bool, at: float | None) -> View:
    if not summary and at is None:
        return View(score_tables(results), results.rows(), results.columns)
    tables = [summary_table(panel) for panel in panels(results.curves) if summary]
    curves = (curve for panel in panels(results.curves) for curve in panel if summary)
    rows = [row for curve in curves for row in summary_rows(results, curve)]
    if at is None:
        return View(tables, rows, SUMMARY_COLUMNS)
    check_reach(results.curves, at)
    ranked = [rank(group, at) for group in rivals(results.curves) if group[0].reaches(at)]
    tables += map(ranking_table, ranked)
    for decision in decisions(results, at):
        tables += remedy_tables(decision) if decision.level == at else ()
    return View(
        tables, rows + [row for ranking in ranked for row in ranking_rows(ranking)], RANKING_COLUMNS
    )


def sliced_view(results: Results, by: str, at: float | None) -> View:
    found = results.curves
    names = {curve.name.dataset: slice_names(results, curve.name.dataset) for curve in found}
    if not (found := [curve for curve in found if by in names[curve.name.dataset]]):
        known = dict.fromkeys(name for each in names.values() for name in each)
        raise InputError(
            f"--by {by} is not among the job's `slices`. {suggest(by, known)} Or add the column "
            "to the data set's `slices`, and run the job. Nothing is computed again."
        )
    if at is not None:
        check_reach(found, at)
    tables, rows = [], list[dict[str, Any]]()
    for curve in (curve for curve in found if at is None or curve.reaches(at)):
        if not (slices := slices_by(results, curve, by)):
            raise InputError(f"The store has no {by!r} yet. Run the job: it repeats no work.")
        table, own = slice_view(curve, by, slices, curve.points if at is None else [at])
        tables.append(table)
        rows += own
    return View(tables, rows, SLICE_COLUMNS)
