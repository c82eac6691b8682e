"""The grid of scores: a table of models by levels for each data set and set of conditions."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import Console

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, curves, grouped, panels
from raybench._analysis.replies import transcripts
from raybench._analysis.results import Results
from raybench._analysis.verdict import verdicts
from raybench._analysis.wording import label, one_line, title, typos
from raybench._console import printable
from raybench._report.agreement import agreement_tables
from raybench._report.replies import unusable_rows, usage_note
from raybench._report.table import Entry, Row, Table
from raybench._report.terminal import show

_SEARCH_ROWS = (
    ("right answers broken", "broken_share", "{:.0%}"),
    ("edits to break one", "edits_to_break", "{:.1f}"),
    ("queries to break one", "queries_to_break", "{:.0f}"),
)


def print_tables(results: Results, console: Console) -> None:
    show(score_tables(results), console)


def print_verdicts(results: Results, at: float | None, console: Console) -> None:
    for verdict in verdicts(results, at, Bootstrap(results.store)):
        first = verdict.curves[0]
        where = f"{first.name.dataset}, {typos(first)}, level {verdict.ranking.level:g}"
        console.print(f"\nThe verdict for {one_line(where)}", style="bold", soft_wrap=True)
        console.print(printable(str(verdict)), soft_wrap=True)


def score_tables(results: Results) -> list[Table]:
    """What a prompted model used is said once, under the last table of its data set."""
    usages, tables = [one.usage for one in transcripts(results)], []
    for same_data in grouped(curves(results), "dataset"):
        *others, last = map(score_table, panels(same_data))
        notes = (usage_note(one) for one in usages if one.dataset == same_data[0].name.dataset)
        tables += [*others, replace(last, notes=tuple(notes))]
        tables += agreement_tables(same_data, Bootstrap(results.store))
    return tables


def score_table(panel: list[Curve]) -> Table:
    first, rows = panel[0], []
    for curve in panel:
        entries = [score_entry(curve, k).best_if(is_best(curve, panel, k)) for k in curve.points]
        rows += [Row(label(curve, panel), entries), *unusable_rows(curve), *search_rows(curve)]
        papers = [curve.paper(level) for level in curve.points]
        if any(papers):
            rows.append(Row("paper", [Entry(f"{p:.3f}" if p else "") for p in papers], aside=True))
    seeds = "one seed" if first.seeds == 1 else f"mean of {first.seeds} seeds"
    subtitle = f"{first.task.metric_title} by level of typos, {seeds}"
    return Table(title(panel), subtitle, by_level(first), rows)


def is_best(curve: Curve, panel: list[Curve], level: float) -> bool:
    """Of several scores at this level, as they are printed."""
    means = [round(mean, 3) for one in panel if (mean := one.mean(level)) is not None]
    own = curve.mean(level)
    return len(means) > 1 and own is not None and round(own, 3) == max(means)


def search_rows(curve: Curve, spare_columns: int = 0) -> Iterator[Row]:
    for name, key, pattern in _SEARCH_ROWS if curve.is_worst_case else ():
        figures = (curve.condition(level, key) for level in curve.points)
        entries = [Entry("" if one is None else pattern.format(one)) for one in figures]
        yield Row(name, entries + [Entry("")] * spare_columns, aside=True)


def by_level(curve: Curve) -> list[str]:
    return ["model", *(f"{level:g}" for level in curve.points)]


def score_entry(curve: Curve, level: float) -> Entry:
    mean = curve.mean(level)
    entry = Entry(curve.state(level) if mean is None else f"{mean:z.3f}")
    return entry.marked(curve.shortfall(level))
