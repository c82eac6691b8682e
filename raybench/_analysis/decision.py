"""Which set-up is best at a level of typos, and whether the evidence bears out shipping it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from raybench._analysis.contradiction import Contradiction, contradiction
from raybench._analysis.corrections import on_real_messages
from raybench._analysis.curves import Curve, State, grouped, rivals
from raybench._analysis.intervals import Interval
from raybench._analysis.ranking import Ranking, baseline, check_reach, rank
from raybench._analysis.results import Results
from raybench._analysis.rewrites import Rewrites, harm

#: Without `--at` or a level of the user's own, a study is decided at the tested level nearest this.
USUAL_LEVEL = 10
#: The same for an audit, since real traffic has fewer typos.
TRAFFIC_LEVEL = 2


@dataclass(frozen=True)
class Decision:
    """For one data set under one noise. Unless `ranking` has standings, there is no leader."""

    results: Results
    curves: list[Curve]
    level: float
    #: If so, a defence is judged by what it does to the real messages, and not by added typos.
    is_an_audit: bool = False

    @property
    def is_at_own_level(self) -> bool:
        """Whether the level is that of the user's own text, with typos that fall as theirs do."""
        first = self.curves[0]
        own = self.results.plan.own_level(first.name.dataset, first.name.noise)
        return self.level == own and not first.is_worst_case

    @cached_property
    def harms(self) -> dict[Curve, Interval | Rewrites]:
        return {curve: how for curve in self.curves if (how := harm(self.results, curve))}

    @property
    def sound(self) -> list[Curve]:
        """The set-ups that do no harm. If there are none, all, so that the best is described."""
        return [curve for curve in self.curves if curve not in self.harms] or self.curves

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [rank(alike, self.level) for alike in rivals(self.sound)]

    @property
    def ranking(self) -> Ranking:
        """The one that holds the best score of all."""
        scored = [ranking for ranking in self.rankings if ranking.standings]
        if not scored:
            return self.rankings[0]
        return max(scored, key=lambda ranking: ranking.standings[0].score.value)

    @property
    def unranked(self) -> list[tuple[Curve, State]]:
        return [pair for ranking in self.rankings for pair in ranking.unranked]

    @property
    def leader(self) -> Curve:
        return self.ranking.standings[0].curve

    @property
    def subject(self) -> Curve:
        """What the verdict describes: a study's leader, or the audited system as it is."""
        return baseline(self.options) if self.is_an_audit else self.leader

    @cached_property
    def collapsed(self) -> bool:
        seeds = self.subject.points[self.subject.nearest_level(self.level)]
        return any(map(self.results.has_collapsed, seeds))

    @cached_property
    def contradicted(self) -> Contradiction | None:
        return contradiction(self.results, self.subject)

    @property
    def options(self) -> list[Curve]:
        """The ways that the job trains and defends the leading model."""
        return [curve for curve in self.sound if curve.name.model == self.leader.name.model]

    @property
    def gain(self) -> Interval | None:
        """Of the leader over the option that does least about typos. None if it has only one."""
        return self.leader.lead(baseline(self.options), self.level) if self.options[1:] else None

    @property
    def remedy_pays(self) -> bool:
        is_a_remedy = self.leader is not baseline(self.options)
        return bool(is_a_remedy and self.gain and not self.gain.includes_zero)

    @property
    def choice(self) -> Curve | None:
        """What to ship, if anything is fit for that."""
        is_useless = self.collapsed or self.contradicted or self.subject.shortfall(self.level)
        if is_useless or self.subject in self.harms:
            return None
        if self.is_an_audit:
            return self.proven_defense or (None if self.subject.is_unlabelled else self.subject)
        return baseline(self.options) if self.gain and not self.remedy_pays else self.leader

    @property
    def proven_defense(self) -> Curve | None:
        """The one that mends most real messages, if it clearly mends more than it breaks."""
        losses = {
            curve: loss.value
            for curve in self.sound
            if (pair := on_real_messages(self.results, curve))
            if (loss := pair.comparison.loss) and loss.high < 0
        }
        return min(losses, key=losses.__getitem__, default=None)

    @property
    def is_clear(self) -> bool:
        """Whether there was a choice to make, and the intervals settle it."""
        if not self.ranking.standings or self.unranked:
            return False
        if self.is_an_audit:
            return bool(self.choice and self.proven_defense)
        if self.ranking.too_close:
            return False
        return bool(self.choice) and (len(self.ranking.standings) > 1 or self.remedy_pays)


def decisions(results: Results, at: float | None) -> Iterator[Decision]:
    if at is not None:
        check_reach(results.curves, at)
    for group in grouped(results.curves, "dataset", "noise"):
        first, name = group[0], group[0].name
        has_one_system = all(c.name.model == name.model and not c.trained for c in group)
        is_an_audit = first.is_unlabelled or (has_one_system and at is None)
        wanted = _own_level(results, first, is_an_audit) if at is None else at
        # People's own typos have one level.
        if wanted is None or not first.reaches(wanted) or name.is_real:
            usual = TRAFFIC_LEVEL if is_an_audit else USUAL_LEVEL
            wanted = first.nearest_level(usual if wanted is None else wanted)
        yield Decision(results, group, wanted, is_an_audit)


def _own_level(results: Results, curve: Curve, is_an_audit: bool) -> float | None:
    """A labelled test set may be tidier than the traffic, so its estimated level counts only where
    an audit has tested that very level."""
    names = curve.name.dataset, curve.name.noise
    level, is_estimated = results.plan.own_level(*names), results.plan.own_level_range(*names)
    is_trusted = curve.is_unlabelled or not is_estimated or (is_an_audit and level in curve.points)
    return level if is_trusted else None
