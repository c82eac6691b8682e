"""A head and three workers that are separate hosts, and share nothing but S3."""

import json
import os
import shutil
import signal
import subprocess
import uuid
from collections import Counter
from contextlib import contextmanager

import pytest

import raybench
from cluster.local import RAY
from raybench._store import Files, Store
from raybench._store.heartbeats import Heartbeats
from tests import studies
from tests.cluster import hosts
from tests.cluster.services import BUCKET
from tests.studies import INTENTS, ROOT, finish, manifests, stored_bytes, wait_until
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.cluster

LONG = {"epochs": 40, "learning_rate": 1e-3, "batch_size": 7, "precision": "fp32"}
ENDLESS = LONG | {"epochs": 10_000}
SCRATCH = "raybench-*"


@pytest.fixture(scope="module")
def cluster(request, tmp_path_factory):
    if reason := hosts.why_not_here():
        pytest.skip(reason)
    services = request.getfixturevalue("services")
    with hosts.Cluster(tmp_path_factory.mktemp("hosts")) as cluster:
        s3 = services.s3_gateway(hosts.SERVERS)
        cluster.callback(s3.stop)
        cluster.variables = {
            name: value for name, value in services.variables.items() if name.startswith("AWS_")
        } | {"AWS_ENDPOINT_URL": f"http://{s3.address}:{s3.port}"}
        cluster.add_head()
        for _ in range(3):
            cluster.add_worker()
        yield cluster


class Study:
    """A job in the head's home, beside its data and its model, and a store of its own on S3."""

    def __init__(self, cluster, model):
        self.cluster, self.head, name = cluster, cluster.head, uuid.uuid4().hex
        self.folder, self.job = self.head.home / name, f"{name}/job.yaml"
        self.store = Store(f"s3://{BUCKET}/{name}").for_writing()
        self.variables = {"RAY_ADDRESS": "auto", "RAYBENCH_CHECKPOINT_SECONDS": "0.5"}
        shutil.copytree(model, self.folder / "model")
        for split in ("train", "test"):
            shutil.copy(INTENTS[split], self.folder / f"{split}.csv")

    def write(self, levels, model="model", data="", **keys):
        dataset = INTENTS | {split: f"{data}{split}.csv" for split in ("train", "test")}
        studies.write_job(self.folder, model, levels, dataset, **keys)

    def start(self, store=None):
        wrapper = self.head.wrapper(self.variables)
        return studies.start("run", self.job, "--store", store or self.store, wrapper=wrapper)

    def run(self, store=None):
        """Returns what the driver logged."""
        done = finish(self.start(store))
        assert done.returncode == 0, done.stderr
        return done.stderr

    @contextmanager
    def running(self):
        """In mid-fit. At the end the driver is killed, and Ray ends its workers."""
        driver = self.start()
        try:
            self.wait_for_a_checkpoint()
            yield
        finally:
            os.killpg(driver.pid, signal.SIGKILL)
            finish(driver)
        wait_until(lambda: not self.cluster.busy_worker())

    def wait_for_a_checkpoint(self):
        wait_until(lambda: manifests(self.store, "checkpoints"))

    def records(self, store=None):
        fits = manifests(store or self.store, "fits")
        return {path.split("/")[1]: fit["record"] for path, fit in fits.items()}

    def attempts(self):
        """How many each host made."""
        by_fit = Heartbeats(self.store.files).by_fit(self.records())
        return Counter(attempt["node"] for attempts in by_fit.values() for attempt in attempts)

    def losses(self, store=None):
        return {key: record["losses"] for key, record in self.records(store).items()}

    def rows(self, store=None):
        return raybench.load_results(self.folder / "job.yaml", str(store or self.store))

    def run_here(self):
        """The same job in this process. Returns its store."""
        studies.run_here(self.folder / "job.yaml", self.folder / "store")
        return Store(self.folder / "store")


@pytest.fixture
def study(cluster, tmp_path):
    # From these first weights it learns within a few steps.
    return Study(cluster, save_tiny_model(tmp_path / "bert", initializer_range=0.2))


def put_in_cache(host, repository, model):
    """As if the host had fetched the model from the Hub."""
    cache = host.home / ".cache/huggingface/hub" / f"models--{repository.replace('/', '--')}"
    shutil.copytree(model, cache / "snapshots" / ("0" * 40))


def test_a_sick_worker_is_named_and_costs_no_fit(study, cluster):
    *healthy, sick = cluster.workers
    for host in (cluster.head, *healthy):
        put_in_cache(host, "tests/tiny", study.folder / "model")
    study.write([0, 5, 10, 20], "tests/tiny", seeds=[0, 1, 2])
    log = study.run()
    assert [host for host in cluster.workers if host.name in log] == [sick], log
    assert "cut off" not in log
    assert len(study.records()) == 12
    # One fit for each worker may be in Ray's queue already when the first fails.
    assert 1 <= study.attempts()[sick.name] <= 1 + len(cluster.workers)

    put_in_cache(sick, "tests/tiny", study.folder / "model")
    unbroken = Store(f"{study.store}-unbroken")
    assert sick.name not in study.run(unbroken)
    assert study.rows() == study.rows(unbroken)
    assert len({row["value"] for row in study.rows()}) > 1
    assert study.losses() == study.losses(unbroken)


