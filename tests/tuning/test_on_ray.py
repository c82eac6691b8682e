"""A search makes the same choices whatever runs it."""

import os
import signal

import pytest

from raybench import Job
from raybench._store import Store
from raybench._store.heartbeats import Heartbeats
from raybench._study.reading import read_results
from tests.studies import finish, start, succeed, wait_until, write_job

pytestmark = pytest.mark.long

TRAINING = {"epochs": 8, "learning_rate": [1e-3, 3e-3, 1e-2, 1e30], "batch_size": 8}


def cores(count):
    return {"RAY_OVERRIDE_RESOURCES": f'{{"CPU": {count}}}'}


def outcome(job, store):
    [result] = read_results(Job.from_yaml(job), store).all
    record = result.fit.record
    legs = [leg | {"seconds": 0} for leg in record["legs"]]
    return record["chosen"], legs, result.fit.checksums, result.value


def test_three_workers_choose_as_one_does_whose_driver_was_killed(tmp_path, tiny_bert):
    job = write_job(tmp_path, tiny_bert, [10], training=TRAINING)
    three, one = tmp_path / "three", tmp_path / "one"

    done = succeed("run", job, "--store", three, variables=cores(3))
    assert "room for 3 at a time" in done.stderr
    trials = [beat.get("candidate") for beat in Heartbeats(Store(three).files).latest(100)]
    assert (len(trials), set(trials)) == (7, {0, 1, 2, 3, None})

    driver = start("run", job, "--store", one, variables=cores(1))
    try:
        wait_until(lambda: len([*one.glob("searches/*/*/manifest.json")]) >= 2, timeout=600)
    finally:
        os.killpg(driver.pid, signal.SIGKILL)
        finish(driver)
    assert not (one / "fits").exists()
    done = succeed("run", job, "--store", one, variables=cores(1))
    assert "room for 1 at a time" in done.stderr

    assert outcome(job, one) == outcome(job, three)
    assert not [*one.glob("checkpoints/*"), *three.glob("checkpoints/*")]
