"""Waiting out a short failure of the store, and telling a full disk from one."""

import errno
import re
from collections.abc import Callable
from typing import Any, TypeVar

import tenacity

T = TypeVar("T")

_RETRYING = tenacity.Retrying(
    retry=tenacity.retry_if_exception(
        lambda error: isinstance(error, OSError) and not is_full(error)
    ),
    wait=tenacity.wait_exponential(exp_base=4, max=15),
    stop=tenacity.stop_after_attempt(4),
    reraise=True,
)


def with_retries(work: Callable[..., T], *arguments: Any) -> T:
    """Try for 20 seconds, so as not to lose what was just computed. A full disk stays full."""
    return _RETRYING(work, *arguments)


def is_full(error: BaseException) -> bool:
    """Object stores, and the libraries that write weights, say it only in words."""
    words = re.search(r"No space left|quota ?exceeded|StorageFull", str(error), re.IGNORECASE)
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or bool(words)
