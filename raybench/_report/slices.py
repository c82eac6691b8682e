"""The loss in each slice of the test set, as tables for people and as rows for programs."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from raybench._analysis.curves import Curve
from raybench._analysis.slices import Slice
from raybench._analysis.wording import conditions, seeds_note
from raybench._report.table import Entry, Row, Table

SLICE_COLUMNS = (
    *("dataset", "model", "noise", "protocol", "defense", "train_level", "by", "slice", "n"),
    *("metric", "test_level", "value", "low", "high", "drop", "drop_low", "drop_high"),
)
#: One curve's slices at each of some levels.
ByLevel = dict[float, list[Slice]]


def slice_table(curve: Curve, by: str, found: ByLevel) -> Table:
    noisy = {level: slices for level, slices in found.items() if level}
    has_drops = 0 in curve.points
    header = [by, "examples", *(["clean"] if has_drops else [])]
    header += [f"{'drop' if has_drops else 'score'} at {level:g}" for level in noisy]
    rows = []
    for at, one in enumerate(next(iter(found.values()))):
        figures = [(0.0, one.clean)] if has_drops else []
        figures += [
            (k, all_[at].drop if has_drops else all_[at].score) for k, all_ in noisy.items()
        ]
        entries = [Entry.of(figure, _why_none(curve, level)) for level, figure in figures]
        rows.append(Row(one.name, [Entry(f"{one.examples:,}"), *entries]))
    return Table(
        f"{curve.name.dataset}: {curve.name.model}",
        f"{curve.task.metric_title} by {by}; {conditions([curve])}",
        header,
        rows,
        (seeds_note([curve]),),
    )


def slice_rows(curve: Curve, by: str, found: ByLevel) -> Iterator[dict[str, Any]]:
    for level, slices in found.items():
        for one in slices:
            row = asdict(curve.name) | {"by": by, "slice": one.name, "n": one.examples}
            row |= {"metric": curve.task.metrics[0], "test_level": level}
            row |= asdict(one.score) if one.score else {}
            if drop := one.drop:
                row |= {"drop": drop.value, "drop_low": drop.low, "drop_high": drop.high}
            yield row


def _why_none(curve: Curve, level: float) -> str:
    state = curve.state(*curve.levels_behind(level), *curve.levels_behind(0))
    return "undefined" if state == "done" else state
