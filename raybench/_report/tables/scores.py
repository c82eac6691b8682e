"""The grid of scores: a table of models by levels for each data set and set of conditions."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import Console

from raybench._analysis.curves import Curve, grouped, panels
from raybench._analysis.intervals import Interval
from raybench._analysis.replies import Usage, faults, transcripts
from raybench._analysis.results import EXPECTED_DROP, Results
from raybench._reading.reader import FAULTS
from raybench._report.table import Entry, Row, Table
from raybench._report.tables.agreement import agreement_tables
from raybench._report.tables.recipes import recipe_tables
from raybench._report.terminal import show
from raybench._report.verdict.real_messages import changed_messages
from raybench._report.wording import label, title
from raybench._tasks import COPIED, FAILURES, LOSSES
from raybench._wording import counted

_SEARCH_ROWS = (
    ("right answers broken", "broken_share", "{:.0%}"),
    ("edits to break one", "edits_to_break", "{:.1f}"),
    ("queries to break one", "queries_to_break", "{:.0f}"),
)


def print_tables(results: Results, console: Console) -> None:
    show(score_tables(results), console)


def score_tables(results: Results) -> list[Table]:
    """What a prompted model used is said once, under the last table of its data set."""
    usages, tables = [transcript.usage for transcript in transcripts(results)], []
    for same_data in grouped(results.curves, "dataset"):
        *others, last = map(score_table, panels(same_data))
        notes = (
            usage_note(usage) for usage in usages if usage.dataset == same_data[0].name.dataset
        )
        tables += [*others, replace(last, notes=tuple(notes))]
        tables += [*agreement_tables(same_data), *expected_drop_tables(results, same_data)]
        tables += (found.table for found in changed_messages(results, same_data))
    return [*tables, *recipe_tables(results)]


def score_table(panel: list[Curve]) -> Table:
    first, rows = panel[0], []
    for curve in panel:
        entries = [score_entry(curve, k).best_if(is_best(curve, panel, k)) for k in curve.points]
        rows += [Row(label(curve, panel), entries), *aside_rows(curve)]
        papers = [curve.paper(level) for level in curve.points]
        if any(papers):
            rows.append(Row("paper", [Entry(f"{p:.3f}" if p else "") for p in papers], aside=True))
    seeds = "one seed" if first.seeds == 1 else f"mean of {first.seeds} seeds"
    subtitle = f"{first.task.metric_title} by level of typos, {seeds}"
    return Table(title(panel), subtitle, level_header(first), rows)


def expected_drop_tables(results: Results, curves: list[Curve]) -> Iterator[Table]:
    """Only for unlabelled data with some reviewed labels."""
    for panel in panels(curves):
        levels = [level for level in panel[0].points if level]
        drops = {curve: [results.expected_drop(curve, k) for k in levels] for curve in panel}
        if any(map(any, drops.values())):
            yield Table(
                title(panel),
                f"{EXPECTED_DROP}: the accuracy that typos cost, by your labels",
                ["model", *(f"{level:g}" for level in levels)],
                [
                    Row(label(curve, panel), [Entry.of(drop, "no labels") for drop in own])
                    for curve, own in drops.items()
                ],
            )


def is_best(curve: Curve, panel: list[Curve], level: float) -> bool:
    """Of several scores at this level, as they are printed."""
    means = [round(mean, 3) for rival in panel if (mean := rival.mean(level)) is not None]
    own = curve.mean(level)
    return len(means) > 1 and own is not None and round(own, 3) == max(means)


def aside_rows(curve: Curve, spare_columns: int = 0) -> Iterator[Row]:
    """Under a curve's scores: its replies' faults, a search's figures, and its other metrics."""
    shares = {level: faults(results) for level, results in curve.points.items()}
    rows = {
        f"replies {fault}": [
            f"{own.get(fault, 0):.1%}" if curve.state(k) == "done" else ""
            for k, own in shares.items()
        ]
        for fault in FAULTS
        if any(fault in own for own in shares.values())
    }
    failures = {level: faults(results, "failures") for level, results in curve.points.items()}
    for failure in (way for way in FAILURES if any(way in own for own in failures.values())):
        name = f"{failure}, which counts as right" if failure == COPIED else failure
        rows[name] = [
            f"{own.get(failure, 0):.1%}" if curve.state(k) == "done" else ""
            for k, own in failures.items()
        ]
    for name, key, pattern in _SEARCH_ROWS if curve.is_worst_case else ():
        figures = curve.by_level(key)
        rows[name] = [pattern.format(figures[k]) if k in figures else "" for k in curve.points]
    for metric in (name for name in curve.task.metrics if name in LOSSES and name != EXPECTED_DROP):
        means = [curve.mean(level, metric) for level in curve.points]
        if any(mean is not None for mean in means):
            rows[metric.replace("_", " ")] = [
                "" if mean is None else f"{mean:z.3f}" for mean in means
            ]
    if (floor := curve.by_level("self_agreement").get(0, 1)) < 1:
        rows["agreement with itself"] = [f"{floor:.3f}" if not k else "" for k in curve.points]
    for name, texts in rows.items():
        yield Row(name, list(map(Entry, texts + [""] * spare_columns)), aside=True)
    for metric in curve.task.own_metrics:
        own, spare = curve.on(metric), [Entry("")] * spare_columns
        yield Row(metric, [*(Entry.of(own.score(k)) for k in curve.points), *spare], aside=True)
        if 0 in curve.points and len(curve.points) > 1:
            drops = (Entry.of(own.loss(level)) for level in curve.points)
            yield Row(f"drop in {metric}", [*drops, *spare], aside=True)


def level_header(curve: Curve) -> list[str]:
    return ["model", *(f"{level:g}" for level in curve.points)]


def score_entry(curve: Curve, level: float) -> Entry:
    mean = curve.mean(level)
    text = curve.state(level) if mean is None else f"{mean:z.3f}"
    return Entry(text).marked(curve.shortfall(level))


def entry(figure: Interval | None, curve: Curve, *levels: float) -> Entry:
    """A figure that rests on the scores at these levels."""
    return Entry.of(figure, curve.state(*levels)).marked(curve.shortfall(*levels))


def usage_note(usage: Usage) -> str:
    asked = (
        f"{usage.model} answered {counted(usage.requests, 'distinct request')} on {usage.dataset}"
    )
    if usage.prompt_tokens is None:
        return f"{asked}. The server did not count their tokens."
    tokens = f"{usage.prompt_tokens:,} tokens of prompt and {usage.reply_tokens:,} of reply"
    return f"{asked}, with {tokens}."
