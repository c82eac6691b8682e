"""What added typos do, as a count of answers in 1,000 messages."""

from collections.abc import Iterator

from raybench._analysis.curves import Curve
from raybench._analysis.decision import Decision
from raybench._analysis.intervals import Interval
from raybench._analysis.replies import faults
from raybench._report.wording import setup
from raybench._tasks import COPIED
from raybench._wording import counted

#: A loss that is surely under this share of the answers is not worth a remedy.
_NEGLIGIBLE = 0.005
_TOO_SMALL = "That is too little to be worth a remedy."


def per_thousand(share: Interval, noun: str, whose: str = "") -> str:
    value, low, high = (round(1000 * bound) for bound in (share.value, share.low, share.high))
    return f"{counted(value, noun)}{whose} in 1,000 messages ({low:,} to {high:,})"


def right_or_wrong(loss: Interval) -> str:
    if round(1000 * loss.value) < 0:
        return per_thousand(-loss, "more right answer")
    return per_thousand(loss, "more wrong answer")


def with_labels(decision: Decision, curve: Curve) -> list[str]:
    """Only at the text's own level. At any other, the drop in the score says more."""
    if not decision.is_at_own_level:
        return []
    if not (loss := decision.results.figure(curve, decision.level, lambda found: found.loss)):
        return []
    name, count = setup(curve, decision.level), right_or_wrong(loss)
    return [
        f"{_at_level(decision)} {_typos(curve)} give {name} {count}.",
        *[_TOO_SMALL] * (loss.high < _NEGLIGIBLE),
    ]


def without_labels(decision: Decision, curve: Curve) -> Iterator[str]:
    results, level = decision.results, decision.level
    name, opening = setup(curve, level), f"{_at_level(decision)} {_typos(curve)}"
    if not (agreement := curve.score(level)):
        yield f"The agreement of {name} at level {level:g} is {curve.state(level)}."
        return
    changed = results.figure(curve, level, lambda found: found.changed)
    if curve.task.agrees_in_part or not changed:
        yield f"{opening} take the agreement of {name} to {agreement.value:.3f}."
    else:
        yield f"{opening} change {per_thousand(changed, 'answer', f' of {name}')}."
    drop = results.expected_drop(curve, level)
    if drop:
        yield f"By your labels, those typos give {name} {right_or_wrong(drop)}."
    if (loss := drop or changed) and loss.high < _NEGLIGIBLE:
        yield _TOO_SMALL
    elif not drop:
        yield "A changed answer need not be a wrong one: only labels can tell the loss."
    elif not is_judged(decision, curve):
        yield "Too few of the answers that they change have labels, so that range is wide."


def is_judged(decision: Decision, curve: Curve) -> bool:
    """Whether there are labels enough for the answers that typos change."""
    levels = curve.levels_behind(decision.level)
    found = (seed for level in levels for seed in decision.results.under_typos(curve, level))
    return all(comparison.is_judged for comparison in found)


def by_chance(decision: Decision, curve: Curve) -> Iterator[str]:
    found = decision.results.under_typos(curve, curve.nearest_level(decision.level))
    if found and (own := found[0].own_change):
        apart = "is not counted above" if curve.is_unlabelled else "mends as many as it breaks"
        yield (
            f"The answers of {setup(curve, decision.level)} vary by chance: asked "
            f"{own.asked:,} texts again, it changed {own.changed:,}."
            + ("" if curve.task.agrees_in_part else f" What it does by itself {apart}.")
        )


def copied_typos(curve: Curve, level: float) -> Iterator[str]:
    """A call whose argument has the user's typo counts as right, though it may well not work."""
    share, score = faults(curve.points[level], "failures").get(COPIED), curve.mean(level)
    if share and score is not None:
        first = curve.points[level][0].prediction
        count = round(share * first.record["n"]) if first else 0
        yield (
            f"At level {level:g}, {count:,} of the answers of {setup(curve, level)} count as right "
            f"only through a typo that is copied into a value. Its {curve.task.metric_title} is "
            f"{score:.3f} with them, and {score - share:z.3f} without."
        )


def _at_level(decision: Decision) -> str:
    name, level = decision.curves[0].name, decision.level
    if not decision.is_at_own_level:
        return f"At level {level:g},"
    if bounds := decision.results.plan.own_level_range(name.dataset, name.noise):
        return f"At your text's level, an estimated {level:g} ({bounds[0]:g} to {bounds[1]:g}),"
    return f"At your text's level, {level:g},"


def _typos(curve: Curve) -> str:
    if curve.is_worst_case:
        return "the worst typos"
    return "the real typos" if curve.name.is_real else f"added {curve.name.noise} typos"
