"""Joining the user's Ray cluster, or starting an embedded one that talks to nobody."""

import gc
import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import ray

from raybench._activity import stage
from raybench._engine import ray_internals
from raybench._environment import variables
from raybench._errors import InputError
from raybench._signals import sigterm_as_ctrl_c
from raybench._training.recipe import WORKER_ENVIRONMENT

_WORKER_VARIABLES = {"HF_HUB_DISABLE_TELEMETRY": "1", **WORKER_ENVIRONMENT}
#: Workers' logs stay in Ray's log folder. The cause of a failure is kept in the store.
_QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def connected() -> Iterator[bool]:
    """Connect to Ray for a while. Yields whether it is embedded, and so has no other node."""
    address = os.environ.get("RAY_ADDRESS") or "local"
    if ray.is_initialized():
        with sigterm_as_ctrl_c():
            yield False
        return
    is_embedded = address == "local"
    stage("Starting Ray" if is_embedded else "Joining the Ray cluster")
    # Restored twice: the caller's handler at the end, and ours after `ray.init` replaces it.
    with (
        sigterm_as_ctrl_c(),
        _embedded() if is_embedded else _attached(address),
        sigterm_as_ctrl_c(),
    ):
        yield is_embedded


def disconnect() -> None:
    """Ray ends the whole process if any thread frees an object reference while it shuts down.

    Tune leaves such references in cycles, and the collector runs on whichever thread is busy, such
    as the one that writes to MLflow. So they are put out of its reach until Ray has gone.
    """
    gc.freeze()
    try:
        ray.shutdown()
    finally:
        gc.unfreeze()


@contextmanager
def _attached(address: str) -> Iterator[None]:
    advice = "Unset RAY_ADDRESS to run on this machine alone."
    if "://" in address:
        raise InputError(
            f"RAY_ADDRESS is {address}, and raybench has to run inside the cluster. "
            f"Use `ray job submit -- raybench run JOB`. {advice}"
        )
    # What the job's own runtime environment sets is already here, and Ray refuses it twice.
    wanted = {name: value for name, value in _WORKER_VARIABLES.items() if name not in os.environ}
    try:
        if address != "auto":
            # Ray would keep trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, runtime_env={"env_vars": wanted}, **_QUIET)
    except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"Cannot join Ray at RAY_ADDRESS={address} ({error}). {advice}") from None
    try:
        yield
    finally:
        disconnect()


@contextmanager
def _embedded() -> Iterator[None]:
    me = psutil.Process()
    others, daemons = set(me.children()), None
    with _on_loopback():
        ray_internals.ensure_token()
        try:
            # Workers inherit these. With a runtime environment, each would import Ray twice.
            with variables(**_WORKER_VARIABLES), ray_internals.without_dashboard_and_monitors():
                ray.init(
                    "local", include_dashboard=False, **ray_internals.embedded_resources(), **_QUIET
                )
            daemons = set(me.children()) - others
            yield
        finally:
            _shut_down(daemons or set(me.children()) - others)


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Despite its name, this switch keeps Ray's listeners on 127.0.0.1 on Linux too."""
    # The user's own setting is for other hosts, which a worker on loopback cannot reach.
    interface = "lo" if sys.platform == "linux" else "lo0"
    with (
        variables(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", GLOO_SOCKET_IFNAME=interface),
        ray_internals.listening_on_loopback(),
    ):
        yield


def _shut_down(daemons: set[psutil.Process]) -> None:
    """A worker in the middle of a step outlives `ray.shutdown`, so end those that are left."""
    started = set(daemons)
    for daemon in daemons:
        with suppress(psutil.NoSuchProcess):
            started.update(daemon.children(recursive=True))
    try:
        disconnect()
    finally:
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
