"""What stands out about a curve's failures, in a sentence or two for the verdict."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import changes, confidence
from raybench._analysis.ranking import loss
from raybench._analysis.results import Results
from raybench._analysis.slices import LENGTH, parts_by, slice_names

#: How seldom chance may produce a finding.
SIGNIFICANCE = 0.01
SURE = 0.9
#: A slice with fewer examples has too rough an interval to be singled out.
FEWEST_EXAMPLES = 30


def findings(results: Results, curve: Curve, level: float, bootstrap: Bootstrap) -> Iterator[str]:
    if curve.is_worst_case and (share := curve.condition(level, "broken_share")) is not None:
        edits, queries = (curve.condition(level, f"{one}_to_break") for one in ("edits", "queries"))
        cost = f", with {edits:.1f} edits and {queries:.0f} queries on average" if share else ""
        yield f"The search broke {share:.0%} of its right answers at level {level:g}{cost}."
    # Under `matched`, two levels differ by their training as well as by their typos.
    elif not curve.name.has_a_fit_for_each_level and (pair := Pair.of(results, curve, level)):
        yield from _how_answers_broke(pair, curve)
    yield from _worst_slice(results, curve, level, bootstrap)


def _how_answers_broke(pair: Pair, curve: Curve) -> Iterator[str]:
    broken, facts = int(pair.broken.sum()), []

    def is_clearly_most(count: int) -> bool:
        return bool(binom.sf(count - 1, broken, 0.5) < SIGNIFICANCE)

    for way, count in changes(pair)[:1]:
        if is_clearly_most(count):
            facts.append(f"{count:,} {way}")
    if confidence(pair) and pair.confidence is not None:
        sure = int(np.sum(pair.confidence[pair.broken] > SURE))
        if is_clearly_most(sure):
            facts.append(
                f"{sure:,} had a confidence above {SURE}, so that threshold would miss them"
            )
    if facts:
        where = f"level {pair.noisy.cell.test_level:g}" + (
            " (first seed)" if curve.seeds > 1 else ""
        )
        yield f"Of the {broken:,} answers that typos broke at {where}, {', and '.join(facts)}."


def _worst_slice(
    results: Results, curve: Curve, level: float, bootstrap: Bootstrap
) -> Iterator[str]:
    """The slice that most clearly loses more than the other examples, if any does."""
    compared = []
    for by in (by for by in slice_names(results, curve.name.dataset) if by != LENGTH):
        parts = parts_by(results, curve, by) or {}
        everything = np.arange(sum(map(len, parts.values())))
        for name, inside in parts.items():
            sides = inside, np.setdiff1d(everything, inside)
            if min(map(len, sides)) >= FEWEST_EXAMPLES:
                own, rest = (loss(curve, level, bootstrap.within(side)) for side in sides)
                if own and rest:
                    compared.append((_standard_errors_above(own, rest), by, name, own, rest))
    if compared:
        errors, by, name, own, rest = max(compared, key=lambda one: one[0])
        # Bonferroni's correction, since the worst of many slices is bound to look bad.
        if errors > ndtri(1 - SIGNIFICANCE / len(compared)):
            losses = f"{own.value:.3f}, against {rest.value:z.3f} elsewhere"
            yield f"Where {by} is {name}, it loses {losses}."


def _standard_errors_above(first: Interval, second: Interval) -> float:
    error = np.hypot(first.high - first.low, second.high - second.low) / (2 * ndtri(0.975))
    return float((first.value - second.value) / max(error, 1e-12))
