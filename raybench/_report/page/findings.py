"""The sentences that open the page's sections."""

from collections.abc import Iterator

from raybench._analysis.agreement import agreements
from raybench._analysis.breakage import ClassDrop
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.decision import Decision
from raybench._analysis.ranking import baseline
from raybench._report.wording import agreement_verdict, setup, typos
from raybench._wording import counted


def of_curves(decided: list[Decision]) -> Iterator[str]:
    """How far each leading model falls over all the levels, without a remedy."""
    for curve in (baseline(decision.options) for decision in decided if decision.ranking.standings):
        first, last = min(curve.points), max(curve.points)
        start, end = curve.mean(first), curve.mean(last)
        if first < last and start is not None and end is not None:
            yield (
                f"On {curve.name.dataset} with {typos(curve)}, the {curve.task.metric_title} of "
                f"{setup(curve)} goes from {start:z.3f} at level "
                f"{first:g} to {end:z.3f} at level {last:g}."
            )


def of_scores(found: list[Curve]) -> Iterator[str]:
    """The largest drop on each data set."""
    for same_data in grouped(found, "dataset"):
        drops = {(c, k): drop.value for c in same_data for k in c.points if (drop := c.loss(k))}
        if drops and max(drops.values()) <= 0:
            yield f"On {same_data[0].name.dataset}, no score drops."
        elif drops:
            curve, level = worst = max(drops, key=drops.__getitem__)
            yield (
                f"On {curve.name.dataset}, the largest drop is {drops[worst]:z.3f}: that of "
                f"{setup(curve, level)}, under {typos(curve)} at level {level:g}."
            )


def of_real_typos(found: list[Curve]) -> Iterator[str]:
    for real in (curve for curve in found if curve.name.is_real and not curve.name.is_defended):
        if lost := real.loss(max(real.points)):
            curves = "".join(
                f" The curve of {typos(agreement.synthetic)} {agreement_verdict(agreement)}."
                for agreement in agreements(real, found)
            )
            name = real.name
            cost = f"{lost.value:.3f}" if lost.value > 0 else "nothing"
            yield f"Real typos cost {name.model} {cost} on {name.dataset}.{curves}"


def of_tokens(found: list[Curve]) -> Iterator[str]:
    """The largest growth on each data set, and the most that is cut off."""
    for same_data in grouped(found, "dataset"):
        growth, cut = (
            [(value, c.name.model, k) for c in same_data for k, value in c.by_level(name).items()]
            for name in ("token_ratio", "truncated_share")
        )
        if growth:
            (ratio, model, level), (share, *_) = max(growth), max(cut, default=(0,))
            yield (
                f"On {same_data[0].name.dataset}, {model} reads {ratio:.1f} times the tokens at "
                f"level {level:g}. "
                + (
                    f"Up to {share:.1%} of the texts are cut short."
                    if share
                    else "No text is cut short."
                )
            )


def of_classes(drops: list[ClassDrop]) -> str:
    worst = drops[0]
    if worst.noisy >= worst.clean:
        return "None of them loses anything."
    fall = f"from {worst.clean:.3f} to {worst.noisy:.3f}"
    return f"{worst.name} falls most: {fall}, on {counted(worst.support, 'example')}."
