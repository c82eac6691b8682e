"""A job on a cluster whose nodes share nothing but an S3 store, and what the preflight refuses."""

import os
import shutil
import subprocess

import pytest
import yaml

import raybench
from cluster.local import RAY
from tests.studies import INTENTS, ROOT, command, finish, mlflow_runs, rows_of, write_job

pytestmark = pytest.mark.cluster


def submit(study, folder, *arguments):
    environment = yaml.safe_load((ROOT / "cluster" / "runtime-env.yaml").read_text())
    environment["env_vars"]["MLFLOW_TRACKING_URI"] = study.mlflow
    (file := study.folder / "runtime-env.yaml").write_text(yaml.safe_dump(environment))
    options = ["--address", study.cluster.dashboard, "--runtime-env", file, "--working-dir", folder]
    return subprocess.run(
        [RAY, "job", "submit", *options, "--", "raybench", *arguments],
        env=os.environ | study.cluster.variables | {"RAY_ADDRESS": study.cluster.dashboard},
        capture_output=True,
        text=True,
        timeout=900,
    )


def test_the_submitted_smoke_job_trains_on_both_nodes(study):
    done = submit(study, ROOT / "jobs", "run", "smoke.yaml", "--store", str(study.store))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "10/10 fits" in done.stdout
    assert "\r" not in done.stdout
    assert len({fit["record"]["node"] for fit in study.fits().values()}) == 2
    assert len(mlflow_runs(study.mlflow, "smoke", "fit")) == 10
    assert len(mlflow_runs(study.mlflow, "smoke", "curve")) == 5

    (laptop := study.folder / "laptop").mkdir()
    shutil.copy(ROOT / "jobs" / "smoke.yaml", laptop)
    rows = rows_of("smoke.yaml", study.store, cwd=laptop)
    assert len({(row["dataset"], row["test_level"]) for row in rows}) == 10


def test_a_submitted_function_gets_the_rows_of_an_audit(study, monkeypatch):
    (folder := study.folder / "project" / "models").mkdir(parents=True)
    shutil.copy(INTENTS["test"], folder / "test.csv")
    (folder / "word.txt").write_text("pay")
    (folder / "rules.py").write_text(
        "word = open('word.txt').read()\n"
        "def predict(texts): return ['ask_pay' if word in t else 'ask_location' for t in texts]"
    )
    dataset = {"name": "test.csv", "task": "classification", "test": "test.csv"}
    noise = {"kind": "typing", "levels": [0, 2, 5, 10]}
    job = write_job(folder, [{"python": "rules.py:predict"}], dataset=dataset, noise=noise)
    done = submit(study, folder.parent, "run", "models/job.yaml", "--store", str(study.store))
    assert done.returncode == 0, done.stdout + done.stderr
    monkeypatch.chdir(folder)
    audited = raybench.audit("rules.py:predict", "test.csv", kind="typing")
    assert rows_of(job, study.store) == audited.rows


def test_a_store_that_ray_would_delete_is_refused(study):
    done = submit(study, study.folder, "run", "job.yaml")
    assert done.returncode == 1
    assert "which Ray deletes after the job" in done.stdout


@pytest.mark.parametrize(
    ("resources", "message"),
    [({"gpus_per_worker": 1}, "no node or node type"), ({"workers_per_trial": 3}, "room for 2")],
)
def test_resources_that_the_cluster_can_never_have_are_refused(study, resources, message):
    study.write(resources=resources)
    done = finish(study.start())
    assert done.returncode == 2
    assert message in done.stderr
    assert not study.fits()


@pytest.mark.parametrize("fault", ["bucket", "key"])
def test_a_store_that_cannot_be_written_is_refused(study, fault):
    store = "s3://studies/x" if fault == "key" else "s3://No_Such_Bucket/x"
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong"} if fault == "key" else {}
    done = command("run", study.job, "--store", store, variables=study.variables | wrong)
    assert done.returncode == 2
    assert f"the store {store}" in done.stderr
