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
from raybench._study.resolving import Resolver


def prepare(job: Job, store: Store) -> tuple[Plan, dict[str, Noise]]:
    """Read and check all that the job names, then save its clean shards and its plan."""
    with TemporaryDirectory(prefix="raybench-") as scratch:
        resolver = Resolver(job, store, Purpose.RUN, Path(scratch))
        plan = make_plan(job, resolver.inputs())
        store.create()
        store.allow_repairs(warn)
        resolver.save()
    store.save_plan(plan.key, to_json(plan))
    return plan, resolver.noises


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
