"""Every private name of Ray that raybench uses or patches.

pyproject.toml holds Ray to one minor version, and tests/engine/test_ray_internals.py checks each.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import yaml
from ray._common.utils import get_system_memory
from ray._private import accelerators, ray_constants, utils
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray.exceptions import OutOfMemoryError, RayActorError

#: The resource that only a cluster's head has.
HEAD_NODE = "node:__internal_head__"


def embedded_resources() -> dict[str, Any]:
    """The arguments of `ray.init` that say what this machine offers."""
    # Ray also counts Apple's, Intel's and AMD's GPUs, and training uses only CUDA or ROCm.
    usable: list[Any] = [accelerators.NvidiaGPUAcceleratorManager]
    if "rocm" in version("torch"):
        usable.append(accelerators.AMDGPUAcceleratorManager)
    has_gpus = any(manager.get_current_node_num_accelerators() for manager in usable)
    return {
        # None lets Ray count them, which honours CUDA_VISIBLE_DEVICES.
        "num_gpus": None if has_gpus else 0,
        # By default it is what happens to be free, and a trial's threads depend on it.
        "_memory": int(0.8 * get_system_memory()),
    }


def ensure_token() -> None:
    """Make the user's token if there is none yet, as `ray.init` would."""
    # Ray's C++ code announces a new token on standard error, whatever the log level.
    with Path(os.devnull).open("w") as nowhere:
        stderr = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            ensure_token_if_auth_enabled()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


@contextmanager
def listening_on_loopback() -> Iterator[None]:
    """Ray reads the matching variable only as it is imported, which may have happened already."""
    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


@contextmanager
def without_dashboard_and_monitors() -> Iterator[None]:
    """Even with the dashboard off, its process starts and asks three clouds' metadata services
    where it is. The monitors serve autoscaling and workers' logs, and each takes a second to start.
    """
    patches: list[tuple[Any, str, Any]] = [
        (Node, f"start_{name}", None) for name in ("api_server", "monitor", "log_monitor")
    ]
    # Ray then starts its node's agent without the modules that feed a dashboard.
    patches.append((utils, "get_dashboard_dependency_error", ImportError()))
    with ExitStack() as undo:
        for owner, name, result in patches:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, lambda *_, result=result, **__: result)
        yield


@contextmanager
def retrying_when_out_of_memory() -> Iterator[None]:
    """When Ray kills a worker for its memory, Tune would end every trial and not retry one."""
    from ray.air.execution._internal.actor_manager import RayActorManager

    failed = RayActorManager._actor_task_failed

    def as_lost(self: Any, tracked_actor_task: Any, exception: Exception) -> None:
        if isinstance(exception, OutOfMemoryError):
            exception = RayActorError(error_msg="Its node ran out of memory.")
        failed(self, tracked_actor_task, exception)

    RayActorManager._actor_task_failed = as_lost
    try:
        yield
    finally:
        RayActorManager._actor_task_failed = failed


@contextmanager
def keeping_aws_keys_here() -> Iterator[None]:
    """Tune would copy the driver's into each trial's environment, which Ray's dashboard shows."""
    from ray.tune.execution import class_cache

    before = class_cache.ENV_VARS_TO_PROPAGATE
    class_cache.ENV_VARS_TO_PROPAGATE = {name for name in before if not name.startswith("AWS_")}
    try:
        yield
    finally:
        class_cache.ENV_VARS_TO_PROPAGATE = before


@contextmanager
def keeping_idle_workers(more_will_come: Callable[[], bool]) -> Iterator[None]:
    """Tune ends idle workers as soon as it has no trial for them. New ones are slow to start."""
    from ray.tune.execution import tune_controller
    from ray.tune.utils.object_cache import _ObjectCache

    class Cache(_ObjectCache):
        def _keeps_all(self) -> bool:
            return not self.total_max_objects and more_will_come()

        def cache_object(self, key: Any, obj: Any) -> bool:
            room = self.num_cached_objects + 1 if self._keeps_all() else 0
            self.increase_max(key, room)
            is_cached: bool = super().cache_object(key, obj)
            self.decrease_max(key, room)
            return is_cached

        def flush_cached_objects(self, force_all: bool = False) -> Iterator[Any]:
            if force_all or not self._keeps_all():
                yield from super().flush_cached_objects(force_all)

    tune_controller._ObjectCache = Cache
    try:
        yield
    finally:
        tune_controller._ObjectCache = _ObjectCache


@contextmanager
def choosing_the_rendezvous(choose: Callable[[], tuple[str, int]]) -> Iterator[None]:
    """Ray Train runs `choose` in a trial's first worker, for the address that the others join."""
    from ray.train.torch import config

    before, config.get_address_and_port = config.get_address_and_port, choose
    try:
        yield
    finally:
        config.get_address_and_port = before


def actor_of(trial: Any) -> Any:
    """The handle of the worker that runs one of Tune's trials, or None if it has none yet."""
    return trial.temporary_state.ray_actor


def last_error(trial: Any) -> tuple[str, str]:
    """Why one of Tune's trials lost its worker: in one line, and the whole text."""
    try:
        text = Path(trial.error_file).read_text().rpartition("Failure # ")[2].partition("\n")[2]
    except OSError as error:
        text = str(error)
    lines = text.strip().splitlines() or ["the worker was lost"]
    return lines[-1 if '  File "' in text else 0][:600], text


def train_error() -> type[Exception]:
    """The class of every error that Ray Train raises of its own."""
    from ray.train.v2._internal.exceptions import RayTrainError

    return RayTrainError


def autoscaling_config(session: str) -> Any:
    """What the autoscaler itself reads: a file under `ray up`, a RayCluster under KubeRay."""
    option = "--autoscaling-config="
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or ()
        paths = [word.removeprefix(option) for word in words if word.startswith(option)]
        if paths and any(session in word for word in words):
            return yaml.safe_load(Path(process.cwd(), Path(paths[0]).expanduser()).read_text())
    name, namespace = map(os.environ.get, ("RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE"))
    if name and namespace:
        from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer

        # Only the head of a cluster that scales has the right to read it.
        with suppress(OSError):
            return AutoscalingConfigProducer(name, namespace)()
    return {}
