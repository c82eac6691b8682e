"""What `raybench results` shows for its options, both as tables and as rows."""

from dataclasses import dataclass
from typing import Any

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import curves, panels
from raybench._analysis.ranking import rankings
from raybench._analysis.results import Results
from raybench._analysis.summary import summarise
from raybench._report import summaries
from raybench._report.remedies import remedy_tables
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
