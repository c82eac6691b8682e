"""The job's checks, held against the mean over seeds."""

from dataclasses import astuple, dataclass
from operator import eq

from raybench._analysis.curves import Curve, State
from raybench._analysis.intervals import Interval
from raybench._analysis.results import Results
from raybench._errors import InputError, suggest
from raybench._job import Check
from raybench._tasks import LOSSES

_SELECTORS = ("dataset", "model", "noise", "protocol", "defense")
#: 0.93 - 0.90 is a little more than 0.03 in floating point.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Measurement:
    """One curve's figures for one check. A figure that the check does not limit is None."""

    curve: Curve
    state: State
    drop: float | None = None
    score: float | None = None
    #: By how much it is worse than the baseline.
    gap: Interval | None = None
    #: How far inside the nearest limit the figures are.
    slack: float = float("-inf")

    @property
    def passed(self) -> bool:
        return self.slack >= -_ROUNDING


@dataclass(frozen=True)
class Outcome:
    check: Check
    #: One for each curve that the check matches, the worst first.
    measurements: list[Measurement]

    @property
    def passed(self) -> bool:
        return self.measurements[0].passed


def run_checks(checks: list[Check], results: Results) -> list[Outcome]:
    if not checks:
        raise InputError(
            "the job has no `checks`. Add one, such as `checks: [{level: 5, max_drop: 0.03}]`."
        )
    found, outcomes = results.curves, []
    for index, check in enumerate(checks):
        where = f"checks[{index}]"
        measurements = [
            _measure(check, curve, _baseline(check, curve, found, where))
            for curve in _matching(check, found, where)
        ]
        outcomes.append(Outcome(check, sorted(measurements, key=lambda one: one.slack)))
    return outcomes


def _matching(check: Check, found: list[Curve], where: str) -> list[Curve]:
    for key in _SELECTORS:
        if (wanted := getattr(check, key)) is not None:
            names = dict.fromkeys(getattr(curve.name, key) for curve in found)
            found = [curve for curve in found if getattr(curve.name, key) == wanted]
            if not found:
                raise InputError(
                    f"{where}.{key}: {wanted!r} matches no result. {suggest(wanted, names)}"
                )
    if check.baseline and not (found := [c for c in found if c.name.model != check.baseline]):
        raise InputError(f"{where}.baseline: there is no other model to compare with it.")
    for metrics in {curve.task.metrics for curve in found}:
        if check.metric and check.metric not in metrics:
            raise InputError(
                f"{where}.metric: {check.metric!r} is not measured for all that the check matches. "
                + suggest(check.metric, metrics)
            )
    levels = sorted({level for curve in found for level in curve.points})
    if check.level not in levels:
        raise InputError(
            f"{where}.level: {check.level:g} is not tested. Add it to `noise.levels`, "
            f"or choose from: {', '.join(f'{level:g}' for level in levels)}."
        )
    found = [curve for curve in found if check.level in curve.points]
    if check.max_drop is not None and not check.level:
        raise InputError(
            f"{where}.max_drop: nothing drops at level 0. Raise `level`, or use `min_score`."
        )
    if check.max_drop is not None and not all(0 in curve.points for curve in found):
        raise InputError(
            f"{where}.max_drop: a drop is measured from level 0. Add 0 to `noise.levels`."
        )
    return found


def _baseline(check: Check, curve: Curve, found: list[Curve], where: str) -> Curve | None:
    """The baseline's curve on the same data and noise that is most like this one."""
    if not check.baseline:
        return None
    name = curve.name
    others = [c for c in found if (c.name.dataset, c.name.noise) == (name.dataset, name.noise)]
    if not (own := [one for one in others if one.name.model == check.baseline]):
        models = dict.fromkeys(one.name.model for one in others)
        raise InputError(
            f"{where}.baseline: {check.baseline!r} is not tested on {name.dataset}. "
            + suggest(check.baseline, models)
        )
    return max(own, key=lambda one: sum(map(eq, astuple(one.name), astuple(name))))


def _measure(check: Check, curve: Curve, baseline: Curve | None) -> Measurement:
    metric = check.metric or curve.task.metrics[0]
    worse = -1 if metric in LOSSES else 1
    needed = [(curve, check.level)]
    needed += [(curve, 0)] if check.max_drop is not None else []
    needed += [(baseline, check.level)] if baseline else []
    for one, level in needed:
        if one.mean(level, metric) is None:
            return Measurement(curve, "undefined" if (why := one.state(level)) == "done" else why)
    score, *others = (float(one.mean(level, metric) or 0) for one, level in needed)
    drop, gap, slacks = None, None, []
    if check.max_drop is not None:
        drop = worse * (others[0] - score)
        slacks.append(check.max_drop - drop)
    if baseline:
        first, second = (baseline.on(metric), curve.on(metric))[::worse]
        gap = first.lead(second, check.level)
        slacks.append((check.max_gap or 0) - worse * (others[-1] - score))
    if check.min_score is not None:
        slacks.append(score - check.min_score)
    shown = None if check.min_score is None else score
    return Measurement(curve, "done", drop, shown, gap, min(slacks))
