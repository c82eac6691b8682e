"""Finding what a store can do without. No result is ever among it, and nothing that a run uses."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from raybench._analysis.results import Results
from raybench._plan.saved_plans import saved_plans
from raybench._store import Store
from raybench._store.attempts import MANIFEST
from raybench._store.heartbeats import Heartbeats, is_running

#: Nothing shows whether a folder is still being written, so it must lie untouched for this long.
_ABANDONED_SECONDS = 24 * 3600
_WITH_ATTEMPTS = ("shards", "models", "fits", "checkpoints")
#: The innermost attempt that a file lies in. A candidate's checkpoints are under its number.
_ATTEMPT = re.compile(
    r"[^/]+/[^/]+/([0-9]{1,2}/)?[0-9a-f]{12}(/(predictions|scores)/[^/]+/[0-9a-f]{12})*(?=/)"
)
_WEIGHTS = (".safetensors", ".bin")


@dataclass(frozen=True)
class Removal:
    path: str
    size: int
    is_folder: bool

    def carry_out(self, store: Store) -> None:
        (store.files.remove_folder if self.is_folder else store.files.remove_file)(self.path)


def leftovers(store: Store) -> list[Removal]:
    """Checkpoints of fits that are finished, and what killed runs never published."""
    folders: dict[str, dict[str, tuple[int, float]]] = {}
    for top in (*_WITH_ATTEMPTS, "prepared"):
        for name, file in store.files.below(top).items():
            if folder := _folder_of(path := f"{top}/{name}"):
                folders.setdefault(folder, {})[path] = file.size, file.mtime_ns / 1e9
    running, found = _running_fits(store), []
    for folder, files in folders.items():
        top, key = folder.split("/")[:2]
        is_old = max(modified for _, modified in files.values()) < time.time() - _ABANDONED_SECONDS
        is_abandoned = is_old and f"{folder}/{MANIFEST}" not in files
        is_spent = top == "checkpoints" and store.fit_with_weights(key)
        # A fit whose own manifest is lost still holds results, which someone may want to rescue.
        holds_more = any(other.startswith(f"{folder}/") for other in folders) if is_abandoned else 0
        if key not in running and (is_spent or (is_abandoned and not holds_more)):
            found.append(Removal(folder, sum(size for size, _ in files.values()), is_folder=True))
    return found


def weights(results: Results) -> tuple[list[Removal], dict[str, str]]:
    """Those of a job that can go, and why each of its other fits keeps them, by its title."""
    from raybench._tracking.registry import registered_fits

    store = results.store
    needed = dict.fromkeys(_unfinished_fits(results), "a job has yet to test it")
    needed |= dict.fromkeys(_running_fits(store), "it is in use")
    needed |= {key: f"it is registered as {uri}" for key, uri in registered_fits(store).items()}
    found, kept = [], {}
    for key, cells in results.plan.cells_by_fit().items():
        sizes = {
            f"fits/{key}/{name}": size for name, size in store.files.sizes(f"fits/{key}").items()
        }
        files = [
            Removal(path, size, is_folder=False)
            for path, size in sizes.items()
            # An attempt with no manifest may be on its way into the store.
            if path.endswith(_WEIGHTS) and f"{_folder_of(path)}/{MANIFEST}" in sizes
        ]
        if files and key in needed:
            kept[results.plan.title(cells[0])] = needed[key]
        else:
            found += files
    return found, kept


def _folder_of(path: str) -> str | None:
    """The attempt that a file belongs to, or the sweep that it was prepared for."""
    if path.startswith("prepared/"):
        return "/".join(path.split("/")[:2]) if path.count("/") > 1 else None
    return attempt[0] if (attempt := _ATTEMPT.match(path)) else None


def _running_fits(store: Store) -> set[str]:
    heartbeats = Heartbeats(store.files)
    attempts = heartbeats.by_fit(heartbeats.sizes())
    return {key for key, of_fit in attempts.items() if any(map(is_running, of_fit))}


def _unfinished_fits(results: Results) -> Iterator[str]:
    """A trial that waits for a worker has no heartbeat. Each job's latest plan tells of those."""
    store = results.store
    plans = {saved.plan.name: saved.plan for saved in saved_plans(store) if saved.plan}
    others = (Results.read(plan, store) for plan in plans.values() if plan.key != results.plan.key)
    return (result.cell.fit for job in (results, *others) for result in job.unfinished)
