"""The loss in each slice of the test set, as tables for people and as rows for programs."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import product
from typing import Any

from raybench._analysis.curves import Curve
from raybench._analysis.slices import Slices
from raybench._report.table import Entry, Row, Table
from raybench._report.wording import conditions, seeds_note

SLICE_COLUMNS = (
    *("dataset", "model", "noise", "protocol", "defense", "train_level", "by", "slice", "n"),
    *("metric", "test_level", "value", "low", "high", "drop", "drop_low", "drop_high"),
)


def slice_view(
    curve: Curve, by: str, slices: Slices, levels: Iterable[float]
) -> tuple[Table, list[dict[str, Any]]]:
    within = {name: curve.within(examples) for name, examples in slices.items()}
    has_drops, noisy = 0 in curve.points, [level for level in levels if level]
    header = [by, "examples", *(["clean"] if has_drops else [])]
    header += [f"{'drop' if has_drops else 'score'} at {level:g}" for level in noisy]
    lines, rows = [], []
    for name, part in within.items():
        figures = {0.0: part.score(0)} if has_drops else {}
        figures |= {k: part.loss(k) if has_drops else part.score(k) for k in noisy}
        states = (curve.state(k, 0).replace("done", "undefined") for k in figures)
        entries = map(Entry.of, figures.values(), states)
        lines.append(Row(name, [Entry(f"{len(slices[name]):,}"), *entries]))
    for level, (name, part) in product(levels, within.items()):
        row = asdict(curve.name) | {"by": by, "slice": name, "n": len(slices[name])}
        row |= {"metric": curve.task.metrics[0], "test_level": level}
        row |= asdict(score) if (score := part.score(level)) else {}
        if drop := part.loss(level):
            row |= {"drop": drop.value, "drop_low": drop.low, "drop_high": drop.high}
        rows.append(row)
    subtitle = f"{curve.task.metric_title} by {by}; {conditions([curve])}"
    title = f"{curve.name.dataset}: {curve.name.model}"
    return Table(title, subtitle, header, lines, (seeds_note([curve]),)), rows
