"""The nodes that the cluster has, or can start."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raybench._engine.placement import Nodes, Placement
from raybench._engine.ray_internals import HEAD_NODE, autoscaling_config

T = TypeVar("T")


def at_its_largest(may_start: list[Nodes]) -> list[Nodes]:
    """The nodes that the autoscaler may start, or else those that there are."""
    return max(may_start, [Nodes.offering(node["Resources"]) for node in _alive()], key=_totals)


def on_other_nodes(work: Callable[[], T], timeout: float) -> dict[str, T]:
    """What `work` returns on each other node, by its id. One that does not answer is left out."""
    here = ray.get_runtime_context().get_node_id()
    task = ray.remote(num_cpus=0, max_retries=0)(lambda: work())
    calls = {
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(): node["NodeID"]
        for node in _alive()
        if node["NodeID"] != here
    }
    answers = {}
    for call in ray.wait(list(calls), num_returns=len(calls), timeout=timeout)[0] if calls else ():
        try:
            answers[calls[call]] = ray.get(call)
        except ray.exceptions.RayError:
            continue
    return answers


def places(placement: Placement) -> list[str]:
    """The id of each living node, once for each such worker that it can hold."""
    rooms = {
        node["NodeID"]: placement.room_on(Nodes.offering(node["Resources"])) for node in _alive()
    }
    return [node for node, room in rooms.items() for _ in range(room)]


def away_from(nodes: Collection[str]) -> dict[str, str]:
    """The label selector that keeps work off some nodes."""
    return {"ray.io/node-id": f"!in({','.join(nodes)})"} if nodes else {}


def _alive() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _totals(cluster: list[Nodes]) -> tuple[float, float]:
    return sum(n.count * n.gpus for n in cluster), sum(n.count * n.cpus for n in cluster)


def node_types() -> list[Nodes]:
    """Those that an autoscaler may start, at their greatest count. Ray has no call for this."""
    on_head = ray.remote(num_cpus=0, resources={HEAD_NODE: 0.001})(autoscaling_config)
    config = ray.get(on_head.remote(ray.get_runtime_context().get_session_name()))
    most, found = config.get("max_workers", 2), []
    for name, kind in config.get("available_node_types", {}).items():
        is_head = name == config["head_node_type"]
        workers = min(kind.get("max_workers", 0 if is_head else most), most)
        found.append(Nodes.offering(kind.get("resources", {}), workers + is_head))
    return [nodes for nodes in found if nodes.count]
