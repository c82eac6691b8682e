"""Summaries and rankings, as tables for people and as rows for programs."""

from collections.abc import Iterator
from dataclasses import asdict, astuple
from typing import Any

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import Ranking
from raybench._analysis.results import EXPECTED_DROP, Results
from raybench._analysis.summary import Tolerance, mean_score, tolerance
from raybench._report.table import Entry, Row, Table
from raybench._report.tables.scores import aside_rows, entry, is_best, level_header
from raybench._report.wording import interpolation_note, label, seeds_note, standing_verdict, title

SUMMARY_COLUMNS = (
    *("dataset", "model", "noise", "protocol", "defense", "train_level", "metric"),
    *("figure", "test_level", "value", "low", "high", "seeds", "interpolated"),
)
RANKING_COLUMNS = (*SUMMARY_COLUMNS, "rank", "leader", "gap", "gap_low", "gap_high", "verdict")


def summary_table(panel: list[Curve]) -> Table:
    """With a column for each model."""
    levels, rows = list(panel[0].points), []
    for level in levels:
        if level and 0 in levels:
            rows.append(Row(f"drop at {level:g}", [_drop(curve, level) for curve in panel]))
        else:
            name = f"score at {level:g}" if level else "clean score"
            rows.append(Row(name, [_score(curve, level, panel) for curve in panel]))
    rows.append(Row("mean score", list(map(_mean, panel))))
    if _has_drops(panel):
        rows.append(Row("10% lost at level", list(map(_tolerance, panel))))
    for metric in panel[0].task.own_metrics:
        own = [curve.on(metric) for curve in panel]
        for level in levels:
            is_a_drop = bool(level) and 0 in levels
            figures = (curve.loss(level) if is_a_drop else curve.score(level) for curve in own)
            name = f"{'drop in ' * is_a_drop}{metric} at {level:g}"
            rows.append(Row(name, list(map(Entry.of, figures))))
    header = ["", *(label(curve, panel) for curve in panel)]
    subtitle = f"Summary of {panel[0].task.metric_title}"
    return Table(title(panel), subtitle, header, rows, _notes(panel))


def wide_table(panel: list[Curve]) -> Table:
    """The scores and their summary together, with a column for each level."""
    levels, rows = list(panel[0].points), []
    more = {"mean": _mean} | ({"10% lost at level": _tolerance} if _has_drops(panel) else {})
    for curve in panel:
        scores = [_score(curve, level, panel) for level in levels]
        rows.append(Row(label(curve, panel), scores + [figure(curve) for figure in more.values()]))
        if _has_drops(panel):
            drops = [_drop(curve, level) if level else Entry("") for level in levels]
            rows.append(Row("drop", [*drops, Entry(""), Entry("")], aside=True))
        rows += aside_rows(curve, len(more))
    subtitle = f"{panel[0].task.metric_title} by level of typos"
    return Table(title(panel), subtitle, [*level_header(panel[0]), *more], rows, _notes(panel))


def ranking_table(ranking: Ranking) -> Table:
    group = ranking.curves
    rows = []
    for standing in ranking.standings:
        score = Entry.of(standing.score).marked(standing.curve.shortfall(ranking.level))
        score = score.best_if(standing.gap is None and len(ranking.standings) > 1)
        rows.append(
            Row(
                label(standing.curve, group),
                [score, Entry.of(standing.gap), Entry(standing_verdict(standing, ranking))],
            )
        )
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


def summary_rows(results: Results, curve: Curve) -> Iterator[dict[str, Any]]:
    for metric in (curve.task.metrics[0], *curve.task.own_metrics):
        measured = curve.on(metric)
        for name, figure in ("score", measured.score), ("drop", measured.loss):
            rows = (_row(curve, name, k, found) for k in curve.points if (found := figure(k)))
            yield from (row | {"metric": metric} for row in rows)
    for level in curve.points:
        if drop := results.expected_drop(curve, level):
            yield _row(curve, EXPECTED_DROP, level, drop) | {"metric": EXPECTED_DROP}
    if mean := mean_score(curve):
        yield _row(curve, "mean_score", None, mean)
    if lost := tolerance(curve):
        row = _row(curve, "level_10_percent_lost", None, lost)
        yield row | {"interpolated": _is_interpolated(curve)}


def ranking_rows(ranking: Ranking) -> Iterator[dict[str, Any]]:
    shared = {"interpolated": bool(ranking.between)}
    for place, standing in enumerate(ranking.standings, start=1):
        row = _row(standing.curve, "ranked_score", ranking.level, standing.score) | shared
        row |= {"rank": place, "leader": ranking.standings[0].curve.name.model}
        if gap := standing.gap:
            row |= {"gap": gap.value, "gap_low": gap.low, "gap_high": gap.high}
        yield row | {"verdict": standing_verdict(standing, ranking)}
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


def _notes(panel: list[Curve]) -> tuple[str, ...]:
    tilde = ["~ marks a level interpolated between two that were tested."]
    return (seeds_note(panel), *(tilde if any(map(_is_interpolated, panel)) else []))


def _is_interpolated(curve: Curve) -> bool:
    return bool((lost := tolerance(curve)) and lost.value not in (None, *curve.points))


def _score(curve: Curve, level: float, panel: list[Curve]) -> Entry:
    return entry(curve.score(level), curve, level).best_if(is_best(curve, panel, level))


def _drop(curve: Curve, level: float) -> Entry:
    return entry(curve.loss(level), curve, 0, level)


def _mean(curve: Curve) -> Entry:
    return entry(mean_score(curve), curve, *curve.points)


def _tolerance(curve: Curve) -> Entry:
    if not (lost := tolerance(curve)):
        return Entry(curve.state(*curve.points).replace("done", "undefined"))
    value, low, high = (
        f">{max(curve.points):g}" if level is None else f"{level:.1f}" for level in astuple(lost)
    )
    text = f"~{value}" if _is_interpolated(curve) else value
    bounds = None if lost.low is None else (low, high)
    return Entry(text, bounds).marked(curve.shortfall(*curve.points))
