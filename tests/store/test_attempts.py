import json
import pickle

import pyarrow as pa
import pytest

from raybench import InputError
from raybench._store import Store

TABLE = pa.table({"prediction": ["a", "b"]})


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store").for_writing()
    store.create()
    return store


@pytest.fixture
def weights(tmp_path):
    (folder := tmp_path / "weights").mkdir()
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


def test_the_first_attempt_counts_and_keeps_its_own_predictions(store, weights):
    first, second = (store.save_fit("key", weights, {"by": by}) for by in ("first", "second"))
    store.save_prediction(second, "test", TABLE, {})
    assert store.fit("key") == first
    assert store.prediction(first, "test") is None
    assert store.table(store.prediction(second, "test")) == TABLE


@pytest.mark.parametrize("name", ["manifest.json", "examples.parquet"])
def test_a_half_written_file_is_as_if_missing(store, weights, name):
    fit = store.save_fit("key", weights, {})
    file = store.files.folder / store.save_prediction(fit, "test", TABLE, {}).path / name
    file.write_bytes(file.read_bytes()[:20])
    assert store.prediction(fit, "test") is None
    assert store.save_prediction(fit, "test", TABLE, {}) == store.prediction(fit, "test")


def test_weights_can_be_deleted_without_losing_results(store, weights):
    fit = store.save_fit("key", weights, {})
    store.save_prediction(fit, "test", TABLE, {})
    (store.files.folder / fit.path / "model.safetensors").unlink()
    assert not store.fit("key").whole
    assert store.prediction(store.fit("key"), "test")


def test_an_attempt_that_fails_leaves_nothing(store, weights):
    with pytest.raises(ValueError, match="JSON"):
        store.save_fit("key", weights, {"loss": float("nan")})
    assert store.files.sizes("fits") == {}


def test_the_latest_checkpoint_counts(store, weights):
    for step in 10, 30, 20:
        store.save_checkpoint("key", weights, step)
    assert store.checkpoint("key").record == {"step": 30}
    store.remove_checkpoints(["key"])
    assert store.checkpoint("key") is None


def test_a_store_from_a_later_version_is_refused(store):
    (store.files.folder / "store.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade raybench"):
        store.exists()


def test_a_place_that_cannot_be_a_store_is_refused(weights):
    with pytest.raises(InputError, match="Give --store a folder"):
        Store(weights / "model.safetensors").for_writing().create()
    with pytest.raises(InputError, match="s3://bucket/prefix"):
        Store("nowhere://x")


def test_a_store_is_shown_as_typed_but_without_credentials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Store("./mine").as_given == "./mine"
    # Arrow's in-memory file system has a URI, and needs no server.
    assert Store("mock://key:secret@host/studies?token=secret").as_given == "mock://studies"


def test_a_store_that_is_opened_to_read_changes_nothing(store, weights):
    fit, reader = store.save_fit("key", weights, {}), Store(str(store))
    with pytest.raises(AssertionError, match="opened only to read"):
        reader.save_fit("other", weights, {})
    with pytest.raises(AssertionError, match="opened only to read"):
        pickle.loads(pickle.dumps(reader)).remove(fit)
    assert reader.fit("key").whole
    pickle.loads(pickle.dumps(store)).remove(fit)
    assert reader.fit("key") is None
