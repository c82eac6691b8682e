"""How far a job has got. It lists the store and opens no result, so that a large grid is quick."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from raybench._job import Job
from raybench._plan import Cell, Plan, make_plan
from raybench._plan.expand import plan_key
from raybench._plan.saved_plans import SavedPlan
from raybench._store import Failure, Purpose, Store
from raybench._store.attempts import MANIFEST
from raybench._store.heartbeats import Heartbeat, Heartbeats, RunHeartbeat, count_tries, is_running
from raybench._study.resolving.resolver import Resolver

FitState = Literal["done", "running", "waiting", "failed"]
JobState = Literal["not started", "running", "stopped", "failed", "finished"]

_PREDICTION = re.compile(rf"([^/]+)/([^/]+)/predictions/([^/]+)/[^/]+/{MANIFEST}")


@dataclass(frozen=True)
class FitStatus:
    title: str
    state: FitState
    attempts: int
    #: Of its last attempt.
    node: str | None
    step: int | None
    steps: int | None
    loss: float | None
    #: Why it failed.
    cause: str | None


@dataclass(frozen=True)
class Status:
    name: str
    state: JobState
    #: The host of the last run's driver, and when that last wrote, in seconds since 1970.
    driver: str | None
    updated: float | None
    seconds_left: float | None
    #: An attempt that holds a GPU counts only in `gpu_hours`.
    gpu_hours: float
    core_hours: float
    #: Those that failed or were cut off. Their time is in the hours.
    lost_attempts: int
    fits: list[FitStatus]


class StatusReader:
    """It keeps what cannot change, so that reading again costs few requests."""

    def __init__(self, job: Job, store: Store) -> None:
        self._job, self._store, self._heartbeats = job, store, Heartbeats(store.files)
        self._find_plan()

    def read(self) -> Status:
        if not self._has_started:
            self._find_plan()
        plan = self.plan
        # The run is read first: if it has ended, all its results are in the listing.
        run = self._heartbeats.of_run(plan.key)
        with ThreadPoolExecutor() as pool:
            predictions, failures = pool.submit(self._predictions), pool.submit(self._failures)
            attempts = self._heartbeats.by_fit(plan.fits)
        fits, lost = [], 0
        for key, cells in plan.cells_by_fit().items():
            wanted, tried = {cell.prediction for cell in cells}, attempts.get(key, [])
            is_done = any(wanted <= found for found in predictions.result().get(key, []))
            fits.append(self._fit(cells[0], is_done, failures.result().get(key), tried, run))
            lost += sum(not (beat["finished"] or _is_alive(beat, run)) for beat in tried)
        state = self._state({fit.state for fit in fits}, run)
        every = [heartbeat for tried in attempts.values() for heartbeat in tried]
        return Status(
            name=plan.name,
            state=state,
            driver=run["node"] if run else None,
            updated=run["updated"] if run else None,
            seconds_left=run["seconds_left"] if run and is_running(run) else None,
            gpu_hours=sum(_hours(beat) * beat["gpus"] for beat in every),
            core_hours=sum(_hours(beat) * beat["cores"] for beat in every if not beat["gpus"]),
            lost_attempts=lost,
            fits=fits,
        )

    def _find_plan(self) -> None:
        """The saved one has the keys that the run really uses, and is quicker than planning."""
        with TemporaryDirectory(prefix="raybench-") as scratch:
            inputs = Resolver(self._job, self._store, Purpose.READ, Path(scratch)).inputs()
            content = self._store.plan(plan_key(self._job, inputs))
            saved = SavedPlan(content).plan if content else None
            self.plan: Plan = saved or make_plan(self._job, inputs)
        self._has_started = saved is not None

    def _predictions(self) -> dict[str, list[set[str]]]:
        """By the key of a fit: the keys of the predictions in each of its attempts."""
        names = self._store.files.sizes("fits")
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for key, attempt, prediction in (
            match.groups() for match in map(_PREDICTION.fullmatch, names) if match
        ):
            if f"{key}/{attempt}/{MANIFEST}" in names:
                found[key][attempt].add(prediction)
        return {key: list(attempts.values()) for key, attempts in found.items()}

    def _failures(self) -> dict[str, Failure]:
        stored = {name.removesuffix(".json") for name in self._store.files.sizes("failures")}
        keys = list(stored & self.plan.fits.keys())
        with ThreadPoolExecutor(16) as pool:
            failures = zip(keys, pool.map(self._store.failure, keys), strict=True)
            return {key: failure for key, failure in failures if failure}

    def _fit(
        self,
        cell: Cell,
        is_done: bool,
        failure: Failure | None,
        attempts: list[Heartbeat],
        run: RunHeartbeat | None,
    ) -> FitStatus:
        # The candidates of a search run side by side.
        alive = [attempt for attempt in attempts if _is_alive(attempt, run)]
        last = (alive or attempts)[-1] if attempts else None
        tries = count_tries(attempts)
        node, step, steps, loss = last["node"] if last else None, None, None, None
        if last and last["steps"]:
            step, steps = last["step"], last["steps"]
            loss = last["losses"][-1][1] if last["losses"] else None
        state: FitState = "running" if alive else "waiting"
        cause = None
        if is_done:
            state = "done"
        elif failure:
            # A fit can fail on a node before it has written a heartbeat there.
            state, cause, node = "failed", failure["cause"], failure.get("node") or node
        return FitStatus(self.plan.title(cell), state, tries, node, step, steps, loss, cause)

    def _state(self, of_fits: set[FitState], run: RunHeartbeat | None) -> JobState:
        if of_fits == {"done"}:
            return "finished"
        if "running" in of_fits or (run and is_running(run)):
            return "running"
        if not self._has_started:
            return "not started"
        return "stopped" if "waiting" in of_fits else "failed"


def _is_alive(attempt: Heartbeat, run: RunHeartbeat | None) -> bool:
    """A run that is interrupted kills its workers, which then cannot say that they have ended."""
    was_killed = run and run["ended"] and attempt["updated"] <= run["updated"]
    return is_running(attempt) and not was_killed


def _hours(attempt: Heartbeat) -> float:
    return (attempt["updated"] - attempt["started"]) / 3600
