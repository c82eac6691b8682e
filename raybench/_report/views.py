"""What `raybench results` shows for its options, both as tables and as rows."""

from dataclasses import dataclass
from typing import Any

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import curves, panels
from raybench._analysis.ranking import check_reach, rankings
from raybench._analysis.results import Results
from raybench._analysis.slices import parts_by, slice_names, slices
from raybench._analysis.summary import summarise
from raybench._errors import InputError, suggest
from raybench._report import summaries
from raybench._report.remedies import remedy_tables
from raybench._report.slices import SLICE_COLUMNS, slice_rows, slice_table
from raybench._report.table import Table
from raybench._report.tables import score_tables


@dataclass(frozen=True)
class View:
    tables: list[Table]
    rows: list[dict[str, Any]]
    columns: tuple[str, ...]


def view(results: Results, *, summary: bool, at: float | None) -> View:
    if not summary and at is None:
        return View(score_tables(results), results.rows(), results.columns)
    bootstrap, found = Bootstrap(results.store), curves(results)
    ranked = [] if at is None else rankings(found, at, bootstrap)
    remedies = [] if at is None else remedy_tables(found, at, bootstrap)
    summed = [[summarise(c, bootstrap) for c in panel] for panel in panels(found) if summary]
    return View(
        [*map(summaries.summary_table, summed), *map(summaries.ranking_table, ranked), *remedies],
        [
            *(row for panel in summed for one in panel for row in summaries.summary_rows(one)),
            *(row for ranking in ranked for row in summaries.ranking_rows(ranking)),
        ],
        summaries.SUMMARY_COLUMNS if at is None else summaries.RANKING_COLUMNS,
    )


def sliced_view(results: Results, by: str, at: float | None) -> View:
    bootstrap, found = Bootstrap(results.store), curves(results)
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
        if not (parts := parts_by(results, curve, by)):
            raise InputError(f"The store has no {by!r} yet. Run the job: it repeats no work.")
        levels = curve.points if at is None else [at]
        by_level = {level: slices(curve, parts, level, bootstrap) for level in levels}
        tables.append(slice_table(curve, by, by_level))
        rows += slice_rows(curve, by, by_level)
    return View(tables, rows, SLICE_COLUMNS)
