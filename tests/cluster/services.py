"""A real S3 server and a real MLflow server on PostgreSQL, all on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from cluster.local import free_port, kill_tree
from tests.studies import wait_until

BUCKET = "studies"


class Service:
    """A server that can be stopped dead, and started again on the same port and data."""

    def __init__(self, command, port, folder, variables=None, user=None, address="127.0.0.1"):
        self.command, self.folder, self.user = command, folder, user
        self.address, self.port = address, port
        self.variables = os.environ | (variables or {})

    def start(self):
        with (log := self.folder / "log").open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                env=self.variables,
                cwd=self.folder,
                user=self.user,
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        kill_tree(self.process.pid)
        self.process.wait()

    def is_ready(self):
        with suppress(OSError), socket.create_connection((self.address, self.port), timeout=1):
            return True
        return False


class Services(ExitStack):
    def __enter__(self):
        with ExitStack() as guard:
            guard.push(self)
            self.variables = {}
            self.s3 = self._s3()
            self.mlflow = self._mlflow(self._postgres())
            guard.pop_all()
        return self

    def _folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

    def _run(self, service):
        self.callback(service.stop)
        service.start()
        return service

    def _s3(self):
        import boto3

        folder, key, secret = self._folder(), secrets.token_hex(8), secrets.token_hex(16)
        #: As good as the first pair, for a test that must tell two users apart.
        self.other_keys = {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }
        pairs = [(key, secret), self.other_keys.values()]
        credentials = [{"accessKey": access, "secretKey": hidden} for access, hidden in pairs]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {name: free_port() for name in ("master", "volume", "filer")}
        server = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-filer", "-volume.max=100"]
        server += ["-master.volumeSizeLimitMB=100", "-master.telemetry=false"]
        for name, port in ports.items():
            server += [f"-{name}.port={port}", f"-{name}.port.grpc={port // 2}"]
        self._run(Service(server, ports["filer"], folder))

        filer = f"127.0.0.1:{ports['filer']}.{ports['filer'] // 2}"
        self._gateway = ["weed", "s3", f"-filer={filer}", f"-config={folder}/s3.json"]
        service = self.s3_gateway("127.0.0.1")
        endpoint = f"http://127.0.0.1:{service.port}"
        self.variables |= {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
        }
        client = boto3.Session(key, secret, region_name="us-east-1").client(
            "s3", endpoint_url=endpoint
        )
        client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key="ready", Body=secrets.token_bytes(10_000))
        return service

    def s3_gateway(self, address):
        """A process of its own, so that a test can take it away, or add one for other hosts."""
        options = [f"-ip.bind={address}", f"-port={(port := free_port())}"]
        options += [f"-port.grpc={free_port()}", "-port.iceberg=0"]
        return self._run(Service([*self._gateway, *options], port, self._folder(), address=address))

    def _postgres(self):
        folder, port = self._folder(), free_port()
        # PostgreSQL refuses to run as root.
        if user := "nobody" if psutil.Process().uids().effective == 0 else None:
            shutil.chown(folder, user)
        subprocess.run(
            ["initdb", "--username=mlflow", "--auth=trust", "--encoding=UTF8", "--no-sync", "data"],
            cwd=folder,
            user=user,
            check=True,
            capture_output=True,
        )
        server = ["postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        self._run(Service(server, port, folder, user=user))
        return f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"

    def _mlflow(self, database):
        port = free_port()
        server = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={port}"]
        server += [
            f"--backend-store-uri={database}",
            f"--artifacts-destination=s3://{BUCKET}/mlflow",
        ]
        variables = self.variables | {
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_MODEL_CATALOG_URI": "",
        }
        self.variables["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
        return self._run(Service(server, port, self._folder(), variables))
