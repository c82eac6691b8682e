"""The answer in plain words: which model to ship at a level of typos, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass

from raybench._analysis.agreement import agreements
from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.cautions import has_collapsed
from raybench._analysis.curves import Curve, CurveName, curves, grouped, rivals
from raybench._analysis.findings import findings
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import Ranking, baseline, check_reach, lead, loss, rank
from raybench._analysis.results import Results
from raybench._analysis.rewrites import harm
from raybench._analysis.setups import export_command
from raybench._analysis.summary import summarise
from raybench._analysis.wording import clean_score, defense_time, listing, treatment

#: Without `--at`, the verdict is for the tested level that is nearest to this.
USUAL_LEVEL = 10


@dataclass(frozen=True)
class Verdict:
    """For one data set under one noise."""

    curves: list[Curve]
    #: The ranking that holds the best score of all.
    ranking: Ranking
    #: Whether the headline is a recommendation that the intervals bear out.
    decided: bool
    headline: str
    reasons: list[str]
    #: A sentence, and the command that exports the set-up that it names.
    export: tuple[str, str] | None = None

    def __str__(self) -> str:
        command = ["{}\n  {}".format(*self.export)] if self.export else []
        return "\n".join([f"{self.headline}.", *self.reasons, *command])


@dataclass(frozen=True)
class Gain:
    size: Interval
    #: The set-up that does least about typos.
    over: Curve


def verdicts(results: Results, at: float | None, bootstrap: Bootstrap) -> list[Verdict]:
    found = curves(results)
    if at is not None:
        check_reach(found, at)
    groups = grouped(found, "dataset", "noise")
    return [_verdict(results, group, found, at, bootstrap) for group in groups]


def nearest_level(curve: Curve, level: float) -> float:
    """The nearest tested level that has typos, if any has."""
    return min(curve.points, key=lambda tested: (not tested, abs(tested - level)))


def _verdict(
    results: Results, group: list[Curve], found: list[Curve], at: float | None, bootstrap: Bootstrap
) -> Verdict:
    reasons = []
    level = nearest_level(group[0], USUAL_LEVEL if at is None else at)
    # People's own typos have one level.
    at = None if group[0].name.is_real else at
    if at is not None and group[0].reaches(at):
        level = at
    elif at is not None:
        reasons.append(f"This noise does not reach level {at:g}, so this is for level {level:g}.")
    harms = {curve.name: how for curve in group if (how := harm(results, curve, group, bootstrap))}
    # Where every set-up does harm, the best is still described, but is not recommended.
    sound = [curve for curve in group if curve.name not in harms] or group
    every = [rank(alike, level, bootstrap) for alike in rivals(sound)]
    if not (scored := [one for one in every if one.standings]):
        states = listing(state for one in every for _, state in one.unranked)
        reasons.append(f"Every score at level {level:g} is {states.replace(' and ', ' or ')}.")
        return Verdict(group, every[0], False, "No verdict yet", reasons)

    best = max(scored, key=lambda one: one.standings[0].score.value)
    leader = best.standings[0].curve
    absent = [f"{c.name.model} ({state})" for one in every for c, state in one.unranked]
    collapsed = any(has_collapsed(results, r) for r in leader.points[nearest_level(leader, level)])
    options = [curve for curve in sound if curve.name.model == leader.name.model]
    gain = _gain(leader, options, level, bootstrap)
    remedy_pays = gain is not None and gain.over is not leader and not gain.size.includes_zero
    shortfall = leader.shortfall(level)
    does_harm = leader.name in harms
    in_doubt = does_harm or collapsed or shortfall or absent or _too_close(best)
    has_choice = len(best.standings) > 1 or remedy_pays
    decided = has_choice and not in_doubt

    model = leader.name.model
    if decided:
        headline = (
            f"Choose {model}, {treatment(leader, level)}" if remedy_pays else f"Choose {model}"
        )
    elif collapsed:
        headline = f"Do not ship yet: a run of {model} gives one answer to everything"
    elif shortfall:
        headline = f"Do not ship yet: {model} {shortfall.finding}"
    else:
        headline = _undecided(best, bootstrap, complete=not absent)
    reasons += [*_score(best, bootstrap), *_gaps(best), *_remedy(leader, gain, level)]
    if remedy_pays:
        reasons += _remedy_caveats(leader, options, level, bootstrap)
    reasons += _harms(harms, leader)
    if leader.name.is_real:
        reasons += _predictions(leader, found, level, bootstrap)
    elif not shortfall:
        reasons += _tolerance(leader, bootstrap)
    if not (collapsed or shortfall):
        reasons += findings(results, leader, nearest_level(leader, level), bootstrap)
    reasons += _shortfalls(group, leader, level)
    if absent:
        reasons.append(f"Some scores of {listing(absent)} are not in this comparison.")
    if decided and leader.seeds == 1 and any(curve.trained for curve in best.curves):
        reasons.append("This rests on one seed. Add seeds to the job before acting on a small gap.")
    if collapsed or shortfall or does_harm:
        return Verdict(group, best, decided, headline, reasons)
    choice = gain.over if gain and not remedy_pays else leader
    reasons += filter(None, [defense_time(choice, nearest_level(choice, level))])
    return Verdict(group, best, decided, headline, reasons, _export(results, choice, level))


def _harms(harms: dict[CurveName, str], leader: Curve) -> Iterator[str]:
    own = {name.defense: how for name, how in harms.items() if name.model == leader.name.model}
    for defense, how in own.items():
        yield f"The defence {defense} is not recommended, because {how}."
    if leader.name.is_defended and 0 not in leader.points:
        yield f"Add level 0 to the job, to see whether {leader.name.defense} harms clean text."


def _export(results: Results, choice: Curve, level: float) -> tuple[str, str] | None:
    """Always the first seed, since picking the best would let the test set choose the weights."""
    tested = nearest_level(choice, level)
    command = export_command(results, choice.points[tested][0].cell)
    sentence = f"To ship {choice.name.model}, {treatment(choice, tested)}:"
    return (sentence, command) if command else None


def _too_close(best: Ranking) -> list[str]:
    return [one.curve.name.model for one in best.standings if one.gap and one.gap.includes_zero]


def _undecided(best: Ranking, bootstrap: Bootstrap, *, complete: bool) -> str:
    leader = best.standings[0]
    model = leader.curve.name.model
    if close := _too_close(best):
        return f"Too close to call between {listing([model, *close])}"
    if leader.is_unopposed:
        return f"Only {model} has a score so far"
    if not complete:
        return f"{model} leads, but some results are not in"
    if (drop := loss(leader.curve, best.level, bootstrap)) is None:
        return f"{model} scores {leader.score.value:z.3f}"
    if drop.high <= 0:
        return f"{model} loses nothing at level {best.level:g}"
    # The loss could be chance, but it could also be large, so give its upper bound.
    if drop.includes_zero:
        return f"{model} may lose up to {drop.high:.3f} at level {best.level:g}"
    return f"{model} loses {drop.value:.3f} at level {best.level:g}"


def _score(best: Ranking, bootstrap: Bootstrap) -> Iterator[str]:
    leader, level = best.standings[0], best.level
    curve = leader.curve
    sentence = (
        f"{curve.name.model}, {treatment(curve, level)}, has {curve.task.metric_title} "
        f"{_with_bounds(leader.score)} at level {level:g}."
    )
    if drop := loss(curve, level, bootstrap):
        change = "below" if drop.value >= 0 else "above"
        size = drop if drop.value >= 0 else Interval(-drop.value, -drop.high, -drop.low)
        sentence += f" That is {_with_bounds(size)} {change} {clean_score(curve)}."
    yield sentence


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


def _gain(leader: Curve, options: list[Curve], level: float, bootstrap: Bootstrap) -> Gain | None:
    """None unless the job tries several set-ups of the leading model."""
    plain = baseline(options)
    size = lead(leader, plain, level, bootstrap)
    return Gain(size, plain) if options[1:] and size else None


def _remedy(leader: Curve, gain: Gain | None, level: float) -> Iterator[str]:
    if gain is None:
        return
    plain = f"the same model {treatment(gain.over, level)}"
    if leader is gain.over:
        yield "None of the job's other ways to train or defend it scores higher."
    elif gain.size.includes_zero:
        advice = "" if gain.over.shortfall(level) else ", so the simpler set-up may do"
        yield f"Its gain over {plain}, {_with_bounds(gain.size)}, is too close to call{advice}."
    else:
        yield f"The remedy pays: it gains {_with_bounds(gain.size)} over {plain}."


def _remedy_caveats(
    leader: Curve, options: list[Curve], level: float, bootstrap: Bootstrap
) -> Iterator[str]:
    """What a remedy that pays costs on clean text, and the others that may pay as well."""
    if (cost := lead(baseline(options), leader, 0, bootstrap)) and cost.low > 0:
        yield f"On clean text it costs {_with_bounds(cost)}."
    # Two protocols can share a fit at this level. Keying by its description names it once.
    for how, other in {treatment(curve, level): curve for curve in options}.items():
        gap = lead(leader, other, level, bootstrap)
        is_another = how != treatment(leader, level)
        if gap and gap.includes_zero and is_another and not other.shortfall(level):
            yield f"Another set-up may do as well, at {_with_bounds(gap)} behind: {how}."


def _shortfalls(group: list[Curve], leader: Curve, level: float) -> Iterator[str]:
    """The figures above that rest on a system which hardly beats a constant prediction."""
    # The leader's drop and tolerance also rest on its fits at other levels.
    checked = [(curve, level) for curve in group] + [(leader, tested) for tested in leader.points]
    found = [
        f"{curve.name.model} ({treatment(curve, at)}) {shortfall.finding}"
        for curve, at in checked
        if (shortfall := curve.shortfall(at))
    ]
    if found:
        yield f"Note that {listing(found)}, so these figures may change once that is mended."


def _predictions(
    real: Curve, found: list[Curve], level: float, bootstrap: Bootstrap
) -> Iterator[str]:
    if not (compared := list(agreements(real, found, bootstrap))):
        yield "To see whether the synthetic typos predict this, add `clean` to the `protocols`."
    for one in compared:
        curve = f"The curve of {one.synthetic.name.noise} typos"
        if one.predicted:
            yield f"{curve} predicts a loss of {_with_bounds(one.predicted)}, and so {one.verdict}."
        else:
            yield f"{curve} has no score at level {level:g} to compare with this."


def _tolerance(curve: Curve, bootstrap: Bootstrap) -> Iterator[str]:
    if not (tolerance := summarise(curve, bootstrap).tolerance):
        return
    clean = clean_score(curve)
    top = f"{max(curve.points):g}"
    if tolerance.value is not None:
        high = f"beyond {top}" if tolerance.high is None else f"{tolerance.high:.1f}"
        yield (
            f"It has lost 10% of {clean} by about level {tolerance.value:.1f} "
            f"({tolerance.low:.1f} to {high})."
        )
    else:
        doubt = "" if tolerance.low is None else ", though the interval allows a larger loss"
        yield f"It keeps 90% of {clean} up to level {top}, the highest tested{doubt}."


def _with_bounds(interval: Interval) -> str:
    return f"{interval.value:z.3f} ({interval.low:z.3f} to {interval.high:z.3f})"
