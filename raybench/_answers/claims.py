"""Letting one run at a time ask for the same replies, so that two runs do not both pay for them.

A claim is a file that its run keeps rewriting. One that stops changing was left by a run that was
killed, and is removed. Claims only save work: no result depends on them.
"""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from raybench._store import Files, with_retries

_RENEWAL_SECONDS, EXPIRY_SECONDS = 1, 8
_POLL_SECONDS = 0.2


@contextmanager
def claimed(files: Files, work: str, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Waits until no other run holds a claim on the same work."""
    own = f"claims/{work}.{uuid.uuid4().hex}.json"

    def renew() -> None:
        files.write_json(own, time.time())

    def rivals() -> list[str]:
        paths = (f"claims/{name}" for name in files.sizes("claims") if name.startswith(f"{work}."))
        return [path for path in paths if path != own and path.endswith(".json")]

    def keep_renewing() -> None:
        while not done.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                renew()

    # Each run writes before it looks, so at least one of two that start together sees the other.
    with_retries(renew)
    while others := with_retries(rivals):
        with_retries(files.remove_file, own)
        for other in others:
            _wait_for(files, other, while_waiting)
        time.sleep(random.uniform(0, _POLL_SECONDS))
        with_retries(renew)

    done, renewer = threading.Event(), threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        with suppress(OSError):
            files.remove_file(own)


def _wait_for(files: Files, claim: str, while_waiting: Callable[[], None]) -> None:
    """Times the claim by this machine's clock, since another machine's may differ."""
    last, changed = None, time.monotonic()
    while (renewal := with_retries(files.read_json, claim)) is not None:
        if renewal != last:
            last, changed = renewal, time.monotonic()
        elif time.monotonic() > changed + EXPIRY_SECONDS:
            break
        while_waiting()
        time.sleep(_POLL_SECONDS)
    with_retries(files.remove_file, claim)
