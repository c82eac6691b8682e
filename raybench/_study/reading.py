"""Reading what the store holds for a job. It trains nothing, and writes nothing to the store."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from raybench._analysis.results import Results
from raybench._job import Job, file_of
from raybench._plan import Plan, make_plan
from raybench._store import Purpose, Store
from raybench._study.resolving.resolver import Resolver
from raybench._upgrading.outdated import outdated_cells
from raybench._upgrading.plans import read_plan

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
    if purpose is not Purpose.READ or not (saved := store.plan(plan.key)):
        return Results.read(plan, store, file_of(job))
    # The saved plan has the keys of the version that ran the job, which this one may have moved.
    results = Results.read(read_plan(saved), store, file_of(job))
    return replace(results, outdated=outdated_cells(results, plan))


def as_job(job: Job | Location) -> Job:
    return job if isinstance(job, Job) else Job.from_yaml(job)
