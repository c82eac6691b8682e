"""What each way to train and defend a model gains at one level, and what a defence rewrites."""

from collections.abc import Iterator

from raybench._analysis.curves import Curve, grouped
from raybench._analysis.decision import Decision
from raybench._analysis.examples import examples_command
from raybench._analysis.ranking import baseline
from raybench._analysis.results import Results
from raybench._analysis.rewrites import rewrites
from raybench._report.table import Entry, Row, Table
from raybench._report.tables.scores import entry
from raybench._report.wording import interpolation_note, seeds_note, treatment, typos
from raybench._wording import counted, one_line

_COMMONEST = 12


def remedy_tables(decision: Decision) -> Iterator[Table]:
    """Each model's set-ups against its baseline, which comes first."""
    level = decision.level
    for options in grouped(decision.curves, "dataset", "noise", "model"):
        first, plain = options[0], baseline(options)
        # A matrix's other training levels are shown in its heat map instead.
        others = [c for c in options if c is not plain and not c.name.is_row_of_a_matrix]
        # Without labels a defence has the verdict's own measure, since agreement would count its
        # corrections against it.
        if not first.reaches(level) or not others or first.is_unlabelled:
            continue
        notes = [seeds_note(options)]
        if between := first.neighbours(level):
            notes.append(interpolation_note(level, between))
        yield Table(
            f"{first.name.dataset}: {first.name.model}",
            f"{first.task.metric_title} under {typos(first)} at level {level:g}",
            ["set-up", "score", "gain", "verdict", "gain on clean text"],
            [_row(curve, plain, level, curve in decision.harms) for curve in (plain, *others)],
            (*notes,),
            _finding([curve for curve in others if curve not in decision.harms], plain, level),
        )


def _finding(remedies: list[Curve], plain: Curve, level: float) -> str:
    gains = {
        curve: gain.value
        for curve in remedies
        if (gain := curve.lead(plain, level)) and gain.low > 0
    }
    if not gains:
        return f"No remedy clearly helps at level {level:g}."
    best = max(gains, key=gains.__getitem__)
    parts = zip(
        *((curve.name.protocol, curve.name.defense) for curve in (best, plain)), strict=True
    )
    remedy = " with ".join(own for own, usual in parts if own != usual)
    return f"The best remedy, {remedy}, gains {gains[best]:.3f} at level {level:g}."


def rewrite_tables(results: Results, curves: list[Curve]) -> Iterator[Table]:
    """For each defence on each data set, its commonest changes to clean text."""
    for first, *_ in grouped(curves, "dataset", "defense"):
        if not (found := rewrites(results, first)) or not found.rewritten:
            continue
        text = "your text" if first.is_unlabelled else "clean text"
        command = examples_command(results, first.points[0][0].cell)
        yield Table(
            f"{first.name.dataset}: what {first.name.defense} does to {text}",
            "",
            ["as written", "becomes", "times"],
            [
                Row(_shown(old), [Entry(_shown(new)), Entry(f"{count:,}")])
                for (old, new), count in found.counts.most_common(_COMMONEST)
            ],
            (f"To list them all: {command.from_anywhere}",) if command else (),
            f"It rewrites {found.rewritten:,} of {counted(found.examples, 'text')} "
            f"({found.rewritten / found.examples:.1%}), and {found.word_share:.2%} of the words.",
        )


def _shown(text: str) -> str:
    return one_line(text[:60]) if text.strip() else "(a space)" if text else "(nothing)"


def _row(curve: Curve, plain: Curve, level: float, does_harm: bool) -> Row:
    gain, clean_gain = (None if curve is plain else curve.lead(plain, at) for at in (level, 0))
    verdict = "baseline" if curve is plain else ""
    if gain:
        verdict = "better" if gain.value > 0 else "worse"
        verdict = "too close to call" if gain.includes_zero else verdict
    verdict = "harms clean text" if does_harm else verdict
    noisy, clean = (Entry.of(figure, sign="+") for figure in (gain, clean_gain))
    return Row(
        treatment(curve), [entry(curve.score(level), curve, level), noisy, Entry(verdict), clean]
    )
