"""How a trial deals with whatever runs it: Ray Tune, Ray Train, or the caller's own process."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from raybench._systems.worker import Ranks

#: A report waits for the driver, so make few.
_REPORT_SECONDS = 3


@dataclass
class Supervisor:
    #: Takes the share of the trial that is done, and any notes for the user.
    send: Callable[[float, list[str]], None]
    ranks: Ranks = field(default_factory=Ranks)
    #: None for a trial that is never resumed.
    checkpoint_seconds: float | None = None
    #: With several workers a report waits for them all, which stalls their GPUs.
    steps_between_reports: int = 1
    #: What Ray knows of the worker, for the fit's record.
    node: str | None = None
    gpus: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    #: Set to end a trial that runs in a thread, which Ctrl-C does not reach.
    stop: threading.Event = field(default_factory=threading.Event)

    _notes: list[str] = field(default_factory=list)
    _sent: float = field(default_factory=time.monotonic)

    def note(self, text: str) -> None:
        """It reaches the user with the next report. Any thread may call this."""
        self._notes.append(text)

    def report(self, done: float) -> None:
        """Every worker of the trial calls this together."""
        if self.stop.is_set():
            raise CancelledError
        if self.ranks.by_leader(self._is_due):
            notes, self._notes = self._notes, []
            self.send(done, notes)
            self._sent = time.monotonic()

    def _is_due(self) -> bool:
        return bool(self._notes) or time.monotonic() > self._sent + _REPORT_SECONDS
