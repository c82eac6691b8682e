"""Where a trial's workers find each other. torch would listen there on every interface."""

import socket
from dataclasses import dataclass
from typing import Any

from ray.train.torch import TorchConfig
from ray.util import get_node_ip_address
from torch.distributed import TCPStore

from raybench._engine.ray_internals import choosing_the_rendezvous

#: In the first worker: keeps the listener open until torch has taken it over.
_stores: list[TCPStore] = []


def listen_on_this_nodes_address() -> tuple[str, int]:
    """That is loopback on one machine. torch reuses a shared store that already has the port."""
    address = get_node_ip_address()
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, 0), family=family, backlog=socket.SOMAXCONN)
    port = listener.getsockname()[1]
    _stores.append(
        TCPStore(
            address,
            port,
            is_master=True,
            wait_for_workers=False,
            multi_tenant=True,
            master_listen_fd=listener.detach(),
        )
    )
    return address, port


class _Backend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        with choosing_the_rendezvous(listen_on_this_nodes_address):
            super().on_start(worker_group, backend_config)


@dataclass
class PrivateTorchConfig(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _Backend
