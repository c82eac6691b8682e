"""Measure what typos cost a text system."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raybench._errors import InputError

if TYPE_CHECKING:
    from raybench._job import Job
    from raybench._noise import add_noise
    from raybench._study.auditing.audit import audit
    from raybench._study.reading import load_results
    from raybench._study.running import run

__all__ = ["InputError", "Job", "add_noise", "audit", "load_results", "run"]
__version__ = "0.7.1"

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Job": "_job",
    "add_noise": "_noise",
    "audit": "_study.auditing.audit",
    "load_results": "_study.reading",
    "run": "_study.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
