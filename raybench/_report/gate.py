"""What `raybench check` prints: a line for each check, and the answers behind a failure."""

from collections import Counter
from statistics import fmean

import numpy as np

from raybench._analysis.answers import Answer, digest, is_digest
from raybench._analysis.checks import Changes, Measurement, Outcome
from raybench._analysis.comparison import outcome as outcome_of
from raybench._analysis.intervals import Interval
from raybench._analysis.results import Results
from raybench._job import Check
from raybench._report.table import Entry, Row, Table
from raybench._report.verdict.real_messages import LISTED, shortened
from raybench._tasks import LOSSES
from raybench._wording import counted, one_line


def describe(outcome: Outcome) -> str:
    """The check's worst curve, with its figures and their limits."""
    limits, worst = outcome.check, outcome.measurements[0]
    name, metric = worst.curve.name, limits.metric or worst.curve.task.metrics[0]
    change = "rise" if metric in LOSSES else "drop"
    figures = [
        f"{what} {worst.state if figure is None else f'{figure:z.4f}'} ({key} {limit:g})"
        for what, figure, key, limit in (
            (f"{metric} {change}", worst.drop, "max_drop", limits.max_drop),
            (metric, worst.score, "min_score", limits.min_score),
        )
        if limit is not None
    ]
    if limits.baseline:
        figures.append(f"{_gap(limits, worst, metric)} (max_gap {limits.max_gap or 0:g})")
    where = [name.dataset, name.model, name.noise, name.protocol]
    where += [] if name.train_level is None else [f"trained at {name.train_level:g}"]
    where += [name.defense] if name.is_defended else []
    line = f"{' · '.join(where)} · level {limits.level:g}: {', '.join(figures)}"
    if (count := len(outcome.measurements)) > 1:
        failing = sum(not measured.passed for measured in outcome.measurements)
        line += f"; the worst of {count} curves" + (f", {failing} failing" if failing else "")
    return one_line(f"{line}; {worst.fault}" if worst.fault else line)


def _gap(limits: Check, worst: Measurement, metric: str) -> str:
    if worst.gap:
        return f"{metric} gap to {limits.baseline} {_bounded(worst.gap)}"
    if not worst.changes:
        return f"gap to {limits.baseline} {worst.state}"
    found = worst.changes[0].comparison
    gap = fmean(seed.comparison.gap for seed in worst.changes)
    if not worst.curve.is_unlabelled or (found.differing and found.is_judged):
        bounds = _bounded(found.loss) if found.loss and not worst.changes[1:] else f"{gap:z.4f}"
        return f"accuracy gap to {limits.baseline} {bounds}"
    differ = f"{found.differing:,} of {counted(found.examples, 'answer')} differ"
    return f"{differ} from {limits.baseline}, gap {gap:z.4f}"


def _bounded(gap: Interval) -> str:
    return f"{gap.value:z.4f} [{gap.low:z.4f}, {gap.high:z.4f}]"


def changed_answers(results: Results, changes: Changes, baseline: str) -> Table:
    """Broken answers come first, then those with no label, and the commonest first of each."""
    found, answers = changes.comparison, results.comparisons.answers(changes.result)
    messages = results.comparisons.messages(changes.result)
    names = {digest(answer): answer for answer in set(answers.given)}

    def shown(answer: Answer) -> str:
        answer = names.get(str(answer), "(another)") if is_digest(answer) else answer
        return shortened(answer) if isinstance(answer, str) else f"{answer:.3g}"

    counts = Counter(
        (messages[at], changes.baseline.given[at], answers.given[at], outcome_of(found.effects[at]))
        for at in np.flatnonzero(found.differs)
    )
    order = ["broken", None, "no better", "mended"]
    listed = sorted(counts, key=lambda row: (order.index(row[-1]), -counts[row]))[:LISTED]
    rows = [
        Row(shortened(text), list(map(Entry, (shown(old), shown(new), outcome or "no label"))))
        for text, old, new, outcome in listed
    ]
    judged = f"{found.broken:,} broken and {found.mended:,} mended"
    unjudged = f"{found.unjudged:,} with no label"
    parts = [judged] * (found.unjudged < found.differing) + [unjudged] * bool(found.unjudged)
    return Table(
        f"Answers of {changes.result.cell.model} that differ from {baseline}: {', '.join(parts)}",
        f"{len(rows)} of {counted(len(counts), 'different message')}",
        ["message", "baseline", "now", "outcome"],
        rows,
    )
