"""A system's replies: how many were unusable, what they cost, and a few examples."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.cells import Result
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.results import Results
from raybench._tasks import USAGE, distinct_requests

_EXAMPLES = 3


@dataclass(frozen=True)
class Usage:
    """What one model was asked on one data set. A query that levels share counts once."""

    dataset: str
    model: str
    requests: int
    #: None where a server did not count them.
    prompt_tokens: int | None
    reply_tokens: int


@dataclass(frozen=True)
class Transcript:
    """A prompted model's first prompt, and some of its replies, at its highest finished level."""

    usage: Usage
    level: float
    prompt: str
    #: Each reply, and what was wrong with it if anything. None are written under likelihood.
    replies: list[tuple[str, str | None]]


def faults(results: list[Result], key: str = "faults") -> dict[str, float]:
    """The share of all the replies that had each fault. `key` may name their `failures`."""
    records = [result.prediction.record for result in results if result.prediction]
    counts = sum((Counter(record.get(key, {})) for record in records), Counter[str]())
    replies = sum(record["n"] for record in records)
    return {fault: count / replies for fault, count in counts.most_common()}


def unusable_shares(curve: Curve) -> dict[float, float]:
    """By level. Empty if every reply was usable."""
    shares = {level: sum(faults(results).values()) for level, results in curve.points.items()}
    return shares if any(shares.values()) else {}


def transcripts(results: Results) -> list[Transcript]:
    found = []
    for same_model in grouped(results.curves, "dataset", "model"):
        every = (result for curve in same_model for result in curve.results)
        asked = [(result.cell, result.prediction) for result in every if result.prediction]
        if not asked or "prompt" not in asked[0][1].record:
            continue
        tables = {attempt.path: results.store.table(attempt) for _, attempt in asked}
        cell, last = max(asked, key=lambda pair: pair[0].test_level)
        requests = [results.store.requests(attempt) or tables[attempt.path] for _, attempt in asked]
        used = distinct_requests(requests)
        usage = Usage(cell.dataset, cell.model, *(pc.sum(used[name]).as_py() for name in USAGE[1:]))
        replies = _some_replies(tables[last.path])
        found.append(Transcript(usage, cell.test_level, last.record["prompt"], replies))
    return found


def _some_replies(table: pa.Table) -> list[tuple[str, str | None]]:
    """The first few, and the first with each fault."""
    if "reply" not in table.column_names:
        return []
    table = table.filter(table["reply"].is_valid())
    pairs = list(zip(table["reply"].to_pylist(), table["fault"].to_pylist(), strict=True))
    first_of_each = {fault: (reply, fault) for reply, fault in reversed(pairs) if fault}
    return list(dict.fromkeys([*pairs[:_EXAMPLES], *first_of_each.values()]))
