"""What each way to train and defend a model gains at one level, and what a defence rewrites."""

from collections.abc import Iterator

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.examples import examples_command
from raybench._analysis.ranking import Remedy, remedies, state_at
from raybench._analysis.results import Results
from raybench._analysis.rewrites import rewrites
from raybench._analysis.wording import (
    counted,
    interpolation_note,
    one_line,
    seeds_note,
    treatment,
    typos,
)
from raybench._report.table import Entry, Row, Table

_COMMONEST = 12


def remedy_tables(curves: list[Curve], level: float, bootstrap: Bootstrap) -> Iterator[Table]:
    for options in grouped(curves, "dataset", "noise", "model"):
        first = options[0]
        if not first.reaches(level) or len(found := remedies(options, level, bootstrap)) == 1:
            continue
        notes = [seeds_note(options)]
        if between := first.neighbours(level):
            notes.append(interpolation_note(level, between))
        yield Table(
            f"{first.name.dataset}: {first.name.model}",
            f"{first.task.metric_title} under {typos(first)} at level {level:g}",
            ["set-up", "score", "gain", "verdict", "gain on clean text"],
            [_row(remedy, level, remedy is found[0]) for remedy in found],
            (*notes,),
        )


def rewrite_tables(results: Results, curves: list[Curve]) -> Iterator[Table]:
    """For each defence on each data set, its commonest changes to clean text."""
    for first, *_ in grouped(curves, "dataset", "defense"):
        if not (found := rewrites(results, first)):
            continue
        command = examples_command(results, first.points[0][0].cell)
        yield Table(
            f"{first.name.dataset}: what {first.name.defense} does to clean text",
            f"It rewrites {found.rewritten:,} of {counted(found.examples, 'text')} "
            f"({found.rewritten / found.examples:.1%}), and {found.word_share:.2%} of the words",
            ["as written", "becomes", "times"],
            [
                Row(_shown(old), [Entry(_shown(new)), Entry(f"{count:,}")])
                for (old, new), count in found.counts.most_common(_COMMONEST)
            ],
            (f"To list them all: {command}",) if command and found.rewritten else (),
        )


def _shown(text: str) -> str:
    return one_line(text[:60]) if text.strip() else "(a space)" if text else "(nothing)"


def _row(remedy: Remedy, level: float, is_baseline: bool) -> Row:
    verdict = "baseline" if is_baseline else ""
    if gain := remedy.gain:
        verdict = "better" if gain.value > 0 else "worse"
        verdict = "too close to call" if gain.includes_zero else verdict
    score = Entry.of(remedy.score, state_at(remedy.curve, level))
    score = score.marked(remedy.curve.shortfall(level))
    noisy, clean = (Entry.of(one, sign="+") for one in (remedy.gain, remedy.clean_gain))
    return Row(treatment(remedy.curve), [score, noisy, Entry(verdict), clean])
