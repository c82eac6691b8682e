"""Refusing a store that would lose the work, or a GPU that cannot do it, before any is done."""

from functools import partial

import ray

from raybench._activity import stage
from raybench._engine.nodes import on_other_nodes
from raybench._errors import InputError
from raybench._store import Store

_ADVICE = "Give --store a URI such as s3://bucket/prefix, or a folder that every node mounts."


def check_store(store: Store, plan_key: str) -> None:
    """Nodes that join later make the same check, with `require_store`, before they work."""
    if store.files.folder and "runtime_resources" in store.files.folder.parts:
        raise InputError(
            f"The store {store} is inside the job's working directory, which Ray deletes after "
            f"the job. {_ADVICE}"
        )
    for node, fault in on_other_nodes(partial(_fault, store, plan_key), timeout=120).items():
        if fault:
            raise InputError(f"On node {node}: {fault}")


def require_store(store: Store, plan_key: str) -> None:
    """The driver has saved its plan, so a node that cannot find it sees some other folder."""
    if store.plan(plan_key) is None:
        raise InputError(f"The store {store} is a folder that other nodes cannot see. {_ADVICE}")


def check_a_gpu() -> None:
    """If one is free now. Each trial checks its own too, as its node may start only later."""
    if ray.available_resources().get("GPU", 0) < 1:
        return
    stage("Trying the GPU")
    call = ray.remote(num_cpus=0, num_gpus=1, max_retries=0)(gpu_fault).remote()
    try:
        if fault := ray.get(call, timeout=120):
            raise InputError(fault)
    except ray.exceptions.RayError:
        # Another job took the card first, or its node was lost.
        ray.cancel(call)


def gpu_fault() -> str | None:
    """Why torch cannot use this worker's GPU, with the fix."""
    from raybench._training.device import check_gpu

    try:
        check_gpu()
    except InputError as error:
        return str(error)
    return None


def _fault(store: Store, plan_key: str) -> str | None:
    try:
        store.exists()
        require_store(store, plan_key)
        store.create()
    except InputError as error:
        return str(error)
    return None
