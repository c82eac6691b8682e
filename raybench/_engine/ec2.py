"""How the cluster of cluster/aws.yaml starts its nodes when EC2 has none of the kind it prefers."""

from typing import Any

from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler.node_launch_exception import NodeLaunchException


class WithFallbacks(AWSNodeProvider):
    """When EC2 refuses a node type, Ray's autoscaler asks for the same type again, for ever.

    Here a `node_config` may list `Fallbacks`, which are tried in order for the nodes that are still
    missing. Each overrides some of its keys, and null removes a key.
    """

    def create_node(
        self, node_config: dict[str, Any], tags: dict[str, str], count: int
    ) -> dict[str, Any]:
        preferred = dict(node_config)
        choices: list[dict[str, Any]] = [{}, *preferred.pop("Fallbacks", ())]
        created: dict[str, Any] = {}
        for choice in choices:
            config = {
                key: value for key, value in (preferred | choice).items() if value is not None
            }
            try:
                created |= super().create_node(config, tags, count - len(created))
            except NodeLaunchException:
                if choice is choices[-1] and not created:
                    raise
            if len(created) == count:
                break
        return created
