"""Summaries and rankings, as tables for people and as rows for programs."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import Ranking
from raybench._analysis.summary import Summary, Tolerance
from raybench._analysis.wording import interpolation_note, label, seeds_note, title
from raybench._report.replies import unusable_rows
from raybench._report.table import Entry, Row, Table
from raybench._report.tables import by_level, is_best, search_rows

SUMMARY_COLUMNS = (
    *("dataset", "model", "noise", "protocol", "defense", "train_level", "metric"),
    *("figure", "test_level", "value", "low", "high", "seeds", "interpolated"),
)
RANKING_COLUMNS = (*SUMMARY_COLUMNS, "rank", "leader", "gap", "gap_low", "gap_high", "verdict")


def summary_table(summaries: list[Summary]) -> Table:
    """For one panel, with a column for each model."""
    panel = [summary.curve for summary in summaries]
    levels, rows = list(panel[0].points), []
    for level in levels:
        if level and 0 in levels:
            rows.append(Row(f"drop at {level:g}", [_drop(one, level) for one in summaries]))
        else:
            name = f"score at {level:g}" if level else "clean score"
            rows.append(Row(name, [_score(one, level, panel) for one in summaries]))
    rows.append(Row("mean score", [_mean(one) for one in summaries]))
    if _has_drops(panel):
        rows.append(Row("10% lost at level", [_tolerance(one) for one in summaries]))
    header = ["", *(label(curve, panel) for curve in panel)]
    return Table(
        title(panel), f"Summary of {panel[0].task.metric_title}", header, rows, _notes(summaries)
    )


def wide_table(summaries: list[Summary]) -> Table:
    """One panel's scores and summary together, with a column for each level."""
    panel = [summary.curve for summary in summaries]
    levels, has_drops, rows = list(panel[0].points), _has_drops(panel), []
    for one in summaries:
        entries = [*(_score(one, level, panel) for level in levels), _mean(one)]
        if has_drops:
            entries.append(_tolerance(one))
        rows.append(Row(label(one.curve, panel), entries))
        if has_drops:
            drops = [_drop(one, level) if level else Entry("") for level in levels]
            rows.append(Row("drop", [*drops, Entry(""), Entry("")], aside=True))
        spare = len(entries) - len(levels)
        rows += [*unusable_rows(one.curve, spare), *search_rows(one.curve, spare)]
    header = [*by_level(panel[0]), "mean"]
    if has_drops:
        header.append("10% lost at level")
    subtitle = f"{panel[0].task.metric_title} by level of typos"
    return Table(title(panel), subtitle, header, rows, _notes(summaries))


def ranking_table(ranking: Ranking) -> Table:
    group = ranking.curves
    rows = []
    for one in ranking.standings:
        score = Entry.of(one.score).marked(one.curve.shortfall(ranking.level))
        score = score.best_if(one.gap is None and len(ranking.standings) > 1)
        rows.append(Row(label(one.curve, group), [score, Entry.of(one.gap), Entry(one.verdict)]))
    rows += [
        Row(label(curve, group), [Entry(state), Entry(""), Entry("not ranked")])
        for curve, state in ranking.unranked
    ]
    notes = [seeds_note(group)]
    subtitle = f"Ranked at level {ranking.level:g}"
    if ranking.between:
        subtitle += " (interpolated)"
        notes.append(interpolation_note(ranking.level, ranking.between))
    header = ["model", group[0].task.metric_title, "gap to the leader", "verdict"]
    return Table(title(group), subtitle, header, rows, (*notes,))


def summary_rows(summary: Summary) -> Iterator[dict[str, Any]]:
    curve = summary.curve
    for name, intervals in (("score", summary.scores), ("drop", summary.drops)):
        for level, interval in intervals.items():
            yield _row(curve, name, level, interval)
    if summary.mean:
        yield _row(curve, "mean_score", None, summary.mean)
    if tolerance := summary.tolerance:
        row = _row(curve, "level_10_percent_lost", None, tolerance)
        yield row | {"interpolated": _is_interpolated(summary)}


def ranking_rows(ranking: Ranking) -> Iterator[dict[str, Any]]:
    shared = {"interpolated": bool(ranking.between)}
    for place, standing in enumerate(ranking.standings, start=1):
        row = _row(standing.curve, "ranked_score", ranking.level, standing.score) | shared
        row |= {"rank": place, "leader": ranking.standings[0].curve.name.model}
        if gap := standing.gap:
            row |= {"gap": gap.value, "gap_low": gap.low, "gap_high": gap.high}
        yield row | {"verdict": standing.verdict}
    for curve, state in ranking.unranked:
        yield _row(curve, "ranked_score", ranking.level, None) | shared | {"verdict": state}


def _row(
    curve: Curve, name: str, level: float | None, figure: Interval | Tolerance | None
) -> dict[str, Any]:
    about = {"metric": curve.task.metrics[0], "figure": name, "test_level": level}
    numbers = asdict(figure) if figure else {}
    return asdict(curve.name) | about | numbers | {"seeds": curve.seeds, "interpolated": False}


def _has_drops(panel: list[Curve]) -> bool:
    return 0 in panel[0].points and len(panel[0].points) > 1


def _notes(summaries: list[Summary]) -> tuple[str, ...]:
    notes = [seeds_note([summary.curve for summary in summaries])]
    if any(map(_is_interpolated, summaries)):
        notes.append("~ marks a level interpolated between two that were tested.")
    return tuple(notes)


def _is_interpolated(summary: Summary) -> bool:
    tolerance = summary.tolerance
    return bool(tolerance and tolerance.value not in (None, *summary.curve.points))


def _score(summary: Summary, level: float, panel: list[Curve]) -> Entry:
    entry = _entry(summary.scores.get(level), summary.curve, level)
    return entry.best_if(is_best(summary.curve, panel, level))


def _drop(summary: Summary, level: float) -> Entry:
    return _entry(summary.drops.get(level), summary.curve, 0, level)


def _mean(summary: Summary) -> Entry:
    return _entry(summary.mean, summary.curve, *summary.curve.points)


def _entry(figure: Interval | None, curve: Curve, *levels: float) -> Entry:
    """A figure that rests on the scores at these levels."""
    return Entry.of(figure, curve.state(*levels)).marked(curve.shortfall(*levels))


def _tolerance(summary: Summary) -> Entry:
    curve, tolerance = summary.curve, summary.tolerance
    if not tolerance:
        state = curve.state(*curve.points)
        return Entry("undefined" if state == "done" else state)
    value, low, high = (
        f">{max(curve.points):g}" if level is None else f"{level:.1f}"
        for level in (tolerance.value, tolerance.low, tolerance.high)
    )
    text = f"~{value}" if _is_interpolated(summary) else value
    entry = Entry(text, None if tolerance.low is None else (low, high))
    return entry.marked(curve.shortfall(*curve.points))
