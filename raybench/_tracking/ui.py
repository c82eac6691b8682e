"""Serving MLflow's UI on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

import psutil

from raybench._errors import InputError
from raybench._store import Store
from raybench._store.mlflow_access import QUIET
from raybench._tracking import client
from raybench._tracking.database import Database

_HOST = "127.0.0.1"


@contextmanager
def serving(store: Store, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """The address and the process of a server that is ready. It is stopped afterwards."""
    port = _free(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", client.tracking_uri(store)]
    command += ["--artifacts-destination", Database.of(store).artifacts_uri]
    variables = os.environ | QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        try:
            while not _answers(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise OSError(f"MLflow's server stopped: {log.read().decode()[-1000:]}")
                time.sleep(0.3)
            yield f"http://{_HOST}:{port}", server
        finally:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(server.pid)
                for process in (*parent.children(recursive=True), parent):
                    process.kill()
            server.wait()


def _free(port: int | None) -> int:
    """The port asked for. By default MLflow's usual one, or any other if that is taken."""
    for candidate in (port,) if port else (5000, 0):
        with suppress(OSError), socket.create_server((_HOST, candidate)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {port} is taken. Choose another --port.")


def _answers(port: int) -> bool:
    connection = HTTPConnection(_HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
