"""Finding the user's files that were edited after a job ran, without running any of their code."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from raybench._job import Job, folder_of
from raybench._keys import digest_files
from raybench._plan import Cell, Plan
from raybench._schema import locate
from raybench._secrets import redact
from raybench._store import Store
from raybench._systems.base import Changeable
from raybench._systems.helpers import edited_helpers
from raybench._tasks import TASKS


def named_files(job: Job) -> dict[str, str]:
    """The digest of each file that a model, a defence, a noise or a metric names, by that name."""
    entries: list[Any] = [*job.noise, *job.defenses]
    for benchmark in job.benchmarks:
        entries += [*benchmark.models, *(benchmark.dataset.metrics or ())]
    digests = {}
    for name in {name for entry in entries for name in _possible_paths(dict(entry))}:
        with suppress(OSError, ValueError):
            if (path := locate(folder_of(job), name)).is_file():
                digests[redact(name)] = digest_files([path])
    return digests


def edited_since(saved: dict[str, Any], job: Job) -> list[str]:
    """Of the files that a job names, against a saved plan. One that is absent has not changed."""
    before = saved.get("files", {})
    return sorted(name for name, now in named_files(job).items() if before.get(name, now) != now)


def with_edited_helpers(plan: Plan, store: Store, folder: Path) -> dict[Cell, list[str]]:
    """The cells that rest on a function whose helpers have changed, with those files' names."""
    by_log: dict[str, list[str]] = {}
    found: dict[Cell, list[str]] = {}
    for cell in plan.cells:
        defense = plan.test_shard(cell).defense
        users = (
            (plan.fits[cell.fit].system, TASKS[cell.task]),
            (defense and defense.changeable, None),
        )
        for system, task in users:
            # A server has no files here, and its facts are of another kind.
            if isinstance(system, Changeable) and system.about.local_files:
                if (log := system.log(task)) not in by_log:
                    by_log[log] = edited_helpers(store.facts(log), folder)
                if by_log[log]:
                    found.setdefault(cell, []).extend(by_log[log])
    return found


def _possible_paths(entry: dict[str, Any]) -> Iterator[str]:
    for key, value in entry.items():
        if isinstance(value, str) and key != "name":
            yield value.rpartition(":")[0] if key == "python" else value
