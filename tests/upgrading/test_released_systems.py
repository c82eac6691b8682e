"""A released store with every kind of system opens whole, and its replies are not bought again."""

import json
import shutil
from pathlib import Path

import pytest

import raybench
from raybench._study.reading import read_results
from tests.rechecks import no_rechecks
from tests.studies import DATA, run_here

pytestmark = pytest.mark.long


@pytest.fixture
def job(tmp_path, server, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("format-1-systems"), tmp_path / "copy")
    shutil.copytree(DATA, folder, dirs_exist_ok=True)
    server.word = lambda text: "ask pay" if "pay" in text.partition("Text:")[2] else "ask location"
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    return folder / "job.yaml"


def assert_as_released(job, rows):
    printed = json.loads(job.with_name("results.json").read_text())
    assert {row["model"] for row in printed} == {"encoder", "rules", "served", "bm25"}
    rows = [row for row in rows if row["metric"] not in ("recall_at_1", "recall_at_3")]
    for row, old in zip(rows, printed, strict=True):
        assert {key: row[key] for key in old} == pytest.approx(old)


def test_its_results_are_those_that_its_own_release_printed(job):
    results = read_results(raybench.Job.from_yaml(job), job.with_name("store"))
    assert_as_released(job, results.rows())
    assert not results.outdated


def test_running_it_again_only_checks_a_sample(job, server):
    before = set(job.parent.glob("store/fits/*/*/predictions/*"))
    assert_as_released(job, run_here(job, job.with_name("store")).rows())
    assert 0 < len(server.requests) < 50
    asked = job.with_name("asked.log").read_text().splitlines()
    assert 0 < len(asked) == len(set(asked))
    # The function's and the server's predictions are copied to today's keys, at both levels.
    assert len(set(job.parent.glob("store/fits/*/*/predictions/*")) - before) == 4


def test_a_new_level_asks_only_for_its_new_texts(job, server, monkeypatch):
    no_rechecks(monkeypatch)
    job.write_text(job.read_text().replace("[0, 10]", "[0, 1, 10]"))
    results = run_here(job, job.with_name("store"))
    cells = [cell for cell in results.plan.cells if cell.model == "rules"]
    clean, new, noisy = (
        set(results.store.examples(results.plan.test_shard(cell).key)["text"].to_pylist())
        for cell in cells
    )
    assert 0 < len(new - clean - noisy) == len(server.requests) < len(new)
    assert set(job.with_name("asked.log").read_text().splitlines()) == new - clean - noisy


def test_a_system_that_has_changed_since_is_tested_again(job, server, capsys):
    job.with_name("word.txt").write_text("never")
    server.word = lambda _: "ask location"
    rows = run_here(job, job.with_name("store")).rows()
    scores = (row for row in rows if row["model"] in ("rules", "served"))
    assert {row["value"] for row in scores if row["metric"] == "accuracy"} == {8 / 24}
    assert capsys.readouterr().err.count("has changed since its answers were stored") == 2