def test_a_submitted_fit_over_two_hosts_learns_as_on_one(cluster, tmp_path):
    study = Study(cluster, save_tiny_model(tmp_path / "bert", dropout=0.0))
    # No host has room for both workers.
    study.write([10], resources={"workers_per_trial": 2})
    submit = [RAY, "job", "submit", "--address=http://127.0.0.1:8265"]
    submit += ["--working-dir", study.folder.name, "--", "raybench", "run", "job.yaml"]
    submit += ["--store", str(study.store)]
    done = subprocess.run(
        [*cluster.head.wrapper(), *submit], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "macro F1 by level" in done.stdout
    assert "report.html" in study.store.files.sizes("reports/study")
    [two], [one] = study.records().values(), study.records(study.run_here()).values()
    assert (two["workers"], one["workers"]) == (2, 1)
    assert two["losses"] == pytest.approx(one["losses"], abs=1e-3)


def test_a_host_lost_in_mid_fit_leaves_the_fit_to_another(study, cluster):
    study.write([10], training=LONG)
    driver = study.start()
    study.wait_for_a_checkpoint()
    lost = cluster.busy_worker()
    lost.power_off()
    cluster.workers.remove(lost)
    cluster.add_worker()
    done = finish(driver)
    assert done.returncode == 0, done.stderr
    assert "last checkpoint" in done.stderr
    assert [record["resumed_at"] > 0 for record in study.records().values()] == [True]
    unbroken = study.run_here()
    assert study.losses() == study.losses(unbroken)
    assert study.rows() == study.rows(unbroken)


def test_data_and_a_model_come_from_s3_and_a_change_makes_new_results(study, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    study.write([10])
    expected = study.rows(study.run_here())
    inputs = Files(f"{study.store}-inputs")
    for file in [*study.folder.glob("*.csv"), *study.folder.glob("model/*")]:
        inputs.upload(file, str(file.relative_to(study.folder)))
        file.unlink()
    study.write([10], f"{inputs.location}/model", data=f"{inputs.location}/")
    study.run()
    assert study.rows() == expected

    *fewer, _ = inputs.read_bytes("train.csv").splitlines(keepends=True)
    inputs.write_bytes("train.csv", b"".join(fewer))
    study.run()
    first, second = study.losses().values()
    assert first != second


def test_status_follows_a_job_from_a_host_with_only_its_file(study, cluster):
    study.write([10], training=ENDLESS)
    laptop = cluster.add_host("laptop")
    shutil.copy(study.folder / "job.yaml", laptop.home)

    def status():
        arguments = ["status", "job.yaml", "--store", study.store, "--format", "json"]
        done = studies.command(*arguments, wrapper=laptop.wrapper())
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    with study.running():
        wait_until(lambda: status()["fits"][0]["loss"])
        running, worker = status(), cluster.busy_worker()
    [fit] = running["fits"]
    assert (running["state"], running["driver"]) == ("running", cluster.head.name)
    assert (fit["state"], fit["node"]) == ("running", worker.name)
    assert 0 < fit["step"] < fit["steps"]

    wait_until(lambda: status()["state"] == "stopped")
    stopped = status()
    assert stopped["lost_attempts"] == 1
    assert stopped["core_hours"] >= running["core_hours"] > 0


def test_the_next_job_removes_the_scratch_folders_of_one_that_was_killed(study, cluster):
    def with_scratch():
        return {host for host in (cluster.head, *cluster.workers) if any(host.tmp.glob(SCRATCH))}

    study.write([10], training=ENDLESS)
    with study.running():
        worker = cluster.busy_worker()
    assert with_scratch() >= {cluster.head, worker}
    study.write([10])
    study.run()
    assert not with_scratch()


def test_the_drivers_keys_reach_no_worker_and_nothing_stored(study, cluster, services):
    study.variables |= services.other_keys
    study.write([10], training=LONG)
    driver = study.start()
    study.wait_for_a_checkpoint()
    [trial] = cluster.busy_worker().processes(hosts.TRIAL)
    assert trial.environ()["AWS_SECRET_ACCESS_KEY"] == cluster.variables["AWS_SECRET_ACCESS_KEY"]
    done = finish(driver)
    assert done.returncode == 0, done.stderr
    bucket, prefix = Files(f"s3://{BUCKET}"), study.folder.name
    written = [bucket.read_bytes(f"{prefix}/{path}") for path in bucket.sizes(prefix)]
    assert written
    written += [stored_bytes(host.tmp) for host in (cluster.head, *cluster.workers)]
    written += [(done.stdout + done.stderr).encode()]
    secret = services.other_keys["AWS_SECRET_ACCESS_KEY"].encode()
    assert not any(secret in content for content in written)


def test_a_worker_with_another_raybench_is_named_and_not_used(study, cluster):
    other = cluster.add_host("worker", {"PYTHONPATH": str(hosts.HOME)})
    package = shutil.copytree(ROOT / "raybench", other.home / "raybench") / "__init__.py"
    package.write_text(package.read_text().replace(raybench.__version__, "0.0.1"))
    cluster.add_worker(other)
    try:
        # There is a fit for every worker.
        study.write([0, 5, 10, 20])
        [warning] = [line for line in study.run().splitlines() if other.name in line]
    finally:
        cluster.workers.remove(other)
        other.shut_down()
    assert "0.0.1" in warning
    assert raybench.__version__ in warning
    assert (study.attempts()[other.name], study.attempts().total()) == (0, 4)


def test_a_store_in_a_folder_that_only_the_head_has_is_refused(study):
    study.write([10])
    done = finish(study.start(store="store"))
    assert done.returncode == 2
    assert "other nodes cannot see" in done.stderr
