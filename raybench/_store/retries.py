"""Waiting out a short failure of the store."""

import time
from collections.abc import Callable
from typing import TypeVar

from raybench._store.damage import is_full

T = TypeVar("T")


def with_retries(work: Callable[[], T]) -> T:
    """Try for 20 seconds, so as not to lose what was just computed. A full disk stays full."""
    for seconds in (1, 4, 15):
        try:
            return work()
        except OSError as error:
            if is_full(error):
                raise
            time.sleep(seconds)
    return work()
