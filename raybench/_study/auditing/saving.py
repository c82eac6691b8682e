"""Saving an audit as a job file, with the checks and approved answers that gate later releases."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from raybench._analysis.approved import write_approved
from raybench._analysis.chance import own_change
from raybench._analysis.checks import approvals
from raybench._analysis.curves import Curve
from raybench._analysis.decision import decisions
from raybench._analysis.ranking import baseline
from raybench._analysis.results import Results
from raybench._errors import InputError
from raybench._job import Check, Job
from raybench._study.auditing.job import job_file
from raybench._study.preparing import save_plan

#: The share of the answers that a later release may lose, or change with no label to judge it.
_MAX_GAP = 0.01
#: A release that gets more answers right has more that typos can change.
_LARGER_DROP = 1.25
#: An unchanged system that varies by chance stays within so many standard errors.
_STANDARD_ERRORS = 3.5


def approved_path(path: Path) -> Path:
    return path.with_suffix(".approved.json")


def check_job_path(path: Path) -> None:
    for file in path, approved_path(path):
        if file.exists():
            raise InputError(f"{file} exists. Give --save another name, or delete that file.")
    if path.resolve().parent != Path.cwd().resolve():
        raise InputError("a job's paths start from its folder, so give --save a name in this one.")


def save_job(path: Path, job: Job, results: Results) -> Results:
    """Returns the results as those of that file, so that their commands name it."""
    checks = _gate(results, approved_path(path).name)
    try:
        # A system that cannot be approved still gets its job, whose checks then fail.
        with suppress(InputError):
            for file, answers in approvals([Check(**keys) for keys in checks], results).items():
                write_approved(file, answers)
        path.write_text(job_file(job, checks), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    save_plan(results.plan, results.store, str(path))
    return replace(results, job_file=str(path))


def _gate(results: Results, approved: str) -> list[dict[str, Any]]:
    """Every set-up must keep its answers, and the chosen one must cope with typos as well."""
    decision = max(decisions(results, None), key=lambda found: found.curves[0].name.is_real)
    plain = baseline(decision.curves)
    curve = (decision.ranking.standings and decision.choice) or plain
    first, level = min(curve.points), curve.nearest_level(decision.level)
    max_gap, chance = _allowances(plain, results)
    checks = [{"baseline": approved, "level": first, "max_gap": _rounded_up(max_gap)}]
    chosen = {"noise": curve.name.noise, "defense": curve.name.defense}
    if not curve.is_unlabelled:
        # A drop would fail a release that gains only on clean text.
        for tested in dict.fromkeys([first, level]):
            if score := curve.score(tested):
                floor = -_rounded_up(chance - score.low)
                checks.append(chosen | {"level": tested, "min_score": floor})
    elif drop := curve.loss(level):
        most = max(drop.high, _LARGER_DROP * drop.value, _MAX_GAP) + chance
        checks.append(chosen | {"level": level, "max_drop": _rounded_up(most)})
    return checks


def _allowances(curve: Curve, results: Results) -> tuple[float, float]:
    """The `max_gap`, and how far a score may move by chance when the system is asked again."""
    if not (own := own_change(curve.results)):
        return _MAX_GAP, 0
    messages = Counter(results.comparisons.messages(curve.results[0]))
    # Copies of a message share one answer, so they are worth less than as many different ones.
    independent = messages.total() ** 2 / sum(count**2 for count in messages.values())
    chance = _STANDARD_ERRORS * math.sqrt(own.share / independent)
    if not curve.is_unlabelled:
        return _MAX_GAP + chance, chance
    error = math.sqrt(own.share * (1 - own.share) * (1 / own.asked + 1 / independent))
    return _MAX_GAP + own.share + _STANDARD_ERRORS * error, chance


def _rounded_up(limit: float) -> float:
    return min(max(math.ceil(round(1000 * limit, 6)) / 1000, -1), 1)
