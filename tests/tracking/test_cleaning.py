"""`raybench clean` removes what nothing needs, and nothing else."""

import os
import shutil
import time

import pytest
from mlflow import register_model

from cluster.local import free_port
from raybench import InputError, Job
from raybench._cli.clean import clean
from raybench._trials.heartbeat import Heart
from tests.made_up_store import MadeUp, job_of
from tests.tracking.conftest import add_weights

pytestmark = pytest.mark.long

LEVELS = {"levels": [0, 10]}


@pytest.fixture
def job(mirror, tmp_path):
    """It has two fits."""
    add_weights(mirror.folder)
    spec = job_of(models=["big"], noise=LEVELS).model_dump_json(exclude_unset=True)
    (path := tmp_path / "raybench.yaml").write_text(spec)
    mirror.fill(job=Job.from_yaml(path))
    return path


def files(mirror):
    return {path for path in mirror.folder.rglob("*") if path.is_file()}


def with_weights(mirror):
    return {path.parts[-3] for path in mirror.folder.glob("fits/*/*/model.safetensors")}


def leave(mirror, path, days):
    (file := mirror.folder / path).parent.mkdir(parents=True)
    file.write_bytes(b"x" * 500)
    os.utime(file, (time.time() - days * 86400,) * 2)
    return file


def test_only_old_leftovers_and_spent_checkpoints_go(mirror, job, capsys):
    store, fit = mirror.results.store, mirror.results.all[0].fit
    store.save_checkpoint("still-to-finish", mirror.folder / "none", 5)
    leave(mirror, "shards/being-written/0123456789ab/part.parquet", days=0)
    for path in files(mirror) - set(mirror.folder.glob("shards/being-written/*/*")):
        os.utime(path, (0, 0))
    before = files(mirror)
    store.save_checkpoint(mirror.results.all[0].cell.fit, mirror.folder / "none", 5)
    leave(mirror, f"{fit.path}/predictions/killed/0123456789ab/examples.parquet", days=2)
    leave(mirror, "prepared/sweep/features/0123456789ab/features", days=2)
    cluttered = files(mirror)
    clean(dry_run=True, store=mirror.folder)
    assert files(mirror) == cluttered
    clean(store=mirror.folder)
    assert files(mirror) == before
    assert "Removed 2.2 kB" in capsys.readouterr().err


def test_weights_go_and_the_results_stay(mirror, job, capsys):
    rows = mirror.results.rows()
    clean(job, store=mirror.folder)
    assert not with_weights(mirror)
    assert "Removed 2.0 kB of weights" in capsys.readouterr().err
    assert mirror.fill(MadeUp(state=lambda cell: "missing"), noise=LEVELS).rows() == rows


def test_weights_stay_for_a_running_fit_and_for_another_jobs_tests(mirror, job):
    clean_fit, noisy_fit = mirror.results.plan.fits
    waiting = MadeUp(state=lambda cell: "missing")
    with Heart(mirror.results.store, noisy_fit, is_leader=True):
        mirror.fill(waiting, name="other", protocols="clean", noise={"levels": [0, 5]})
        clean(job, store=mirror.folder)
    assert with_weights(mirror) == {clean_fit, noisy_fit}
    clean(job, store=mirror.folder)
    assert with_weights(mirror) == {clean_fit}


def test_registered_weights_stay_even_if_their_registry_is_not_at_hand(
    mirror, job, empty_database, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "MLFLOW_TRACKING_URI", uri := f"sqlite:///{shutil.copy(empty_database, tmp_path)}"
    )
    mirror.sync_results(mirror.results)
    run = mirror.runs("fit")[0]
    register_model(f"models:/{run.outputs.model_outputs[0].model_id}", "intents")

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    with pytest.raises(InputError, match="may be registered at sqlite"):
        clean(job, store=mirror.folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    clean(job, store=mirror.folder)
    assert with_weights(mirror) == {run.data.tags["checkpoint"].split("/")[-2]}
    assert "registered as models:/intents/1" in " ".join(capsys.readouterr().err.split())


def test_no_weights_go_while_the_server_is_down(mirror, job, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="cannot say which are registered"):
        clean(job, store=mirror.folder)
    assert len(with_weights(mirror)) == 2
