"""The nodes that a cluster's autoscaler may start. Ray has no call that lists them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
import yaml

from raybench._engine.placement import Nodes
from raybench._engine.ray_internals import HEAD_NODE, kuberay_config

_OPTION = "--autoscaling-config="


def node_types() -> list[Nodes]:
    """Each type at its greatest count. There are none if the cluster does not scale."""
    on_head = ray.remote(num_cpus=0, resources={HEAD_NODE: 0.001})(_config)
    config = ray.get(on_head.remote(ray.get_runtime_context().get_session_name()))
    most, found = config.get("max_workers", 2), []
    for name, kind in config.get("available_node_types", {}).items():
        is_head = name == config["head_node_type"]
        workers = min(kind.get("max_workers", 0 if is_head else most), most)
        found.append(Nodes.offering(kind.get("resources", {}), workers + is_head))
    return [nodes for nodes in found if nodes.count]


def _config(session: str) -> Any:
    """What the autoscaler itself reads: a file under `ray up`, a RayCluster under KubeRay."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or ()
        paths = [word.removeprefix(_OPTION) for word in words if word.startswith(_OPTION)]
        if paths and any(session in word for word in words):
            return yaml.safe_load(Path(process.cwd(), Path(paths[0]).expanduser()).read_text())
    name, namespace = map(os.environ.get, ("RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE"))
    if name and namespace:
        # Only the head of a cluster that scales has the right to read it.
        with suppress(OSError):
            return kuberay_config(name, namespace)
    return {}
