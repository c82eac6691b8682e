"""A test set gets its level, and a text's own level is the same wherever it is shown."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import raybench
from raybench._cli import app
from raybench._data import read_texts
from tests.studies import run_here, write_job

DEMO = Path(raybench.__file__).with_name("_demo")
MODELS = [{"python": "bot.py:short"}]
DATASET = {"name": "traffic", "task": "classification", "test": "messages.txt"}


def run(folder, texts, noise, **keys):
    (folder / "bot.py").write_text("def short(texts): return [str(len(t) < 40) for t in texts]")
    (folder / "messages.txt").write_text("\n".join(texts))
    job = write_job(folder, MODELS, dataset=DATASET, noise=noise, **keys)
    return run_here(job, folder / "store")


@pytest.mark.parametrize("kind", ["people", "speech"])
def test_120_short_texts_get_their_level_within_a_tenth(tmp_path, kind):
    texts = read_texts(DEMO / "test.csv", [None])[0][:120]
    results = run(tmp_path, texts, {"kind": kind, "levels": [2, 2.1, 5]}, seeds=list(range(6)))
    rates, kept = {}, 0
    for result in results.all:
        cell, record = result.cell, result.prediction.record
        assert record["realised_level"] == pytest.approx(cell.test_level, rel=0.101)
        shard = results.plan.test_shard(cell)
        rates.setdefault(cell.seed, []).append(shard.typos.rate or cell.test_level)
        kept += shard.typos.rate is None
    assert 0 < kept < len(results.all)
    assert all(own == sorted(own) for own in rates.values())
    assert raybench.load_results(tmp_path / "job.yaml", tmp_path / "store") == results.rows()


@pytest.mark.parametrize("file", ["messages.txt", "test.csv"])
def test_a_job_has_the_level_that_estimate_gives(tmp_path, file):
    [texts] = read_texts(DEMO / file, [None])
    plan = run(tmp_path, texts, {"kind": "people", "levels": [0]}).plan
    said = json.loads(
        CliRunner()
        .invoke(app, ["estimate", str(tmp_path / "messages.txt"), "--format", "json"])
        .stdout
    )
    level, span = plan.own_level("traffic", "people"), plan.own_level_range("traffic", "people")
    if file == "test.csv":
        assert (level, span) == (None, None)
        assert "no level to go by" in said["advice"]
    else:
        assert [level, *span] == [round(said[key], 1) for key in ("level", "low", "high")]
        assert said["noise"].endswith(f"[0, {level}]}}")
