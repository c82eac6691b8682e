"""`raybench status`, on stores whose state is planted, and on a real run."""

import json
import socket
import time

import pytest
import yaml

from raybench._store.heartbeats import Heartbeats
from tests.made_up_store import MadeUp, job_of
from tests.studies import DATA, finish, invoke, start, wait_until

pytestmark = pytest.mark.long

HOUR = 3600
STATES = {0: "done", 5: "missing", 10: "missing", 20: "failed"}


class Planted:
    """A job of four fits, on a machine that has only the job's file."""

    def __init__(self, folder, state=lambda cell: STATES[cell.test_level]):
        job = job_of(models=["bert"], noise={"levels": list(STATES)}, name="study")
        self.file = folder / "job.yaml"
        self.file.write_text(yaml.safe_dump(job.model_dump(mode="json", exclude_defaults=True)))
        self.results = MadeUp(rows=8, state=state).results(job, folder / "store")
        self.heartbeats = Heartbeats(self.results.store.files)
        self.keys = {result.cell.test_level: result.cell.fit for result in self.results.all}

    def attempt(self, level, hours, seconds_ago=0, **fields):
        updated = time.time() - seconds_ago
        heartbeat = {"node": "gpu-1", "ended": False, "finished": False, "cores": 1, "gpus": 1}
        heartbeat |= {"started": updated - hours * HOUR, "updated": updated}
        heartbeat |= {"step": 0, "steps": 0, "losses": []}
        self.heartbeats.save(self.keys[level], str(updated), heartbeat | fields)

    def run(self, seconds_ago=0, **fields):
        heartbeat = {"node": "head", "started": 0, "updated": time.time() - seconds_ago}
        heartbeat |= {"ended": False, "seconds_left": 754}
        self.heartbeats.save_run(self.results.plan.key, heartbeat | fields)

    def status(self, *options):
        return invoke("status", self.file, *options)

    def json(self):
        return json.loads(self.status("--format", "json").stdout)


@pytest.fixture
def planted(tmp_path):
    return Planted(tmp_path)


def test_it_shows_each_state_and_counts_the_hours_of_lost_attempts(planted):
    planted.run()
    planted.attempt(0, 1, 5 * HOUR, ended=True, finished=True, gpus=2)
    planted.attempt(5, 1, 3 * HOUR, node="spot")
    planted.attempt(5, 0.5, node="gpu-2", step=30, steps=90, losses=[(10, 0.9), (20, 0.5)])
    planted.attempt(20, 0.25, HOUR, ended=True, node="cpu-1", gpus=0, cores=8)
    done = planted.status()
    assert done.stdout.splitlines() == [
        "study is running, with about 0:12:34 left.",
        "4 fits: 1 done, 1 running, 1 waiting, 1 failed",
        "Used: 3.5 GPU-hours and 2 core-hours, including 2 lost attempts.",
        "running tickets · bert · keyboard 5 · seed 0: on gpu-2, step 30 of 90, loss 0.5",
        "failed  tickets · bert · keyboard 20 · seed 0: on cpu-1: "
        "The loss is not finite at step 3.",
    ]
    assert done.exit_code == 0


def test_a_failure_has_the_node_that_its_cause_names(planted):
    planted.attempt(20, 1, HOUR, node="earlier")
    planted.results.store.save_failure(planted.keys[20], "no model", "", "sick")
    failed = planted.json()["fits"][-1]
    assert (failed["state"], failed["node"], failed["cause"]) == ("failed", "sick", "no model")


@pytest.mark.parametrize(
    ("hours", "words"),
    [(1234.5678, "1,235 GPU-hours"), (0.5, "30 GPU-minutes"), (1e-9, "0 GPU-seconds")],
)
def test_the_time_used_is_in_a_unit_that_suits_it(planted, hours, words):
    planted.attempt(5, hours)
    assert f"Used: {words}." in planted.status().stdout


def test_a_run_that_waits_for_nodes_is_running(planted):
    planted.run(seconds_left=None)
    assert planted.status().stdout.startswith("study is running.\n")


@pytest.mark.parametrize(("seconds_ago", "ended"), [(100, False), (5, True)])
def test_a_run_that_was_killed_or_interrupted_has_stopped(planted, seconds_ago, ended):
    planted.attempt(5, 1, seconds_ago + 1)
    planted.run(seconds_ago, ended=ended)
    done = planted.status()
    assert "stopped without finishing. Its driver, on head, last wrote at" in done.stdout
    assert "1 done, 0 running, 2 waiting, 1 failed" in done.stdout
    assert (done.exit_code, planted.json()["seconds_left"]) == (1, None)


def test_a_fit_is_done_only_with_all_its_predictions(planted):
    [prediction] = planted.results.store.files.folder.glob("fits/*/*/predictions/*/*/manifest.json")
    prediction.unlink()
    assert planted.json()["fits"][0]["state"] == "waiting"


def test_another_job_in_the_store_has_not_started(planted):
    planted.run()
    planted.file.write_text(planted.file.read_text() + "seeds: [7]\n")
    assert planted.json()["state"] == "not started"


def test_watching_waits_for_a_run_and_ends_with_it(planted, monkeypatch):
    events = iter([planted.run, planted.run, lambda: planted.run(ended=True)])
    monkeypatch.setattr("raybench._cli.status.time.sleep", lambda seconds: next(events)())
    done = planted.status("--watch", "--format", "json")
    states = [json.loads(line)["state"] for line in done.stdout.splitlines()]
    assert (states, done.exit_code) == (["stopped", "running", "running", "stopped"], 1)


def test_it_follows_a_real_run_without_the_data(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os, time\n"
        "def intent(texts):\n"
        f"    while not os.path.exists({str(tmp_path / 'go')!r}):\n"
        "        time.sleep(0.1)\n"
        "    return ['ask_pay'] * len(texts)\n"
    )
    dataset = {"name": "intents", "task": "classification", "test": "test.csv"}
    benchmark = {"dataset": dataset, "models": [{"python": "bot.py:intent"}]}
    (tmp_path / "test.csv").write_bytes((DATA / "intents-test.csv").read_bytes())
    (job := tmp_path / "job.yaml").write_text(yaml.safe_dump({"benchmarks": [benchmark]}))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "job.yaml").write_bytes(job.read_bytes())

    def status():
        done = invoke("status", elsewhere / "job.yaml", "--format", "json")
        return json.loads(done.stdout)

    run = start("run", job, "--store", elsewhere / "store")
    try:
        wait_until(lambda: list(elsewhere.glob("store/heartbeats/*/*.json")), 120)
        [fit] = status()["fits"]
        assert (fit["state"], fit["node"]) == ("running", socket.gethostname())
    finally:
        (tmp_path / "go").touch()
        assert finish(run).returncode == 0
    ended = status()
    assert (ended["state"], ended["lost_attempts"], ended["gpu_hours"]) == ("finished", 0, 0)
    assert ended["core_hours"] > 0
    assert ended["driver"] == socket.gethostname()
