"""The job's checks, held against the mean over seeds."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from operator import attrgetter, eq
from pathlib import Path
from statistics import fmean

from raybench._analysis.answers import Answers
from raybench._analysis.approved import Approval, approval, data_digest, name_at, read_approved
from raybench._analysis.cells import Result
from raybench._analysis.comparison import Comparison
from raybench._analysis.contradiction import contradiction
from raybench._analysis.curves import Curve, CurveName, State
from raybench._analysis.intervals import Interval
from raybench._analysis.results import EXPECTED_DROP, Results
from raybench._errors import InputError, suggest
from raybench._job import Check
from raybench._plan import Cell
from raybench._schema import locate
from raybench._tasks import LOSSES

_SELECTORS = ("dataset", "model", "noise", "protocol", "defense")
#: 0.93 - 0.90 is a little more than 0.03 in floating point.
_ROUNDING = 1e-9
_APPROVE = "`raybench check --approve` approves today's answers"


@dataclass(frozen=True)
class Changes:
    """How a result's answers differ from its baseline's."""

    baseline: Answers
    result: Result
    comparison: Comparison


@dataclass(frozen=True)
class Measurement:
    """One curve's figures for one check. A figure that the check does not limit is None."""

    curve: Curve
    state: State
    drop: float | None = None
    score: float | None = None
    #: By how much its metric is worse than that of the baseline model.
    gap: Interval | None = None
    #: In place of `gap`, where answers are compared one by one. There is one for each seed.
    changes: tuple[Changes, ...] = ()
    #: Why it fails, whatever its figures.
    fault: str | None = None
    #: How far inside the nearest limit the figures are.
    slack: float = float("-inf")

    @property
    def passed(self) -> bool:
        return self.slack >= -_ROUNDING and not self.fault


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
    outcomes = []
    for index, check in enumerate(checks):
        where = f"checks[{index}]"
        found = [
            _measure(check, curve, _baseline(check, curve, results, where), results)
            for curve in _matching(check, results.curves, where)
        ]
        outcomes.append(Outcome(check, sorted(found, key=attrgetter("passed", "slack"))))
    return outcomes


def margins(checks: list[Check], results: Results) -> dict[Cell, float]:
    """For each cell that a check reads: how far its figure must move to change any outcome."""
    found: dict[Cell, float] = {}
    with suppress(InputError):
        for outcome in run_checks(checks, results):
            check = outcome.check
            for measured in outcome.measurements:
                baseline = _baseline(check, measured.curve, results, "")
                for curve, level in _needed(check, measured.curve, baseline):
                    for cell in (result.cell for result in curve.points[level]):
                        found[cell] = min(abs(measured.slack), found.get(cell, 1))
    return found


def approvals(checks: list[Check], results: Results) -> dict[Path, list[Approval]]:
    """Today's answers, for each file that is a baseline. A useless system is never approved."""
    files: dict[Path, dict[tuple[CurveName, float], Approval]] = {}
    for index, check in enumerate(checks):
        if not check.approved_file:
            continue
        for curve in _matching(check, results.curves, f"checks[{index}]"):
            if (state := curve.state(check.level)) in ("failed", "missing"):
                raise InputError(f"the answers of {curve.name.model} are {state}. Run the job.")
            if fault := _why_useless(curve, results):
                raise InputError(f"{curve.name.model} cannot be approved: {fault}.")
            entries = files.setdefault(locate(results.folder, check.approved_file), {})
            entry = approval(results, curve, check.level)
            entries[entry.name, entry.level] = entry
    return {path: list(entries.values()) for path, entries in files.items()}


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
    for curve in found:
        metrics = dict.fromkeys(curve.task.metrics)
        if curve.is_unlabelled:
            metrics[EXPECTED_DROP] = None
        if check.metric and check.metric not in metrics:
            raise InputError(
                f"{where}.metric: {check.metric!r} is not measured for all that the check matches. "
                + suggest(check.metric, metrics)
            )
        if check.metric not in curve.task.own_metrics and (limit := check.beyond_a_fraction):
            raise InputError(f"{where}.{limit}: give a fraction of 1, such as 0.03 for 3 points.")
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


