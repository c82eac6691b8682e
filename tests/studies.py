"""Small jobs on the bundled data, and the `raybench` command as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
DATA = ROOT / "jobs" / "data"
INTENTS = {
    "name": "intents",
    "task": "classification",
    "train": str(DATA / "intents-train.csv"),
    "test": str(DATA / "intents-test.csv"),
}


def job_keys(model, levels=(0, 20), dataset=INTENTS, **keys):
    """`model` is a folder, or the list that a job file would give."""
    models = model if isinstance(model, list) else [{"name": "tiny", "path": str(model)}]
    return {
        "name": "study",
        "noise": {"levels": list(levels)},
        "training": {"epochs": 4, "learning_rate": 3e-3, "batch_size": 8, "precision": "fp32"},
        "benchmarks": [{"dataset": dataset, "models": models}],
    } | keys


def write_job(folder, *arguments, **keys):
    path = folder / "job.yaml"
    path.write_text(yaml.safe_dump(job_keys(*arguments, **keys)))
    return path


def start(*arguments, variables=None, wrapper=(), cwd=None):
    return subprocess.Popen(
        [*wrapper, sys.executable, "-m", "raybench", *map(str, arguments)],
        env=os.environ | (variables or {}),
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, timeout=600):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def command(*arguments, **options):
    return finish(start(*arguments, **options))


def succeed(*arguments, **options):
    done = command(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def rows_of(job, store, **options):
    return json.loads(
        succeed("results", job, "--store", store, "--format", "json", **options).stdout
    )


def manifests(store, folder):
    """The published attempts in `fits`, `shards` or `checkpoints`, by their paths."""
    paths = [
        f"{folder}/{name}"
        for name in store.files.sizes(folder)
        if name.count("/") == 2 and name.endswith("/manifest.json")
    ]
    return {path: found for path in paths if (found := store.files.read_json(path))}


def mlflow_runs(uri, experiment="study", kind=None):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return [run for run in runs if kind in (None, run.data.tags.get("kind"))]


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def run_here(job, store):
    """A job's results, computed by the code of `run` in this process, which is quicker than Ray."""
    from benchmarks.in_process import run_here
    from raybench import Job
    from raybench._store import Store

    return run_here(job if isinstance(job, Job) else Job.from_yaml(job), Store(store))


def invoke(name, job, *options):
    """A command in this process, on the store beside the job."""
    from typer.testing import CliRunner

    from raybench._cli import app

    arguments = [name, job, "--store", job.parent / "store", *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())
