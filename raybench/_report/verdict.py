"""The answer in plain words: which model to ship at a level of typos, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.console import Console

from raybench._analysis.agreement import agreements
from raybench._analysis.commands import Command
from raybench._analysis.curves import Curve
from raybench._analysis.decision import Decision, decisions
from raybench._analysis.intervals import Interval
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import changes, confidence, destinations, is_clearly_most
from raybench._analysis.ranking import Ranking, baseline
from raybench._analysis.results import Results
from raybench._analysis.setups import export_command
from raybench._analysis.slices import worst_slice
from raybench._analysis.summary import tolerance
from raybench._analysis.thresholds import suggested_threshold
from raybench._report import traffic
from raybench._report.counts import NEGLIGIBLE, TOO_SMALL, lost_answers, per_thousand
from raybench._report.wording import (
    agreement_verdict,
    clean_score,
    defense_time,
    finding,
    treatment,
    typos,
)
from raybench._wording import listing, one_line, printable

#: The confidence that a finding speaks of.
SURE = 0.9


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    headline: str
    reasons: list[str]
    #: A sentence, and the command that exports the set-up that it names.
    export: tuple[str, Command] | None = None
    #: What to ship, if anything is fit for that.
    choice: Curve | None = None

    def __str__(self) -> str:
        command = ["{}\n  {}".format(*self.export)] if self.export else []
        return "\n".join([f"{self.headline}.", *self.reasons, *command])


def verdicts(results: Results, at: float | None) -> list[Verdict]:
    return [_verdict(decision, at) for decision in decisions(results, at)]


def _verdict(decision: Decision, at: float | None) -> Verdict:
    level, reasons = decision.level, []
    if at not in (None, level) and not decision.curves[0].name.is_real:
        reasons.append(f"This noise does not reach level {at:g}, so this is for level {level:g}.")
    if not decision.ranking.standings:
        states = listing(state for _, state in decision.unranked).replace(" and ", " or ")
        reasons.append(f"Every score at level {level:g} is {states}.")
        return Verdict(decision, "No verdict yet", reasons)
    if decision.leader.is_unlabelled and not decision.collapsed:
        headline, *more = traffic.sentences(decision)
        headline, choice = headline.removesuffix("."), traffic.remedy(decision)
    else:
        headline, choice, more = _headline(decision), decision.choice, list(_reasons(decision))
    reasons += more
    if not choice:
        return Verdict(decision, headline, reasons)
    tested = choice.nearest_level(level)
    reasons += filter(None, [defense_time(choice, tested)])
    # Always the first seed, since picking the best would let the test set choose the weights.
    command = export_command(decision.results, choice.points[tested][0].cell)
    sentence = f"To ship {choice.name.model}, {treatment(choice, tested)}:"
    return Verdict(decision, headline, reasons, (sentence, command) if command else None, choice)


def _headline(decision: Decision) -> str:
    leader, level, best = decision.leader, decision.level, decision.ranking
    model = leader.name.model
    if decision.is_clear:
        return f"Choose {model}" + (f", {treatment(leader, level)}" if decision.remedy_pays else "")
    if decision.collapsed:
        return f"Do not ship yet: a run of {model} gives one answer to everything"
    if shortfall := leader.shortfall(level):
        return f"Do not ship yet: {model} {finding(shortfall)}"
    if close := [one.curve.name.model for one in best.too_close]:
        return f"Too close to call between {listing([model, *close])}"
    if best.is_unopposed:
        return f"Only {model} has a score so far"
    if decision.unranked:
        return f"{model} leads, but some results are not in"
    if (drop := leader.loss(level)) is None:
        return f"{model} scores {best.standings[0].score.value:z.3f}"
    if count := _count(decision, leader):
        return count
    if drop.high <= 0:
        return f"{model} loses nothing at level {level:g}"
    # The loss could be chance, but it could also be large, so give its upper bound.
    if drop.includes_zero:
        return f"{model} may lose up to {drop.high:.3f} at level {level:g}"
    return f"{model} loses {drop.value:.3f} at level {level:g}"


def _reasons(decision: Decision) -> Iterator[str]:
    results, leader, level = decision.results, decision.leader, decision.level
    plain = baseline(decision.options)
    if (count := _count(decision, plain)) and count != _headline(decision):
        yield f"{count}."
    if count and (lost := lost_answers(plain, level)) and lost.high < NEGLIGIBLE:
        yield TOO_SMALL
    yield _score(decision.ranking)
    yield from _out_of_scope(results, leader, leader.nearest_level(level))
    yield from _gaps(decision.ranking)
    yield from _remedy(decision)
    yield from _harms(decision)
    if leader.name.is_real:
        yield from _predictions(leader, results.curves, level)
    elif not leader.shortfall(level):
        yield from _tolerance(leader)
    if not (decision.collapsed or leader.shortfall(level)):
        yield from _findings(results, leader, leader.nearest_level(level))
    yield from _shortfalls(decision.curves, leader, level)
    if absent := [f"{curve.name.model} ({state})" for curve, state in decision.unranked]:
        yield f"Some scores of {listing(absent)} are not in this comparison."
    if decision.is_clear and leader.seeds == 1 and any(c.trained for c in decision.ranking.curves):
        yield "This rests on one seed. Add seeds to the job before acting on a small gap."


def _count(decision: Decision, curve: Curve) -> str | None:
    if not decision.is_at_own_level or not (lost := lost_answers(curve, decision.level)):
        return None
    count = per_thousand(lost, "more wrong answers")
    return f"At your text's level, {decision.level:g}, {curve.name.model} gives {count}"


def _out_of_scope(results: Results, curve: Curve, level: float) -> Iterator[str]:
    levels = [0, level] if level and 0 in curve.points else [level]
    for metric, what in (
        ("false_rejects", "in scope are rejected"),
        ("false_accepts", "out of scope are accepted"),
    ):
        *clean, noisy = (curve.mean(one, metric) for one in levels)
        if noisy is not None:
            before = (
                f", against {clean[0]:.1%} without typos" if clean and clean[0] is not None else ""
            )
            yield f"At level {level:g}, {noisy:.1%} of the texts {what}{before}."
    found = suggested_threshold(results, curve, level)
    if found and sum(found.rates) < sum(found.rates_now):
        yield (
            f"A threshold of {found.threshold:g}, chosen on half of the texts, has "
            f"{found.rates[0]:.1%} false accepts and {found.rates[1]:.1%} false rejects on the "
            f"other half, against {found.rates_now[0]:.1%} and {found.rates_now[1]:.1%} now."
        )


def _score(best: Ranking) -> str:
    leader, level = best.standings[0], best.level
    curve = leader.curve
    sentence = (
        f"{curve.name.model}, {treatment(curve, level)}, has {curve.task.metric_title} "
        f"{_with_bounds(leader.score)} at level {level:g}."
    )
    if drop := curve.loss(level):
        change = "below" if drop.value >= 0 else "above"
        size = drop if drop.value >= 0 else Interval(-drop.value, -drop.high, -drop.low)
        sentence += f" That is {_with_bounds(size)} {change} {clean_score(curve)}."
    return sentence


def _gaps(best: Ranking) -> Iterator[str]:
    gaps = [(one.curve.name.model, one.gap) for one in best.standings if one.gap]
    close = [(model, gap) for model, gap in gaps if gap.includes_zero]
    clear = [(model, gap) for model, gap in gaps if not gap.includes_zero]
    if close:
        (model, gap), *_ = close
        sentence = f"Its lead over {model}, {_with_bounds(gap)}, could be chance."
        tied = (one.curve for one in best.standings if not one.gap or one.gap.includes_zero)
        if not any(curve.shortfall(best.level) for curve in tied):
            sentence += " Choose on speed or cost, or settle it with more test examples or seeds."
        yield sentence
    if clear:
        (model, gap), *rest = clear
        further = f", and of {listing(name for name, _ in rest)} by more" if rest else ""
        yield f"It is clearly ahead of {model}, by {_with_bounds(gap)}{further}."


def _remedy(decision: Decision) -> Iterator[str]:
    if not (gain := decision.gain):
        return
    leader, level, plain = decision.leader, decision.level, baseline(decision.options)
    same = f"the same model {treatment(plain, level)}"
    if leader is plain:
        yield "None of the job's other ways to train or defend it scores higher."
    elif gain.includes_zero:
        advice = "" if plain.shortfall(level) else ", so the simpler set-up may do"
        yield f"Its gain over {same}, {_with_bounds(gain)}, is too close to call{advice}."
    else:
        yield f"The remedy pays: it gains {_with_bounds(gain)} over {same}."
        if (cost := plain.lead(leader, 0)) and cost.low > 0:
            yield f"On clean text it costs {_with_bounds(cost)}."
        # Two protocols can share a fit at this level. Keying by its description names it once.
        others = {treatment(curve, level): curve for curve in decision.options}
        del others[treatment(leader, level)]
        for how, other in others.items():
            if (
                (gap := leader.lead(other, level))
                and gap.includes_zero
                and not other.shortfall(level)
            ):
                yield f"When {how}, it scores {_with_bounds(gap)} lower, which may be chance."


def _harms(decision: Decision) -> Iterator[str]:
    name = decision.leader.name
    own = {c.name.defense: how for c, how in decision.harms.items() if c.name.model == name.model}
    for defense, how in own.items():
        if isinstance(how, Interval):
            cause = f"it costs {_with_bounds(how)} on clean text"
        else:
            cause = f"it rewrites {how.word_share:.0%} of the words of the clean text"
        yield f"The defence {defense} is not recommended, because {cause}."
    if name.is_defended and 0 not in decision.leader.points:
        yield f"Add level 0 to the job, to see whether {name.defense} harms clean text."


def _findings(results: Results, curve: Curve, level: float) -> Iterator[str]:
    """What stands out about the failures."""
    if curve.is_worst_case and (share := curve.condition(level, "broken_share")) is not None:
        edits, queries = (curve.condition(level, f"{one}_to_break") for one in ("edits", "queries"))
        cost = f", with {edits:.1f} edits and {queries:.0f} queries on average" if share else ""
        yield f"The search broke {share:.0%} of its right answers at level {level:g}{cost}."
    # Under `matched`, two levels differ by their training as well as by their typos.
    elif not curve.name.has_a_fit_for_each_level and (pair := Pair.of(results, curve, level)):
        broken, counts = int(pair.broken.sum()), dict(changes(pair)[:1])
        drawn = [one for one in destinations(pair) if one.is_clear][:1]
        if confidence(pair) and pair.confidence is not None:
            sure = f"had a confidence above {SURE}, so that threshold would miss them"
            counts[sure] = int(np.sum(pair.confidence[pair.broken] > SURE))
        facts = [f"{one.count:,} became {one.label}" for one in drawn]
        facts += [f"{n:,} {way}" for way, n in counts.items() if is_clearly_most(n, broken)]
        if facts:
            where = f"level {level:g}" + (" (first seed)" if curve.seeds > 1 else "")
            yield f"Of the {broken:,} answers that typos broke at {where}, {', and '.join(facts)}."
    if worst := worst_slice(results, curve, level):
        by, name, own, rest = worst
        losses = f"{own.value:.3f}, against {rest.value:z.3f} elsewhere"
        yield f"Where {by} is {name}, it loses {losses}."


def _shortfalls(group: list[Curve], leader: Curve, level: float) -> Iterator[str]:
    """The figures above that rest on a system which hardly beats a constant prediction."""
    # The leader's drop and tolerance also rest on its fits at other levels.
    checked = [(curve, level) for curve in group] + [(leader, tested) for tested in leader.points]
    found = [
        f"{curve.name.model} ({treatment(curve, at)}) {finding(shortfall)}"
        for curve, at in checked
        if (shortfall := curve.shortfall(at))
    ]
    if found:
        yield f"Note that {listing(found)}, so these figures may change once that is mended."


def _predictions(real: Curve, found: list[Curve], level: float) -> Iterator[str]:
    if not (compared := list(agreements(real, found))):
        yield "To see whether the synthetic typos predict this, add `clean` to the `protocols`."
    for one in compared:
        curve = f"The curve of {one.synthetic.name.noise} typos"
        if one.predicted:
            loss = _with_bounds(one.predicted)
            yield f"{curve} predicts a loss of {loss}, and so {agreement_verdict(one)}."
        else:
            yield f"{curve} has no score at level {level:g} to compare with this."


def _tolerance(curve: Curve) -> Iterator[str]:
    if not (lost := tolerance(curve)):
        return
    clean = clean_score(curve)
    top = f"{max(curve.points):g}"
    if lost.value is not None:
        high = f"beyond {top}" if lost.high is None else f"{lost.high:.1f}"
        yield (
            f"It has lost 10% of {clean} by about level {lost.value:.1f} "
            f"({lost.low:.1f} to {high})."
        )
    else:
        doubt = "" if lost.low is None else ", though the interval allows a larger loss"
        yield f"It keeps 90% of {clean} up to level {top}, the highest tested{doubt}."


def _with_bounds(interval: Interval) -> str:
    return f"{interval.value:z.3f} ({interval.low:z.3f} to {interval.high:z.3f})"


def print_verdicts(results: Results, at: float | None, console: Console) -> None:
    for verdict in verdicts(results, at):
        first = verdict.decision.curves[0]
        where = f"{first.name.dataset}, {typos(first)}, level {verdict.decision.level:g}"
        console.print(f"\nThe verdict for {one_line(where)}", style="bold", soft_wrap=True)
        console.print(printable(str(verdict)), soft_wrap=True)
