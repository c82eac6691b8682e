"""The process that mirrors a run."""

from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from cluster.local import free_port
from raybench._study.mirror_process import MirrorProcess
from raybench._trials.heartbeat import Heart
from tests.made_up_store import MadeUp
from tests.studies import wait_until

pytestmark = pytest.mark.long
JOB = {"noise": {"levels": [0]}}


def test_a_run_that_is_interrupted_leaves_its_fit_killed(mirror, monkeypatch):
    monkeypatch.setattr("raybench._trials.heartbeat._BEAT_SECONDS", 0.2)
    waiting = mirror.fill(MadeUp(state=lambda cell: "missing"), **JOB)
    heart, losses = Heart(waiting.store, waiting.all[0].cell.fit, is_leader=True), []

    def is_shown():
        losses.append(0.5)
        heart.stepped(SimpleNamespace(steps=10_000, losses=losses), len(losses))
        return mirror.client.get_experiment_by_name("raybench") and mirror.runs()

    with (
        suppress(KeyboardInterrupt),
        MirrorProcess() as process,
        process.following(waiting.plan, waiting.store),
        heart,
    ):
        wait_until(is_shown)
        raise KeyboardInterrupt
    assert [run.info.status for run in mirror.runs()] == ["KILLED"]


def test_it_draws_the_report_where_the_run_has_not(mirror):
    with MirrorProcess() as process:
        process.sync(mirror.fill(**JOB), None)
    assert "<svg" in mirror.report(mirror.runs("curve")[0])


def test_its_warning_reaches_the_runs_console(mirror, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    with MirrorProcess() as process:
        process.sync(mirror.fill(**JOB), str)
    assert "MLflow is not up to date (ConnectionRefusedError" in capsys.readouterr().err
    assert process.link is None


def test_a_process_that_dies_fails_no_run_and_leaves_no_child(mirror, capsys):
    before = psutil.Process().children()
    with MirrorProcess() as process:
        [child] = set(psutil.Process().children()) - set(before)
        child.kill()
        process.sync(mirror.fill(**JOB), lambda: "a long report" * 100_000)
    assert "its process ended with code -9" in capsys.readouterr().err
    assert psutil.Process().children() == before
