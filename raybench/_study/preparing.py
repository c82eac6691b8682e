"""What comes before any trial: checking the job, saving its inputs, and listing the work."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._analysis.results import Results
from raybench._analysis.wording import listing
from raybench._console import say, warn
from raybench._job import PROTOCOLS, Job
from raybench._noise import Noise
from raybench._plan import Plan, Trial, make_plan, trials
from raybench._plan.saving import to_json
from raybench._store import Store
from raybench._store.pins import Purpose
from raybench._study.freshness import Doubt, fresh_plan
from raybench._study.resolving import Resolver


def prepare(job: Job, store: Store) -> tuple[Plan, dict[str, Noise], list[Doubt]]:
    """Read and check all that the job names, then save its clean shards and its plan.

    The doubts are about systems that have stored answers, and could not be asked again.
    """
    with TemporaryDirectory(prefix="raybench-") as scratch:
        resolver = Resolver(job, store, Purpose.RUN, Path(scratch))
        inputs = resolver.inputs()
        # Planning finds the last of a job's faults, and a faulty job must leave no store behind.
        make_plan(job, inputs)
        store.create()
        store.allow_repairs(warn)
        resolver.save()
    plan, doubts = fresh_plan(job, inputs, store)
    _say_what_has_new_files(plan, store)
    store.save_plan(plan.key, to_json(plan))
    return plan, resolver.noises, doubts


def _say_what_has_new_files(plan: Plan, store: Store) -> None:
    """Since the job last ran. Such a system has a new key, and so no stored results."""
    if not (earlier := [saved for saved in store.plans() if saved["name"] == plan.name]):
        return
    before, now = (
        {cell.model: one.fits[cell.fit].system for cell in one.cells}
        for one in (Plan.from_json(earlier[-1]), plan)
    )
    for model, system in now.items():
        if model in before and before[model].revision != system.revision:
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
        if system.note:
            say(f"On {dataset_name}, {model} {system.note}.")
    if any(PROTOCOLS[name].hardens for name in plan.job["protocols"]):
        hardened = {cell.model for cell in plan.cells if plan.fits[cell.fit].hardening}
        if others := [model for model, _ in systems if model not in hardened]:
            say(f"Only tested, and not hardened: {listing(others)}.")


def to_do(results: Results, noises: Mapping[str, Noise] | None = None) -> list[Trial]:
    """`noises` can be left out where the trials will not be run."""
    missing: dict[str, set[str]] = {}
    for result in results.unfinished:
        missing.setdefault(result.cell.fit, set()).add(result.cell.prediction)
    started = {result.cell.fit for result in results.unfinished if result.fit}
    found = trials(results.plan, missing, set(filter(results.store.fit_with_weights, started)))
    return [replace(trial, noises=noises or {}) for trial in found]
