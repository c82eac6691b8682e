"""The answer in plain words: which model to ship at a level of typos, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rich.console import Console

from raybench._analysis.commands import Command
from raybench._analysis.corrections import on_real_messages
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.decision import Decision, decisions
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import Ranking, baseline
from raybench._analysis.results import Results
from raybench._analysis.rewrites import Rewrites
from raybench._analysis.setups import export_command
from raybench._report.verdict import counts, real_messages, remarks
from raybench._report.verdict.remarks import with_bounds
from raybench._report.wording import defense_time, finding, setup, typos
from raybench._wording import listing, one_line, printable

TO_LABEL = "To write out the changed answers, and label some:"


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    headline: str
    reasons: list[str]
    #: A sentence, and the command that exports the set-up that it names.
    export: tuple[str, Command] | None = None
    #: What to ship, if anything is fit for that.
    choice: Curve | None = None
    #: Whether labels for some of the changed answers would settle more.
    wants_labels: bool = False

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
    choice = None if _defers_to_typed_text(decision) else decision.choice
    is_sound = not (
        decision.collapsed or decision.contradicted or decision.subject.shortfall(level)
    )
    if decision.is_an_audit and is_sound:
        headline, *more = _audit(decision)
    else:
        headline, more = _headline(decision), list(_study(decision))
    reasons += more
    export = None
    if choice:
        tested = choice.nearest_level(level)
        reasons += filter(None, [defense_time(choice, tested)])
        # Always the first seed, since picking the best would let the test set choose the weights.
        command = export_command(decision.results, choice.points[tested][0].cell)
        export = (f"To ship {setup(choice, tested)}:", command) if command else None
    is_in_doubt = bool(decision.contradicted and not decision.contradicted.is_confirmed)
    wants_labels = is_in_doubt or (is_sound and _wants_labels(decision))
    return Verdict(decision, headline.removesuffix("."), reasons, export, choice, wants_labels)


def _defers_to_typed_text(decision: Decision) -> bool:
    """An audit with typed text has a verdict on those real messages, which alone gives advice."""
    name = decision.curves[0].name
    has_typed_text = decision.results.plan.datasets[name.dataset].typing is not None
    return decision.is_an_audit and has_typed_text and not name.is_real


def _wants_labels(decision: Decision) -> bool:
    pairs = (on_real_messages(decision.results, curve) for curve in decision.curves)
    plain = (curve for curve in decision.curves if not curve.name.is_defended)
    return not (
        all(pair.comparison.is_judged for pair in pairs if pair)
        and all(counts.is_judged(decision, curve) for curve in plain)
    )


def _audit(decision: Decision) -> Iterator[str]:
    """Real messages come first, and then what added typos would cost. It ranks no models."""
    choice = decision.choice
    for same_model in grouped(decision.curves, "model", "protocol", "train_level"):
        plain = baseline(same_model)
        defended = [curve for curve in same_model if curve is not plain]
        defended.sort(key=lambda curve: curve is not choice)
        for curve in () if _defers_to_typed_text(decision) else defended:
            yield from real_messages.sentences(decision, curve)
            yield _advice(decision, curve)
        if plain.is_unlabelled:
            yield from counts.without_labels(decision, plain)
        else:
            yield from counts.with_labels(decision, plain) or [
                f"{remarks.on_loss(decision, plain)}."
            ]
            yield from remarks.on_score(plain, decision.level)
            yield from _gains(plain, defended, decision.level)
            yield from remarks.on_failures(decision, plain)
        yield from counts.copied_typos(plain, plain.nearest_level(decision.level))
        yield from counts.by_chance(decision, plain)
    yield from _absent(decision)


def _advice(decision: Decision, curve: Curve) -> str:
    defense = curve.name.defense
    if curve is decision.choice:
        return f"Choose {setup(curve, decision.level)}."
    if curve in decision.harms:
        return _harm(curve, decision.harms[curve])
    if 0 not in curve.points:
        return f"Add level 0, to see what {defense} does to your messages as they are."
    pair = on_real_messages(decision.results, curve)
    if pair and (loss := pair.comparison.loss) and loss.high < 0:
        return f"So {setup(curve, decision.level)} helps too."
    if pair and not pair.comparison.differing:
        return f"So {defense} is not recommended, unless your traffic has more typos than these."
    return f"The defence {defense} is not recommended on this evidence."


def _gains(plain: Curve, defended: list[Curve], level: float) -> Iterator[str]:
    for curve in defended:
        if level and (gain := curve.lead(plain, level)):
            verb, size = ("gains", gain) if gain.value >= 0 else ("loses", -gain)
            doubt = ", which may be chance" if gain.value and gain.includes_zero else ""
            yield (
                f"Under {typos(curve)} at level {level:g}, {setup(curve)} {verb} "
                f"{with_bounds(size)} on that{doubt}."
            )


def _headline(decision: Decision) -> str:
    subject, level, best = decision.subject, decision.level, decision.ranking
    model = subject.name.model
    if decision.collapsed:
        return f"Do not ship yet: a run of {model} gives one answer to everything"
    if decision.contradicted:
        return f"Do not ship yet: {model} {decision.contradicted}"
    if shortfall := subject.shortfall(level):
        return f"Do not ship yet: {model} {finding(shortfall)}"
    if decision.is_clear:
        return f"Choose {setup(subject, level) if decision.remedy_pays else model}"
    if close := [standing.curve.name.model for standing in best.too_close]:
        return f"Too close to call between {listing([model, *close])}"
    if best.is_unopposed:
        return f"Only {model} has a score so far"
    if decision.unranked:
        return f"{model} leads, but some results are not in"
    plain = baseline(decision.options)
    return next(iter(counts.with_labels(decision, plain)), None) or remarks.on_loss(decision, plain)


def _study(decision: Decision) -> Iterator[str]:
    subject, level, plain = decision.subject, decision.level, baseline(decision.options)
    if not subject.is_unlabelled:
        yield from real_messages.sentences(decision, subject)
        yield from (
            said for said in counts.with_labels(decision, plain) if said != _headline(decision)
        )
    yield from remarks.on_score(subject, level)
    yield from counts.copied_typos(subject, subject.nearest_level(level))
    if not decision.is_an_audit:
        yield from _gaps(decision.ranking)
        yield from _remedy(decision)
        yield from _harms(decision)
    yield from remarks.on_failures(decision, subject)
    yield from counts.by_chance(decision, plain)
    yield from _shortfalls(decision.curves, subject, level)
    yield from _absent(decision)
    if decision.is_clear and subject.seeds == 1 and any(c.trained for c in decision.ranking.curves):
        yield "This rests on one seed. Add seeds to the job before acting on a small gap."


def _absent(decision: Decision) -> Iterator[str]:
    if absent := [f"{curve.name.model} ({state})" for curve, state in decision.unranked]:
        yield f"Some scores of {listing(absent)} are not in this comparison."


def _gaps(best: Ranking) -> Iterator[str]:
    leader = best.standings[0].curve.name.model
    gaps = [(other.curve.name.model, other.gap) for other in best.standings if other.gap]
    close = [(model, gap) for model, gap in gaps if gap.includes_zero]
    clear = [(model, gap) for model, gap in gaps if not gap.includes_zero]
    if close:
        (model, gap), *_ = close
        sentence = f"The lead of {leader} over {model}, {with_bounds(gap)}, could be chance."
        tied = (place.curve for place in best.standings if not place.gap or place.gap.includes_zero)
        if not any(curve.shortfall(best.level) for curve in tied):
            sentence += " Choose on speed or cost, or settle it with more test examples or seeds."
        yield sentence
    if clear:
        (model, gap), *rest = clear
        further = f", and of {listing(name for name, _ in rest)} by more" if rest else ""
        yield f"{leader} is clearly ahead of {model}, by {with_bounds(gap)}{further}."


def _remedy(decision: Decision) -> Iterator[str]:
    if not (gain := decision.gain):
        return
    leader, level, plain = decision.leader, decision.level, baseline(decision.options)
    name, same = setup(leader, level), setup(plain, level)
    if leader is plain:
        yield f"No other way to train or defend {leader.name.model} in this job scores higher."
    elif gain.includes_zero:
        advice = "" if plain.shortfall(level) else ", so the simpler set-up may do"
        yield f"The gain of {name} over {same}, {with_bounds(gain)}, may be chance{advice}."
    else:
        yield f"The remedy pays: {name} gains {with_bounds(gain)} over {same}."
        if (cost := plain.lead(leader, 0)) and cost.low > 0:
            yield f"On clean text, {name} scores {with_bounds(cost)} lower."
        # Two protocols can share a fit at this level. Keying by its description names it once.
        others = {setup(curve, level): curve for curve in decision.options}
        del others[name]
        for how, other in others.items():
            if (
                (gap := leader.lead(other, level))
                and gap.includes_zero
                and not other.shortfall(level)
            ):
                yield f"{how} scores {with_bounds(gap)} lower, which may be chance."


def _harms(decision: Decision) -> Iterator[str]:
    name = decision.leader.name
    own = {curve.name.defense: curve for curve in decision.harms if curve.name.model == name.model}
    yield from (_harm(curve, decision.harms[curve]) for curve in own.values())
    if name.is_defended and 0 not in decision.leader.points:
        yield f"Add level 0 to the job, to see whether {name.defense} harms clean text."


def _harm(curve: Curve, how: Interval | Rewrites) -> str:
    if isinstance(how, Interval):
        cause = f"it costs {curve.name.model} {with_bounds(how)} with no added typos"
    else:
        cause = f"it rewrites {how.word_share:.0%} of the words of your text"
    return f"The defence {curve.name.defense} is not recommended, because {cause}."


def _shortfalls(group: list[Curve], leader: Curve, level: float) -> Iterator[str]:
    """The figures above that rest on a system which hardly beats a constant prediction."""
    # The leader's drop and tolerance also rest on its fits at other levels.
    checked = [(curve, level) for curve in group] + [(leader, tested) for tested in leader.points]
    found = [
        f"{setup(curve, at)} {finding(shortfall)}"
        for curve, at in checked
        if (shortfall := curve.shortfall(at))
    ]
    if found:
        yield f"Note that {listing(found)}, so these figures may change once that is mended."


def unused_review_name() -> str:
    """A review may hold someone's work, so no command offers to replace one."""
    names = (f"review-{number}.csv" if number > 1 else "review.csv" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def review_command(results: Results) -> Command | None:
    return results.command("check", {"--to-review": unused_review_name()})


def print_verdicts(results: Results, at: float | None, console: Console) -> None:
    for verdict in verdicts(results, at):
        first = verdict.decision.curves[0]
        where = f"{first.name.dataset}, {typos(first)}, level {verdict.decision.level:g}"
        console.print(f"\nThe verdict for {one_line(where)}", style="bold", soft_wrap=True)
        console.print(printable(str(verdict)), soft_wrap=True)
        if verdict.wants_labels and (command := review_command(results)):
            console.print(printable(f"{TO_LABEL}\n  {command}"), soft_wrap=True)
