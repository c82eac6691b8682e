"""Sorting a trial's errors: those to try again, those to report, and those that end the sweep."""

import re

from ray.exceptions import RayError

from raybench._batching import is_out_of_memory
from raybench._engine.ray_internals import train_error
from raybench._errors import InputError, is_the_users
from raybench._store import is_full

#: torch raises a plain RuntimeError for a lost peer or device, as it does for a wrong shape.
_LOST_PEER_OR_DEVICE = re.compile(r"gloo|NCCL|CUDA error|Connection (closed|reset)")


class UnusableGpu(InputError):
    """Every other trial would meet it too."""


def ends_the_sweep(error: BaseException) -> bool:
    return isinstance(error, UnusableGpu) or (not is_the_users(error) and is_full(error))


def may_pass(error: BaseException) -> bool:
    """Whether trying again may cure it: a store that is down, a lost worker, peer or device, or
    memory that ran out where no smaller batch could help, as in loading.
    """
    if is_the_users(error) or is_full(error) or isinstance(error, PermissionError):
        return False
    if isinstance(error, OSError | RayError | train_error()) or is_out_of_memory(error):
        return True
    is_from_distributed = type(error).__module__.startswith("torch.distributed")
    return is_from_distributed or bool(_LOST_PEER_OR_DEVICE.search(str(error)))
