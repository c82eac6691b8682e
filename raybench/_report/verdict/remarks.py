"""The verdict's remarks on one set-up: its score, its loss, and what stands out as it fails."""

from collections.abc import Iterator

import numpy as np

from raybench._analysis.agreement import agreements
from raybench._analysis.curves import Curve
from raybench._analysis.decision import Decision
from raybench._analysis.intervals import Interval
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import changes, confidence, destinations, is_clearly_most
from raybench._analysis.results import Results
from raybench._analysis.slices import worst_slice
from raybench._analysis.summary import tolerance
from raybench._analysis.thresholds import suggested_threshold
from raybench._report.wording import agreement_verdict, clean_score, setup

#: The confidence that a finding speaks of.
SURE = 0.9


def on_loss(decision: Decision, curve: Curve) -> str:
    level = decision.level
    name = setup(curve, level)
    if not (score := curve.score(level)):
        return f"The score of {name} at level {level:g} is {curve.state(level)}"
    if (drop := curve.loss(level)) is None:
        return f"{name} scores {score.value:z.3f}"
    if drop.high <= 0:
        return f"{name} loses nothing at level {level:g}"
    # The loss could be chance, but it could also be large, so give its upper bound.
    if drop.includes_zero:
        return f"{name} may lose up to {drop.high:.3f} at level {level:g}"
    return f"{name} loses {drop.value:.3f} at level {level:g}"


def on_failures(decision: Decision, curve: Curve) -> Iterator[str]:
    results, level = decision.results, decision.level
    yield from _out_of_scope(results, curve, curve.nearest_level(level))
    if curve.name.is_real:
        yield from _predictions(curve, results.curves, level)
    if not (decision.collapsed or curve.shortfall(level)):
        yield from () if curve.name.is_real else _tolerance(curve)
        yield from _findings(results, curve, curve.nearest_level(level))


def _out_of_scope(results: Results, curve: Curve, level: float) -> Iterator[str]:
    levels = [0, level] if level and 0 in curve.points else [level]
    for metric, what in (
        ("false_rejects", "in scope are rejected"),
        ("false_accepts", "out of scope are accepted"),
    ):
        *clean, noisy = (curve.mean(tested, metric) for tested in levels)
        if noisy is not None:
            before = (
                f", against {clean[0]:.1%} without typos" if clean and clean[0] is not None else ""
            )
            name = setup(curve, level)
            yield f"At level {level:g}, {noisy:.1%} of the texts {what} by {name}{before}."
    found = suggested_threshold(results, curve, level)
    if found and sum(found.rates) < sum(found.rates_now):
        yield (
            f"A threshold of {found.threshold:g}, chosen on half of the texts, has "
            f"{found.rates[0]:.1%} false accepts and {found.rates[1]:.1%} false rejects on the "
            f"other half, against {found.rates_now[0]:.1%} and {found.rates_now[1]:.1%} now."
        )


def on_score(curve: Curve, level: float) -> Iterator[str]:
    if not (score := curve.score(level)):
        return
    name, metric = setup(curve, level), curve.task.metric_title
    sentence = f"{name} has {metric} {with_bounds(score)} at level {level:g}"
    if drop := curve.loss(level):
        change, size = ("below", drop) if drop.value >= 0 else ("above", -drop)
        sentence += f", which is {with_bounds(size)} {change} {clean_score(curve)}"
    yield f"{sentence}."


def _findings(results: Results, curve: Curve, level: float) -> Iterator[str]:
    """What stands out about the failures."""
    name = setup(curve, level)
    if curve.is_worst_case and (share := curve.condition(level, "broken_share")) is not None:
        edits, queries = (
            curve.condition(level, f"{what}_to_break") for what in ("edits", "queries")
        )
        cost = f", with {edits:.1f} edits and {queries:.0f} queries on average" if share else ""
        broke = f"{share:.0%} of the right answers of {name}"
        yield f"The search broke {broke} at level {level:g}{cost}."
    # Under `matched`, two levels differ by their training as well as by their typos.
    elif not curve.name.has_a_fit_for_each_level and (pair := Pair.of(results, curve, level)):
        broken, ways = int(pair.broken.sum()), dict(changes(pair)[:1])
        drawn = [found for found in destinations(pair) if found.is_clear][:1]
        if confidence(pair) and pair.confidence is not None:
            sure = f"had a confidence above {SURE}, so that threshold would miss them"
            ways[sure] = int(np.sum(pair.confidence[pair.broken] > SURE))
        facts = [f"{found.count:,} became {found.label}" for found in drawn]
        facts += [f"{n:,} {way}" for way, n in ways.items() if is_clearly_most(n, broken)]
        if facts:
            where = f"level {level:g}" + (" (first seed)" if curve.seeds > 1 else "")
            answers = f"{broken:,} answers of {name} that typos broke at {where}"
            yield f"Of the {answers}, {', and '.join(facts)}."
    if worst := worst_slice(results, curve, level):
        by, value, own, rest = worst
        elsewhere = f"{rest.value:.3f}" if rest.value > 0 else "nothing"
        losses = f"{own.value:.3f}, against {elsewhere} elsewhere"
        yield f"Where {by} is {value}, {name} loses {losses}."


def _predictions(real: Curve, found: list[Curve], level: float) -> Iterator[str]:
    if not (compared := list(agreements(real, found))):
        yield "To see whether the synthetic typos predict this, add `clean` to the `protocols`."
    for agreement in compared:
        curve = f"For {setup(real, level)}, the curve of {agreement.synthetic.name.noise} typos"
        if agreement.predicted:
            loss = agreement.predicted
            change = (
                f"loss of {with_bounds(loss)}"
                if loss.value >= 0
                else f"gain of {with_bounds(-loss)}"
            )
            yield f"{curve} predicts a {change}, and so {agreement_verdict(agreement)}."
        else:
            yield f"{curve} has no score at level {level:g} to compare with this."


def _tolerance(curve: Curve) -> Iterator[str]:
    if not (lost := tolerance(curve)):
        return
    top = f"{max(curve.points):g}"
    if lost.value is not None:
        high = f"beyond {top}" if lost.high is None else f"{lost.high:.1f}"
        yield (
            f"{setup(curve)} loses a tenth of its clean score by level {lost.value:.1f} "
            f"({lost.low:.1f} to {high})."
        )
    else:
        doubt = "" if lost.low is None else ", though the interval allows a larger loss"
        kept = f"keeps 90% of its clean score up to level {top}, the highest tested"
        yield f"{setup(curve)} {kept}{doubt}."


def with_bounds(interval: Interval) -> str:
    return f"{interval.value:z.3f} ({interval.low:z.3f} to {interval.high:z.3f})"
