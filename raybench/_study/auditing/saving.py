"""Saving an audit as a job file, with a check that gates later runs."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from raybench._analysis.results import Results
from raybench._defenses.spec import NO_DEFENSE
from raybench._errors import InputError
from raybench._job import Job
from raybench._report.verdict import verdicts
from raybench._study.auditing.job import job_file
from raybench._study.preparing import save_plan


def check_job_path(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists. Give --save another name, or delete that file.")
    if path.resolve().parent != Path.cwd().resolve():
        raise InputError("a job's paths start from its folder, so give --save a name in this one.")


def save_job(path: Path, job: Job, results: Results) -> Results:
    """Returns the results as those of that file, so that their commands name it."""
    try:
        path.write_text(job_file(job, _gate(results)), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    save_plan(results.plan, results.store, str(path))
    return replace(results, job_file=str(path))


def _gate(results: Results) -> list[dict[str, Any]]:
    """For the verdict's choice. It passes today, and fails at a clearly larger loss."""
    verdict = verdicts(results, None)[0]
    defense = verdict.choice.name.defense if verdict.choice else NO_DEFENSE
    curve = next(one for one in verdict.decision.curves if one.name.defense == defense)
    level = curve.nearest_level(verdict.decision.level)
    if not (loss := curve.loss(level)):
        return []
    most = min(math.ceil(1000 * max(loss.high, 0.001)) / 1000, 1)
    return [{"noise": curve.name.noise, "defense": defense, "level": level, "max_drop": most}]
