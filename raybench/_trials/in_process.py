"""Running trials one after another in the caller's own process, without Ray."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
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

_THREADS = 2


def compute_here(
    plan: Plan, trials: list[Trial], noises: Mapping[str, Noise], store: Store
) -> None:
    """The store must already hold the plan and its clean shards. A trial's error is raised."""
    shards = shards_of(trials)
    # NumPy makes typos on several cores. A defence may be the user's, and not safe in threads.
    with ThreadPoolExecutor(_THREADS) as pool:
        plain = [key for key in shards if not plan.shards[key].defense]
        write_shards(store, plan, plain, noises, pool.map)
    write_shards(store, plan, shards, noises)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        for trial in trials:
            stage("Loading the model")
            run_trial(trial, Worker(store, Path(scratch)), Supervisor(_show))


def _show(done: float, notes: list[str]) -> None:
    advance("Testing", done)
    for note in notes:
        warn(note)
