"""Mirroring fits while they run, from a thread that no trial waits for."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from raybench._analysis.cells import Result, read_fit
from raybench._plan import Plan
from raybench._store import Store
from raybench._store.heartbeats import Heartbeats
from raybench._tracking.runs import Runs

if TYPE_CHECKING:
    from raybench._tracking.writer import Writer

_POLL_SECONDS = 2


class LiveMirror:
    """Errors are ignored here: `Mirror.sync` writes it all again, and reports any."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        open_writer: Callable[[], "Writer"],
        on_first_run: Callable[[], None],
    ) -> None:
        self._store, self._open_writer, self._on_first_run = store, open_writer, on_first_run
        self._cells, self._runs = plan.cells_by_fit(), Runs(plan, store)
        self._heartbeats = Heartbeats(store.files)
        #: The size that each fit's heartbeats had when they were last mirrored.
        self._sizes = self._heartbeats.sizes()
        #: Keys of fits: those whose trial has ended, and those shown as running or as ended.
        self._ended: list[str] = []
        self._shown_running: set[str] = set()
        self._shown_ended: set[str] = set()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def on_end(self, key: str) -> None:
        self._ended.append(key)

    def _follow(self) -> None:
        # HTTP, SQL and object-store errors have no common class.
        while not self._stopped.is_set():
            with suppress(Exception):
                self._catch_up(self._open_writer())
            self._stopped.wait(_POLL_SECONDS)
        # After Ctrl-C or an error there is no `sync`, and no run may be left as running.
        with suppress(Exception):
            for key in sorted(self._shown_running):
                self._show_ended(self._open_writer(), key)

    def _catch_up(self, writer: "Writer") -> None:
        for key in [key for key in self._ended if key not in self._shown_ended]:
            if not self._stopped.is_set():
                self._show_ended(writer, key)
        for key, size in self._heartbeats.sizes().items():
            has_news = key in self._cells and size != self._sizes.get(key)
            if has_news and key not in self._ended and not self._stopped.is_set():
                self._show_running(writer, key)
                self._sizes[key] = size

    def _show_running(self, writer: "Writer", key: str) -> None:
        """Between two attempts it is running too, since the sweep will try it again."""
        results = [Result(cell) for cell in self._cells[key]]
        runs = list(self._runs.of_fit(results, self._heartbeats.of(key)))
        writer.write(replace(run, status="RUNNING") for run in runs)
        if not (self._shown_running or self._shown_ended):
            self._on_first_run()
        self._shown_running.add(key)

    def _show_ended(self, writer: "Writer", key: str) -> None:
        results = read_fit(self._store, self._cells[key])
        runs = self._runs.of_fit(results, self._heartbeats.of(key))
        writer.write(
            replace(run, status="KILLED") if run.status == "RUNNING" else run for run in runs
        )
        self._shown_running.discard(key)
        self._shown_ended.add(key)
