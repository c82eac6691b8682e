import shutil
import subprocess
import uuid
from contextlib import suppress

import psutil
import pytest

import raybench
from cluster.local import LocalCluster
from raybench._store import Store
from tests import studies
from tests.cluster.services import BUCKET, Services


@pytest.fixture(scope="session")
def services():
    with Services() as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.variables.items():
            if name.startswith("AWS_"):
                patch.setenv(name, value)
        yield running


@pytest.fixture(scope="module")
def cluster(services):
    """A head with no CPU, and two worker nodes with one each."""
    with LocalCluster({"RAYBENCH_CHECKPOINT_SECONDS": "0.5"}) as running:
        running.add_worker()
        running.add_worker()
        yield running


class Study:
    """Three fits that each take some seconds, with a store and an experiment of their own."""

    def __init__(self, folder, model, cluster, services):
        self.folder, self.model, self.cluster = folder, model, cluster
        self.name, self.mlflow = uuid.uuid4().hex, services.variables["MLFLOW_TRACKING_URI"]
        self.store = Store(f"s3://{BUCKET}/{self.name}").for_writing()
        self.variables = cluster.variables | services.variables
        self.write()

    def write(self, levels=(0, 10, 20), epochs=40, **keys):
        training = {"epochs": epochs, "learning_rate": 1e-3, "batch_size": 7, "precision": "fp32"}
        self.job = studies.write_job(
            self.folder, self.model, levels, name=self.name, training=training, **keys
        )

    def start(self):
        return studies.start("run", self.job, "--store", self.store, variables=self.variables)

    def run(self):
        return studies.succeed("run", self.job, "--store", self.store, variables=self.variables)

    def fits(self):
        return studies.manifests(self.store, "fits")

    def losses(self):
        return {path.split("/")[1]: fit["record"]["losses"] for path, fit in self.fits().items()}

    def rows(self):
        return raybench.load_results(self.job, str(self.store))

    def wait_for_a_checkpoint(self):
        studies.wait_until(lambda: studies.manifests(self.store, "checkpoints"))

    def workers(self, title):
        """This cluster's worker processes with some title, each with its node."""
        found = []
        for node in (node for node in self.cluster.nodes[1:] if node.poll() is None):
            for child in psutil.Process(node.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    found += [(node, child)] * (title in " ".join(child.cmdline()))
        return found


@pytest.fixture
def study(tmp_path, tiny_bert, cluster, services):
    return Study(tmp_path, tiny_bert, cluster, services)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, tiny_bert, cluster, services):
    """The same study, run with no fault."""
    study = Study(tmp_path_factory.mktemp("unbroken"), tiny_bert, cluster, services)
    study.run()
    return study


@pytest.fixture
def private_mount():
    """A wrapper for a command, which gives it a small disk of its own at some folder."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    script = 'mount -t tmpfs -o size="$1" tmpfs "$0" && shift && exec "$@"'
    return lambda folder, size: [*unshare, "sh", "-c", script, str(folder), size]
