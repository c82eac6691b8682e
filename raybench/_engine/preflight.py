"""Finding the nodes that cannot do the work, or would lose it, before any is done."""

import hashlib
import socket
from collections.abc import Callable
from pathlib import Path

import ray

from raybench._activity import stage
from raybench._console import warn
from raybench._engine.failures import BadNode
from raybench._engine.nodes import on_other_nodes
from raybench._errors import InputError
from raybench._store import Store

_ADVICE = "Give --store a URI such as s3://bucket/prefix, or a folder that every node mounts."


def bad_nodes(store: Store, plan_key: str) -> tuple[str, ...]:
    """Their ids. If all are bad, the job is refused. Later nodes are checked by each trial."""
    if store.files.folder and "runtime_resources" in store.files.folder.parts:
        raise InputError(
            f"The store {store} is inside the job's working directory, which Ray deletes after "
            f"the job. {_ADVICE}"
        )
    version_fault, location = version_check(), store.files.location

    def fault() -> str | None:
        found = version_fault()
        if not found:
            from raybench._engine.preflight import store_fault

            found = store_fault(location, plan_key)
        return found and f"{socket.gethostname()}: {found}"

    answers = on_other_nodes(fault, timeout=120)
    faults = {node: fault for node, fault in answers.items() if fault}
    if faults and len(faults) == len(answers):
        raise InputError(f"On {next(iter(faults.values()))}")
    for text in faults.values():
        warn(f"No work goes to {text}")
    return tuple(faults)


def version_check() -> Callable[[], str | None]:
    """A function that says how a node's raybench differs from this one.

    Ray sends local functions whole, so it does not depend on the node's own raybench.
    """

    def version() -> str:
        import raybench

        # Each trial gets a new copy of this function, so the package itself keeps the digest.
        if "_digest" not in (known := vars(raybench)):
            paths = sorted(Path(raybench.__file__).parent.rglob("*.py"))
            known["_digest"] = hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()
        return f"{raybench.__version__} ({known['_digest'][:8]})"

    ours = version()

    def fault() -> str | None:
        try:
            theirs = version()
        except ImportError:
            theirs = "nowhere"
        advice = "Install the same one on every node."
        return (
            None if theirs == ours else f"it has raybench {theirs}, and the driver {ours}. {advice}"
        )

    return fault


def store_fault(location: str, plan_key: str) -> str | None:
    try:
        (store := Store(location).for_writing()).exists()
        require_store(store, plan_key)
        store.create()
    except InputError as error:
        return str(error)
    return None


def require_store(store: Store, plan_key: str) -> None:
    """The driver has saved its plan, so a node that cannot find it sees some other folder."""
    if store.plan(plan_key) is None:
        raise BadNode(f"The store {store} is a folder that other nodes cannot see. {_ADVICE}")


def check_a_gpu() -> None:
    """For a cluster of one machine. Each trial checks its own too."""
    stage("Trying the GPU")
    try:
        ray.get(ray.remote(num_cpus=0, num_gpus=1, max_retries=0)(require_gpu).remote())
    except BadNode as error:
        raise getattr(error, "cause", error) from None


def require_gpu() -> None:
    from raybench._training.device import check_gpu

    try:
        check_gpu()
    except InputError as error:
        raise BadNode(str(error)) from error
