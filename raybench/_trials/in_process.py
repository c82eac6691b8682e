"""Running trials one after another in the caller's own process, without Ray."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._activity import advance, stage
from raybench._console import warn
from raybench._noise import Noise
from raybench._plan import Plan, Trial
from raybench._store import Store
from raybench._systems.worker import Worker
from raybench._trials.runner import run_trial
from raybench._trials.shards import shards_of, write_shards
from raybench._trials.supervisor import Supervisor


def compute_here(
    plan: Plan, trials: list[Trial], noises: Mapping[str, Noise], store: Store
) -> None:
    """The store must already hold the plan and its clean shards. A trial's error is raised."""
    write_shards(store, plan, shards_of(trials), noises)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        for trial in trials:
            stage("Loading the model")
            run_trial(trial, Worker(store, Path(scratch)), Supervisor(_show))


def _show(done: float, notes: list[str]) -> None:
    advance("Testing", done)
    for note in notes:
        warn(note)
