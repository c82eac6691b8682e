"""Ray's real autoscaler, with nodes that it starts on this machine and GPUs that it only counts."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cluster.local import LocalCluster, free_port
from raybench._store import Store
from tests.studies import INTENTS, command, finish, manifests, start, wait_until, write_job

pytestmark = pytest.mark.cluster

PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider"
HEAD_ID = "f" * 51 + "00000"
NODES = "import ray; ray.init(); print('alive', sum(node['Alive'] for node in ray.nodes()))"


@pytest.fixture(scope="module")
def autoscaled(tmp_path_factory):
    port, config = free_port(), tmp_path_factory.mktemp("autoscaler") / "config.yaml"
    cpu = {"CPU": 2, "object_store_memory": 100_000_000}
    gpu = cpu | {"GPU": 1}
    settings = {
        "cluster_name": "tests",
        "max_workers": 3,
        "idle_timeout_minutes": 0.3,
        "provider": {
            "type": "external",
            "module": f"{PROVIDER}.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "use_node_id_as_ip": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "cpu": {"resources": cpu, "node_config": {}, "min_workers": 0, "max_workers": 1},
            "gpu": {"resources": gpu, "node_config": {}, "min_workers": 0, "max_workers": 2},
        },
    }
    # An external provider has no defaults.
    lists = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    settings |= {f"{name}_commands": [] for name in lists}
    settings |= {"file_mounts": {}, "cluster_synced_files": []}
    config.write_text(yaml.safe_dump(settings))
    head = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    }
    with LocalCluster(head, [f"--autoscaling-config={config}"], port) as cluster:
        for name in head:
            del cluster.variables[name]
        yield cluster


@pytest.fixture
def scaling(autoscaled):
    """The variables of a driver."""
    return autoscaled.variables | {"RAYBENCH_LOGICAL_GPUS": "1"}


def workers_alive(variables):
    done = subprocess.run(
        [sys.executable, "-c", NODES], env=os.environ | variables, capture_output=True, check=True
    )
    # The autoscaler prints its news there too.
    return int(re.search(rb"alive (\d+)", done.stdout)[1]) - 1


def test_workers_go_from_zero_to_several_and_back(scaling, tmp_path, tiny_bert):
    training = {"epochs": 60, "batch_size": 8, "precision": "fp32"}
    resources = {"gpus_per_worker": 0.5}
    job = write_job(tmp_path, tiny_bert, [0, 5, 10, 15], training=training, resources=resources)
    assert workers_alive(scaling) == 0
    done = command("run", job, "--store", tmp_path / "store", variables=scaling)
    assert done.returncode == 0, done.stderr
    assert "0.5 GPU, and there is room for 4 at a time" in done.stderr
    records = [fit["record"] for fit in manifests(Store(tmp_path / "store"), "fits").values()]
    assert len({record["node"] for record in records}) == 2
    assert [record["gpus"] for record in records] == [["0"]] * 4
    wait_until(lambda: workers_alive(scaling) == 0)


def test_no_gpu_node_starts_until_the_text_is_noisy_and_tokenised(
    autoscaled, scaling, tmp_path, tiny_bert
):
    def gpu_nodes_started():
        log = autoscaled.folder / "session_latest/logs/events/event_AUTOSCALER.log"
        return len(re.findall(r"Adding \d+ node\(s\) of type gpu", log.read_text()))

    # This is work for more cores than the CPU node has.
    header, *rows = Path(INTENTS["train"]).read_text().splitlines(keepends=True)
    text = "".join(rows)
    (train := tmp_path / "train.csv").write_text(header + text * (2 * 10**6 // len(text)))
    job = write_job(tmp_path, tiny_bert, [0, 5, 10], INTENTS | {"train": str(train)})
    wait_until(lambda: workers_alive(scaling) == 0)
    store, before = Store(tmp_path / "store"), gpu_nodes_started()
    driver = start("run", job, "--store", store, variables=scaling)
    wait_until(lambda: gpu_nodes_started() > before or driver.poll() is not None)
    tokenised = [name for name in store.files.sizes("prepared") if name.endswith("manifest.json")]
    driver.send_signal(signal.SIGINT)
    log = finish(driver).stderr
    assert len(tokenised) == len(manifests(store, "shards")) == 6, log


def test_each_worker_of_a_trial_gets_a_gpu_by_default(scaling, tmp_path, tiny_bert):
    job = write_job(tmp_path, tiny_bert, [0], resources={"workers_per_trial": 2})
    done = command("run", job, "--store", tmp_path / "store", variables=scaling)
    assert done.returncode == 0, done.stderr
    assert "2 workers with 1 GPU each, and there is room for 1 at a time" in done.stderr
    [fit] = manifests(Store(tmp_path / "store"), "fits").values()
    assert (fit["record"]["workers"], fit["record"]["gpus"]) == (2, ["0"])


def test_more_gpus_than_the_largest_cluster_has_are_refused(scaling, tmp_path, tiny_bert):
    job = write_job(tmp_path, tiny_bert, resources={"workers_per_trial": 3})
    done = command("run", job, "--store", tmp_path / "store", variables=scaling)
    assert done.returncode == 2
    assert "room for 2 workers" in done.stderr
