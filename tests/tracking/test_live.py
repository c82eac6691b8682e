"""A fit's run while it trains, from real heartbeats in the store."""

import socket
import time
from types import SimpleNamespace

import pytest

from raybench._store.heartbeats import Heartbeats, mean_losses
from raybench._tracking.mirror import Mirror
from raybench._trials.heartbeat import Heart
from tests.made_up_store import MadeUp
from tests.studies import wait_until

pytestmark = pytest.mark.long

JOB = {"noise": {"levels": [0]}}


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("raybench._trials.heartbeat._BEAT_SECONDS", 0.2)
    monkeypatch.setattr("raybench._tracking.following._POLL_SECONDS", 0.1)


@pytest.fixture
def waiting(mirror):
    """The results of a job whose one fit has not begun."""
    return mirror.fill(MadeUp(state=lambda cell: "missing"), **JOB)


def heart_of(results):
    return Heart(results.store, results.all[0].cell.fit, is_leader=True)


def train_until_shown(mirror, heart, losses):
    def is_shown():
        heart.stepped(SimpleNamespace(steps=10, losses=losses), len(losses))
        runs = mirror.runs() if mirror.client.get_experiment_by_name("raybench") else []
        return runs and len(mirror.history(runs[0], "loss")) == len(losses) and runs

    return wait_until(is_shown, 60)[0]


def test_a_run_appears_grows_and_goes_on_after_a_pre_emption(mirror, waiting):
    with Mirror(waiting.store).following(waiting.plan) as on_end:
        with heart_of(waiting) as heart:
            first = train_until_shown(mirror, heart, [0.9, 0.8, 0.7])
        assert (first.info.status, first.data.tags["node"]) == ("RUNNING", socket.gethostname())
        with heart_of(waiting) as heart:
            train_until_shown(mirror, heart, [0.9, 0.8, 0.71, 0.6])
        mirror.fill(**JOB)
        on_end(waiting.all[0].cell.fit)
    assert mirror.sync(**JOB) is None
    [run] = mirror.runs("fit")
    assert (run.info.run_id, run.info.status) == (first.info.run_id, "FINISHED")
    assert mirror.history(run, "loss") == [(1, 0.9), (2, 0.8), (3, 0.7), (4, 0.6)]
    assert run.data.tags["attempts"] == "2"
    assert run.data.metrics["system/system_memory_usage_megabytes"] > 10


def test_an_interrupted_run_is_killed_and_then_finishes_as_the_same_run(mirror, waiting):
    with heart_of(waiting) as heart, Mirror(waiting.store).following(waiting.plan):
        run_id = train_until_shown(mirror, heart, [0.9]).info.run_id
    assert [run.info.status for run in mirror.runs()] == ["KILLED"]
    mirror.sync(**JOB)
    assert [(run.info.run_id, run.info.status) for run in mirror.runs("fit")] == [
        (run_id, "FINISHED")
    ]


def test_silent_attempts_are_killed_and_the_duration_counts_each(mirror, waiting):
    for hours_ago, seconds in (3, 100), (1, 70):
        started = time.time() - 3600 * hours_ago
        heartbeat = {"node": "spot", "device": None, "ended": False, "losses": [], "loads": []}
        heartbeat |= {"started": started, "updated": started + seconds}
        Heartbeats(waiting.store.files).save(waiting.all[0].cell.fit, str(seconds), heartbeat)
    mirror.sync_results(waiting)
    assert [run.info.status for run in mirror.runs()] == ["KILLED"]
    mirror.sync(**JOB)
    [run] = mirror.runs("fit")
    assert run.info.end_time - run.info.start_time == 170_000


def test_a_long_fits_points_do_not_change_as_it_goes_on():
    losses = [float(step) for step in range(1, 1001)]
    whole = mean_losses(losses, 1000)
    assert (whole[0], whole[-1]) == ((3, 2), (1000, 1000))
    assert mean_losses(losses[:8], 1000) == whole[:2]


def test_with_a_server_a_link_is_printed_once_a_fit_shows(new_store, server_address, capsys):
    mirror = new_store("store")
    waiting = mirror.fill(MadeUp(state=lambda cell: "missing"), **JOB)
    with heart_of(waiting) as heart, Mirror(waiting.store).following(waiting.plan):
        train_until_shown(mirror, heart, [0.9])
    assert capsys.readouterr().err.count(f"{server_address}/#/experiments/") == 1


def test_later_losses_are_never_logged_at_earlier_times(mirror, waiting):
    with Mirror(waiting.store).following(waiting.plan), heart_of(waiting) as heart:
        run = train_until_shown(mirror, heart, [0.9])
        train_until_shown(mirror, heart, [0.9] * 10)
    history = mirror.client.get_metric_history(run.info.run_id, "loss")
    times = [point.timestamp for point in sorted(history, key=lambda point: point.step)]
    assert times == sorted(times)
