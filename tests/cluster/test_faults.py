"""Whatever breaks, the results are those of an unbroken run, and nothing is done twice."""

import os
import signal
import time

import pytest

from tests.studies import finish, manifests, mlflow_runs, wait_until

pytestmark = pytest.mark.cluster


def assert_whole(study, unbroken, fits=3):
    assert study.rows() == unbroken.rows()
    assert study.losses() == unbroken.losses()
    assert len(study.fits()) == fits
    assert_mirrored(study, fits)
    assert not manifests(study.store, "checkpoints")


def assert_mirrored(study, fits):
    runs = mlflow_runs(study.mlflow, study.name)
    assert sorted(run.data.tags["kind"] for run in runs) == ["curve"] + ["fit"] * fits
    assert {run.info.status for run in runs} == {"FINISHED"}


def resumed(study):
    return any(fit["record"]["resumed_at"] for fit in study.fits().values())


def wait_for_two_checkpoints(study):
    wait_until(
        lambda: len({path.split("/")[1] for path in manifests(study.store, "checkpoints")}) == 2
    )


def test_a_killed_worker_resumes_with_the_same_losses(unbroken, study):
    driver = study.start()
    wait_for_two_checkpoints(study)
    study.workers("ray::ImplicitFunc")[0][1].kill()
    done = finish(driver)
    assert done.returncode == 0, done.stderr
    assert "last checkpoint" in done.stderr
    assert done.stdout.startswith("intents: keyboard typos")
    assert resumed(study)
    assert_whole(study, unbroken)


def test_a_killed_rank_resumes_with_the_same_losses(study):
    study.write(levels=[10], epochs=12, resources={"workers_per_trial": 2})
    study.run()
    rows, losses = study.rows(), study.losses()
    study.store.files.remove_folder("fits")

    driver = study.start()
    study.wait_for_a_checkpoint()
    study.workers("ray::RayTrainWorker")[1][1].kill()
    done = finish(driver)
    assert done.returncode == 0, done.stderr
    assert resumed(study)
    assert (study.rows(), study.losses()) == (rows, losses)
    assert [fit["record"]["workers"] for fit in study.fits().values()] == [2]
    assert {row["n"] for row in rows} == {24}
    assert_mirrored(study, fits=1)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_driver_loses_nothing(unbroken, study, how, status):
    driver = study.start()
    wait_until(lambda: len(study.fits()) == 2 and manifests(study.store, "checkpoints"))
    os.killpg(driver.pid, how)
    stopped = finish(driver)
    assert stopped.returncode == status
    assert "Traceback" not in stopped.stderr
    wait_until(lambda: not study.workers("ray::ImplicitFunc"))
    finished = study.fits()
    study.run()
    assert finished.items() <= study.fits().items()
    assert_whole(study, unbroken)


def test_two_drivers_at_once_agree(unbroken, study):
    for done in [finish(driver) for driver in [study.start(), study.start()]]:
        assert done.returncode == 0, done.stderr
    assert study.rows() == unbroken.rows()
    assert study.losses() == unbroken.losses()
    assert_mirrored(study, fits=3)


def test_the_study_goes_on_while_mlflow_is_down(unbroken, study, services):
    driver = study.start()
    study.wait_for_a_checkpoint()
    services.mlflow.stop()
    done = finish(driver)
    services.mlflow.start()
    assert done.returncode == 0, done.stderr
    assert "MLflow is not up to date" in done.stderr
    assert "done already" in study.run().stderr
    assert_whole(study, unbroken)


def test_the_study_outlasts_a_store_that_is_down_for_a_while(unbroken, study, services):
    driver = study.start()
    wait_for_two_checkpoints(study)
    services.s3.stop()
    time.sleep(30)
    services.s3.start()
    done = finish(driver)
    assert done.returncode == 0, done.stderr
    assert_whole(study, unbroken)
