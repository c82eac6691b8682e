"""The workers of one distributed trial: where they find each other, and keeping them in step."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import psutil
import torch.distributed as distributed
from ray.train.torch import TorchConfig
from ray.util import get_node_ip_address
from torch.distributed import TCPStore

from raybench._engine.ray_internals import choosing_the_rendezvous
from raybench._systems.worker import Ranks

#: In the first worker: keeps the listener open until torch has taken it over.
_stores: list[TCPStore] = []


def listen_on_this_nodes_address() -> tuple[str, int]:
    """torch would listen on every interface. It reuses a shared store that has the port already."""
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


def use_this_nodes_interface() -> None:
    """Gloo would offer what the host's name resolves to, which on Debian is a loopback address."""
    address = get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(own.address.partition("%")[0] == address for own in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            # Without the sign, NCCL takes the name for a prefix.
            os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={interface}")


class _Backend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        worker_group.execute(use_this_nodes_interface)
        with choosing_the_rendezvous(listen_on_this_nodes_address):
            super().on_start(worker_group, backend_config)


@dataclass
class PrivateTorchConfig(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _Backend


T = TypeVar("T")


class TorchRanks(Ranks):
    def __init__(self) -> None:
        self.is_leader = distributed.get_rank() == 0

    def by_leader(self, work: Callable[[], T]) -> T:
        answer: list[Any] = [work() if self.is_leader else None]
        distributed.broadcast_object_list(answer)
        return cast("T", answer[0])
