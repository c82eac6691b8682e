"""Reading what the store holds for a job. It trains nothing, and writes nothing to the store."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from raybench._analysis.cells import Result
from raybench._analysis.results import Results
from raybench._console import warn
from raybench._job import Job, file_of, folder_of
from raybench._plan import Plan, make_plan
from raybench._plan.saved_plans import SavedPlan
from raybench._store import Purpose, Store
from raybench._study.edited_files import edited_since, with_edited_helpers
from raybench._study.older_stores import as_upgraded, with_outdated_marked
from raybench._study.own_metrics import unscored
from raybench._study.resolving.earlier import EarlierRuns
from raybench._study.resolving.resolver import Resolver
from raybench._wording import listing

Location = str | os.PathLike[str]


def load_results(job: Job | Location, store: Location | None = None) -> list[dict[str, Any]]:
    """The rows that `raybench results --format json` prints: one for each cell, seed and metric.

    A cell that is missing or has failed has no rows. The data files are not needed.
    """
    return read_results(as_job(job), store).rows()


def read_results(job: Job, store: Location | None, purpose: Purpose = Purpose.READ) -> Results:
    opened = Store(store)
    return results_of(job, plan_of(job, opened, purpose), opened, purpose)


def plan_of(job: Job, store: Store, purpose: Purpose = Purpose.READ) -> Plan:
    """With this machine's paths, which a saved plan need not have."""
    with TemporaryDirectory(prefix="raybench-") as scratch:
        return make_plan(job, Resolver(job, store, purpose, Path(scratch)).inputs())


def results_of(job: Job, plan: Plan, store: Store, purpose: Purpose = Purpose.READ) -> Results:
    """What was computed from a file that has since been edited counts as missing."""
    saved = SavedPlan(content) if (content := store.plan(plan.key)) else None
    last = saved or (EarlierRuns(store, job.name).last() if store.exists() else None)
    edited = edited_since(last.content, job) if last else []
    if purpose is Purpose.READ and saved and saved.plan and not edited:
        results = with_outdated_marked(Results.read(saved.plan, store, file_of(job)), plan)
    else:
        results = Results.read(plan, store, file_of(job))
    if stale := with_edited_helpers(results.plan, as_upgraded(store), folder_of(job)):
        current = [
            Result(result.cell) if result.cell in stale else result for result in results.all
        ]
        results = replace(results, all=current, outdated=results.outdated - stale.keys())
        edited += (name for names in stale.values() for name in names)
    _say_what_is_missing(results, list(dict.fromkeys(edited)))
    return results


def _say_what_is_missing(results: Results, edited: list[str]) -> None:
    metrics = [name for _, name, _ in unscored(results)]
    if edited and (results.unfinished or metrics):
        verb = "has" if len(edited) == 1 else "have"
        warn(f"{listing(edited)} {verb} changed since this job ran, so some results are missing.")
    if metrics:
        warn(f"Some results have no {listing(metrics)} yet. Run the job to score them.")


def as_job(job: Job | Location) -> Job:
    return job if isinstance(job, Job) else Job.from_yaml(job)
