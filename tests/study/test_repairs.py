"""Whatever happens to stored files or to a model's folder, results are neither lost nor wrong."""

import json
import shutil

import pytest

import raybench
from raybench._engine.in_process import compute_or_raise
from raybench._store import Store
from raybench._study.preparing import prepare, to_do
from raybench._study.reading import read_results
from raybench._systems.worker import Worker
from raybench._trials.runner import run_trial
from raybench._trials.supervisor import Supervisor
from tests.studies import job_keys, manifests, run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long


def job_of(model, levels=(0, 20), **keys):
    return raybench.Job(**job_keys(model, levels, protocols=["clean"], **keys))


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_bert):
    store = tmp_path_factory.mktemp("store")
    return store, run_here(job_of(tiny_bert), store).rows()


@pytest.fixture
def store(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "store")


def zero(files):
    files = list(files)
    assert files
    for file in files:
        file.write_bytes(bytes(file.stat().st_size))


def forget_checksums(store):
    """The first release's manifests have only sizes."""
    for path in store.rglob("manifest.json"):
        manifest = json.loads(path.read_text())
        del manifest["checksums"], manifest["crc32"]
        path.write_text(json.dumps(manifest))


def test_a_job_keeps_its_rows_when_another_trains_its_fit_again(finished, store, tiny_bert):
    [weights] = store.glob("fits/*/*/model.safetensors")
    weights.unlink()
    other = run_here(job_of(tiny_bert, [0, 5], name="other"), store)
    assert not other.unfinished
    assert len(manifests(Store(store), "fits")) == 2
    first = read_results(job_of(tiny_bert), store)
    assert first.rows() == finished[1]
    assert {store / result.fit.path for result in first.all} == {weights.parent}
    assert to_do(first) == []


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize(
    "pattern",
    [
        "fits/*/*/predictions/*/*/*.parquet",
        "fits/*/*/predictions/*/*/scores/*/*/*.parquet",
        "fits/*/*/model.safetensors",
        "fits/*/*/tokenizer.json",
        "shards/t*-0-*/*/*.parquet",
    ],
)
def test_a_zeroed_file_is_made_again_with_a_note(
    finished, store, tiny_bert, capsys, pattern, has_checksums
):
    if not has_checksums:
        forget_checksums(store)
    zero(store.glob(pattern))
    assert raybench.load_results(job_of(tiny_bert), store) in ([], finished[1])

    # The new level needs the weights.
    job = job_of(tiny_bert, [0, 20, 25])
    assert [row for row in run_here(job, store).rows() if row["test_level"] != 25] == finished[1]
    assert "was damaged, so it is made again" in capsys.readouterr().err
    run_here(job, store)
    assert "damaged" not in capsys.readouterr().err


def test_one_changed_byte_in_the_weights_is_found(store, tiny_bert, capsys):
    [weights] = store.glob("fits/*/*/model.safetensors")
    content = bytearray(weights.read_bytes())
    content[-5] ^= 1
    weights.write_bytes(content)
    run_here(job_of(tiny_bert, [0, 25]), store)
    assert "model.safetensors was damaged" in capsys.readouterr().err


class CutOff(Exception):
    pass


class Watcher(Supervisor):
    """Checkpoints as often as it can, and keeps the notes."""

    def __init__(self, stop=lambda: False):
        super().__init__(send=None, checkpoint_seconds=0)
        self.stop, self.notes = stop, []

    def note(self, text):
        self.notes.append(text)

    def report(self, done):
        if self.stop():
            raise CutOff


def trial_of(job, store):
    prepare(job, store)
    [trial] = to_do(read_results(job, str(store)))
    return trial


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_zeroed_checkpoint_is_dropped_with_a_note(finished, tmp_path, tiny_bert, has_checksums):
    job, store = job_of(tiny_bert, [0]), Store(tmp_path / "store")
    trial, worker = trial_of(job, store), Worker(store, tmp_path)
    with pytest.raises(CutOff):
        run_trial(trial, worker, Watcher(stop=lambda: manifests(store, "checkpoints")))
    if not has_checksums:
        forget_checksums(tmp_path)
    zero(tmp_path.glob("store/checkpoints/*/*/training.pt"))

    run_trial(trial, worker, watcher := Watcher())
    assert "training.pt was damaged" in watcher.notes[0]
    clean = [row for row in finished[1] if row["test_level"] == 0]
    assert raybench.load_results(job, str(store)) == clean


def test_a_checkpoint_that_cannot_be_saved_gets_one_note(tmp_path, tiny_bert, monkeypatch):
    def refuse(*_):
        raise OSError("the store is down")

    job, store = job_of(tiny_bert, [0]), Store(tmp_path / "store")
    monkeypatch.setattr(Store, "save_checkpoint", refuse)
    run_trial(trial_of(job, store), Worker(store, tmp_path), watcher := Watcher())
    [note] = watcher.notes
    assert "A checkpoint could not be saved (the store is down)" in note
    assert raybench.load_results(job, str(store))


def test_weights_replaced_during_a_run_are_not_stored_under_the_old_digest(tmp_path):
    job, store = job_of(save_tiny_model(tmp_path / "model")), Store(tmp_path / "store")
    plan, noises, *_ = prepare(job, store)
    trials = to_do(read_results(job, str(store)), noises)
    save_tiny_model(tmp_path / "model", initializer_range=0.5)
    with pytest.raises(raybench.InputError, match="model has changed since this run began"):
        compute_or_raise(plan, trials, store.for_writing())
    assert not manifests(store, "fits")