def _baseline(check: Check, curve: Curve, results: Results, where: str) -> Curve | None:
    """The baseline model's curve on the same data and noise that is most like this one."""
    if not check.baseline or check.approved_file:
        return None
    name = curve.name
    others = {
        other.name: other
        for other in results.curves
        if (other.name.dataset, other.name.noise) == (name.dataset, name.noise)
    }
    if not (own := [other for other in others if other.model == check.baseline]):
        raise InputError(
            f"{where}.baseline: {check.baseline!r} is not tested on {name.dataset}. "
            + suggest(check.baseline, dict.fromkeys(other.model for other in others))
        )
    return others[_most_like(name, own)]


def _most_like(name: CurveName, others: Iterable[CurveName]) -> CurveName:
    return max(others, key=lambda other: sum(map(eq, astuple(other), astuple(name))))


def _needed(check: Check, curve: Curve, baseline: Curve | None) -> list[tuple[Curve, float]]:
    needed = [(curve, check.level)]
    needed += [(curve, 0)] if check.max_drop is not None else []
    return needed + ([(baseline, check.level)] if baseline else [])


def _measure(check: Check, curve: Curve, baseline: Curve | None, results: Results) -> Measurement:
    metric = check.metric or curve.task.metrics[0]
    sign = -1 if metric in LOSSES else 1
    figures = []
    for needed, level in _needed(check, curve, baseline):
        if (figure := _mean(needed, level, metric, results)) is None:
            state = needed.state(level)
            return Measurement(curve, "undefined" if state == "done" else state)
        figures.append(figure)
    score, drop, gap, slacks = figures[0], None, None, []
    changes, fault = tuple[Changes, ...](), _why_useless(curve, results)
    if check.max_drop is not None:
        drop = sign * (figures[1] - score)
        slacks.append(check.max_drop - drop)
    if check.min_score is not None:
        slacks.append(score - check.min_score)
    if baseline and not curve.is_unlabelled:
        first, second = (curve, baseline) if metric in LOSSES else (baseline, curve)
        gap = first.on(metric).lead(second.on(metric), check.level)
        slacks.append((check.max_gap or 0) - sign * (figures[-1] - score))
    elif check.baseline:
        answers = _baseline_answers(check, curve, baseline, results)
        if isinstance(answers, str):
            return Measurement(curve, "missing", fault=fault or answers)
        changes = tuple(
            Changes(old, new, results.comparisons.to_baseline(old, new))
            for old, new in zip(answers, curve.points[check.level], strict=False)
        )
        slacks.append((check.max_gap or 0) - fmean(seed.comparison.gap for seed in changes))
    shown = None if check.min_score is None else score
    return Measurement(curve, "done", drop, shown, gap, changes, fault, min(slacks))


def _mean(curve: Curve, level: float, metric: str, results: Results) -> float | None:
    if metric != EXPECTED_DROP:
        return curve.mean(level, metric)
    if not results.has_reviews(curve.name.dataset):
        return None
    found = results.under_typos(curve, level)
    return fmean(comparison.gap for comparison in found) if found else None


def _baseline_answers(
    check: Check, curve: Curve, baseline: Curve | None, results: Results
) -> list[Answers] | str:
    """For each seed, or else why there are none. Approved answers are only the first seed's."""
    if baseline:
        return list(map(results.comparisons.answers, baseline.points[check.level]))
    if not (path := locate(results.folder, str(check.approved_file))).is_file():
        return f"{check.baseline} does not exist. {_APPROVE}"
    name, data = name_at(curve, check.level), data_digest(results, curve, check.level)
    entries = {
        entry.name: entry
        for entry in read_approved(path)
        if (entry.data, entry.level, entry.name.noise) == (data, check.level, name.noise)
        and len(entry.answers) == results.plan.datasets[name.dataset].test.rows
    }
    if not entries:
        return f"{check.baseline} holds answers to other data, or at another level. {_APPROVE}"
    return [entries[_most_like(name, entries)].as_answers()]


def _why_useless(curve: Curve, results: Results) -> str | None:
    """A useless system would pass: it has no score to lose, and it agrees with itself."""
    level = min(curve.points)
    if any(map(results.has_collapsed, curve.points[level])):
        return "it gives one answer to everything"
    if contradicted := contradiction(results, curve):
        return f"it {contradicted}"
    shortfall, score = curve.shortfall(level), curve.score(level)
    if shortfall and score and score.low <= (constant := shortfall.constant.score):
        return f"it scores {score.value:z.3f}, no better than a constant answer's {constant:.3f}"
    return None
