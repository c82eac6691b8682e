"""The mirror of a run, in a process of its own.

Importing MLflow and creating its database take longer than a quick job, and would hold the GIL. So
this module imports little, and the process can start before the job is even read.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

from raybench._activity import showing_activity
from raybench._console import say, warn

if TYPE_CHECKING:
    from raybench._analysis.results import Results
    from raybench._plan import Plan
    from raybench._store import Store


class MirrorProcess:
    """No method waits for MLflow. Leaving the `with` block does."""

    def __init__(self) -> None:
        #: To the job's curves, where MLflow has a server. It is set at the end.
        self.link: str | None = None
        self._has_work = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C must not reach it, since it then has to mark the running fits as killed.
            start_new_session=True,
        )
        self._sender, self._listener = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._listener.submit(self._repeat_what_it_says)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        process = self._process
        assert process.stdin
        assert process.stdout
        self._sender.submit(process.stdin.close)
        try:
            if self._has_work:
                with showing_activity("Bringing MLflow up to date"):
                    self.link = process.stdout.read().decode() or None
                if code := process.wait():
                    _warn_of(f"its process ended with code {code}")
        finally:
            process.kill()
            self._sender.shutdown()
            self._listener.shutdown()
            process.stdout.close()
            process.wait()

    @contextmanager
    def following(self, plan: "Plan", store: "Store") -> Iterator[Callable[[str], None]]:
        """Mirror each fit as it runs. Yields a function to call with its key when it ends."""
        self._send(("follow", store, plan))
        yield self._send
        self._send(None)

    def sync(self, results: "Results", report: Callable[[], str] | None) -> None:
        """Call this last. Without a `report`, the process draws one if MLflow lacks it."""
        # The copy has none of the cached curves and comparisons, which cannot be pickled.
        self._send(("sync", results.store, replace(results)))
        self._send(report and report())

    def _send(self, message: Any) -> None:
        """From a thread, since the pipe may be full while MLflow is slow."""
        pipe, content, self._has_work = self._process.stdin, pickle.dumps(message), True
        assert pipe
        self._sender.submit(pipe.write, content)
        self._sender.submit(pipe.flush)

    def _repeat_what_it_says(self) -> None:
        """Our console keeps the lines clear of the progress bar, and shows them in a notebook."""
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                say(line.decode(errors="replace").rstrip())


def _warn_of(fault: str) -> None:
    warn(f"MLflow is not up to date ({fault}). The store has everything: run again to fill it.")


def _serve() -> str | None:
    """Returns the link. Raises EOFError if the run ends before it has results."""
    # Imports make a million objects and no garbage, so looking for any is wasted time.
    gc.disable()
    from raybench._tracking import client
    from raybench._tracking.mirror import Mirror

    def receive() -> Any:
        return pickle.load(sys.stdin.buffer)

    # Now, while the run is still reading its job.
    with client.settings():
        import_module("raybench._tracking.writer")
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    request, store, subject = receive()
    mirror = Mirror(store)
    while request == "follow":
        with mirror.following(subject) as on_end:
            for key in iter(receive, None):
                on_end(key)
        request, _, subject = receive()

    @cache
    def report() -> str:
        if page := receive():
            return str(page)
        from raybench._report.page import html_report

        return html_report(subject)

    if fault := mirror.sync([(subject, report)]):
        _warn_of(fault)
    return mirror.link(subject)


if __name__ == "__main__":
    _to_the_run, sys.stdout = sys.stdout, sys.stderr
    # A run that was killed may have left half a message, and cannot be answered.
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        print(_serve() or "", end="", file=_to_the_run, flush=True)
    # Python would spend a third of a second on unloading MLflow.
    os._exit(0)
