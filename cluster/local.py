"""A Ray cluster of several nodes on this machine, for trying things out and for the tests.

    python cluster/local.py --workers 2

It listens only on loopback, reports nothing, and runs until Ctrl-C. It never stops any process
that it did not start.
"""

import argparse
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

RAY = str(Path(sys.executable).with_name("ray"))
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# `ray start` refuses to add a node to a cluster that is confined to loopback.
WORKER = """
import os, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

settings = RayParams(
    gcs_address=sys.argv[1], num_cpus=int(sys.argv[2]), num_gpus=0, dashboard_agent_listen_port=0,
    object_store_memory=200_000_000,
    # In a shared one, each node would delete the job's working directory to unpack its own.
    temp_dir=os.environ["TMPDIR"],
)
node = Node(settings, head=False)
print("Ray runtime started")
signal.pause()
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill_tree(pid: int) -> None:
    """End a process and everything below it at once, as a power cut would."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


class LocalCluster:
    """Use it in a `with` block, which starts the head. `variables` are what a client needs."""

    def __init__(
        self,
        variables: Mapping[str, str] | None = None,
        head_options: Sequence[str] = (),
        port: int | None = None,
    ) -> None:
        # Short, because Ray puts sockets in it.
        self.folder = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))
        self.port, self._dashboard_port = port or free_port(), free_port()
        self.dashboard = f"http://127.0.0.1:{self._dashboard_port}"
        (token := self.folder / "token").write_text(secrets.token_hex(32))
        self.variables = {
            **QUIET,
            "RAY_ADDRESS": f"127.0.0.1:{self.port}",
            "RAY_AUTH_TOKEN_PATH": str(token),
            **(variables or {}),
        }
        self._head_options = head_options
        self.nodes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        options = ["--head", f"--port={self.port}", f"--dashboard-port={self._dashboard_port}"]
        options += [f"--ray-client-server-port={free_port()}", f"--temp-dir={self.folder}"]
        options += [f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0"]
        options += ["--max-worker-port=0", "--num-cpus=0", "--num-gpus=0"]
        try:
            self._start([RAY, "start", "--block", *options, *self._head_options])
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            kill_tree(node.pid)
            node.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_worker(self, cpus: int = 1, wrapper: Sequence[str] = ()) -> subprocess.Popen[bytes]:
        """`wrapper` is a command that runs the node, for instance with a disk of its own."""
        address = self.variables["RAY_ADDRESS"]
        return self._start([*wrapper, sys.executable, "-c", WORKER, address, str(cpus)])

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        (home := self.folder / f"node-{len(self.nodes)}").mkdir()
        # A head that lacks this file asks three clouds' metadata services where it is.
        (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        models = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
        variables = {"HOME": str(home), "TMPDIR": str(home), "HF_HOME": str(models)}
        variables |= {"PATH": f"{Path(RAY).parent}{os.pathsep}{os.environ['PATH']}"}
        with (log := home / "start.log").open("wb") as output:
            node = subprocess.Popen(
                command,
                env=os.environ | self.variables | variables | {"PYTHONUNBUFFERED": "1"},
                cwd=home,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.nodes.append(node)
        while "Ray runtime started" not in log.read_text():
            if node.poll() is not None:
                raise RuntimeError(f"A node did not start:\n{log.read_text()}")
            time.sleep(0.2)
        return node


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a Ray cluster here until Ctrl-C.")
    parser.add_argument("--workers", type=int, default=2, help="worker nodes")
    parser.add_argument("--cpus", type=int, default=1, help="CPUs on each worker node")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalCluster() as cluster:
        for _ in range(arguments.workers):
            cluster.add_worker(arguments.cpus)
        print("# The cluster is up until Ctrl-C. In another shell:")
        for name, value in (
            cluster.variables | {"RAY_API_SERVER_ADDRESS": cluster.dashboard}
        ).items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        cluster.nodes[0].wait()


if __name__ == "__main__":
    main()
