"""A job that trains nothing runs in the caller's process."""

import signal
import sys

import pytest
import torch
import yaml

import raybench
from raybench._engine.in_process import is_light
from raybench._job import Resources
from raybench._store import Store
from raybench._study.preparing import prepare
from tests.studies import INTENTS, finish, job_keys, start, wait_until
from tests.tiny_models import save_tiny_decoder

pytestmark = pytest.mark.long

FUNCTIONS = """
import pathlib, time

def good(texts): return ["x" for text in texts]
def bad(texts): raise KeyError("no such intent")

def meet(own, other):
    pathlib.Path(own).touch()
    while not pathlib.Path(other).exists():
        time.sleep(0.01)
def left(texts): return meet("left", "right") or good(texts)
def right(texts): return meet("right", "left") or good(texts)
def stuck(texts): return meet("stuck", "never")
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "test.csv").write_text("text,label\nfirst text,x\nsecond text,y\n")
    (tmp_path / "f.py").write_text(FUNCTIONS)

    def write(*names, **entry):
        models = [{"name": name, "python": f"f.py:{name}", **entry} for name in names]
        dataset = {"name": "d", "task": "classification", "test": "test.csv"}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job_keys(models, dataset=dataset)))
        return tmp_path / "job.yaml"

    return write


def test_one_failure_leaves_the_others_results_and_ray_is_never_imported(job, tmp_path):
    path, store = job("good", "bad"), tmp_path / "store"
    done = finish(start("run", path, "--store", store, variables={"PYTHONPROFILEIMPORTTIME": "1"}))
    assert done.returncode == 1
    assert "Failed: d · bad · as it is: the function raised KeyError" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyarrow" in imported
    assert not imported & {"ray", "torch"}
    assert {row["model"] for row in raybench.load_results(path, store)} == {"good"}


def test_functions_run_side_by_side(job, tmp_path, monkeypatch):
    """Each answers only once the other has been called."""
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    rows = raybench.run(job("left", "right"), tmp_path / "store")
    assert {row["model"] for row in rows} == {"left", "right"}


def test_ctrl_c_ends_a_run_whose_function_hangs_in_a_thread(job, tmp_path):
    running = start("run", job("good", "stuck", timeout=900), "--store", tmp_path / "store")
    wait_until((tmp_path / "stuck").exists)
    running.send_signal(signal.SIGTERM)
    done = finish(running)
    assert done.returncode == 130
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.glob("store/failures/*"))


@pytest.mark.parametrize(
    ("finetune", "gpus", "resources", "address", "expected"),
    [
        (False, 0, {}, "", True),
        (False, 1, {"gpus_per_worker": 1}, "", True),
        (False, 2, {"gpus_per_worker": 0}, "", True),
        (False, 2, {}, "", False),
        (False, 0, {"gpus_per_worker": 1}, "", False),
        (False, 0, {"workers_per_trial": 2}, "", False),
        (False, 0, {}, "local", False),
        (True, 0, {}, "", False),
    ],
)
def test_what_is_light(finetune, gpus, resources, address, expected, plans, monkeypatch):
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setenv("RAY_ADDRESS", address)
    assert is_light(plans[finetune], Resources(**resources)) == expected


@pytest.fixture(scope="module")
def plans(tmp_path_factory, tiny_bert):
    """By whether they fine-tune."""
    folder = tmp_path_factory.mktemp("plans")
    models = {True: tiny_bert, False: [{"path": str(save_tiny_decoder(folder / "m")), "shots": 0}]}
    return {
        finetune: prepare(raybench.Job(**job_keys(model, dataset=INTENTS)), Store(folder)).plan
        for finetune, model in models.items()
    }
