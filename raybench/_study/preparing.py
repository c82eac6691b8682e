"""What comes before any trial: checking the job, saving its inputs, and listing the work."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from raybench._analysis.commands import located
from raybench._analysis.results import Results
from raybench._console import say, warn
from raybench._job import PROTOCOLS, Job, file_of
from raybench._noise import Noise
from raybench._plan import Inputs, Plan, Trial, make_plan, make_trial, to_json
from raybench._plugins import OwnMetric
from raybench._store import Purpose, Store
from raybench._study import older_stores
from raybench._study.edited_files import named_files
from raybench._study.freshness import Doubt, fresh_plan
from raybench._study.resolving.resolver import Resolver
from raybench._systems.base import System
from raybench._wording import listing

#: Takes a job's inputs, and gives the job to run, which must have the same ones.
Revision = Callable[[Inputs], Job]


class Prepared(NamedTuple):
    plan: Plan
    noises: dict[str, Noise]
    #: About systems that have stored answers, and could not be asked again.
    doubts: list[Doubt]
    job: Job
    #: The user's own, by key.
    metrics: dict[str, OwnMetric]


def prepare(job: Job, store: Store, revise: Revision | None = None) -> Prepared:
    """Read and check all that the job names, then save its clean shards and its plan."""
    store = store if store.is_writable else store.for_writing()
    older_stores.upgrade_if_older(store)
    files = named_files(job)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        resolver = Resolver(job, store, Purpose.RUN, Path(scratch))
        inputs = resolver.inputs()
        job = revise(inputs) if revise else job
        # Planning finds the last of a job's faults, and a faulty job must leave no store behind.
        plan = make_plan(job, inputs)
        older_stores.create(store)
        resolver.save()
    plan, doubts = fresh_plan(plan, job, inputs, store)
    if (last := resolver.earlier.last()) and last.plan:
        _say_what_has_new_files(last.plan, plan)
    save_plan(plan, store, file_of(job), files)
    return Prepared(plan, resolver.noises, doubts, job, resolver.metrics)


def save_plan(
    plan: Plan, store: Store, job_file: str | None, files: Mapping[str, str] | None = None
) -> None:
    """With the job's file, so that a report that is rebuilt from the store has its commands.

    `files` are the `named_files` that it was made from. By default they stay as they were saved.
    """
    if files is None:
        files = (store.plan(plan.key) or {}).get("files", {})
    job_file = job_file and str(located(job_file, store))
    store.save_plan(plan.key, to_json(plan) | {"job_file": job_file, "files": files})


def _say_what_has_new_files(last: Plan, plan: Plan) -> None:
    """Such a system has a new key, and so no stored results."""

    def systems(of: Plan) -> dict[str, System]:
        return {cell.model: of.fits[cell.fit].system for cell in of.cells}

    before, now = systems(last), systems(plan)
    for model, system in now.items():
        if model in before and before[model].about.revision != system.about.revision:
            say(
                f"{model} has other files or another version than in this job's last run, so the "
                "results of that run are not reused."
            )


def say_notes(plan: Plan) -> None:
    """How the data was read, and how each model will be used."""
    for dataset in plan.datasets.values():
        for note in dataset.notes:
            warn(note)
    systems = {(cell.model, cell.dataset): plan.fits[cell.fit].system for cell in plan.cells}
    for (model, dataset_name), system in systems.items():
        if system.about.note:
            say(f"On {dataset_name}, {model} {system.about.note}.")
    if any(PROTOCOLS[name].hardens for name in plan.job["protocols"]):
        hardened = {cell.model for cell in plan.cells if plan.fits[cell.fit].hardening}
        if others := [model for model, _ in systems if model not in hardened]:
            say(f"Only tested, and not hardened: {listing(others)}.")


def to_do(results: Results, noises: Mapping[str, Noise] | None = None) -> list[Trial]:
    """The longest first, so that no core waits at the end. Only running them takes `noises`."""
    trials = []
    for key, of_fit in results.by_fit().items():
        if missing := {result.cell.prediction for result in of_fit if not result.score}:
            trained = bool(of_fit[0].fit and results.store.fit_with_weights(key))
            trial = make_trial(
                results.plan, [result.cell for result in of_fit], missing, trained=trained
            )
            trials.append(replace(trial, noises=noises or {}))
    return sorted(trials, key=lambda trial: -trial.cost)
