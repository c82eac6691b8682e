"""Stopping in good order when a scheduler, a container or `kill` asks."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def restoring(number: signal.Signals) -> Iterator[None]:
    """Put a signal's handler back afterwards. Only the main thread has handlers."""
    handler = signal.getsignal(number)
    try:
        yield
    finally:
        if _is_main_thread() and handler is not None:
            signal.signal(number, handler)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    with restoring(signal.SIGTERM):
        if _is_main_thread():
            signal.signal(signal.SIGTERM, _press_ctrl_c)
        yield


def watch_for_ctrl_c() -> threading.Event:
    """An event that Ctrl-C sets, before it goes on to the present handler."""
    pressed, handler = threading.Event(), signal.getsignal(signal.SIGINT)
    if _is_main_thread() and callable(handler):

        def note(number: int, frame: FrameType | None) -> None:
            pressed.set()
            handler(number, frame)

        signal.signal(signal.SIGINT, note)
    return pressed


def _press_ctrl_c(_: int, frame: FrameType | None) -> None:
    # Tune has a handler of its own while it runs, and a shell's background job ignores Ctrl-C.
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
