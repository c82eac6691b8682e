"""Data and models that a job names by URI. The file system here is the local one."""

import shutil
from types import SimpleNamespace

import pytest
from pyarrow import fs

import raybench
from tests.studies import INTENTS, job_keys, run_here, stored_bytes

pytestmark = pytest.mark.long

SECRET = "hunter2"


@pytest.fixture
def bucket(tmp_path, tiny_bert, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.copytree(tiny_bert, (folder := tmp_path / "lab") / "model")
    (folder / "model" / "optimizer.pt").write_text("large")
    for split in "train", "test":
        shutil.copy(INTENTS[split], folder / f"{split}.csv")
    return folder


def job_at(root):
    dataset = INTENTS | {split: f"{root}/{split}.csv" for split in ("train", "test")}
    keys = job_keys([f"{root}/model"], dataset=dataset, protocols=["clean"])
    return raybench.Job(**keys | {"training": {"epochs": 1}})


def scores(rows):
    return [(row["test_level"], row["metric"], row["value"], row["n"]) for row in rows]


def copies(tmp_path):
    return {path.name for path in tmp_path.glob("cache/raybench/inputs/*/[!.]*")}


def test_a_uri_gives_the_results_of_the_files_that_it_names(bucket, tmp_path):
    job, store = job_at(bucket.as_uri()), tmp_path / "store"
    rows = run_here(job, store).rows()
    assert not list(tmp_path.glob("cache/**/optimizer.pt"))
    assert scores(raybench.load_results(job_at(bucket), store)) == scores(rows)

    shutil.rmtree(tmp_path / "cache")
    assert raybench.load_results(job, store) == rows
    assert not copies(tmp_path)

    lines = (bucket / "test.csv").read_text().splitlines(keepends=True)
    (bucket / "test.csv").write_text("".join(lines[:-1]))
    assert raybench.load_results(job, store) == []
    assert copies(tmp_path) == {"test.csv"}
    newer = run_here(job, store).rows()
    assert {row["n"] for row in newer} == {rows[0]["n"] - 1}

    shutil.rmtree(bucket)
    assert raybench.load_results(job, store) == newer
    with pytest.raises(raybench.InputError, match=r"Cannot read file://.*no file there"):
        run_here(job, store)


def test_credentials_are_never_stored_or_shown(bucket, tmp_path, monkeypatch, capsys):
    def from_uri(uri):
        return fs.LocalFileSystem(), str(bucket / uri.partition("@lab/")[2])

    local = SimpleNamespace(**vars(fs) | {"FileSystem": SimpleNamespace(from_uri=from_uri)})
    monkeypatch.setattr("raybench._study.resolving.uris.fs", local)
    rows = run_here(job := job_at(f"s3://me:{SECRET}@lab"), tmp_path / "store").rows()
    assert {row["model"] for row in rows} == {"s3://[secret]@lab/model"}
    assert SECRET.encode() not in stored_bytes(tmp_path / "store")
    assert not any(SECRET in str(path) for path in tmp_path.rglob("*"))
    shutil.rmtree(tmp_path / "cache")
    assert raybench.load_results(job, tmp_path / "store") == rows
    assert SECRET not in "".join(capsys.readouterr())
