"""Environment variables, which are the only way to give Ray and MLflow many of their settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def variables(**values: str) -> Iterator[None]:
    """Set some variables for a while, so that a program that calls raybench keeps its own."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def cache_folder() -> Path:
    """For what this machine keeps, and could make again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "raybench")
