"""Spacing out the requests of many threads, and pausing them all when the server asks."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime


class Pacer:
    def __init__(self, requests_per_minute: float | None) -> None:
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next, self._lock = 0.0, threading.Lock()
        #: Once it is set, nobody waits any longer, and no request may start.
        self.stopped = threading.Event()

    def wait_for_a_turn(self) -> bool:
        """False if the work was stopped."""
        while not self.stopped.is_set():
            with self._lock:
                if (wait := self._next - time.monotonic()) <= 0:
                    self._next = time.monotonic() + self._gap
                    return True
            self.stopped.wait(wait)
        return False

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait. The header holds either those or a date."""
    given = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(given)
    with suppress(ValueError):
        return parsedate_to_datetime(given).timestamp() - time.time()
    return None
