"""The job's checks, held against the mean over seeds."""

from dataclasses import dataclass

from raybench._analysis.curves import Curve, State
from raybench._analysis.results import Results
from raybench._errors import InputError, suggest
from raybench._job import Check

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
        measurements = [
            _measure(check, curve) for curve in _matching(check, found, f"checks[{index}]")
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


def _measure(check: Check, curve: Curve) -> Measurement:
    if (score := curve.mean(check.level)) is None:
        return Measurement(curve, curve.state(check.level))
    drop, slacks = None, []
    if check.max_drop is not None:
        if (clean := curve.mean(0)) is None:
            return Measurement(curve, curve.state(0))
        drop = clean - score
        slacks.append(check.max_drop - drop)
    if check.min_score is not None:
        slacks.append(score - check.min_score)
    return Measurement(curve, "done", drop, None if check.min_score is None else score, min(slacks))
