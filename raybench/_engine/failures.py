"""Sorting a trial's errors: whose fault each is, and whether it may pass."""

import re
import socket
import traceback
from dataclasses import dataclass
from typing import Literal

import ray
from ray.exceptions import RayError

from raybench._batching import is_out_of_memory
from raybench._engine.ray_internals import train_error
from raybench._errors import InputError, describe, is_the_users
from raybench._secrets import redact
from raybench._store import is_full

#: torch raises a plain RuntimeError for a lost peer or device, as it does for a wrong shape.
_LOST_PEER = re.compile(r"gloo|NCCL|Connection (closed|reset)")
_LOST_DEVICE = re.compile(r"CUDA error")

#: The node's fault would fail any trial there, and the store's any trial anywhere. `either` is
#: the node's or the trial's, as when a model cannot be fetched.
Blame = Literal["trial", "either", "node", "store"]


class BadNode(InputError):
    """No trial can run on this node."""


@dataclass(frozen=True)
class Fault:
    cause: str
    traceback: str
    blame: Blame = "trial"
    #: Whether trying again in the same place may cure it.
    may_pass: bool = True
    #: Ray's id and the host's name. A worker that was lost could not give them.
    node: str | None = None
    host: str | None = None


class Failed(Exception):
    """Carries a worker's `Fault`, its only argument, to the process that started the worker."""


def fault_here(error: BaseException, *, store_is_remote: bool) -> Fault:
    return Fault(
        describe(error),
        redact("".join(traceback.format_exception(error))),
        blame(error, store_is_remote=store_is_remote),
        may_pass(error),
        ray.get_runtime_context().get_node_id(),
        socket.gethostname(),
    )


def blame(error: BaseException, *, store_is_remote: bool) -> Blame:
    if isinstance(error, BadNode):
        return "node"
    if is_the_users(error) or _is_of_a_peer(error):
        return "trial"
    if is_full(error):
        # Only this node's own disk gives an error number.
        return "node" if store_is_remote and getattr(error, "errno", None) else "store"
    return "either" if may_pass(error) or isinstance(error, OSError | ImportError) else "trial"


def may_pass(error: BaseException) -> bool:
    """A store that is down, a lost worker, peer or device, or memory that ran out in loading."""
    if is_the_users(error) or is_full(error) or isinstance(error, PermissionError):
        return False
    is_of_the_device = is_out_of_memory(error) or bool(_LOST_DEVICE.search(str(error)))
    return isinstance(error, OSError) or is_of_the_device or _is_of_a_peer(error)


def _is_of_a_peer(error: BaseException) -> bool:
    return (
        isinstance(error, RayError | train_error())
        or type(error).__module__.startswith("torch.distributed")
        or (isinstance(error, RuntimeError) and bool(_LOST_PEER.search(str(error))))
    )
