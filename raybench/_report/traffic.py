"""The verdict on unlabelled text: how many answers typos change, and whether a defence helps.

Agreement is no accuracy, so this never ranks models.
"""

from collections.abc import Iterator

from raybench._analysis.corrections import Correction, corrections
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.decision import Decision
from raybench._analysis.intervals import Interval
from raybench._analysis.results import Results
from raybench._report.counts import NEGLIGIBLE, TOO_SMALL, per_thousand
from raybench._report.table import Entry, Row, Table
from raybench._report.wording import treatment
from raybench._tasks import EXPECTED_DROP, LEAST_CONFIDENCE
from raybench._wording import counted, one_line

_LISTED, _LONGEST_TEXT = 10, 48


def sentences(decision: Decision) -> Iterator[str]:
    """For each model: what typos change, then what each defence does about it."""
    for same_model in grouped(decision.curves, "model", "protocol", "train_level"):
        plain, *defended = sorted(same_model, key=lambda curve: curve.name.is_defended)
        yield from _loss(decision, plain)
        for curve in defended:
            yield from _defense(decision, plain, curve)


def remedy(decision: Decision) -> Curve | None:
    """The defence that clearly saves most answers, and does no harm."""
    found = {curve.name: curve for curve in decision.curves}
    savings = {
        curve: saved.value
        for curve in decision.curves
        if curve.name.is_defended and curve not in decision.harms
        if (plain := found.get(curve.name.undefended)) and not _is_negligible(plain, decision.level)
        if (saved := _saving(plain, curve, decision.level)) and saved.low > 0
    }
    return max(savings, key=savings.__getitem__, default=None)


def correction_tables(results: Results, curves: list[Curve]) -> Iterator[Table]:
    for first, *_ in grouped(curves, "dataset", "model", "protocol", "defense"):
        name = first.name
        if (
            first.is_unlabelled
            and first.name.is_defended
            and (found := corrections(results, first))
        ):
            yield Table(
                f"{name.dataset}: answers of {name.model} that {name.defense} changes",
                "Your messages as they are, the commonest first",
                ["message", "corrected", "answer", "new answer", "times"],
                list(map(_row, found[:_LISTED])),
                finding=f"It changes {counted(sum(one.count for one in found), 'answer')} today.",
            )


def _row(one: Correction) -> Row:
    text, *cells = (
        one_line(cell if len(cell) <= _LONGEST_TEXT else f"{cell[: _LONGEST_TEXT - 1]}…")
        for cell in (one.text, one.corrected, one.answer, one.new_answer, f"{one.count:,}")
    )
    return Row(text, list(map(Entry, cells)))


def _changed(curve: Curve, level: float) -> Interval | None:
    score = curve.score(level)
    return score and Interval(1 - score.value, 1 - score.high, 1 - score.low)


def _is_negligible(curve: Curve, level: float) -> bool:
    loss = _expected(curve, level) or _changed(curve, level)
    return bool(loss and loss.high < NEGLIGIBLE)


def _expected(curve: Curve, level: float) -> Interval | None:
    if any(curve.mean(one, EXPECTED_DROP) is None for one in curve.levels_behind(level)):
        return None
    return point.difference() if (point := curve.on(EXPECTED_DROP).at(level)) else None


def _loss(decision: Decision, curve: Curve) -> Iterator[str]:
    level, model = decision.level, curve.name.model
    if curve.trained or curve.name.is_defended:
        model += f", {treatment(curve, level)}"
    where = (
        f"At your traffic's level, {level:g},"
        if decision.is_at_own_level
        else f"At level {level:g},"
    )
    typos = "the worst typos" if curve.is_worst_case else "typos"
    if not (changed := _changed(curve, level)):
        yield f"The score of {model} at level {level:g} is {curve.state(level)}."
        return
    if curve.task.agrees_in_part:
        yield f"{where} {typos} take the agreement of {model} to {1 - changed.value:.3f}."
    else:
        yield f"{where} {typos} change {per_thousand(changed, f'answers of {model}')}."
    if drop := _expected(curve, level):
        yield (
            f"By its own probabilities, expect {per_thousand(drop, 'more wrong answers')}. "
            "If it is overconfident, there are fewer."
        )
    elif any(one.score and EXPECTED_DROP in one.score.record for one in curve.results):
        yield (
            "It is too unsure for an estimate of the accuracy lost: that needs probabilities that "
            f"average {LEAST_CONFIDENCE} or more for its answers."
        )
    else:
        yield "A changed answer need not be a wrong one, so less accuracy than that is lost."
    if 0 in curve.points and (floor := curve.condition(0, "self_agreement") or 1) < 1:
        yield (
            f"Its answers vary by chance: asked the same texts again, its agreement is only "
            f"{floor:.2f}. Changes up to that floor may have nothing to do with typos."
        )
    if _is_negligible(curve, level):
        yield TOO_SMALL


def _saving(plain: Curve, defended: Curve, level: float) -> Interval | None:
    """Each loss is from the curve's own level 0, so mending today's typos counts as no loss."""
    a, b, c, d = (curve.at(at) for curve in (plain, defended) for at in (0, level))
    return ((a - b) - (c - d)).difference() if a and b and c and d else None


def _defense(decision: Decision, plain: Curve, curve: Curve) -> Iterator[str]:
    name = curve.name.defense
    if (found := corrections(decision.results, curve)) is not None:
        answers = counted(sum(one.count for one in found), "answer")
        texts = decision.results.plan.datasets[curve.name.dataset].test.rows
        yield f"On your {texts:,} messages as they are, {name} changes {answers}."
    if curve in decision.harms:
        yield f"{name} is not recommended, because it rewrites many words of your text."
    elif saved := _saving(plain, curve, decision.level):
        doubt = ", which may be chance" if saved.includes_zero else ""
        gain = (
            f"{saved.value:z.3f} of agreement"
            if curve.task.agrees_in_part
            else per_thousand(saved, "answers")
        )
        yield f"Against the added typos, it saves {gain}{doubt}."
