"""Reading a store after one of the user's files was edited, or one of its own was damaged."""

import json

import pytest
import yaml

import raybench
from tests.studies import ROOT, invoke, run_here

pytestmark = pytest.mark.long

PROFILES = ROOT / "raybench" / "_noise" / "profiles"
BOT = "import words\ndef intent(ts): return ['pay' if words.PAY in t else 'map' for t in ts]"


@pytest.fixture
def job(tmp_path):
    rows = "".join(f"{word} number {n},{word}\n" for n in range(5) for word in ("pay", "map"))
    (tmp_path / "test.csv").write_text(f"text,label\n{rows}")
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "words.py").write_text("PAY = 'pay'")

    def finished(model=None, dataset=(), **keys):
        data = {"name": "d", "task": "classification", "test": "test.csv", **dict(dataset)}
        benchmark = {"dataset": data, "models": [model or {"python": "bot.py:intent"}]}
        keys |= {"noise": {"levels": [0, 20]}, "benchmarks": [benchmark]}
        (path := tmp_path / "job.yaml").write_text(yaml.safe_dump(keys))
        return path, run_here(path, tmp_path / "store").rows()

    return finished


def stored(path):
    return raybench.load_results(path, path.parent / "store")


def assert_missing_because_of(name, path):
    shown = invoke("results", path)
    assert shown.exit_code == 1
    assert f"{name} has changed since this job ran" in shown.output
    assert "earlier version" not in shown.output


def test_an_edited_helper_takes_the_functions_results_away(job, tmp_path):
    path, rows = job()
    (tmp_path / "words.py").write_text("PAY = 'map'")
    assert stored(path) == []
    assert_missing_because_of("words.py", path)
    (tmp_path / "words.py").unlink()
    assert stored(path) == rows


def test_an_edited_helper_of_a_defence_takes_only_its_results_away(job, tmp_path):
    (tmp_path / "clean.py").write_text("def f(ts): return [t + open('end').read() for t in ts]")
    (tmp_path / "end").write_text(".")
    path, rows = job(defenses=["none", {"python": "clean.py:f"}])
    (tmp_path / "end").write_text(" pay")
    assert stored(path) == [row for row in rows if row["defense"] == "none"]
    assert_missing_because_of("end", path)


def test_an_edited_profile_takes_only_its_defences_results_away(job, tmp_path):
    (profile := tmp_path / "users.json").write_bytes((PROFILES / "chat.json").read_bytes())
    tuned = {"name": "tuned", "kind": "spellcheck", "profile": "users.json"}
    path, rows = job(defenses=["none", tuned])
    profile.write_bytes((PROFILES / "scan.json").read_bytes())
    assert stored(path) == [row for row in rows if row["defense"] == "none"]
    assert_missing_because_of("users.json", path)


def test_an_edited_tools_file_takes_the_results_away(job, tmp_path, server):
    (tmp_path / "t.jsonl").write_text('{"text": "call", "answer": {"name": "f", "arguments": {}}}')
    tools = '[{"name": "f", "parameters": {"type": "object", "properties": {}}}]'
    (tmp_path / "tools.json").write_text(tools)
    model = {"url": server.url, "model": "m", "tools": "tools.json"}
    path, rows = job(model, {"task": "structured", "test": "t.jsonl"})
    (tmp_path / "tools.json").write_text(tools.replace('"f"', '"g"'))
    assert rows
    assert stored(path) == []
    assert_missing_because_of("tools.json", path)
    (tmp_path / "tools.json").write_text(tools)
    assert stored(path) == rows


@pytest.mark.parametrize("is_from_before_checksums", [False, True])
@pytest.mark.parametrize(
    ("files", "old", "new", "is_lost"),
    [
        ("plans/*.json", '"prediction"', '"predibtion"', False),
        ("plans/*.json", '"prediction": "test', '"prediction": "tent', False),
        ("plans/*.json", '"benchmarks"', '"benchmarkz"', False),
        ("plans/*.json", '"saved"', '"saves"', False),
        ("pins/data*.json", '"digest"', '"digesu"', False),
        ("fits/*/*/manifest.json", '"versions"', '"versionz"', True),
        ("fits/*/*/predictions/*/*/manifest.json", '"truncated_share"', '"truncated_shard"', True),
        ("fits/*/*/predictions/*/*/manifest.json", '"files"', '"filez"', True),
        ("fits/**/scores/*/*/manifest.json", '"f1"', '"f2"', False),
    ],
)
def test_a_damaged_file_that_parses_counts_as_missing(
    job, tmp_path, files, old, new, is_lost, is_from_before_checksums
):
    path, rows = job()
    for file in (tmp_path / "store").glob(files):
        assert old in file.read_text()
        content = json.loads(file.read_text().replace(old, new, 1))
        if is_from_before_checksums:
            del content["crc32"]
        file.write_text(json.dumps(content))
    assert stored(path) == ([] if is_lost else rows)
    assert run_here(path, tmp_path / "store").rows() == rows
    assert stored(path) == rows


def test_a_damaged_number_is_never_shown(job, tmp_path):
    path, rows = job()
    for file in tmp_path.glob("store/fits/**/scores/*/*/manifest.json"):
        file.write_text(file.read_text().replace('"accuracy": 1.0', '"accuracy": 0.0'))
    assert stored(path) == rows
