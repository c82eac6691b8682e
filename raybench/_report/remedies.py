"""What each way to train and defend a model gains at one level, as a table for each model."""

from collections.abc import Iterator

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.ranking import Remedy, remedies, state_at
from raybench._analysis.wording import interpolation_note, seeds_note, treatment, typos
from raybench._report.table import Entry, Row, Table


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


def _row(remedy: Remedy, level: float, is_baseline: bool) -> Row:
    verdict = "baseline" if is_baseline else ""
    if gain := remedy.gain:
        verdict = "better" if gain.value > 0 else "worse"
        verdict = "too close to call" if gain.includes_zero else verdict
    score = Entry.of(remedy.score, state_at(remedy.curve, level))
    score = score.marked(remedy.curve.shortfall(level))
    noisy, clean = (Entry.of(one, sign="+") for one in (remedy.gain, remedy.clean_gain))
    return Row(treatment(remedy.curve), [score, noisy, Entry(verdict), clean])
